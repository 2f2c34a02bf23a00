"""Whether the evidence amounts to a whole run. A broken run is not a verdict. Pure."""

from msgspec.structs import replace

from oloproof_action.errors import Cause
from oloproof_action.records import (
    UNATTEMPTED,
    Evidence,
    FinishedShard,
    Problem,
    RunState,
    Stopped,
    outage,
)


def early_ending(evidence: Evidence) -> Stopped | FinishedShard | None:
    """Return how the run ends if there is nothing to decide on."""
    if problem := problem_in(evidence):
        return Stopped(problem)
    measured = evidence.measurements
    if evidence.shard and measured.cases:
        number, count = evidence.shard
        judged = len({judgment.case_id for judgment in measured.judgments})
        return FinishedShard(
            f"Shard {number} of {count} has its {judged:,} of {len(measured.cases):,} cases."
        )
    return None


def problem_in(evidence: Evidence) -> Problem | None:
    """Return why the gathering stopped, or the problem that the evidence's own gaps reveal."""
    if evidence.stop:
        return evidence.stop
    measured = evidence.measurements
    unattempted = set()
    for judgment in measured.judgments:
        if judgment.failure and judgment.failure.kind == UNATTEMPTED:
            unattempted.add(judgment.case_id)
    if unattempted:
        message = f"{len(unattempted):,} of {len(measured.cases):,} cases were not attempted."
        return Problem(RunState.PARTIAL, Cause.UNATTEMPTED, message)
    if evidence.shard:  # its few cases may all fail in a sound run
        return None
    return evidence.outage_of("head") or _outage_in_a_later_draw(evidence)


def _outage_in_a_later_draw(evidence: Evidence) -> Problem | None:
    """Return a problem if a side gave no new answer when the whole suite was drawn again.

    That leaves every case missing, which would hide what earlier looks found.
    """
    measured = evidence.measurements
    if not any(each.failure for each in measured.records):
        return None
    if evidence.requests and evidence.requests.cached_repeats:  # the rules decline, and say why
        return None
    ahead: set[str] = set()  # their answers may be from before the outage
    repeats = measured.first_repeats
    for draw in measured.draws[1:]:
        if draw.case_ids is not None:
            ahead.update(draw.case_ids)
            continue
        executions = [each for each in measured.executions if each.case_id not in ahead]
        judgments = [each for each in measured.judgments if each.case_id not in ahead]
        others = replace(measured, executions=executions, judgments=judgments)
        for side in evidence.sides:
            if problem := outage(others, side, range(repeats, draw.repeats)):
                what = "The rerun failed." if draw.rerun else "Further repeats failed."
                message = f"{what} {problem.message} Earlier answers are kept for the next run."
                return replace(problem, message=message)
        repeats = draw.repeats
    return None
