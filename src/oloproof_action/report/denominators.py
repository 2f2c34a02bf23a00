"""What each figure is out of, and why cases are missing."""

from collections import defaultdict
from collections.abc import Iterator, Set

from oloproof_action.records import Result
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Names, Paragraph, Table
from oloproof_action.report.changes import Changes
from oloproof_action.report.numbers import level, scale_of
from oloproof_action.wording import count


def denominators(result: Result, found: Changes, hidden: Set[str]) -> Iterator[Block]:
    rows: list[list[Line]] = []
    for metric in result.metrics.values():
        for side, summary in (("base", metric.base), ("head", metric.head)):
            if summary:
                sizes = (summary.total, summary.eligible, summary.observed, summary.missing)
                value = scale_of(metric).interval(summary)
                rows.append([[Code(metric.name), f" {side}"], *([f"{n:,}"] for n in sizes), [value]])
    if not rows:
        return
    value = f"Value ({level(result.confidence)} interval)"
    yield Table(["Metric", "Total", "Eligible", "Observed", "Missing", value], rows)
    if found.missing:
        yield Paragraph(
            ["A missing case is not dropped or failed: intervals cover its best and worst outcome."]
        )
        yield Bullets(list(_causes(result, hidden)))
        yield Names.of("Missing:", found.missing, hidden)
    if notes := list(_weights(result, found, hidden)):
        yield Paragraph([" ".join(notes)])


def _causes(result: Result, hidden: Set[str]) -> Iterator[Line]:
    messages: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for judgment in result.evidence.measurements.judgments:
        if judgment.failure:
            messages[judgment.side, judgment.failure.kind][judgment.case_id] = judgment.failure.message
    for (side, kind), by_case in sorted(messages.items(), key=lambda item: -len(item[1])):
        # An error's message often quotes the input, so a holdout case's stays out.
        example = next((message for id, message in by_case.items() if message and id not in hidden), None)
        line = [Code(kind), f" on the {side}: {count(len(by_case), 'case')}"]
        yield [*line, ", as in ", Code(example)] if example else line


def _weights(result: Result, found: Changes, hidden: Set[str]) -> Iterator[str]:
    measurements = result.evidence.measurements
    if grouped := next(
        (metric for metric in found.deciding if 0 < metric.groups < metric.head.eligible), None
    ):
        groups = count(grouped.groups, "group")
        yield f"The {grouped.head.eligible:,} cases form {groups}, and each group weighs the same."
    if dev := sum(case.split == "dev" for case in measurements.cases):
        yield f"{count(dev, 'dev case is', 'dev cases are')} shown but not counted in any interval."
    if hidden:
        yield f"{count(len(hidden), 'holdout case is', 'holdout cases are')} counted but not shown."
    if (repeats := max(measurements.looks, default=1)) > 1:
        yield f"Each case counts once, as the mean of its {repeats} repeats."
