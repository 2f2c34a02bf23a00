"""What to do next: one step, about the worst thing that is known, and then the other ways forward."""

from oloproof_action.errors import Cause
from oloproof_action.explain.advice import FIX_OR_UPDATE
from oloproof_action.records import (
    BUILT_IN,
    Action,
    Decision,
    FinishedShard,
    LeftOpen,
    Problem,
    Reason,
    Result,
    RunState,
    Verdict,
)

# For a rule that has no remedy of its own, where no approval can lift it.
_WITHOUT_APPROVAL = {
    Reason.POLICY_REQUIRES_REVIEW: "Add MANUAL_REVIEW to `approvals.lift` on the base, then approve it.",
    Reason.EVALUATOR_NOT_VALIDATED: "Mend the grading, or make those cases pass.",
    Reason.INHERITED: "Settle it on the pull request, then queue it again.",
    Reason.ENTRY_BELOW_NOT_PASSED: "Queue it again once that entry has left the queue.",
}
# Why settling an open rule would change nothing.
MOOT = {LeftOpen.ALREADY_FAILED: "another rule fails", LeftOpen.CASES_BROKE: "cases broke"}
PROVEN_BREAKS = (
    Reason.CRITICAL_CASE_REGRESSED,
    Reason.CRITICAL_CASE_CRASHES,
    Reason.CONFIRMED_BREAKS,
    Reason.CASES_CRASH,
)


def by_urgency(result: Result) -> list[Verdict]:
    """Sort the rules: blocking first, then by severity, a proven break before a doubt or an average."""

    def rank(rule: Verdict) -> tuple[int, ...]:
        blocks = rule.action is Action.BLOCK or rule.lifted
        is_proven = rule.reason in PROVEN_BREAKS
        net_gain = 0
        if rule.metric:
            net_gain = len(rule.metric.fixed) - len(rule.metric.regressed)
        return (
            not blocks,
            -rule.decision.severity,
            not is_proven,
            bool(rule.left_open),
            rule.kind != BUILT_IN,
            net_gain,
        )

    return sorted(result.rules, key=rank)


def not_passing(result: Result) -> list[Verdict]:
    """Return the rules that do not pass. The heading and the next step are about the first."""
    return [rule for rule in by_urgency(result) if rule.decision is not Decision.PASS]


def next_step(result: Result, on_github: bool) -> list[str]:
    """Return the sentences of the one next step, or none if nothing is left to do."""
    if _is_approved(result):
        return []
    if isinstance(result.ending, FinishedShard):
        return [
            "When every shard is done, `oloproof-action merge DIR...` decides from their evidence folders."
        ]
    if result.problem:
        return [_after_problem(result.problem, on_github)]
    troubled = not_passing(result)
    if not troubled:
        return []

    leading = troubled[0]
    steps = _remedy(leading, result, on_github)
    has_a_quick_way = leading.remedy_is_rerun or leading.decision is Decision.FAIL
    if _can_be_approved(result) and (leading.decision is Decision.MANUAL_REVIEW or not has_a_quick_way):
        steps.append(_how_to_approve(on_github))
    if result.blocking and not steps and leading.reason in _WITHOUT_APPROVAL:
        steps.append(_WITHOUT_APPROVAL[leading.reason])
    return steps


def other_ways(result: Result, on_github: bool) -> list[str]:
    """Return what else could unblock this result, apart from the next step."""
    troubled = not_passing(result)
    if not troubled or _is_approved(result):
        return []
    leading = troubled[0]
    ways = list(leading.other_ways)
    could_help = any(rule.rerun_could_help for rule in troubled)
    if could_help and leading.decision is not Decision.FAIL and not leading.remedy_is_rerun:
        ways.append(f"A rerun could settle a part of it. {_how_to_rerun(result, on_github)}")
    approval = _how_to_approve(on_github)
    if _can_be_approved(result) and approval not in next_step(result, on_github):
        ways.append(approval)
    return ways


def _is_approved(result: Result) -> bool:
    return result.approval is not None and result.action is not Action.BLOCK


def _can_be_approved(result: Result) -> bool:
    if not result.blocking:
        return False
    return all(rule.decision in result.liftable for rule in result.blocking)


def _remedy(leading: Verdict, result: Result, on_github: bool) -> list[str]:
    if leading.decision is Decision.FAIL and result.evidence.sides_identical and not result.blocking:
        return ["This change did not cause that. Fix the system in another one."]
    if leading.remedy_is_rerun:
        return [leading.remedy, _how_to_rerun(result, on_github)]
    if leading.remedy:
        return [leading.remedy]
    if leading.decision is not Decision.FAIL:
        return []
    metric = leading.metric
    scored_worse = metric and metric.graded and metric.regressed and not metric.preferences
    if (leading.cases or scored_worse) and result.evidence.subject.command != "scores":
        return [FIX_OR_UPDATE]
    return ["Fix the change and push again." if on_github else "Fix the change and run this again."]


def _how_to_approve(on_github: bool) -> str:
    if on_github:
        return "To merge it as it is, a maintainer comments `/oloproof approve REASON`."
    return "On a pull request, a maintainer can approve this."


def _how_to_rerun(result: Result, on_github: bool) -> str:
    if on_github:
        return "Comment `/oloproof rerun`."
    if result.evidence.cut_short:  # it has not had all the repeats that it already asked for
        return "Run the same command again."
    reruns = max(result.rerun, result.evidence.reruns_asked) + 1
    return f"Run this again with `--reruns {reruns}`."


def _after_problem(problem: Problem, on_github: bool) -> str:
    again = "comment `/oloproof rerun`" if on_github else "run the same command again"
    after_a_fix = "push" if on_github else again
    if problem.state is RunState.CONFIG_ERROR:
        return f"Make that fix and {after_a_fix}."
    if problem.reason is Cause.MISSING_SECRETS:
        fork = " A fork gets no secrets: a maintainer can let it through with `/oloproof approve REASON`."
        return f"Set the secret and {again}.{fork if on_github else ''}"
    if problem.reason is Cause.CRASH:
        return f"To try once more, {again}."
    if problem.in_code:
        return f"Fix that error and {after_a_fix}."
    if problem.state is RunState.RUN_ERROR:
        otherwise = "fix it and push" if on_github else "fix it first"
        return f"If the cause was temporary, {again}. Otherwise {otherwise}."
    return f"To finish the run, {again}."
