"""The rules as a table, and their intervals drawn against their bars."""

from collections.abc import Sequence

from oloproof_action.records import CRITICAL_CASES, SUITE_CHANGES, Decision, Result, Verdict
from oloproof_action.report.blocks import Code, Line, Mark, Plot, Table
from oloproof_action.report.numbers import NOTHING, Scale, level, scale_of
from oloproof_action.wording import count

_OF_THE_CHANGE = ("non_inferiority", "superiority", "equivalence")
_VERBS = dict(zip(Decision, ("passes", "is undecided", "needs a review", "fails"), strict=True))


def unnamed(result: Result, rule: Verdict) -> bool:
    """`scores --margin` makes a rule for each metric, under an id that the reader never wrote."""
    made_up = rule.metric is not None and rule.id == f"no-regression/{rule.metric.name}"
    return made_up and result.evidence.subject.command == "scores"


def name(result: Result, rule: Verdict) -> Line:
    return (
        ["change in ", Code(rule.metric.name)] if rule.metric and unnamed(result, rule) else [Code(rule.id)]
    )


def table(result: Result, rules: Sequence[Verdict]) -> Table:
    """What decides comes first, since a phone shows three columns. Those that say nothing are left out."""
    tested = {rule.kind in _OF_THE_CHANGE for rule in rules if rule.interval}
    heading = "Change" if tested == {True} and all(rule.count is None for rule in rules) else "Result"
    if tested:
        heading += f" ({level(result.confidence)} interval)"
    header = ["Rule", heading, "Needs", "Base", "Head", "Metric"]
    rows = [_row(result, rule) for rule in rules]
    has_base = any(rule.metric and rule.metric.base for rule in rules)
    several = len(result.metrics) > 1 or any(rule.scope.slices for rule in rules)
    several = several and not all(unnamed(result, rule) for rule in rules if rule.metric)
    kept = [index for index, keep in enumerate((True, True, True, has_base, has_base, several)) if keep]
    return Table([header[index] for index in kept], [[row[index] for index in kept] for row in rows])


def _row(result: Result, rule: Verdict) -> list[Line]:
    title = [Mark(rule.decision), " ", *name(result, rule)]
    if rule.metric is None:
        found, needs = {
            CRITICAL_CASES: (count(len(rule.cases), "case"), "0 cases"),
            SUITE_CHANGES: (count(len(rule.items), "change"), "a review"),
        }.get(rule.id, (NOTHING, NOTHING))
        return [title, [found], [needs], [], [], []]
    metric, scale = rule.metric, _scale(rule)
    found, needs = scale.interval(rule.interval), scale.bar(rule.bar)
    if rule.kind in ("max_regressions", "observed_count"):
        verb = "broke" if rule.kind == "max_regressions" else "failed"
        found = NOTHING if rule.count is None else f"{rule.count:,} {verb}"
        needs = Scale("cases", 0).bar(rule.bar)
    elif rule.kind == "superiority":
        needs = needs.replace("≥", ">").replace("≤", "<")
    if rule.reason == "system_unchanged":
        found = "unchanged"
    elif rule.interval and rule.confidence and rule.confidence != result.confidence:
        found += f" at {level(rule.confidence)}"
    on: list[str] = [Code(metric.name)]
    if rule.scope.text:
        on += [" where ", Code(rule.scope.text.replace("metadata.", ""))]
    base, head = (
        scale_of(metric).value(side.estimate if side else None) for side in (metric.base, metric.head)
    )
    return [title, [found], [needs], [base], [head], on]


def _scale(rule: Verdict) -> Scale:
    if rule.metric is None or rule.kind == "max_ratio":
        return Scale("ratio", 2)
    return scale_of(rule.metric, change=rule.kind in _OF_THE_CHANGE)


def plot(rule: Verdict, title: Line) -> Plot | None:
    """The bar stands in the middle, so that a glance down the plots shows who is on which side."""
    bars = [bar for bar in (rule.bar.minimum, rule.bar.maximum) if bar is not None]
    if rule.interval is None or not bars or rule.interval.lower == rule.interval.upper:
        return None
    points = (rule.interval.lower, rule.interval.estimate, rule.interval.upper)
    middle = sum(bars) / len(bars)
    reach = max(abs(point - middle) for point in (*points, *bars) if point is not None) * 1.1 or 1

    def place(value: float | None) -> float | None:
        return None if value is None else 0.5 + (value - middle) / reach / 2

    lower, estimate, upper = map(place, points)
    caption = f"{_scale(rule).interval(rule.interval)}, needs {_scale(rule).bar(rule.bar)}"
    minimum, maximum = place(rule.bar.minimum), place(rule.bar.maximum)
    label = f"{''.join(title)} {_VERBS[rule.decision]}"
    return Plot(label, rule.decision, lower, estimate, upper, minimum, maximum, caption)
