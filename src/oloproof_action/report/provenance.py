"""Where the evidence came from, what it cost, and what was tried before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from oloproof_action.base.text import count
from oloproof_action.records import Attempt, Criterion, Execution, Result, Side, Spending, Subject
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Paragraph, Table
from oloproof_action.report.numbers import age, amount

# Each row's label, its field of Totals, and its unit.
_FIGURES = (
    ("Median latency", "median_latency_ms", "latency_ms"),
    ("Input tokens", "input_tokens", ""),
    ("Output tokens", "output_tokens", ""),
    ("Cost", "cost_usd", "cost_usd"),
)
_LUCK = "Newest first. Every new commit is another chance to pass by luck, so weigh a PASS after many tries."


@dataclass(frozen=True)
class Totals:
    """One side's answers. A figure is None where the system does not report it."""

    answers: int
    reused: int
    oldest_reused_s: float | None
    failed_attempts: int
    median_latency_ms: float | None
    input_tokens: float | None
    output_tokens: float | None
    cost_usd: float | None


def spending(result: Result, sides: Mapping[Side, Totals]) -> Iterator[Block]:
    spent = result.evidence.spending
    rows: list[list[Line]] = []
    for label, field, unit in _FIGURES:
        values = [getattr(side, field) for side in sides.values()]
        if any(value is not None for value in values):
            rows.append([[label], *([amount(value, unit)] for value in values)])
    if rows:
        yield Table(["All answers", *(side.capitalize() for side in sides)], rows)
    if spent.judge_calls or spent.judge_reused:
        yield Paragraph([_judges_spending(spent)])


def evidence(result: Result, sides: Mapping[Side, Totals]) -> Iterator[Block]:
    subject = result.evidence.subject
    lines: list[Line] = []
    for side in ("base", "head"):
        if subject.commits.get(side) or subject.fingerprints.get(side):
            lines.append([*_identity(subject, side), _reuse(sides.get(side))])
    if lines and subject.command != "scores":
        lines.append([_calls(result.evidence.spending)])
    lines += [_validation(each) for each in result.evidence.measurements.criteria if each.judge]
    if lines:
        yield Bullets(lines)


def attempts(result: Result) -> list[Block]:
    rows: list[list[Line]] = [
        [[Code(each.commit[:7])], [each.outcome], _started_by(each)] for each in reversed(result.attempts)
    ]
    return [Paragraph([_LUCK]), Table(["Commit", "Outcome", "Started by"], rows)]


def _judges_spending(spent: Spending) -> str:
    text = f"Judges used {spent.judge_input_tokens:,} input and {spent.judge_output_tokens:,} output tokens"
    if spent.judge_usd is not None:
        text += f", which cost {amount(spent.judge_usd, 'cost_usd')}"
    text += f". Verdicts reused: {spent.judge_reused:,}"
    if spent.judge_usd_saved:
        text += f", saving {amount(spent.judge_usd_saved, 'cost_usd')}"
    return f"{text}."


def _identity(subject: Subject, side: Side) -> Line:
    line = [side.capitalize()]
    if subject.commits.get(side):
        line += [", commit ", Code(subject.commits[side][:7])]
    if subject.fingerprints.get(side):
        line += [", fingerprint ", Code(subject.fingerprints[side][:12])]
    if side == "head" and subject.uncommitted:
        line.append(", with uncommitted changes")
    return [*line, "."]


def _reuse(side: Totals | None) -> str:
    text = ""
    if side and side.oldest_reused_s is not None:
        oldest = age(side.oldest_reused_s)
        text += f" Reused {side.reused:,} of {count(side.answers, 'answer')}, the oldest {oldest} old."
    if side and side.failed_attempts:
        text += f" Retried after {count(side.failed_attempts, 'failed attempt')}."
    return text


def _calls(spent: Spending) -> str:
    text = f"This run made {count(spent.system_calls, 'call')} to the system"
    if spent.judge_calls:
        text += f" and {spent.judge_calls:,} to judges"
    return f"{text}."


def _validation(criterion: Criterion) -> Line:
    judge = ["The judge of ", Code(criterion.name)]
    if criterion.validation is None:
        return [*judge, " is not validated."]
    return [
        *judge,
        f" agreed with {criterion.validation.agreed:,} of {criterion.validation.labels:,} labels.",
    ]


def _started_by(attempt: Attempt) -> Line:
    if not attempt.asked_by:
        return ["the workflow"]
    rerun = "fresh rerun" if attempt.fresh else "rerun"
    return [f"{rerun} asked for by ", Code(attempt.asked_by)]


def usage(result: Result) -> dict[Side, Totals]:
    sides: dict[Side, list[Execution]] = {"base": [], "head": []}
    for execution in result.evidence.measurements.executions:
        sides[execution.side].append(execution)
    return {side: _add_up(runs, result.evidence.created_at) for side, runs in sides.items() if runs}


def _add_up(executions: Sequence[Execution], now: float) -> Totals:
    answers = [run for run in executions if run.failure is None]
    reused = [run.created_at for run in answers if run.reused]
    latencies = sorted(run.latency_ms for run in answers if run.latency_ms is not None)
    return Totals(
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
