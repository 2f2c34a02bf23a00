"""Whether the evidence amounts to a whole run. A broken run is not a verdict. Pure."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.looks import looks_until_settled
from oloproof_action.errors import Cause
from oloproof_action.records import (
    UNATTEMPTED,
    Evidence,
    FinishedShard,
    Look,
    Problem,
    RunState,
    Stopped,
    outage,
)
from oloproof_action.suite.policy import Policy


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


def outage_after_first_look(
    evidence: Evidence, findings: Sequence[RuleFinding], policy: Policy
) -> Problem | None:
    """Return a problem if a side gave no new answer in a later look that some rule took.

    That leaves every case missing, which would hide what earlier looks found.
    """
    if not evidence.measurements.cases:  # nothing was run, so no look was taken
        return None
    if evidence.requests and evidence.requests.cached_repeats:  # the rules decline, and say why
        return None
    taken: dict[int, Look] = {}
    for finding in findings:
        taken |= {look.repeats: look for look in looks_until_settled(finding, evidence, policy)}
    for before, after in pairwise(sorted(taken)):
        for side in evidence.sides:
            if problem := outage(evidence.measurements, side, range(before, after)):
                what = "The rerun failed." if taken[after].rerun else "Further repeats failed."
                message = f"{what} {problem.message} Earlier answers are kept for the next run."
                return replace(problem, message=message)
    return None
