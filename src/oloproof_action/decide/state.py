"""Whether the evidence amounts to a complete run. A broken run is not a verdict."""

from dataclasses import replace

from oloproof_action.records import (
    UNATTEMPTED,
    Evidence,
    Failure,
    Measurements,
    Problem,
    Purpose,
    RunState,
    Side,
)


def assessed(evidence: Evidence) -> Evidence:
    """The evidence, with any problem that its own gaps reveal."""
    measured, subject = evidence.measurements, evidence.subject
    if evidence.problem or not measured.cases:
        return evidence
    unattempted = {j.case_id for j in measured.judgments if j.failure and j.failure.kind == UNATTEMPTED}
    if unattempted:
        message = f"{len(unattempted):,} of {len(measured.cases):,} cases were not attempted."
        return replace(evidence, problem=Problem(RunState.PARTIAL, "unattempted", message))
    if subject.shard:
        judged = len({j.case_id for j in measured.judgments})
        number, count = subject.shard
        message = f"Shard {number} of {count} has its {judged:,} of {len(measured.cases):,} cases."
        return replace(evidence, problem=Problem(RunState.PARTIAL, "shard", message))
    if problem := _nothing_measured(measured, "head"):
        return replace(evidence, problem=problem)
    if subject.command == "run" or evidence.base_problem:
        return evidence
    return replace(evidence, base_problem=_nothing_measured(measured, "base"))


def outage_in_rerun(evidence: Evidence, look: int) -> Problem | None:
    """A side with no new answer leaves every case missing, which would hide what earlier looks found."""
    measured = evidence.measurements
    repeats = range(measured.looks[look - 1], measured.looks[look])
    drawn = replace(
        measured,
        executions=[e for e in measured.executions if e.purpose is Purpose.LOOK and e.repeat in repeats],
        judgments=[j for j in measured.judgments if j.purpose is Purpose.LOOK and j.repeat in repeats],
    )
    problem = next(filter(None, (_nothing_measured(drawn, side) for side in evidence.sides)), None)
    return problem and replace(
        problem, message=f"The rerun failed. {problem.message} Earlier answers are kept for the next run."
    )


def _nothing_measured(measured: Measurements, side: Side) -> Problem | None:
    executions = [e for e in measured.executions if e.side == side]
    judgments = [j for j in measured.judgments if j.side == side]
    if executions and all(e.failure for e in executions):
        what, failed = "observed", [(e.case_id, e.failure) for e in executions if e.failure]
    elif any(j.failure for j in judgments) and all(j.score is None for j in judgments):
        what, failed = "judged", [(j.case_id, j.failure) for j in judgments if j.failure]
    else:
        return None
    cases = {case.id: case for case in measured.cases}
    shown = Failure.example([(cases[case_id], failure) for case_id, failure in failed])
    message = f"Not one case of the {side} could be {what} ({shown.summary})."
    return Problem(RunState.RUN_ERROR, f"nothing_{what}", message, shown.detail)
