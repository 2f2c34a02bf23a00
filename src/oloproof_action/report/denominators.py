"""What each figure is out of, and why cases are missing."""

from collections import defaultdict
from collections.abc import Iterator

from oloproof_action.base.text import count
from oloproof_action.records import Metric, Result, Side, Summary
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Names, Paragraph, Table
from oloproof_action.report.changes import CaseChanges, union
from oloproof_action.report.holdout import count_stand_ins
from oloproof_action.report.numbers import level, scale_of

_BOUNDED = "A missing case is not dropped or failed: intervals cover its best and worst outcome."


def denominators(result: Result, changes: CaseChanges) -> Iterator[Block]:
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
    missing = missing_cases(result)
    if missing:
        yield Paragraph([_BOUNDED])
        yield Bullets(list(_causes(result)))
        yield Names.of_cases("Missing:", missing)
    notes = " ".join(_weights(result, changes))
    if notes:
        yield Paragraph([notes])


def missing_cases(result: Result) -> list[str]:
    """The cases that are missing under any criterion, advisory ones included."""
    return union(metric.missing for metric in result.metrics.values() if metric.graded)


def not_shown(holdout: int) -> str:
    return f"{count(holdout, 'holdout case is', 'holdout cases are')} counted but not shown."


def _row_of_pairs(metric: Metric) -> list[Line]:
    *counts, _ = _row(metric, "pairs", metric.head)
    return [*counts, [scale_of(metric, change=True).interval(metric.difference)]]


def _row(metric: Metric, side: str, summary: Summary) -> list[Line]:
    sizes = [[f"{size:,}"] for size in (summary.total, summary.eligible, summary.observed, summary.missing)]
    return [[Code(metric.name), f" {side}"], *sizes, [scale_of(metric).interval(summary)]]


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
