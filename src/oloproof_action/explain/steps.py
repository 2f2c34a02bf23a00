"""What to do next: the leading rule's remedy, then only the commands that could unblock this result."""

from collections.abc import Iterator

from oloproof_action.errors import Cause
from oloproof_action.records import (
    BUILT_IN,
    Action,
    Decision,
    FinishedShard,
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


def by_urgency(result: Result) -> list[Verdict]:
    """Sort the rules: blocking first, then by severity, a veto before an average, the most harmed first."""

    def rank(rule: Verdict) -> tuple[bool, int, bool, int]:
        blocks = rule.action is Action.BLOCK or rule.lifted
        net_gain = len(rule.metric.fixed) - len(rule.metric.regressed) if rule.metric else 0
        return not blocks, -rule.decision.severity, rule.kind != BUILT_IN, net_gain

    return sorted(result.rules, key=rank)


def next_step(result: Result, on_github: bool) -> list[str]:
    """Return the sentences of the report's "Next step", or none if nothing is left to do."""
    if result.approval and result.action is not Action.BLOCK:
        return []
    if isinstance(result.ending, FinishedShard):
        return [
            "When every shard is done, `oloproof-action merge DIR...` decides from their evidence folders."
        ]
    if result.problem:
        return [_after_problem(result.problem, on_github)]
    not_passing = [rule for rule in by_urgency(result) if rule.decision is not Decision.PASS]
    if not not_passing:
        return []

    leading = not_passing[0]
    steps = [leading.remedy] if leading.remedy else []
    if leading.decision is Decision.FAIL:
        steps += _after_fail(leading, result, on_github)
    elif any(rule.rerun_could_help for rule in not_passing):
        steps.append(_how_to_rerun(leading, result, on_github))

    if result.blocking and all(rule.decision in result.liftable for rule in result.blocking):
        if on_github:
            steps.append("To merge as it is, a maintainer can comment `/oloproof approve REASON`.")
        elif not steps:
            steps.append("On a pull request, a maintainer can approve this.")
    if result.blocking and not steps and leading.reason in _WITHOUT_APPROVAL:
        steps.append(_WITHOUT_APPROVAL[leading.reason])
    return steps


def _after_fail(leading: Verdict, result: Result, on_github: bool) -> Iterator[str]:
    subject = result.evidence.subject
    if result.evidence.sides_identical and not result.blocking:
        yield "This change did not cause that. Fix the system in another one."
    elif not leading.remedy:
        yield "Fix the change and push again." if on_github else "Fix the change and run this again."
        metrics = [rule.metric for rule in result.rules if rule.metric]
        some_broke = any(metric.regressed and not metric.preferences for metric in metrics)
        if (leading.cases or some_broke) and subject.command != "scores":
            yield "If the new answers are the right ones, update those cases and ask for a review."


def _how_to_rerun(leading: Verdict, result: Result, on_github: bool) -> str:
    opening = "To start one" if leading.remedy_is_rerun else "For a rerun"
    if on_github:
        return f"{opening}, comment `/oloproof rerun`."
    if result.evidence.cut_short:  # it has not had all the repeats that it already asked for
        return f"{opening}, run the same command again."
    reruns = max(result.rerun, result.evidence.reruns_asked) + 1
    return f"{opening}, run this again with `--reruns {reruns}`."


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
