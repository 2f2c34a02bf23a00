"""Link 6: what a decision does to the merge. Policy and approvals change the action, never the decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from oloproof_action.records import CRITICAL_CASES, Action, Approval, Decision, Result, Subject, Verdict
from oloproof_action.suite.policy import Policy

_MOSTLY_OBSERVED = 0.9
_ABOUT_THE_HEAD = ("interval_threshold", "observed_count")


def released(rule: Verdict, policy: Policy, subject: Subject) -> Verdict:
    action = _action(rule, policy)
    head_only = rule.kind in _ABOUT_THE_HEAD or rule.id == CRITICAL_CASES
    if action is Action.BLOCK and head_only and subject.system_unchanged:
        action = Action.WARN  # this change cannot have caused the result
    return replace(rule, action=action)


def overall_decision(rules: Sequence[Verdict]) -> Decision | None:
    return max((rule.decision for rule in rules), key=lambda decision: decision.severity, default=None)


def overall_action(rules: Sequence[Verdict]) -> Action:
    return max((rule.action for rule in rules), key=list(Action).index, default=Action.ALLOW)


def approve(result: Result, approval: Approval, lifted: Mapping[str, Decision]) -> Result:
    """Lift each blocking rule that still has the decision for which it was approved."""
    if result.problem:
        if result.problem.reason != "missing_secrets":
            return result
        return replace(result, action=Action.ALLOW, approval=approval)
    rules = [
        replace(rule, action=Action.ALLOW, lifted=True)
        if rule.action is Action.BLOCK
        and lifted.get(rule.id) == rule.decision
        and rule.decision in result.liftable
        else rule
        for rule in result.rules
    ]
    if not any(rule.lifted for rule in rules):
        return result
    return replace(result, rules=tuple(rules), action=overall_action(rules), approval=approval)


def _action(rule: Verdict, policy: Policy) -> Action:
    if rule.decision is Decision.PASS:
        return Action.ALLOW
    head = rule.metric.head if rule.metric else None
    # A lenient block_on must not wave through a veto, a lowered bar, or a system that crashes often.
    insists = rule.kind == "built_in" or (
        head is not None and head.observed < _MOSTLY_OBSERVED * head.eligible - 1e-9
    )
    if rule.decision in policy.block_on or (insists and policy.block_on):
        return Action.BLOCK
    return Action.WARN if rule.decision in policy.warn_on else Action.ALLOW
