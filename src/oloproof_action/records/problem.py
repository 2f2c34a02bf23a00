"""Why a run has no decision. A broken run is not a verdict."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.errors import Cause
from oloproof_action.records.case import Case
from oloproof_action.records.execution import Execution, Failure, Side
from oloproof_action.records.measurements import Judgment, Measurements, pooled


class RunState(StrEnum):
    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    RUN_ERROR = "RUN_ERROR"
    CANCELLED = "CANCELLED"
    CONFIG_ERROR = "CONFIG_ERROR"


class Problem(Struct, frozen=True):
    """Why a run, or its base side, has no result."""

    state: RunState
    reason: Cause
    message: str  # the cause and the fix
    detail: str = ""  # a traceback or a command's last output
    in_code: bool = False  # the user's own code raised it, so trying again would not help


def outage(measured: Measurements, side: Side, repeats: range) -> Problem | None:
    """Return a problem if, in these repeats, not one of a side's cases was observed or judged."""
    return _nothing_observed(measured, side, repeats) or _nothing_judged(measured, side, repeats)


def later_outage(measured: Measurements, side: Side) -> Problem | None:
    """Return a problem if a side gave no new answer when the whole suite was drawn again.

    That leaves every case missing, which would hide what earlier looks found.
    """
    ahead: set[str] = set()  # their answers may be from before the outage
    repeats = measured.first_repeats
    for draw in measured.draws[1:]:
        if draw.case_ids is not None:
            ahead.update(draw.case_ids)
            continue
        executions = [each for each in measured.executions if each.case_id not in ahead]
        judgments = [each for each in measured.judgments if each.case_id not in ahead]
        others = replace(measured, executions=executions, judgments=judgments)
        if problem := outage(others, side, range(repeats, draw.repeats)):
            what = "The rerun failed." if draw.rerun else "Further repeats failed."
            return replace(problem, message=f"{what} {problem.message}")
        repeats = draw.repeats
    return None


def _nothing_observed(measured: Measurements, side: Side, repeats: range) -> Problem | None:
    failed = []
    for execution in pooled(measured.executions, repeats):
        if execution.side != side:
            continue
        if not execution.failure:
            return None
        failed.append(execution)
    if not failed:
        return None
    message = f"Not one case of the {side} could be observed"
    return _with_example(Cause.NOTHING_OBSERVED, message, failed, measured.cases)


def _nothing_judged(measured: Measurements, side: Side, repeats: range) -> Problem | None:
    # Against a base that gave no answer, a pairwise judge's only judgments are the head's own few errors.
    pairwise = {criterion.name for criterion in measured.criteria if criterion.pairwise}
    unanswered = set()
    if pairwise:
        for execution in pooled(measured.executions, repeats):
            if execution.side == side and execution.failure:
                unanswered.add((execution.case_id, execution.repeat))
    missing = []
    for judgment in pooled(measured.judgments, repeats):
        if judgment.side != side or not judgment.applies:
            continue
        if judgment.criterion in pairwise and (judgment.case_id, judgment.repeat) in unanswered:
            continue
        if judgment.score is not None:
            return None
        missing.append(judgment)
    if not missing:
        return None
    message = f"Not one case of the {side} could be judged"
    return _with_example(Cause.NOTHING_JUDGED, message, missing, measured.cases)


def _with_example(
    cause: Cause, message: str, failed: Sequence[Execution | Judgment], cases: Sequence[Case]
) -> Problem:
    by_id = {case.id: case for case in cases}
    failures = []
    for record in failed:
        if record.failure:
            failures.append((by_id[record.case_id], record.failure))
    example = Failure.example(failures)
    return Problem(
        RunState.RUN_ERROR, cause, f"{message} ({example.summary}).", example.detail, example.permanent
    )
