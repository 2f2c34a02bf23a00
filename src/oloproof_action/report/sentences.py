"""What happened and what to do, in plain words."""

import shlex

from oloproof_action.code_errors import shows_code_error
from oloproof_action.records import Action, Approval, Decision, Problem, Result, RunState, Subject, Verdict
from oloproof_action.report.blocks import Code, Line, Strong
from oloproof_action.report.changes import changes
from oloproof_action.wording import count

BLOCKED = "merge blocked"
NEXT_STEP = "Next step:"
APPROVED = "Approved"

_BROKEN_RUN = {
    RunState.CONFIG_ERROR: "The configuration or its input needs a fix, so nothing was decided.",
    RunState.RUN_ERROR: "The evaluation could not run, so nothing was decided.",
    RunState.PARTIAL: "The evaluation stopped before every case was tried, so nothing was decided.",
    RunState.CANCELLED: "The evaluation was cancelled, so nothing was decided.",
}
MEANING = {
    Decision.INSUFFICIENT_EVIDENCE: " This is not a failure, only undecided. ",
    Decision.MANUAL_REVIEW: " A person has to decide. ",
}


def consequence(result: Result) -> str:
    if result.problem and result.problem.reason == "shard":
        return "one shard"
    if result.action is Action.BLOCK:
        return BLOCKED
    if result.approval:
        return approved(result.outcome)
    return "merge allowed, with a warning" if result.action is Action.WARN else "merge allowed"


def approved(outcome: str) -> str:
    return "merge allowed by approval" + ("" if outcome in tuple(Decision) else ", not evaluated")


def headline(result: Result) -> str:
    """One sentence of counts, with none of the users' text in it."""
    subject = result.evidence.subject
    if result.problem:
        is_shard = result.problem.reason == "shard"
        return "This shard is done, and decides nothing alone." if is_shard else _BROKEN_RUN[result.run_state]
    if result.inherited:
        return result.rules[0].explanation
    if subject.nothing_changed:
        return "Nothing that the suite measures has changed, so nothing was run."
    if subject.system_unchanged:
        return "The system is unchanged, so no case can have broken."
    if not result.metrics:
        return "No case was run."
    found, cases = changes(result), result.evidence.measurements.cases
    everyone = count(len(cases), "case")
    missing = f"; {len(found.missing):,} of {len(cases):,} could not be measured" if found.missing else ""
    if not found.compared:
        if found.failing:
            return f"{len(found.failing):,} of {everyone} failed{missing}."
        graded = any(metric.head.observed for metric in found.deciding)
        clean = " and none failed" if graded and found.pass_fail and not missing else ""
        return f"{everyone} ran{clean}{missing}."
    broke, fixed = "broke", count(len(found.fixed), "was fixed", "were fixed")
    if not found.pass_fail:
        broke, fixed = "scored worse", f"{len(found.fixed):,} scored better"
    if not found.broken:
        none = "No measured case" if missing else f"None of {everyone}"
        return f"{none} {broke}{f', {fixed}' if found.fixed else ''}{missing}."
    critical, flaky = (len(set(ids).intersection(found.broken)) for ids in (found.critical, found.flaky))
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in (("critical", critical), ("flaky", flaky)) if n)
    parts = [f"{count(len(found.broken), 'case')} {broke}{f' ({kinds})' if kinds else ''}"]
    if found.fixed:
        parts.append(fixed)
    if not critical and any(case.critical for case in cases):
        parts.append("none critical")
    return f"{', '.join(parts)}{missing}."


def by_urgency(result: Result) -> list[Verdict]:
    """Blocking before warning, then by severity, a veto before an average, and the most harmed first."""
    return sorted(
        result.rules,
        key=lambda rule: (
            rule.action is not Action.BLOCK and not rule.lifted,
            -rule.decision.severity,
            rule.kind != "built_in",
            len(rule.metric.fixed) - len(rule.metric.regressed) if rule.metric else 0,
        ),
    )


def approval(given: Approval) -> Line:
    who = ", its author," if given.own_pull_request else ""
    commit = Code(given.commit[:7])
    return Strong(APPROVED), " by ", Code(given.by), f"{who} for commit ", commit, " only: ", given.reason


def next_step(result: Result, on_github: bool) -> list[str]:
    """The leading rule's remedy, then only the commands that could really unblock this result."""
    if result.approval and result.action is not Action.BLOCK:
        return []
    if result.problem:
        return [_after_problem(result.problem, on_github)]
    open_rules = [rule for rule in by_urgency(result) if rule.decision is not Decision.PASS]
    if not open_rules:
        return []
    steps = [open_rules[0].remedy] if open_rules[0].remedy else []
    failed = open_rules[0].decision is Decision.FAIL
    if failed and not result.blocking and result.evidence.subject.system_unchanged:
        steps.append("This change did not cause that. Fix the system in another one.")
    elif failed and not steps:
        steps.append(f"Fix the change and {'push' if on_github else 'run this'} again.")
        if (open_rules[0].cases or changes(result).broken) and result.evidence.subject.command != "scores":
            steps.append("If the new answers are the right ones, update those cases and ask for a review.")
    if not failed and any(rule.rerun_could_help for rule in open_rules):
        reruns = max(result.look, result.evidence.reruns_asked) + 1
        command = "comment `/oloproof rerun`" if on_github else f"run this again with `--reruns {reruns}`"
        steps.append(f"{'To start one' if 'rerun' in ''.join(steps) else 'For a rerun'}, {command}.")
    if result.blocking and all(rule.decision in result.liftable for rule in result.blocking):
        if on_github:
            steps.append("To merge as it is, a maintainer can comment `/oloproof approve REASON`.")
        elif not steps:
            steps.append("On a pull request, a maintainer can approve this.")
    if result.blocking and not steps:
        steps.append("No approval can lift this, so resolve the cause above or change the base's policy.")
    return steps


def _after_problem(problem: Problem, on_github: bool) -> str:
    again = "comment `/oloproof rerun`" if on_github else "run the same command again"
    if problem.reason == "shard":
        return "When every shard is done, `oloproof-action merge DIR...` decides from their evidence folders."
    if problem.state is RunState.CONFIG_ERROR:
        return f"Make that fix and {'push' if on_github else again}."
    if problem.reason == "missing_secrets":
        fork = " A fork gets no secrets: a maintainer can let it through with `/oloproof approve REASON`."
        return f"Set the secret and {again}.{fork if on_github else ''}"
    if problem.reason == "crash":
        return f"To try once more, {again}."
    if shows_code_error(problem.detail):
        return f"Fix that error and {'push' if on_github else again}."
    if problem.state is RunState.RUN_ERROR:
        return (
            f"If the cause was temporary, {again}. Otherwise fix it{' and push' if on_github else ' first'}."
        )
    return f"To finish the run, {again}."


def reproduce(subject: Subject, case_id: str) -> str | None:
    """Shell commands that bring a case up on the reader's own machine. Imported scores have none."""
    if subject.command == "scores":
        return None
    config = [] if subject.config in (None, "oloproof.yaml") else ["--config", str(subject.config)]
    base = subject.commits.get("base")
    evaluate = ["compare", "--base", base[:12]] if base else ["run"]
    case_id = case_id if case_id.isprintable() and len(case_id) <= 200 else "CASE_ID"
    show = ["show", *config, "--", case_id] if case_id.startswith("-") else ["show", case_id, *config]
    return "\n".join(shlex.join(["oloproof-action", *words]) for words in ([*evaluate, *config], show))
