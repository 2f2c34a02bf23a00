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
    if problem := evidence.outage_of("head"):
        return problem
    if problem := evidence.later_outage_of("head"):
        return replace(problem, message=f"{problem.message} Earlier answers are kept for the next run.")
    return None
