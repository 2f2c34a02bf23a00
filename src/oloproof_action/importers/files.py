"""Two sides' files as evidence, in place of links 1 and 2."""

import time
from pathlib import Path

from msgspec.structs import replace

from oloproof_action.base.files import read_file
from oloproof_action.base.limits import MAX_CONFIG_BYTES
from oloproof_action.base.values import digest
from oloproof_action.change.policies import Policies
from oloproof_action.change.regrading import with_better_gradings
from oloproof_action.change.weakenings import changed_cases
from oloproof_action.errors import ConfigError
from oloproof_action.importers.formats import read
from oloproof_action.importers.pairing import pair
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.wide import WideColumns
from oloproof_action.records import Capabilities, Evidence, Range, Subject, SuiteChanges
from oloproof_action.suite.checks import check_rules
from oloproof_action.suite.formats.documents import read_policy
from oloproof_action.suite.policy import Policy, Rule


def from_files(
    base_file: Path,
    head_file: Path,
    policy_file: Path | None,
    margin: float,
    score_range: Range | None,
    columns: WideColumns | None = None,
) -> tuple[Evidence, Policies]:
    """Return the evidence of both files, and the policy. Without a file of rules, all get the margin."""
    written = None
    if policy_file:
        written = read_policy(read_file(policy_file, limit=MAX_CONFIG_BYTES), str(policy_file))
    base = read(read_file(base_file), str(base_file), "base", score_range=score_range, columns=columns)
    head = read(read_file(head_file), str(head_file), "head", score_range=score_range, columns=columns)
    policies = Policies(written.value if written else _margin_policy(base, head, margin))
    subject = Subject("scores", policy_hash=digest(policies.as_json()))
    known = Evidence(
        subject,
        notices=written.notices if written else (),
        created_at=time.time(),
        capabilities=Capabilities(more_repeats=False),
    )
    evidence = paired(known, base, head, policies)
    error = written.error if written else lambda _, why: ConfigError(f"--margin does not fit {why}")
    criteria = evidence.measurements.criteria
    check_rules(policies.head.directed(criteria), criteria, (), error)
    return evidence, policies


def _margin_policy(base: Imported, head: Imported, margin: float) -> Policy:
    criteria = (*head.criteria, *base.criteria)
    names = dict.fromkeys(criterion.name for criterion in criteria)
    rules = []
    for name in names:
        rule_id = f"no-regression/{name}" if len(names) > 1 else "no-regression"
        rules.append(Rule(id=rule_id, metric=name, margin=margin))
    return Policy(rules=rules)


def paired(known: Evidence, base: Imported | None, head: Imported, policies: Policies) -> Evidence:
    """Return what was known before the sides' files were read, with those files added."""
    joined = pair(base, head)
    measured = joined.measurements
    policy = policies.directed(measured.criteria).deciding
    cases = policy.critical.marked(measured.cases)
    dropped = set(joined.dropped)
    removals = changed_cases([case for case in cases if case.id in dropped], [])
    changes = SuiteChanges(tuple(removals), joined.added, earlier_expectations=joined.expected_before)

    # We cannot grade the base against a new expectation. Taking it to do as well as the head there keeps
    # the edit from counting as a gain.
    edited = [each for each in measured.judgments if each.case_id in joined.expected_before]
    of_the_head = [each for each in edited if each.side == "head" and each.score is not None]
    judgments = with_better_gradings(measured.judgments, of_the_head, measured.criteria, policy)
    return replace(
        known,
        suite_changes=known.suite_changes | changes,
        measurements=replace(measured, cases=cases, judgments=judgments),
        notices=(*known.notices, *joined.notices),
    )
