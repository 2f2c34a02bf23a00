"""A branch's trend in the HTML report: a chart for each metric, and a row for each run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from oloproof_action.base.text import count
from oloproof_action.records import Metric, Trend, TrendPoint
from oloproof_action.report import history
from oloproof_action.report.blocks import CaseId, Code, Line, Table, separated
from oloproof_action.report.numbers import scale_of
from oloproof_action.report.page_data import plain

KEY = (
    "Oldest run first. A dot is a run's figure, and the line through it its interval. "
    "A dashed line marks a change to the suite or a rubric, across which figures do not compare."
)

_HEIGHT = 140  # without the commits under it
_TOP, _BOTTOM = 22, 118  # the labels of the scale lie outside these
_LEFT, _RIGHT = 0.03, 0.97
_MOST_CHARTS = 12
_MOST_LEVEL_LABELS = 4  # of commits, in a chart as narrow as a phone; more are turned on end
_MOST_LABELS = 16


@dataclass(frozen=True)
class _Axis:
    lowest: float
    highest: float

    def y(self, value: float) -> str:
        share = (value - self.lowest) / ((self.highest - self.lowest) or 1)
        return f"{_BOTTOM - share * (_BOTTOM - _TOP):.1f}"


def charts(trend: Trend) -> str:
    names = [name for name, metric in trend.points[-1].metrics.items() if metric.head.estimate is not None]
    figures = "".join(_chart(trend, name) for name in names[:_MOST_CHARTS])
    return f'<div class="charts">{figures}</div>'


def table(trend: Trend) -> Table:
    """Return a row for each run, in the order of the charts. All figures share a column, so that it fits."""
    rows: list[list[Line]] = []
    for point in trend.points:
        commit = [Code(point.commit[:7]), f" {point.title}"]
        figures = ", ".join(f"{name} {history.figure(point, name)}" for name in point.metrics)
        size = f"{history.day(point.committed_at)}, {count(point.cases, 'case')}"
        about = "; ".join(filter(None, [size, history.changes(point)]))
        rows.append([commit, _began_to_fail(point), figures, about])
    return Table(["Commit", "Began to fail", "Figures", "Run"], rows)


def _began_to_fail(point: TrendPoint) -> Line:
    names: list[str] = [CaseId(case_id) for case_id in point.began_to_fail]
    if point.holdout_began_to_fail:
        names.append(f"{point.holdout_began_to_fail:,} in the holdout")
    return separated(names)


def _chart(trend: Trend, name: str) -> str:
    drawn = {}
    for place, point in enumerate(trend.points):
        if name in point.metrics and point.metrics[name].head.estimate is not None:
            drawn[place] = point.metrics[name]
    values = [value for metric in drawn.values() for value in _figures(metric)]
    axis = _Axis(min(values), max(values))
    scale = scale_of(trend.points[-1].metrics[name])
    labels = (
        f'<text x="6" y="{_TOP - 8}">{scale.value(axis.highest)}</text>'
        f'<text x="6" y="{_BOTTOM + 16}">{scale.value(axis.lowest)}</text>'
    )
    first = history.figure(trend.points[min(drawn)], name)
    last = history.figure(trend.points[-1], name)
    caption = f"<figcaption><strong>{escape(plain(name))}:</strong> from {first} to {last}</figcaption>"
    shapes = "".join(_shapes(trend, name, drawn, axis))
    is_level = len(trend.points) <= _MOST_LEVEL_LABELS
    height = _HEIGHT + (20 if is_level else 60)
    commits = "".join(_commits(trend, "level" if is_level else "on-end"))
    svg = f'<svg width="100%" height="{height}" aria-hidden="true">{labels}{shapes}{commits}</svg>'
    return f'<figure class="trend">{caption}{svg}</figure>'


def _commits(trend: Trend, style: str) -> Iterator[str]:
    """Yield the commit under each dot, or under every few of many, counted back from the latest."""
    runs = len(trend.points)
    for place in range(runs - 1, -1, -math.ceil(runs / _MOST_LABELS)):
        commit = escape(trend.points[place].commit[:7])
        yield f'<text class="commit {style}" x="{_across(place, trend)}" y="{_HEIGHT + 4}">{commit}</text>'


def _across(place: float, trend: Trend) -> str:
    return f"{_LEFT + (place + 0.5) * (_RIGHT - _LEFT) / len(trend.points):.2%}"


def _figures(metric: Metric) -> list[float]:
    summary = metric.head
    return [value for value in (summary.lower, summary.estimate, summary.upper) if value is not None]


def _shapes(trend: Trend, name: str, drawn: dict[int, Metric], axis: _Axis) -> Iterator[str]:
    before = None
    for place, metric in drawn.items():
        point, figures = trend.points[place], _figures(metric)
        x, y = _across(place, trend), axis.y(metric.head.estimate or 0)
        if point.cases_changed or name in point.regraded:
            edge = _across(place - 0.5, trend)
            yield f'<line class="bar" x1="{edge}" x2="{edge}" y2="{_HEIGHT}"/>'
        elif before:
            yield f'<line class="step" x1="{before[0]}" y1="{before[1]}" x2="{x}" y2="{y}"/>'
        low, high = axis.y(figures[0]), axis.y(figures[-1])
        yield f'<line class="whisker" x1="{x}" x2="{x}" y1="{low}" y2="{high}"/>'
        title = escape(plain(f"{point.commit[:7]} {point.title}: {history.figure(point, name)}"))
        yield f'<circle cx="{x}" cy="{y}" r="3.5"><title>{title}</title></circle>'
        before = x, y
