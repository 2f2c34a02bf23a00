"""What happened and what to do, in plain words."""

import shlex
from collections.abc import Sequence

from oloproof_action.records import (
    Action,
    Approval,
    Case,
    Decision,
    FinishedShard,
    Result,
    RunState,
    Subject,
    Trial,
    Verdict,
)
from oloproof_action.report import trial
from oloproof_action.report.blocks import Code, Line, Strong
from oloproof_action.report.changes import CaseChanges, case_changes, certainly_worse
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


def consequence(result: Result) -> str:
    """What the outcome does to the merge."""
    if isinstance(result.ending, FinishedShard):
        return "one shard"
    if result.action is Action.BLOCK:
        return BLOCKED
    if result.approval:
        return approved(result.outcome)
    return "merge allowed, with a warning" if result.action is Action.WARN else "merge allowed"


def approved(outcome: str) -> str:
    if outcome in tuple(Decision):
        return "merge allowed by approval"
    return "merge allowed by approval, not evaluated"


def headline(result: Result) -> str:
    """One sentence of counts, with none of the users' text in it."""
    subject = result.evidence.subject
    if isinstance(result.ending, Trial):
        return trial.headline(result, result.ending)
    if isinstance(result.ending, FinishedShard):
        return "This shard is done, and decides nothing alone."
    if result.problem:
        return _BROKEN_RUN[result.run_state]
    if result.inherited:
        return result.rules[0].explanation
    if subject.nothing_changed:
        return "Nothing that the suite measures has changed, so nothing was run."
    if result.evidence.sides_identical:
        return "The system is unchanged, so no case can have broken."
    if not result.metrics:
        return "No case was run."
    changes, cases = case_changes(result), result.evidence.measurements.cases
    sentence = _compared(changes, cases) if changes.compared else _head_alone(changes, cases)
    if changes.missing:
        sentence += f"; {len(changes.missing):,} of {len(cases):,} could not be measured"
    return f"{sentence}."


def _head_alone(changes: CaseChanges, cases: Sequence[Case]) -> str:
    everyone = count(len(cases), "case")
    if changes.failing:
        return f"{len(changes.failing):,} of {everyone} failed"
    graded = any(metric.head.observed for metric in changes.deciding)
    if graded and changes.pass_fail and not changes.missing:
        return f"{everyone} ran and none failed"
    return f"{everyone} ran"


def _compared(changes: CaseChanges, cases: Sequence[Case]) -> str:
    critical = len(set(changes.critical).intersection(changes.broken))
    flaky = len(set(changes.flaky).intersection(changes.broken))
    if changes.broken:
        parts = [f"{count(len(changes.broken), 'case')} {changes.verb}{_among_them(critical, flaky)}"]
    elif changes.missing:
        parts = [f"No measured case {changes.verb}"]
    else:
        parts = [f"None of {count(len(cases), 'case')} {changes.verb}"]
    if changes.fixed and changes.pass_fail:
        parts.append(count(len(changes.fixed), "was fixed", "were fixed"))
    elif changes.fixed:
        parts.append(f"{len(changes.fixed):,} scored better")
    if changes.broken and not critical and any(case.critical for case in cases):
        parts.append("none critical")
    return ", ".join(parts)


def _among_them(critical: int, flaky: int) -> str:
    kinds = [f"{number:,} {kind}" for kind, number in (("critical", critical), ("flaky", flaky)) if number]
    return f" ({', '.join(kinds)})" if kinds else ""


def meaning(leading: Verdict) -> str:
    """What the leading rule's decision means, where its name may mislead."""
    if leading.decision is Decision.MANUAL_REVIEW:
        return "A person has to decide. "
    is_worse = leading.metric is not None and certainly_worse(leading.metric)
    if leading.decision is Decision.INSUFFICIENT_EVIDENCE and not is_worse:
        return "This is not a failure, only undecided. "
    return ""


def approval(given: Approval) -> Line:
    who = ", its author," if given.own_pull_request else ""
    commit = Code(given.commit[:7])
    return Strong(APPROVED), " by ", Code(given.by), f"{who} for commit ", commit, " only: ", given.reason


def reproduce(subject: Subject, case_id: str) -> str | None:
    """Shell commands that bring a case up on the reader's own machine. Imported scores have none."""
    if subject.command == "scores":
        return None
    config = [] if subject.config in (None, "oloproof.yaml") else ["--config", str(subject.config)]
    evaluate = ["run", *config]
    if subject.commits.get("base"):
        evaluate = ["compare", "--base", subject.commits["base"][:12], *config]
    for name, value in subject.head_env.items():
        evaluate += ["--env", f"{name}={value}"]
    if not case_id.isprintable() or len(case_id) > 200:
        case_id = "CASE_ID"
    show = ["show", case_id, *config]
    if case_id.startswith("-"):
        show = ["show", *config, "--", case_id]
    return "\n".join(shlex.join(["oloproof-action", *words]) for words in (evaluate, show))
