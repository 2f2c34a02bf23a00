"""A branch's trend in the HTML report: a chart for each metric. history.py has its figures as a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from oloproof_action.records import Metric, Trend
from oloproof_action.report import history
from oloproof_action.report.numbers import scale_of
from oloproof_action.report.page_data import plain

KEY = (
    "Oldest run first. A dot is a run's figure, and the line through it its interval. "
    "A dashed line marks a change to the suite or a rubric, across which figures do not compare."
)

_HEIGHT = 140
_TOP, _BOTTOM = 22, 118  # the labels of the scale lie outside these
_LEFT, _RIGHT = 0.03, 0.97
_MOST_CHARTS = 12


@dataclass(frozen=True)
class _Axis:
    lowest: float
    highest: float

    def y(self, value: float) -> str:
        share = (value - self.lowest) / ((self.highest - self.lowest) or 1)
        return f"{_BOTTOM - share * (_BOTTOM - _TOP):.1f}"


def charts(trend: Trend) -> str:
    names = [name for name, metric in trend.points[-1].metrics.items() if metric.head.estimate is not None]
    return "".join(_chart(trend, name) for name in names[:_MOST_CHARTS])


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
    svg = f'<svg width="100%" height="{_HEIGHT}" aria-hidden="true">{labels}{shapes}</svg>'
    return f'<figure class="trend">{caption}{svg}</figure>'


def _figures(metric: Metric) -> list[float]:
    summary = metric.head
    return [value for value in (summary.lower, summary.estimate, summary.upper) if value is not None]


def _shapes(trend: Trend, name: str, drawn: dict[int, Metric], axis: _Axis) -> Iterator[str]:
    step = (_RIGHT - _LEFT) / len(trend.points)
    before = None
    for place, metric in drawn.items():
        point, figures = trend.points[place], _figures(metric)
        across = _LEFT + (place + 0.5) * step
        x, y = f"{across:.2%}", axis.y(metric.head.estimate or 0)
        if point.cases_changed or name in point.regraded:
            edge = f"{across - step / 2:.2%}"
            yield f'<line class="bar" x1="{edge}" x2="{edge}" y2="{_HEIGHT}"/>'
        elif before:
            yield f'<line class="step" x1="{before[0]}" y1="{before[1]}" x2="{x}" y2="{y}"/>'
        low, high = axis.y(figures[0]), axis.y(figures[-1])
        yield f'<line class="whisker" x1="{x}" x2="{x}" y1="{low}" y2="{high}"/>'
        title = escape(plain(f"{point.commit[:7]} {point.title}: {history.figure(point, name)}"))
        yield f'<circle cx="{x}" cy="{y}" r="3.5"><title>{title}</title></circle>'
        before = x, y
