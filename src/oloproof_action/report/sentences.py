"""What happened and what to do, in plain words."""

import shlex

from oloproof_action.records import (
    Action,
    Approval,
    Decision,
    FinishedShard,
    Result,
    RunState,
    Subject,
)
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
    if isinstance(result.ending, FinishedShard):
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
    if isinstance(result.ending, FinishedShard):
        return "This shard is done, and decides nothing alone."
    if result.problem:
        return _BROKEN_RUN[result.run_state]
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


def approval(given: Approval) -> Line:
    who = ", its author," if given.own_pull_request else ""
    commit = Code(given.commit[:7])
    return Strong(APPROVED), " by ", Code(given.by), f"{who} for commit ", commit, " only: ", given.reason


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
