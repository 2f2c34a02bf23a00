"""What each figure is out of, where the evidence came from, what it cost, and what was tried before."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from oloproof_action.base.text import count
from oloproof_action.records import (
    Attempt,
    Criterion,
    Execution,
    Metric,
    Result,
    Side,
    Spending,
    Subject,
    Summary,
)
from oloproof_action.report.blocks import Block, Bullets, Code, Fold, Line, Names, Paragraph, Table
from oloproof_action.report.changes import CaseChanges, union
from oloproof_action.report.holdout import count_stand_ins, not_shown
from oloproof_action.report.numbers import age, amount, level, scale_of

# Each row's label, its field of Totals, and its unit.
_FIGURES = (
    ("Median latency", "median_latency_ms", "latency_ms"),
    ("Input tokens", "input_tokens", ""),
    ("Output tokens", "output_tokens", ""),
    ("Cost", "cost_usd", "cost_usd"),
)
_LUCK = "Newest first. Every new commit is another chance to pass by luck, so weigh a PASS after many tries."
_BOUNDED = "A missing case is not dropped or failed: intervals cover its best and worst outcome."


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


def evidence(result: Result, changes: CaseChanges) -> Fold:
    missing = _missing_cases(result)
    title = f"Evidence ({len(missing):,} missing)" if missing else "Evidence"
    return Fold(title, [*_denominators(result, changes), *origin_and_cost(result)])


def origin_and_cost(result: Result) -> list[Block]:
    sides = usage(result)
    return [*_spending(result, sides), *_origin(result, sides)]


def bill(result: Result) -> str:
    """Return what this run paid for: "212 calls, $0.61". Under replay, only requests cost anything."""
    spent = result.evidence.spending
    paid = spent.model_requests if spent.model_requests or spent.replayed_requests else spent.system_calls
    if not paid + spent.judge_calls:
        return ""
    calls = count(paid + spent.judge_calls, "call")
    return f"{calls}, {amount(spent.usd, 'cost_usd')}" if spent.usd else calls


def _spending(result: Result, sides: Mapping[Side, Totals]) -> Iterator[Block]:
    spent = result.evidence.spending
    rows: list[list[Line]] = []
    for label, field, unit in _FIGURES:
        values = [getattr(side, field) for side in sides.values()]
        if any(value is not None for value in values):
            rows.append([label, *(amount(value, unit) for value in values)])
    if rows:
        yield Table(["All answers", *(side.capitalize() for side in sides)], rows)
    if spent.judge_calls or spent.judge_reused:
        yield Paragraph(_judges_spending(spent))


def _origin(result: Result, sides: Mapping[Side, Totals]) -> Iterator[Block]:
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


def attempts(result: Result) -> Fold:
    rows: list[list[Line]] = [
        [Code(each.commit[:7]), each.outcome, _started_by(each)] for each in reversed(result.attempts)
    ]
    body: list[Block] = [Paragraph(_LUCK), Table(["Commit", "Outcome", "Started by"], rows)]
    return Fold(f"Attempts ({len(rows):,})", body if rows else [])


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


def _denominators(result: Result, changes: CaseChanges) -> Iterator[Block]:
    if not result.metrics:
        return
    rows = []
    for metric in result.metrics.values():
        if metric.preferences:
            rows.append(_row_of_pairs(metric))
            continue
        if metric.base:
            rows.append(_row(metric, "base", metric.base))
        rows.append(_row(metric, "head", metric.head))
    value = f"Value ({level(result.confidence)} interval)"
    yield Table(["Metric", "Total", "Eligible", "Observed", "Missing", value], rows)
    missing = _missing_cases(result)
    if missing:
        yield Paragraph(_BOUNDED)
        yield Bullets(list(_causes(result)))
        yield Names.of_cases("Missing:", missing)
    notes = " ".join(_weights(result, changes))
    if notes:
        yield Paragraph(notes)


def _missing_cases(result: Result) -> list[str]:
    """The cases that are missing under any criterion, advisory ones included."""
    return union(metric.missing for metric in result.metrics.values() if metric.graded)


def _row_of_pairs(metric: Metric) -> list[Line]:
    *counts, _ = _row(metric, "pairs", metric.head)
    return [*counts, scale_of(metric, change=True).interval(metric.difference)]


def _row(metric: Metric, side: str, summary: Summary) -> list[Line]:
    sizes = [f"{size:,}" for size in (summary.total, summary.eligible, summary.observed, summary.missing)]
    return [[Code(metric.name), f" {side}"], *sizes, scale_of(metric).interval(summary)]


def _causes(result: Result) -> Iterator[Line]:
    """A line for each kind of error on each side, the commonest first."""
    messages: dict[tuple[Side, str], dict[str, str]] = defaultdict(dict)
    for judgment in result.evidence.measurements.judgments:
        if judgment.failure:
            messages[judgment.side, judgment.failure.kind][judgment.case_id] = judgment.failure.message
    for (side, kind), by_case in sorted(messages.items(), key=lambda item: -len(item[1])):
        line = [Code(kind), f" on the {side}: {count(len(by_case), 'case')}"]
        example = next(filter(None, by_case.values()), None)
        if example:
            line += [", as in ", Code(example)]
        yield line


def _weights(result: Result, changes: CaseChanges) -> Iterator[str]:
    """A sentence for each way in which cases do not simply count once."""
    measurements = result.evidence.measurements
    grouped = [metric for metric in changes.deciding if 0 < metric.groups < metric.head.eligible]
    if grouped:
        groups = count(grouped[0].groups, "group")
        yield f"The {grouped[0].head.eligible:,} cases form {groups}, and each group weighs the same."
    dev = sum(not case.enters_intervals for case in measurements.cases)
    if dev:
        yield f"{count(dev, 'dev case is', 'dev cases are')} shown but not counted in any interval."
    holdout = count_stand_ins(case.id for case in measurements.cases)
    if holdout:
        yield not_shown(holdout)
    repeats = measurements.repeats
    if repeats > 1:
        yield f"Each case counts once, as the mean of its {repeats} repeats."
