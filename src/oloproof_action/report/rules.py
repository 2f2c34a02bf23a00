"""The rules as a table, and their intervals as plots."""

from collections.abc import Sequence

from oloproof_action.base.text import count, these_cases
from oloproof_action.records import (
    BUILT_IN,
    CRITICAL_CASES,
    SUITE_CHANGES,
    Decision,
    Metric,
    Reason,
    Result,
    Verdict,
)
from oloproof_action.report.blocks import Code, Line, Mark, Plot, Table
from oloproof_action.report.numbers import NOTHING, Scale, level, scale_of, with_missing

_OF_THE_CHANGE = ("non_inferiority", "superiority", "equivalence")
_COUNTED = {"max_regressions": "worse", "observed_count": "failed"}
_VERBS = {
    Decision.PASS: "passes",
    Decision.INSUFFICIENT_EVIDENCE: "is undecided",
    Decision.MANUAL_REVIEW: "needs a review",
    Decision.FAIL: "fails",
}


def table(result: Result, rules: Sequence[Verdict]) -> Table:
    """A row for each rule. What decides comes first, since a phone shows three columns of a comment."""
    columns: dict[str, list[Line]] = {
        "Rule": [[Mark(rule.decision), " ", Code(rule.id)] for rule in rules],
        _heading_of_figures(result, rules): [[_figure(result, rule)] for rule in rules],
        "Needs": [[_needs(rule)] for rule in rules],
    }
    if any(rule.metric and rule.metric.base and not rule.metric.preferences for rule in rules):
        columns["Base"] = [_base(rule.metric) for rule in rules]
        columns["Head"] = [_head(rule.metric) for rule in rules]
    several = len(result.metrics) > 1 or any(rule.scope.slices for rule in rules)
    if several and any(rule.metric for rule in rules):
        columns["Metric"] = [_measured(rule) for rule in rules]
    return Table.of_columns(columns)


def other_inputs(result: Result, rule: Verdict) -> Line:
    """What a rule over the suite is about, and what its cases say of other inputs. Empty for other rules."""
    if rule.metric is None or rule.over_traffic is None:
        return []
    cases = rule.metric.head.eligible
    times = "once" if rule.repeats == 1 else f"{rule.repeats} times"
    figure = "change" if rule.kind in _OF_THE_CHANGE else "result"
    text = f" is about {these_cases(cases)} only, run {times} each."
    text += f" For other inputs like them, the {figure} is {_scale(rule).interval(rule.over_traffic)}"
    if rule.smallest_suite:
        unit = "group" if rule.metric.groups < cases else "case"
        text += f"; a rule about those needs at least {count(rule.smallest_suite, unit)}"
    return [Code(rule.id), f"{text}."]


def _heading_of_figures(result: Result, rules: Sequence[Verdict]) -> str:
    with_interval = [rule for rule in rules if rule.interval]
    if not with_interval:
        return "Result"
    all_changes = all(rule.kind in _OF_THE_CHANGE for rule in with_interval)
    no_counts = all(rule.count is None for rule in rules)
    noun = "Change" if all_changes and no_counts else "Result"
    return f"{noun} ({level(result.confidence)} interval)"


def _figure(result: Result, rule: Verdict) -> str:
    """What was held against the rule's bar."""
    if rule.id == CRITICAL_CASES:
        return count(len(rule.cases), "case")
    if rule.id == SUITE_CHANGES:
        return count(len(rule.items), "change")
    if rule.kind == BUILT_IN and rule.cases:
        return count(len(rule.cases), "case")
    if rule.metric is None:
        return NOTHING
    if rule.reason is Reason.SYSTEM_UNCHANGED:
        return "unchanged"
    if rule.kind in _COUNTED:
        return NOTHING if rule.count is None else f"{rule.count:,} {_COUNTED[rule.kind]}"
    figure = _scale(rule).interval(rule.interval)
    # The planned looks of a rule over the suite hold the policy's level together.
    is_planned_look = rule.over == "suite" and not result.rerun
    if rule.interval and rule.confidence and rule.confidence != result.confidence and not is_planned_look:
        figure += f" at {level(rule.confidence)}"
    if rule.interval and rule.kind == "interval_threshold":
        figure += with_missing(rule.metric.head)
    return figure


def _needs(rule: Verdict) -> str:
    if rule.metric is None:
        return {CRITICAL_CASES: "0 cases", SUITE_CHANGES: "a review"}.get(rule.id, NOTHING)
    if rule.kind in _COUNTED:
        return Scale("cases", 0).bar(rule.bar)
    bar = _scale(rule).bar(rule.bar)
    if rule.kind == "superiority":
        return bar.replace("≥", ">").replace("≤", "<")
    return bar


def _base(metric: Metric | None) -> Line:
    return [scale_of(metric).side(metric.base)] if metric else []


def _head(metric: Metric | None) -> Line:
    return [scale_of(metric).side(metric.head)] if metric else []


def _measured(rule: Verdict) -> Line:
    if rule.metric is None:
        return []
    if rule.scope.text is None:
        return [Code(rule.metric.name)]
    return [Code(rule.metric.name), " where ", Code(rule.scope.text.replace("metadata.", ""))]


def _scale(rule: Verdict) -> Scale:
    if rule.metric is None or rule.kind == "max_ratio":
        return Scale("ratio", 2)
    return scale_of(rule.metric, change=rule.kind in _OF_THE_CHANGE)


def plot(rule: Verdict, title: Line) -> Plot | None:
    """The rule's interval against its bar, if it has both.

    The bar stands in the middle, so that a glance down the plots shows who is on which side.
    """
    interval = rule.interval
    bars = [bar for bar in (rule.bar.minimum, rule.bar.maximum) if bar is not None]
    if interval is None or not bars or interval.lower == interval.upper:
        return None
    middle = sum(bars) / len(bars)
    points = [point for point in (interval.lower, interval.estimate, interval.upper) if point is not None]
    half_width = max(abs(point - middle) for point in points + bars) * 1.1 or 1

    def position(value: float | None) -> float | None:
        if value is None:
            return None
        return 0.5 + (value - middle) / half_width / 2

    return Plot(
        label=f"{''.join(title)} {_VERBS[rule.decision]}",
        decision=rule.decision,
        lower=position(interval.lower),
        estimate=position(interval.estimate),
        upper=position(interval.upper),
        minimum=position(rule.bar.minimum),
        maximum=position(rule.bar.maximum),
        caption=f"{_scale(rule).interval(interval)}, needs {_scale(rule).bar(rule.bar)}",
    )
