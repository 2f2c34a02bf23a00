"""A bundle from a job that ran a pull request's code: only its answers and judgments are taken on trust."""

from collections import Counter
from itertools import product

from msgspec.structs import replace

from oloproof_action.errors import Cause, ConfigError
from oloproof_action.records import Evidence, Execution, Judgment, Problem, RunState, SuiteChanges, pooled


def check_untrusted_bundle(given: Evidence, from_git: Evidence, replicates: int) -> Evidence:
    """Return the given measurements under the subject, cases and criteria that git gives."""
    claimed, subject = given.subject, from_git.subject
    if given.stop and not given.measurements.judgments:
        return replace(from_git, stop=given.stop, spending=given.spending)
    if (claimed.commits, claimed.suite_hash) != (subject.commits, subject.suite_hash):
        raise ConfigError("the evidence is of other commits or another suite. Run the evaluation again.")

    measured = given.measurements
    changes = from_git.suite_changes | SuiteChanges(given.suite_changes.weakenings)  # some show only in a run
    if from_git.measurements.cases:
        measured = replace(
            measured, cases=from_git.measurements.cases, criteria=from_git.measurements.criteria
        )
    else:  # only the team's own tool knows its cases
        changes |= given.suite_changes
    base_stop = from_git.base_stop or given.base_stop
    evidence = replace(
        given, subject=subject, measurements=measured, suite_changes=changes, base_stop=base_stop
    )
    if evidence.stop or _is_whole(evidence, replicates):
        return evidence
    message = "The evidence does not cover the suite case for case."
    return replace(from_git, stop=Problem(RunState.PARTIAL, Cause.INCOMPLETE_BUNDLE, message))


def _is_whole(evidence: Evidence, replicates: int) -> bool:
    """Return whether there is exactly one judgment for every side, case, criterion and pooled repeat."""
    measured = evidence.measurements
    if not measured.whole_draws or measured.first_repeats < replicates:
        return False
    ids = {case.id for case in measured.cases}
    records: list[Execution | Judgment] = [*measured.executions, *measured.judgments]
    if any(record.case_id not in ids for record in records):
        return False
    repeats = range(measured.repeats)
    names = [criterion.name for criterion in measured.criteria]
    sides = ("head",) if evidence.base_stop else ("base", "head")
    judgments = pooled(measured.judgments, repeats)
    given = Counter((each.side, each.case_id, each.criterion, each.repeat) for each in judgments)
    places = len(sides) * len(ids) * len(names) * len(repeats)
    if not given or given.total() != places:
        return False
    return all(key in given for key in product(sides, ids, names, repeats))
