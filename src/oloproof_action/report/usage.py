"""What the stored calls add up to: time, tokens, money, reuse and retries."""

from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.records import Execution, Result, Side


@dataclass(frozen=True)
class Usage:
    """One side's answers. A figure is None where the system does not report it."""

    answers: int
    reused: int
    oldest_reused_s: float | None
    failed_attempts: int
    median_latency_ms: float | None
    input_tokens: float | None
    output_tokens: float | None
    cost_usd: float | None


def usage(result: Result) -> dict[Side, Usage]:
    sides: dict[Side, list[Execution]] = {"base": [], "head": []}
    for execution in result.evidence.measurements.executions:
        sides[execution.side].append(execution)
    return {side: _add_up(runs, result.evidence.created_at) for side, runs in sides.items() if runs}


def _add_up(executions: Sequence[Execution], now: float) -> Usage:
    answers = [run for run in executions if run.failure is None]
    reused = [run.created_at for run in answers if run.reused]
    latencies = sorted(run.latency_ms for run in answers if run.latency_ms is not None)
    return Usage(
        answers=len(answers),
        reused=len(reused),
        oldest_reused_s=max(0.0, now - min(reused)) if reused else None,
        failed_attempts=sum(run.failed_attempts for run in executions),
        median_latency_ms=latencies[(len(latencies) - 1) // 2] if latencies else None,
        input_tokens=_total([run.input_tokens for run in answers if run.input_tokens is not None]),
        output_tokens=_total([run.output_tokens for run in answers if run.output_tokens is not None]),
        cost_usd=_total([run.cost_usd for run in answers if run.cost_usd is not None]),
    )


def _total(values: Sequence[float]) -> float | None:
    return sum(values) if values else None
