"""The tables of figures that decide nothing: advisory metrics, and slices."""

from oloproof_action.records import Metric, Result, Slice
from oloproof_action.report.blocks import Block, Code, Line, Paragraph, Table
from oloproof_action.report.changes import CaseChanges
from oloproof_action.report.numbers import NOTHING, level, scale_of

_ADVISORY = "No rule names these, so they are shown and never block."
_EXPLORATORY = (
    "These decide nothing, and one among many will look bad by chance. A rule's `scope` gates on one."
)


def advisory(result: Result, changes: CaseChanges) -> list[Block]:
    rows = [[[Code(metric.name)], *_figures(metric, changes.compared)] for metric in changes.advisory]
    return [Paragraph([_ADVISORY]), Table(["Metric", *_headings(result, changes.compared)], rows)]


def slices(result: Result, changes: CaseChanges) -> list[Block]:
    several = len({row.metric.name for row in result.slices}) > 1
    header = ["Slice", "Metric"] if several else ["Slice"]
    rows = []
    for row in sorted(result.slices, key=_net_gain):
        cells: list[Line] = [[Code(f"{row.key.removeprefix('metadata.')}={row.value}")]]
        if several:
            cells.append([Code(row.metric.name)])
        rows.append([*cells, [f"{row.metric.head.eligible:,}"], *_figures(row.metric, changes.compared)])
    return [Paragraph([_EXPLORATORY]), Table([*header, "Cases", *_headings(result, changes.compared)], rows)]


def _net_gain(row: Slice) -> int:
    return len(row.metric.fixed) - len(row.metric.regressed)


def _headings(result: Result, compared: bool) -> list[str]:
    interval = f"({level(result.confidence)} interval)"
    if compared:
        return ["Base", "Head", f"Change {interval}", "Worse", "Better"]
    return [f"Head {interval}"]


def _figures(metric: Metric, compared: bool) -> list[Line]:
    scale = scale_of(metric)
    if not compared:
        return [[scale.interval(metric.head)]]
    change = scale_of(metric, change=True).interval(metric.difference)
    moved = [f"{len(metric.regressed):,}", f"{len(metric.fixed):,}"] if metric.difference else [NOTHING] * 2
    return [[text] for text in (scale.side(metric.base), scale.side(metric.head), change, *moved)]
