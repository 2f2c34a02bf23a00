"""The figures that decide nothing: advisory metrics, slices, and what a setting of `--env` trades."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median_low

from oloproof_action.base.text import count
from oloproof_action.records import Execution, Metric, Slice, pooled
from oloproof_action.records.execution import paired
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Paragraph, Table
from oloproof_action.report.case_view import slice_name
from oloproof_action.report.numbers import (
    NOTHING,
    amount,
    both_sides,
    change_of,
    level,
    scale_of,
    with_missing,
)
from oloproof_action.report.shown import ShownResult

_LARGE_DROP = 0.2  # of a metric's range; worth a line even where too few cases make it certain
_NO_COST = (
    "There is no cost to compare: the answers report no tokens, or `pricing` has no price for the model."
)
_USAGE = {
    "cost_usd": "Cost of an answer",
    "input_tokens": "Input tokens of an answer",
    "output_tokens": "Output tokens of an answer",
    "latency_ms": "Median latency",
}


def advisory_drops(result: ShownResult) -> Iterator[Line]:
    """Yield a note for each advisory criterion that got much worse."""
    for metric in sorted(result.advisory, key=_net_gain):
        if metric.graded and (certainly_worse(metric) or _dropped_far(metric)):
            yield Code(metric.name), f" moved {change_of(metric)}. No rule blocks on it."


def certainly_worse(metric: Metric) -> bool:
    """Return whether the whole interval of the change lies on the bad side of zero."""
    if metric.difference is None:
        return False
    if metric.lower_is_better:
        return (metric.difference.lower or 0) > 0
    return (metric.difference.upper or 0) < 0


def _dropped_far(metric: Metric) -> bool:
    change = metric.difference and metric.difference.estimate
    if not (change and metric.range):
        return False
    low, high = metric.range
    harm = change if metric.lower_is_better else -change
    return harm >= _LARGE_DROP * (high - low)


def advisory(result: ShownResult) -> Iterator[Block]:
    """Yield a table of the advisory metrics that moved, and a line for each of the others."""
    rows: list[list[Line]] = []
    unmoved = []
    for metric in result.advisory:
        name = Code(metric.name)
        if _moved(metric) or not result.compared:
            rows.append([name, *_figures(metric, result)])
        elif metric.preferences:
            unmoved.append([name, " ties on every case."])
        else:
            figure = scale_of(metric).side(metric.head)
            unmoved.append([name, f" stays at {figure}: no case changed."])
    if result.advisory:
        yield Paragraph("No rule names these, so they are shown and never block.")
    if rows:
        yield Table(["Metric", *_headings(result)], rows)
    if unmoved:
        yield Bullets(unmoved)


def slices(result: ShownResult, whole: bool) -> Iterator[Block]:
    """Yield the slices that moved, and a count of the rest, which the `whole` report goes on to list."""
    moved = [row for row in result.slices if _moved(row.metric)]
    unmoved = [row for row in result.slices if not _moved(row.metric)]
    if not (moved or (whole and unmoved)):
        return
    yield Paragraph(
        "Slices decide nothing, and one among many will look bad by chance. A rule's `scope` gates on one."
    )
    if moved:
        moved.sort(key=lambda row: _net_gain(row.metric))
        yield _slice_table(result, moved)
    if unmoved:
        rest = count(len(unmoved), "other row" if moved else "row")
        yield Paragraph(f"No case {'changed' if result.compared else 'failed'} in {rest}.")
    if unmoved and whole:
        yield _slice_table(result, unmoved)


def _moved(metric: Metric) -> bool:
    """Return whether a case changed or is missing; with no base, whether one fails or has a score to read."""
    if metric.missing or not metric.graded:
        return True
    if metric.base is None:
        return bool(metric.failing) or metric.unit != "rate"
    return bool(metric.regressed or metric.fixed)


def _net_gain(metric: Metric) -> int:
    return len(metric.fixed) - len(metric.regressed)


def _slice_table(result: ShownResult, shown: Sequence[Slice]) -> Table:
    header = ["Slice", "Metric", "Cases", *_headings(result)]
    rows = []
    for row in shown:
        metric = row.metric
        name = slice_name(row.key, row.value)
        cases = f"{metric.head.eligible:,}"
        rows.append([Code(name), Code(metric.name), cases, *_figures(metric, result)])
    if len({row.metric.name for row in result.slices}) == 1:
        for cells in (header, *rows):
            del cells[1]
    return Table(header, rows)


def _headings(result: ShownResult) -> list[str]:
    interval = f"({level(result.confidence)} interval)"
    if result.compared:
        return ["Base", "Head", f"Change {interval}", "Worse", "Better"]
    return [f"Head {interval}"]


def _figures(metric: Metric, result: ShownResult) -> list[str]:
    if not result.compared:
        return [scale_of(metric).interval(metric.head) + with_missing(metric.head)]
    worse = better = NOTHING
    if metric.graded:
        worse = f"{len(metric.regressed):,}"
        better = f"{len(metric.fixed):,}"
    return [*both_sides(metric), change_of(metric), worse, better]


def side_by_side(result: ShownResult) -> Iterator[Block]:
    """Yield quality, cost and latency in one table, since a setting of `--env` trades one for another."""
    settings = result.evidence.subject.head_env
    if not settings:
        return
    line = ["The head ran with"]
    for name, value in settings.items():
        line += [" ", Code(f"{name}={value}")]
    yield Paragraph([*line, ", from `--env`, which changed no file."])
    metrics = result.metrics.values()
    if not any(metric.base for metric in metrics):
        return
    rows = []
    for metric in metrics:
        if metric.graded:
            rows.append([Code(metric.name), *both_sides(metric), change_of(metric)])
    usage = _usage_rows(result)
    header = ["Side by side", "Base", "Head", f"Change ({level(result.confidence)} interval)"]
    yield Table(header, [*rows, *usage.values()])
    if "cost_usd" not in usage:
        yield Paragraph(_NO_COST)


def _usage_rows(result: ShownResult) -> dict[str, list[str]]:
    """Return a row for each source that a side reports.

    Only calls that both sides answered count, so that a side that fails on long inputs looks no cheaper.
    """
    measured = result.evidence.measurements
    calls = pooled(measured.executions, range(measured.repeats))
    pairs = paired([call for call in calls if not call.failure])
    if not pairs:
        return {}
    of_base, of_head = zip(*pairs, strict=True)
    rows = {}
    for source, label in _USAGE.items():
        base, head = _typical(of_base, source), _typical(of_head, source)
        if base is None and head is None:
            continue
        change = NOTHING
        if base and head is not None:
            change = f"{head / base:.2f}× (no interval)"
        rows[source] = [label, amount(base, source), amount(head, source), change]
    return rows


def _typical(answers: Sequence[Execution], source: str) -> float | None:
    reported = (getattr(answer, source) for answer in answers)
    amounts: list[float] = [value for value in reported if value is not None]
    if not amounts:
        return None
    return median_low(amounts) if source == "latency_ms" else fmean(amounts)
