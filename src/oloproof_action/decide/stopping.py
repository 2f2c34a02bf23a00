"""When more repeats cannot matter, so that a run stops before its rules have had every look."""

from collections.abc import Sequence

from oloproof_action.decide.bars import within_bar
from oloproof_action.decide.findings import Finding, RuleFinding
from oloproof_action.decide.looks import looks_to_come, wants_repeats
from oloproof_action.decide.release import release
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.outlook import chance_of_settling
from oloproof_action.records import Action, Decision, LeftOpen, Reason
from oloproof_action.suite.policy import Policy

_WORTH_A_TRY = 0.25  # the chance of settling a rule, below which its remaining looks are not paid for

_BREAKS = (Reason.CONFIRMED_BREAKS, Reason.CASES_CRASH, Reason.SLICE_COLLAPSED, Reason.CRITICAL_CASE_CRASHES)


def why_stop(
    rules: Sequence[RuleFinding], built_in: Sequence[Finding], samples: Samples, policy: Policy
) -> LeftOpen | None:
    """Return why the looks that are still planned are not worth their price, if they are not."""
    evidence = samples.evidence
    findings = [*rules, *built_in]
    blocking = [finding for finding in findings if release(finding, policy, evidence) is Action.BLOCK]
    # Whoever may approve a FAIL must see all else that speaks against the change.
    is_final = Decision.FAIL not in policy.approvals.liftable
    if is_final and any(finding.decision is Decision.FAIL for finding in blocking):
        return LeftOpen.ALREADY_FAILED

    unfinished = [finding for finding in rules if has_looks_to_come(finding, samples, policy)]
    if not unfinished or evidence.measurements.reruns:  # a rerun goes on regardless
        return None
    cases_broke = any(finding.reason in _BREAKS for finding in blocking)
    if cases_broke and not any(map(_is_beyond_its_bar, unfinished)):
        return LeftOpen.CASES_BROKE
    if not any(_may_settle(finding, samples, policy) for finding in unfinished):
        return LeftOpen.UNLIKELY_TO_SETTLE
    return None


def has_looks_to_come(finding: RuleFinding, samples: Samples, policy: Policy) -> bool:
    if not wants_repeats(finding, samples.evidence):
        return False
    return bool(looks_to_come(finding, samples, policy, samples.evidence.measurements.reruns))


def _is_beyond_its_bar(finding: RuleFinding) -> bool:
    estimate = finding.interval.estimate if finding.interval else None
    return not within_bar(estimate, estimate, finding.bar)


def _may_settle(finding: RuleFinding, samples: Samples, policy: Policy) -> bool:
    if finding.look.is_preview or finding.sample is None:
        return True
    last = looks_to_come(finding, samples, policy, reruns=0)[-1]
    return chance_of_settling(finding.sample, finding.bar, last, finding.rule.compares) >= _WORTH_A_TRY
