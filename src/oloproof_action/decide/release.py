"""Link 6: what a decision does to the merge. Policy and approvals change the action, never the decision."""

from collections.abc import Mapping

from msgspec.structs import replace

from oloproof_action.decide.critical import CriticalFinding
from oloproof_action.decide.findings import Finding, RuleFinding
from oloproof_action.errors import Cause
from oloproof_action.records import (
    BROKEN_CASES,
    Action,
    Approval,
    Decided,
    Decision,
    Evidence,
    Inherited,
    Reason,
    Result,
    Stopped,
    Verdict,
)
from oloproof_action.suite.policy import Policy

_TOLERATED_MISSING = 0.1  # of the head's cases, by a lenient `block_on`


def release(finding: Finding, policy: Policy, evidence: Evidence) -> Action:
    """Return what one rule's decision does to the merge."""
    if finding.decision is Decision.PASS:
        return Action.ALLOW
    if not _blocks(finding, policy):
        return Action.WARN if finding.decision in policy.warn_on else Action.ALLOW
    if evidence.sides_identical and _is_about_the_system_alone(finding):
        return Action.WARN  # this change cannot have caused the result
    return Action.BLOCK


def blocks_on_the_base(finding: Finding, policy: Policy, evidence: Evidence) -> bool:
    """Return whether a finding blocks, and rests on the base's answers."""
    if isinstance(finding, RuleFinding):
        compares = finding.rule.compares and finding.reason is not Reason.POLICY_REQUIRES_REVIEW
    elif isinstance(finding, CriticalFinding):
        compares = finding.compared
    else:
        compares = finding.id == BROKEN_CASES
    return compares and release(finding, policy, evidence) is Action.BLOCK


def approve(result: Result, approval: Approval, approved: Mapping[str, Decision]) -> Result:
    """Lift each blocking rule that still has the decision for which it was approved."""
    match result.ending:
        case Stopped(problem) if problem.reason is Cause.MISSING_SECRETS:
            return replace(result, approval=approval)
        case Decided() | Inherited() as ending:
            rules = tuple(_lifted(rule, approved, result) for rule in ending.rules)
            if any(rule.lifted for rule in rules):
                return replace(result, ending=replace(ending, rules=rules), approval=approval)
    return result


def _blocks(finding: Finding, policy: Policy) -> bool:
    if finding.decision in policy.block_on:
        return True
    if not policy.block_on:
        return False
    # A lenient block_on must not wave through a veto, a lowered bar, or a system that crashes often.
    if isinstance(finding, RuleFinding):
        return finding.share_missing_on_head > _TOLERATED_MISSING
    return True


def _is_about_the_system_alone(finding: Finding) -> bool:
    """Return whether the finding is about how good the head is, rather than about the change."""
    if isinstance(finding, RuleFinding):
        return not finding.rule.compares
    if isinstance(finding, CriticalFinding):  # a new one that fails is this change's own doing
        return not any(case.is_new and case.head.failed for case in finding.cases)
    return False


def _lifted(rule: Verdict, approved: Mapping[str, Decision], result: Result) -> Verdict:
    as_approved = approved.get(rule.id) == rule.decision
    if rule.action is Action.BLOCK and as_approved and rule.decision in result.liftable:
        return replace(rule, action=Action.ALLOW, lifted=True)
    return rule
