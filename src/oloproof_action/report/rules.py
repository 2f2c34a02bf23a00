"""The rules in words, as a table, and with their intervals as plots."""

from collections.abc import Iterator, Sequence

from oloproof_action.base.text import count, these_cases
from oloproof_action.explain.steps import by_urgency, not_passing
from oloproof_action.records import (
    BROKEN_CASES,
    BUILT_IN,
    CRITICAL_CASES,
    SUITE_CHANGES,
    Action,
    Decision,
    Interval,
    Item,
    Metric,
    Reason,
    Result,
    Verdict,
)
from oloproof_action.report import preferences
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    CaseId,
    Code,
    Line,
    Mark,
    Names,
    Paragraph,
    Plot,
    Plots,
    Table,
)
from oloproof_action.report.numbers import NOTHING, Scale, level, scale_of, with_missing

_OF_THE_CHANGE = ("non_inferiority", "superiority", "equivalence")
_COUNTED = {"max_regressions": "worse", "observed_count": "failed"}
_NOUNS = {"rate": "pass rate of", "score": "score of"}
_VERBS = {
    Decision.PASS: "passes",
    Decision.INSUFFICIENT_EVIDENCE: "is undecided",
    Decision.MANUAL_REVIEW: "needs a review",
    Decision.FAIL: "fails",
}


def in_words(rule: Verdict) -> Line:
    """Return a rule's figure with its interval and its bar, or else its cause."""
    if rule.kind != BUILT_IN and rule.decision is Decision.MANUAL_REVIEW:
        return [Code(rule.id), ": ", rule.explanation]
    figure = figure_in_words(rule)
    if not figure or rule.interval is None:
        return [rule.explanation]
    if rule.decision is Decision.INSUFFICIENT_EVIDENCE and rule.metric and rule.metric.missing:
        return [*_measured(rule), ": ", rule.explanation]  # a figure without those cases would mislead
    if rule.decision is Decision.INSUFFICIENT_EVIDENCE:
        ends = _scale(rule).ends(rule.interval)
        return [
            *_estimate(rule, rule.interval, "The"),
            f", and could be anywhere from {ends}. ",
            rule.explanation,
        ]
    return [*figure, f" {_bar_in_words(rule)}"]


def figure_in_words(rule: Verdict) -> Line:
    """Return "On these 50 cases, `correct` moved +0.5 points (−2.7 to +3.8).", or nothing without one."""
    metric, interval = rule.metric, rule.interval
    if (
        metric is None
        or interval is None
        or interval.estimate is None
        or rule.reason is Reason.SYSTEM_UNCHANGED
    ):
        return []
    reach = these_cases(metric.head.eligible)
    if rule.over == "traffic":
        reach += " and inputs like them"
    ends = f" ({_scale(rule).ends(interval)}){with_missing(metric.head)}."
    record = f" The head has {preferences.record(metric.preferences)}." if metric.preferences else ""
    return [f"On {reach}, ", *_estimate(rule, interval, "the"), ends, record]


def _estimate(rule: Verdict, interval: Interval, article: str) -> Line:
    verb = "moved" if rule.kind in _OF_THE_CHANGE else "is"
    of_what = " the base's" if rule.kind == "max_ratio" else ""
    noun = _NOUNS.get(rule.metric.unit) if rule.metric else None
    return [
        f"{article} {noun} " if noun else "",
        *_measured(rule),
        f" {verb} {_scale(rule).value(interval.estimate)}{of_what}",
    ]


def _bar_in_words(rule: Verdict) -> str:
    scale, bar = _scale(rule), rule.bar
    if rule.kind == "superiority":
        return "It has to improve."
    if rule.kind == "equivalence":
        return f"It has to stay within {scale.bar(bar)}."
    limit = (bar.maximum or 0) if bar.minimum is None else bar.minimum
    if rule.kind == "non_inferiority":
        return f"A {'rise' if bar.minimum is None else 'drop'} of up to {scale.size(limit)} is allowed."
    return f"It has to be at {'most' if bar.minimum is None else 'least'} {scale.exact(limit)}."


def in_full(result: Result, with_plots: bool) -> Iterator[Block]:
    """Yield a row for every rule, and then all that is said of each."""
    ordered = by_urgency(result)
    yield _table(result, ordered)
    plots = [plot for plot in map(_plot, ordered) if plot] if with_plots else []
    if plots:
        yield Plots(plots)
    for rule in ordered:
        if rule.details:
            yield Paragraph(_explanation(rule))
            yield Bullets([item(each) for each in rule.details])
    lines = [_explanation(rule) for rule in not_passing(result) if not rule.details]
    lines += filter(None, map(_other_inputs, ordered))
    if lines:
        yield Bullets(lines)
    pooled = [rule.id for rule in ordered if rule.rerun]
    if pooled:
        yield Names("Pooled with a rerun, and so held to a stricter level:", pooled)


def item(detail: Item) -> Line:
    if not detail.case_id:
        return [detail.text]
    return detail.opening, CaseId(detail.case_id), detail.text


def _explanation(rule: Verdict) -> Line:
    effect = "" if rule.lifted or rule.action is Action.BLOCK else " (does not block)"
    return Mark(rule.decision), " ", Code(rule.id), f"{effect}: {rule.explanation} {rule.remedy}"


def _table(result: Result, rules: Sequence[Verdict]) -> Table:
    """A row for each rule. What decides comes first, since a phone shows three columns of a comment."""
    columns: dict[str, list[Line]] = {
        "Rule": [[Mark(rule.decision), " ", Code(rule.id)] for rule in rules],
        _heading_of_figures(result, rules): [_figure(result, rule) for rule in rules],
        "Needs": [_needs(rule) for rule in rules],
    }
    if any(rule.metric and rule.metric.base and not rule.metric.preferences for rule in rules):
        # A rule may have been settled on fewer repeats, and a metric has one figure for each side.
        metrics = [_over_all_repeats(result, rule) for rule in rules]
        columns["Base"] = [[scale_of(metric).side(metric.base)] if metric else [] for metric in metrics]
        columns["Head"] = [[scale_of(metric).side(metric.head)] if metric else [] for metric in metrics]
    several = len(result.metrics) > 1 or any(rule.scope.slices for rule in rules)
    if several and any(rule.metric for rule in rules):
        columns["Metric"] = [_measured(rule) for rule in rules]
    return Table.of_columns(columns)


def _other_inputs(rule: Verdict) -> Line:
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
    if rule.id == SUITE_CHANGES:
        return count(len(rule.items), "change")
    if rule.id in (CRITICAL_CASES, BROKEN_CASES):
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
        return {CRITICAL_CASES: "0 cases", BROKEN_CASES: "0 cases", SUITE_CHANGES: "a review"}.get(
            rule.id, NOTHING
        )
    if rule.kind in _COUNTED:
        return Scale("cases", 0).bar(rule.bar)
    bar = _scale(rule).bar(rule.bar)
    if rule.kind == "superiority":
        return bar.replace("≥", ">").replace("≤", "<")
    return bar


def _over_all_repeats(result: Result, rule: Verdict) -> Metric | None:
    if rule.metric is None or rule.scope.slices:
        return rule.metric
    return result.metrics.get(rule.metric.name, rule.metric)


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


def _plot(rule: Verdict) -> Plot | None:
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
        label=f"{rule.id} {_VERBS[rule.decision]}",
        decision=rule.decision,
        lower=position(interval.lower),
        estimate=position(interval.estimate),
        upper=position(interval.upper),
        minimum=position(rule.bar.minimum),
        maximum=position(rule.bar.maximum),
        caption=f"{_scale(rule).interval(interval)}, needs {_scale(rule).bar(rule.bar)}",
    )
