"""The figures that decide nothing: advisory metrics, and slices. Tables hold the rows that moved."""

from collections.abc import Iterator, Sequence

from oloproof_action.base.text import count
from oloproof_action.records import Metric, Result, Slice
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Paragraph, Table
from oloproof_action.report.case_pairs import slice_name
from oloproof_action.report.changes import CaseChanges, certainly_worse
from oloproof_action.report.numbers import NOTHING, level, scale_of, with_missing

_LARGE_DROP = 0.2  # of a metric's range; worth a line even where too few cases make it certain
_ADVISORY = "No rule names these, so they are shown and never block."
_EXPLORATORY = (
    "Slices decide nothing, and one among many will look bad by chance. A rule's `scope` gates on one."
)


def advisory_drops(changes: CaseChanges) -> Iterator[Line]:
    """Yield a note for each advisory criterion that got much worse."""
    dropped = [metric for metric in changes.advisory if metric.graded and _dropped(metric)]
    for metric in sorted(dropped, key=_net_gain):
        change = scale_of(metric, change=True).interval(metric.difference)
        yield Code(metric.name), f" moved {change}. No rule blocks on it."


def undeciding(result: Result, changes: CaseChanges, whole: bool) -> Iterator[Block]:
    if changes.advisory:
        yield from _advisory(result, changes)
    yield from _slices(result, changes, whole)


def _advisory(result: Result, changes: CaseChanges) -> Iterator[Block]:
    yield Paragraph(_ADVISORY)
    moved = [metric for metric in changes.advisory if not changes.compared or _moved(metric)]
    if moved:
        rows = [[Code(metric.name), *_figures(metric, changes.compared)] for metric in moved]
        yield Table(["Metric", *_headings(result, changes.compared)], rows)
    unmoved = [metric for metric in changes.advisory if changes.compared and not _moved(metric)]
    if unmoved:
        yield Bullets([_unmoved(metric) for metric in unmoved])


def _slices(result: Result, changes: CaseChanges, whole: bool) -> Iterator[Block]:
    """The slices that moved, and a count of the rest, which the `whole` report goes on to list."""
    moved = [row for row in result.slices if _moved(row.metric)]
    unmoved = [row for row in result.slices if not _moved(row.metric)]
    if not (moved or (whole and unmoved)):
        return
    yield Paragraph(_EXPLORATORY)
    if moved:
        moved.sort(key=lambda row: _net_gain(row.metric))
        yield _slice_table(result, moved, changes.compared)
    if unmoved:
        rest = count(len(unmoved), "other row" if moved else "row")
        yield Paragraph(f"No case {'changed' if changes.compared else 'failed'} in {rest}.")
    if unmoved and whole:
        yield _slice_table(result, unmoved, changes.compared)


def _moved(metric: Metric) -> bool:
    """Whether a case changed or is missing. Without a base, whether one fails or has a score to read."""
    if metric.missing or not metric.graded:
        return True
    if metric.base is None:
        return bool(metric.failing) or metric.unit != "rate"
    return bool(metric.regressed or metric.fixed)


def _dropped(metric: Metric) -> bool:
    if certainly_worse(metric):
        return True
    if not (metric.range and metric.difference and metric.difference.estimate):
        return False
    harm = metric.difference.estimate if metric.lower_is_better else -metric.difference.estimate
    return harm >= _LARGE_DROP * (metric.range[1] - metric.range[0])


def _net_gain(metric: Metric) -> int:
    return len(metric.fixed) - len(metric.regressed)


def _unmoved(metric: Metric) -> Line:
    if metric.preferences:
        return Code(metric.name), " ties on every case."
    return Code(metric.name), f" stays at {scale_of(metric).side(metric.head)}: no case changed."


def _slice_table(result: Result, shown: Sequence[Slice], compared: bool) -> Table:
    several = len({row.metric.name for row in result.slices}) > 1
    header = ["Slice", "Metric"] if several else ["Slice"]
    rows = []
    for row in shown:
        cells: list[Line] = [Code(slice_name(row.key, row.value))]
        if several:
            cells.append([Code(row.metric.name)])
        rows.append([*cells, f"{row.metric.head.eligible:,}", *_figures(row.metric, compared)])
    return Table([*header, "Cases", *_headings(result, compared)], rows)


def _headings(result: Result, compared: bool) -> list[str]:
    interval = f"({level(result.confidence)} interval)"
    if compared:
        return ["Base", "Head", f"Change {interval}", "Worse", "Better"]
    return [f"Head {interval}"]


def _figures(metric: Metric, compared: bool) -> list[Line]:
    scale = scale_of(metric)
    if not compared:
        return [scale.interval(metric.head) + with_missing(metric.head)]
    change = scale_of(metric, change=True).interval(metric.difference)
    moved = [f"{len(metric.regressed):,}", f"{len(metric.fixed):,}"] if metric.graded else [NOTHING] * 2
    return [scale.side(metric.base), scale.side(metric.head), change, *moved]
