"""The rules in words, and as a table."""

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
    Item,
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
    Plots,
    Table,
)
from oloproof_action.report.numbers import NOTHING, Scale, both_sides, level, scale_of, with_missing

_OF_THE_CHANGE = ("non_inferiority", "superiority", "equivalence")
_COUNTED = {"max_regressions": "worse", "observed_count": "failed"}
_NOUNS = {"rate": "pass rate of", "score": "score of"}
_BUILT_IN_NEEDS = {CRITICAL_CASES: "0 cases", BROKEN_CASES: "0 cases", SUITE_CHANGES: "a review"}


def in_words(rule: Verdict) -> Line:
    """Return a rule's figure with its interval and its bar, or else its cause."""
    if rule.kind != BUILT_IN and rule.decision is Decision.MANUAL_REVIEW:
        return Code(rule.id), ": ", rule.explanation
    figure = figure_in_words(rule)
    if not (figure and rule.metric and rule.interval):
        return [rule.explanation]
    if rule.decision is not Decision.INSUFFICIENT_EVIDENCE:
        return *figure, f" {_bar_in_words(rule)}"
    if rule.metric.missing:  # a figure without those cases would mislead
        return *_measured(rule), ": ", rule.explanation
    ends = scale(rule).ends(rule.interval)
    return *_estimate(rule, "The"), f", and could be anywhere from {ends}. ", rule.explanation


def figure_in_words(rule: Verdict) -> Line:
    """Return "On these 50 cases, `correct` moved +0.5 points (−2.7 to +3.8).", or nothing with no figure."""
    metric, interval = rule.metric, rule.interval
    if not (metric and interval):
        return []
    if interval.estimate is None or rule.reason is Reason.SYSTEM_UNCHANGED:
        return []
    reach = these_cases(metric.head.eligible)
    if rule.over == "traffic":
        reach += " and inputs like them"
    ends = f" ({scale(rule).ends(interval)}){with_missing(metric.head)}."
    if metric.preferences:
        ends += preferences.record(metric.preferences)
    return f"On {reach}, ", *_estimate(rule, "the"), ends


def _estimate(rule: Verdict, article: str) -> Line:
    assert rule.metric and rule.interval
    noun = _NOUNS.get(rule.metric.unit)
    verb = "moved" if rule.kind in _OF_THE_CHANGE else "is"
    value = scale(rule).value(rule.interval.estimate)
    if rule.kind == "max_ratio":
        value += " the base's"
    opening = f"{article} {noun} " if noun else ""
    return opening, *_measured(rule), f" {verb} {value}"


def _bar_in_words(rule: Verdict) -> str:
    if rule.kind == "superiority":
        return "It has to improve."
    if rule.kind == "equivalence":
        return f"It has to stay within {scale(rule).bar(rule.bar)}."
    limit, harm, end = rule.bar.minimum, "drop", "least"
    if limit is None:
        limit, harm, end = rule.bar.maximum or 0, "rise", "most"
    if rule.kind == "non_inferiority":
        return f"A {harm} of up to {scale(rule).size(limit)} is allowed."
    return f"It has to be at {end} {scale(rule).exact(limit)}."


def in_full(result: Result) -> Iterator[Block]:
    """Yield a row for every rule, and then all that is said of each rule."""
    rules = by_urgency(result)
    yield _table(result, rules)
    yield Plots(rules)
    for rule in rules:
        if rule.details:
            yield Paragraph(_explanation(rule))
            yield Bullets(list(map(item, rule.details)))
    lines = [_explanation(rule) for rule in not_passing(result) if not rule.details]
    lines += filter(None, map(_other_inputs, rules))
    if lines:
        yield Bullets(lines)
    pooled = [rule.id for rule in rules if rule.rerun]
    if pooled:
        yield Names("Pooled with a rerun, and so held to a stricter level:", pooled)


def item(detail: Item) -> Line:
    if not detail.case_id:
        return detail.text
    return detail.opening, CaseId(detail.case_id), detail.text


def _explanation(rule: Verdict) -> Line:
    effect = "" if rule.lifted or rule.action is Action.BLOCK else " (does not block)"
    return *_name(rule), f"{effect}: {rule.explanation} {rule.remedy}"


def _name(rule: Verdict) -> Line:
    return Mark(rule.decision), " ", Code(rule.id)


def _other_inputs(rule: Verdict) -> Line:
    """Return what the cases of a rule over the suite say of other inputs, or nothing for another rule."""
    if rule.metric is None or rule.over_traffic is None:
        return []
    cases = rule.metric.head.eligible
    times = "once" if rule.repeats == 1 else f"{rule.repeats} times"
    figure = "change" if rule.kind in _OF_THE_CHANGE else "result"
    text = (
        f" is about {these_cases(cases)} only, run {times} each. "
        f"For other inputs like them, the {figure} is {scale(rule).interval(rule.over_traffic)}"
    )
    if rule.smallest_suite:
        unit = "group" if rule.metric.groups < cases else "case"
        text += f"; a rule about those needs at least {count(rule.smallest_suite, unit)}"
    return Code(rule.id), f"{text}."


def _table(result: Result, rules: Sequence[Verdict]) -> Table:
    """Return a row for each rule. What decides comes first, since a phone shows only three columns."""
    header = ["Rule", _heading_of_figures(result), "Needs"]
    metrics = [rule.metric for rule in rules if rule.metric]
    rows = [[_name(rule), _figure(result, rule), _needs(rule)] for rule in rules]
    if any(metric.base and not metric.preferences for metric in metrics):
        header += ["Base", "Head"]
        for rule, row in zip(rules, rows, strict=True):
            row += _sides(result, rule)
    is_scoped = any(rule.scope.slices for rule in rules)
    if metrics and (len(result.metrics) > 1 or is_scoped):
        header.append("Metric")
        for rule, row in zip(rules, rows, strict=True):
            row.append(_measured(rule))
    return Table(header, rows)


def _heading_of_figures(result: Result) -> str:
    kinds = {rule.kind for rule in result.rules if rule.interval}
    if not kinds:
        return "Result"
    has_counts = any(rule.count is not None for rule in result.rules)
    noun = "Change" if kinds.issubset(_OF_THE_CHANGE) and not has_counts else "Result"
    return f"{noun} ({level(result.confidence)} interval)"


def _figure(result: Result, rule: Verdict) -> str:
    """Return what was held against the rule's bar."""
    if rule.id == SUITE_CHANGES:
        return count(len(rule.details), "change")
    if rule.id in (CRITICAL_CASES, BROKEN_CASES):
        return count(len(rule.cases), "case")
    if rule.metric and rule.reason is Reason.SYSTEM_UNCHANGED:
        return "unchanged"
    if rule.metric and rule.count is not None:
        return f"{rule.count:,} {_COUNTED[rule.kind]}"
    if not (rule.metric and rule.interval):
        return NOTHING
    figure = scale(rule).interval(rule.interval)
    # The planned looks of a rule over the suite hold the policy's level together.
    is_planned_look = rule.over == "suite" and not result.rerun
    if rule.confidence and rule.confidence != result.confidence and not is_planned_look:
        figure += f" at {level(rule.confidence)}"
    if rule.kind == "interval_threshold":
        figure += with_missing(rule.metric.head)
        all_repeats = result.evidence.measurements.repeats
        if rule.repeats and rule.repeats < all_repeats:  # the head's column has all of them
            figure += f", in {count(rule.repeats, 'repeat')}"
    return figure


def _needs(rule: Verdict) -> str:
    if rule.metric is None:
        return _BUILT_IN_NEEDS.get(rule.id, NOTHING)
    bar = scale(rule).bar(rule.bar)
    if rule.kind == "superiority":
        return bar.replace("≥", ">").replace("≤", "<")
    return bar


def _sides(result: Result, rule: Verdict) -> list[str]:
    """Return both sides' figures over all repeats, though the rule may have been settled on fewer."""
    if rule.metric is None:
        return ["", ""]
    if rule.scope.slices:
        return both_sides(rule.metric)
    return both_sides(result.metrics.get(rule.metric.name, rule.metric))


def _measured(rule: Verdict) -> Line:
    if rule.metric is None:
        return []
    if rule.scope.text is None:
        return [Code(rule.metric.name)]
    scope = rule.scope.text.replace("metadata.", "")
    return Code(rule.metric.name), " where ", Code(scope)


def scale(rule: Verdict) -> Scale:
    """Return the scale of a rule's figure and of its bar."""
    if rule.kind in _COUNTED:
        return Scale("cases", 0)
    if rule.metric is None or rule.kind == "max_ratio":
        return Scale("ratio", 2)
    return scale_of(rule.metric, change=rule.kind in _OF_THE_CHANGE)
