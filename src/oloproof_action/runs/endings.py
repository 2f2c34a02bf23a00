"""Whether the evidence amounts to a whole run. A broken run is not a verdict. Pure."""

from dataclasses import replace

from oloproof_action.errors import Cause
from oloproof_action.records import UNATTEMPTED, Evidence, FinishedShard, Problem, RunState, Stopped, outage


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
    failed = [judgment for judgment in measured.judgments if judgment.failure]
    unattempted = {each.case_id for each in failed if each.failure and each.failure.kind == UNATTEMPTED}
    if unattempted:
        message = f"{len(unattempted):,} of {len(measured.cases):,} cases were not attempted."
        return Problem(RunState.PARTIAL, Cause.UNATTEMPTED, message)
    if evidence.shard:  # its few cases may all fail in a sound run
        return None
    return evidence.outage_of("head")


def outage_in_reruns(evidence: Evidence, last_rerun: int) -> Problem | None:
    """Return a problem if a side gave no new answer in a rerun.

    That leaves every case missing, which would hide what earlier looks found.
    """
    looks = evidence.measurements.looks
    for rerun in range(1, last_rerun + 1):
        for side in evidence.sides:
            if problem := outage(evidence.measurements, side, range(looks[rerun - 1], looks[rerun])):
                message = f"The rerun failed. {problem.message} Earlier answers are kept for the next run."
                return replace(problem, message=message)
    return None
