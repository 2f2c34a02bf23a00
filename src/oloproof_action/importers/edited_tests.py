"""A tool's results where the change edits its tests, and nobody can tell which cases the edit reaches.

A case may then score better only because the base is held to an expectation that it never had.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from oloproof_action.base.text import count, some
from oloproof_action.base.values import digest
from oloproof_action.change import tool_files
from oloproof_action.change.change import Change
from oloproof_action.importers.rows import Imported
from oloproof_action.records import Evidence, Measurements, Reason, Refusal, SuiteChanges
from oloproof_action.suite.policy import Policy


def with_edits_checked(evidence: Evidence, change: Change, base: Imported | None, head: Imported) -> Evidence:
    """Return the evidence with those edits to the tests that need a review, as only results can show."""
    own_copies = tool_files.edits_that_results_can_clear(change)
    edited, added = tool_files.edited_and_added_tests(change)
    edited += added
    to_review = []
    if base and own_copies and show_same_tests(base, head):
        edited = [path for path in edited if path not in own_copies]
    else:
        why = "and the results do not show the same cases and graders"
        to_review += [f"grading file {path} edited, {why}" for path in own_copies]
    if not evidence.subject.system_unchanged:  # its cases, or a hook in it, could carry the system's change
        to_review += [f"grading file {path} added beside a change to the system" for path in added]
    policies = change.policies.directed(evidence.measurements.criteria)
    if policies != change.policies:  # a `direction` that the head writes may overrule one that was implied
        to_review += policies.weakenings()
    evidence = replace(evidence, suite_changes=evidence.suite_changes | SuiteChanges(to_review))
    return _with_gains_unproven(evidence, edited, policies.deciding)


def show_same_tests(base: Imported, head: Imported) -> bool:
    """Return whether both files tell of each case's graders, and agree on those and on the cases."""
    for file in (base, head):
        if any(case.id not in file.graders for case in file.cases):
            return False
    return _tests(base) == _tests(head)


def _tests(file: Imported) -> dict[str, str]:
    tests = {}
    for case in file.cases:
        grader = file.graders[case.id]
        tests[case.id] = digest([case.input_key, case.expected, case.metadata, grader])
    return tests


def _with_gains_unproven(evidence: Evidence, edited: Sequence[str], policy: Policy) -> Evidence:
    """Say that gains may be the edit's, and let no criterion pass on which they could pay for a loss."""
    if not edited:
        return evidence
    measured = evidence.measurements
    gains, losses = _moved(measured, policy)
    criteria = []
    for criterion in measured.criteria:
        better, worse = gains[criterion.name], losses[criterion.name]
        if better and worse and not criterion.refusal:
            sentence = (
                f"{count(len(worse), 'case scores', 'cases score')} worse, "
                f"and the {_why_unproven(better, edited)}"
            )
            remedy = "Check the cases that score worse, or edit the tests in a change of their own."
            criterion = replace(criterion, refusal=Refusal(Reason.SUITE_CHANGED, sentence, remedy))
        criteria.append(criterion)
    notices = list(evidence.notices)
    if gained := set().union(*gains.values()):
        notices.append(f"The {_why_unproven(gained, edited)}")
    return replace(evidence, measurements=replace(measured, criteria=criteria), notices=tuple(notices))


def _why_unproven(gains: set[str], edited: Sequence[str]) -> str:
    cases = count(len(gains), "case that scores", "cases that score")
    return f"{cases} better may do so only because of the edit to {some(edited)}."


def _moved(measured: Measurements, policy: Policy) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Return, by criterion, the cases that scored better in some repeat, and those that did worse or none."""
    on_base = {
        (each.criterion, each.case_id, each.repeat): each.score
        for each in measured.judgments
        if each.side == "base"
    }
    lower_is_better = {
        each.name for each in measured.criteria if each.lower_is_better or policy.lower_is_better(each.name)
    }
    gains: dict[str, set[str]] = defaultdict(set)
    losses: dict[str, set[str]] = defaultdict(set)
    for each in measured.judgments:
        before = on_base.get((each.criterion, each.case_id, each.repeat))
        if each.side == "base" or before is None or before == each.score:
            continue
        should_fall = each.criterion in lower_is_better
        if each.score is not None and (each.score < before) == should_fall:
            gains[each.criterion].add(each.case_id)
        else:
            losses[each.criterion].add(each.case_id)
    return gains, losses
