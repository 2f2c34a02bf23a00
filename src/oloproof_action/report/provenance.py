"""What each figure is out of, where the evidence came from, what it cost, and what was tried before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low

from msgspec import Struct

from oloproof_action.base.text import count
from oloproof_action.records import Execution, Metric, Result, Side, Spending, Subject, Summary
from oloproof_action.records.execution import BOTH_SIDES
from oloproof_action.report.blocks import Block, Bullets, Code, Fold, Line, Names, Paragraph, Table
from oloproof_action.report.holdout import count_stand_ins, not_shown
from oloproof_action.report.numbers import age, amount, change_of, level, scale_of
from oloproof_action.report.shown import ShownResult, union

# Each row's label, its field of Totals, and its unit.
_FIGURES = (
    ("Median latency", "median_latency_ms", "latency_ms"),
    ("Input tokens", "input_tokens", ""),
    ("Output tokens", "output_tokens", ""),
    ("Cost", "cost_usd", "cost_usd"),
)
_LUCK = "Newest first. Every new commit is another chance to pass by luck, so weigh a PASS after many tries."


class Totals(Struct, frozen=True):
    """One side's answers. A figure is None where the system does not report it."""

    answers: int
    reused: int
    oldest_reused_s: float | None
    failed_attempts: int
    median_latency_ms: float | None
    input_tokens: float | None
    output_tokens: float | None
    cost_usd: float | None


def usage(result: Result) -> dict[Side, Totals]:
    """Return the totals of each side that was called."""
    totals = {}
    for side in BOTH_SIDES:
        calls = [call for call in result.evidence.measurements.executions if call.side == side]
        if calls:
            totals[side] = _add_up(calls, result.evidence.created_at)
    return totals


def _add_up(calls: Sequence[Execution], now: float) -> Totals:
    answers = [call for call in calls if call.failure is None]

    def known(field: str) -> list[float]:
        return [value for answer in answers if (value := getattr(answer, field)) is not None]

    def total(field: str) -> float | None:
        values = known(field)
        return sum(values) if values else None

    reused = [answer.created_at for answer in answers if answer.reused]
    latencies = known("latency_ms")
    return Totals(
        answers=len(answers),
        reused=len(reused),
        oldest_reused_s=max(0.0, now - min(reused)) if reused else None,
        failed_attempts=sum(call.failed_attempts for call in calls),
        median_latency_ms=median_low(latencies) if latencies else None,
        input_tokens=total("input_tokens"),
        output_tokens=total("output_tokens"),
        cost_usd=total("cost_usd"),
    )


def bill(spent: Spending) -> str:
    """Return what this run paid for: "212 calls, $0.61". Under replay, only requests cost anything."""
    paid = spent.model_requests if spent.model_requests or spent.replayed_requests else spent.system_calls
    paid += spent.judge_calls
    if not paid:
        return ""
    return count(paid, "call") + _dollars(", ", spent.usd or None)


def _dollars(opening: str, usd: float | None) -> str:
    return "" if usd is None else opening + amount(usd, "cost_usd")


def attempts(result: Result) -> Fold:
    rows = []
    for attempt in reversed(result.attempts):
        started_by = ["the workflow"]
        if attempt.asked_by:
            started_by = [
                "fresh rerun" if attempt.fresh else "rerun",
                " asked for by ",
                Code(attempt.asked_by),
            ]
        rows.append([Code(attempt.commit[:7]), attempt.outcome, started_by])
    table = Table(["Commit", "Outcome", "Started by"], rows)
    body: list[Block] = [Paragraph(_LUCK), table] if rows else []
    return Fold(f"Attempts ({len(rows):,})", body)


def evidence(result: ShownResult) -> Fold:
    title = "Evidence"
    body: list[Block] = [_denominators(result)] if result.metrics else []
    missing = union(metric.missing for metric in result.metrics.values() if metric.graded)
    if missing:
        title += f" ({len(missing):,} missing)"
        body += [
            Paragraph("A missing case is not dropped or failed: intervals cover its best and worst outcome."),
            Bullets(list(_errors(result))),
            Names.of_cases("Missing:", missing),
        ]
    if result.metrics and (weights := " ".join(_weights(result))):
        body.append(Paragraph(weights))
    return Fold(title, [*body, *origin_and_cost(result)])


def _denominators(result: Result) -> Table:
    rows = []
    for metric in result.metrics.values():
        sides = {"pairs": metric.head} if metric.preferences else {"base": metric.base, "head": metric.head}
        for side, summary in sides.items():
            if summary:
                rows.append(_denominator(metric, side, summary))
    value = f"Value ({level(result.confidence)} interval)"
    return Table(["Metric", "Total", "Eligible", "Observed", "Missing", value], rows)


def _denominator(metric: Metric, side: str, summary: Summary) -> list[Line]:
    counts = (summary.total, summary.eligible, summary.observed, summary.missing)
    sizes = [f"{size:,}" for size in counts]
    value = change_of(metric) if metric.preferences else scale_of(metric).interval(summary)
    return [[Code(metric.name), f" {side}"], *sizes, value]


def _errors(result: Result) -> Iterator[Line]:
    """Yield a line for each kind of error on each side, the commonest first."""
    messages: dict[tuple[Side, str], dict[str, str]] = defaultdict(dict)
    for judgment in result.evidence.measurements.judgments:
        if failure := judgment.failure:
            messages[judgment.side, failure.kind][judgment.case_id] = failure.message
    commonest_first = sorted(messages.items(), key=lambda item: -len(item[1]))
    for (side, kind), by_case in commonest_first:
        cases = count(len(by_case), "case")
        line = [Code(kind), f" on the {side}: {cases}"]
        if example := next(filter(None, by_case.values()), None):
            line += [", as in ", Code(example)]
        yield line


def _weights(result: ShownResult) -> Iterator[str]:
    """Yield a sentence for each way in which cases do not simply count once."""
    for metric in result.deciding:
        cases = metric.head.eligible
        if 0 < metric.groups < cases:
            yield f"The {cases:,} cases form {count(metric.groups, 'group')}, and each group weighs the same."
            break
    dev = sum(not case.enters_intervals for case in result.cases.values())
    if dev:
        yield f"{count(dev, 'dev case is', 'dev cases are')} shown but not counted in any interval."
    if holdout := count_stand_ins(result.cases):
        yield not_shown(holdout)
    repeats = result.evidence.measurements.repeats
    if repeats > 1:
        yield f"Each case counts once, as the mean of its {repeats} repeats."


def origin_and_cost(result: Result) -> Iterator[Block]:
    spent = result.evidence.spending
    totals = usage(result)
    rows = []
    for label, field, unit in _FIGURES:
        values = [getattr(side, field) for side in totals.values()]
        if any(value is not None for value in values):
            rows.append([label, *(amount(value, unit) for value in values)])
    if rows:
        yield Table(["All answers", *map(str.capitalize, totals)], rows)
    if spent.judge_calls or spent.judge_reused:
        yield Paragraph(
            f"Judges used {spent.judge_input_tokens:,} input and {spent.judge_output_tokens:,} output tokens"
            f"{_dollars(', which cost ', spent.judge_usd)}. Verdicts reused: {spent.judge_reused:,}"
            f"{_dollars(', saving ', spent.judge_usd_saved or None)}."
        )
    if lines := _origin(result, totals):
        yield Bullets(lines)


def _origin(result: Result, totals: dict[Side, Totals]) -> list[Line]:
    """Return a line for each side's system, one for the calls made, and one for each judge."""
    subject, spent = result.evidence.subject, result.evidence.spending
    lines: list[Line] = []
    for side in BOTH_SIDES:
        if identity := _identity(subject, side):
            reuse = _reuse(totals[side]) if side in totals else ""
            lines.append([side.capitalize(), *identity, ".", reuse])
    if lines and subject.command != "scores":
        lines.append(_calls(spent))
    for criterion in result.evidence.measurements.criteria:
        standing = " is not validated."
        if validation := criterion.validation:
            standing = f" agreed with {validation.agreed:,} of {validation.labels:,} labels."
        if criterion.judge:
            lines.append(["The judge of ", Code(criterion.name), standing])
    return lines


def _calls(spent: Spending) -> str:
    calls = f"{count(spent.system_calls, 'call')} to the system"
    if spent.model_requests or spent.replayed_requests:
        calls += f" ({count(spent.model_requests, 'request')} reached its model)"
    if spent.judge_calls:
        calls += f" and {spent.judge_calls:,} to judges"
    return f"This run made {calls}."


def _identity(subject: Subject, side: Side) -> Line:
    line = []
    if commit := subject.commits.get(side):
        line += [", commit ", Code(commit[:7])]
    if fingerprint := subject.fingerprints.get(side):
        line += [", fingerprint ", Code(fingerprint[:12])]
    if line and side == "head" and subject.uncommitted:
        line.append(", with uncommitted changes")
    return line


def _reuse(side: Totals) -> str:
    text = ""
    if side.oldest_reused_s is not None:
        oldest = age(side.oldest_reused_s)
        answers = count(side.answers, "answer")
        text += f" Reused {side.reused:,} of {answers}, the oldest {oldest} old."
    if side.failed_attempts:
        text += f" Retried after {count(side.failed_attempts, 'failed attempt')}."
    return text
