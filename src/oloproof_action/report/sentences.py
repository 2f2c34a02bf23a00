"""What happened and what to do, in plain words."""

import shlex
from collections.abc import Sequence

from oloproof_action.base.text import count, these_cases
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
from oloproof_action.report import preferences, trial
from oloproof_action.report.blocks import Code, Line, Strong
from oloproof_action.report.changes import CaseChanges, case_changes, certainly_worse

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
    sentence = _compared(result, changes) if changes.compared else _head_alone(changes, cases)
    crashed = _crashed_on_the_head(result).intersection(changes.missing)
    if crashed and len(crashed) == len(changes.missing) and not changes.broken:
        lead = f"{len(crashed):,} of {count(len(cases), 'case')} ended in an error on the head"
        sentence = f"{lead}; {sentence[0].lower()}{sentence[1:]}"
    elif changes.missing:
        sentence += f"; {len(changes.missing):,} of {len(cases):,} could not be measured"
    if result.decision is Decision.PASS:
        return f"{_what_passes(result, changes)}: {sentence[0].lower()}{sentence[1:]}."
    return f"{sentence}."


def _crashed_on_the_head(result: Result) -> set[str]:
    """Returns the cases in which the head's own code raised an error. An outage is not among them."""
    executions = [each for each in result.evidence.measurements.executions if each.side == "head"]
    return {each.case_id for each in executions if each.failure and each.failure.permanent}


def _what_passes(result: Result, changes: CaseChanges) -> str:
    """Says how far a PASS reaches, which is as far as its narrowest rule."""
    subject = "The change" if changes.compared else "The system"
    claim = f"{subject} passes on {these_cases(len(result.evidence.measurements.cases))}"
    written = [rule for rule in result.rules if rule.metric]
    if written and all(rule.interval and rule.over == "traffic" for rule in written):
        return f"{claim} and on other inputs like them"
    return claim


def _head_alone(changes: CaseChanges, cases: Sequence[Case]) -> str:
    everyone = count(len(cases), "case")
    if changes.failing:
        return f"{len(changes.failing):,} of {everyone} failed"
    graded = any(metric.head.observed for metric in changes.deciding)
    if graded and changes.pass_fail and not changes.missing:
        return f"{everyone} ran and none failed"
    return f"{everyone} ran"


def _compared(result: Result, changes: CaseChanges) -> str:
    """Only the cases that broke every time lead. The others that scored worse may be chance."""
    if result.breaks.drifted:
        return f"{count(len(changes.worse), 'case')} scored worse than the base's stored answers"
    if judged := preferences.alone_deciding(changes):
        return f"The head has {preferences.record(judged)}"
    parts = [_lead(result, changes)]
    if changes.broken and changes.unchecked:
        parts.append(f"{len(changes.unchecked):,} more scored worse (not re-checked)")
    if changes.came_back:
        parts.append(f"{len(changes.came_back):,} flipped and came back")
    if changes.fixed and changes.better_means_fixed:
        parts.append(count(len(changes.fixed), "was fixed", "were fixed"))
    elif changes.fixed:
        parts.append(f"{len(changes.fixed):,} scored better")
    return ", ".join(parts)


def _lead(result: Result, changes: CaseChanges) -> str:
    everyone = count(len(result.evidence.measurements.cases), "case")
    if changes.broken:
        critical = len(set(changes.critical).intersection(changes.broken))
        among_them = f" ({critical:,} critical)" if critical else ""
        return f"{count(len(changes.broken), 'case')} broke every time{among_them}"
    if changes.unchecked:
        return f"{len(changes.unchecked):,} of {everyone} scored worse (not re-checked)"
    if changes.came_back:
        return "No case broke every time"
    verb = "broke" if changes.pass_fail else "scored worse"
    if changes.missing:
        return f"No measured case {verb}"
    if result.decision is Decision.PASS:  # whose opening gives their number
        return f"No case {verb}"
    return f"None of {everyone} {verb}"


def drift(result: Result) -> Line:
    """A warning that follows the opening, if the base no longer gives its stored answers."""
    if not result.breaks.drifted:
        return []
    why = " asked again today, the base fails cases that it passed before. This change may not be to blame."
    return [" ", Strong("The provider's model has probably changed:"), why]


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
