"""The HTML report's pictures: each rule's interval against its bar, and each metric's trend."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from oloproof_action.records import Decision, Summary, Trend, Verdict
from oloproof_action.report.blocks import left_out
from oloproof_action.report.history import figure
from oloproof_action.report.numbers import scale_of
from oloproof_action.report.page_data import plain
from oloproof_action.report.rules import scale

_RULES_KEY = (
    "The dot is the measurement. The truth may lie anywhere on the line, so all of the line must pass."
)
_TREND_KEY = (
    "Oldest run first. A dot is a run's figure, and the line through it its interval. "
    "A dashed line marks a change to the suite or a rubric, across which figures do not compare."
)
_VERBS = {
    Decision.PASS: "passes",
    Decision.INSUFFICIENT_EVIDENCE: "is undecided",
    Decision.MANUAL_REVIEW: "needs a review",
    Decision.FAIL: "fails",
}
_MOST_PLOTS = 50
_MOST_TRENDS = 12

_HEIGHT = 140  # of a trend, without the commits under it
_TOP, _BOTTOM = 22, 118  # the labels of the scale lie outside these
_LEFT, _RIGHT = 0.03, 0.97
_MOST_LEVEL_LABELS = 4  # of commits, in a chart as narrow as a phone; more are turned on end
_MOST_LABELS = 16


def of_rules(rules: Sequence[Verdict]) -> str:
    plots = list(filter(None, map(_plot, rules)))
    if not plots:
        return ""
    more = left_out(len(plots), _MOST_PLOTS)
    return "".join(plots[:_MOST_PLOTS]) + f'<p class="quiet">{_RULES_KEY} {more}</p>'


def of_trend(trend: Trend) -> str:
    latest = trend.points[-1]
    names = [name for name, metric in latest.metrics.items() if metric.head.estimate is not None]
    charts = "".join(_trend(trend, name) for name in names[:_MOST_TRENDS])
    return f'<div class="charts">{charts}</div><p class="quiet">{_TREND_KEY}</p>'


def _figure(style: str, label: str, caption: str, height: int, shapes: Sequence[str]) -> str:
    return (
        f'<figure class="{style}"><figcaption><strong>{escape(plain(label))}:</strong> {caption}</figcaption>'
        f'<svg width="100%" height="{height}" aria-hidden="true">{"".join(shapes)}</svg></figure>'
    )


def _known(*values: float | None) -> list[float]:
    return [value for value in values if value is not None]


def _plot(rule: Verdict) -> str:
    """Return a rule's interval against its bar, or nothing unless the rule has both.

    The bar stands in the middle, so that a glance down the plots shows which rule is on which side.
    """
    interval, bar = rule.interval, rule.bar
    bars = _known(bar.minimum, bar.maximum)
    if interval is None or not bars or interval.lower == interval.upper:
        return ""
    middle = sum(bars) / len(bars)
    points = _known(interval.lower, interval.estimate, interval.upper, *bars)
    farthest = max(abs(point - middle) for point in points)
    half_width = farthest * 1.1 or 1

    def x(value: float | None, edge: float = 0) -> float:
        return edge if value is None else 0.5 + (value - middle) / half_width / 2

    low, high = x(bar.minimum), x(bar.maximum, edge=1)
    shapes = [f'<rect class="passes" x="{low:.2%}" width="{high - low:.2%}" height="44"/>']
    if bar.minimum is not None:
        shapes.append(_bar(f"{low:.2%}", left="fails", right="passes"))
    if bar.maximum is not None:
        shapes.append(_bar(f"{high:.2%}", left="passes", right="fails"))
    lower, upper = x(interval.lower), x(interval.upper, edge=1)
    shapes.append(f'<line class="span" x1="{lower:.2%}" x2="{upper:.2%}" y1="16" y2="16"/>')
    if interval.estimate is not None:
        shapes.append(f'<circle cx="{x(interval.estimate):.2%}" cy="16" r="7"/>')
    label = f"{rule.id} {_VERBS[rule.decision]}"
    caption = f"{scale(rule).interval(interval)}, needs {scale(rule).bar(bar)}"
    return _figure(rule.decision, label, caption, 44, shapes)


def _bar(x: str, left: str, right: str) -> str:
    return (
        f'<line class="bar" x1="{x}" x2="{x}" y2="44"/>'
        f'<text x="{x}" dx="-6" y="39" text-anchor="end">{left}</text>'
        f'<text x="{x}" dx="6" y="39">{right}</text>'
    )


def _trend(trend: Trend, name: str) -> str:
    points = trend.points
    drawn: dict[int, Summary] = {}  # by the run's place
    values = []
    for place, point in enumerate(points):
        if name not in point.metrics:
            continue
        head = point.metrics[name].head
        if head.estimate is not None:
            drawn[place] = head
            values += _known(head.lower, head.estimate, head.upper)
    lowest, highest = min(values), max(values)
    in_words = scale_of(points[-1].metrics[name]).value
    shapes = [
        f'<text x="6" y="{_TOP - 8}">{in_words(highest)}</text>',
        f'<text x="6" y="{_BOTTOM + 16}">{in_words(lowest)}</text>',
        *_runs(trend, name, drawn, lowest, highest),
    ]
    style, room = ("level", 20) if len(points) <= _MOST_LEVEL_LABELS else ("on-end", 60)
    # A commit stands under each dot, or under every few of many, counted back from the latest.
    stride = math.ceil(len(points) / _MOST_LABELS)
    for place in range(len(points) - 1, -1, -stride):
        commit = escape(points[place].commit[:7])
        x = _across(place, trend)
        shapes.append(f'<text class="commit {style}" x="{x}" y="{_HEIGHT + 4}">{commit}</text>')
    first = points[min(drawn)]
    caption = f"from {figure(first, name)} to {figure(points[-1], name)}"
    return _figure("trend", name, caption, _HEIGHT + room, shapes)


def _runs(trend: Trend, name: str, drawn: dict[int, Summary], lowest: float, highest: float) -> Iterator[str]:
    """Yield each run's dot and interval, and the line that joins it to the run before or parts them."""

    def height_of(value: float) -> str:
        share = (value - lowest) / ((highest - lowest) or 1)
        return f"{_BOTTOM - share * (_BOTTOM - _TOP):.1f}"

    from_before = ""
    for place, summary in drawn.items():
        point = trend.points[place]
        x = _across(place, trend)
        y = height_of(summary.estimate or 0)
        if point.cases_changed or name in point.regraded:
            edge = _across(place - 0.5, trend)
            yield f'<line class="bar" x1="{edge}" x2="{edge}" y2="{_HEIGHT}"/>'
        elif from_before:
            yield f'<line class="step" {from_before} x2="{x}" y2="{y}"/>'
        values = _known(summary.lower, summary.estimate, summary.upper)
        low, high = height_of(values[0]), height_of(values[-1])
        yield f'<line class="whisker" x1="{x}" x2="{x}" y1="{low}" y2="{high}"/>'
        commit = f"{point.commit[:7]} {point.title}"
        title = escape(plain(f"{commit}: {figure(point, name)}"))
        yield f'<circle cx="{x}" cy="{y}" r="3.5"><title>{title}</title></circle>'
        from_before = f'x1="{x}" y1="{y}"'


def _across(place: float, trend: Trend) -> str:
    offset = (place + 0.5) * (_RIGHT - _LEFT) / len(trend.points)
    return f"{_LEFT + offset:.2%}"
