"""Scores as the numbers that people read: denominators, intervals, and the cases that changed."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from oloproof_action.infer.inference import Samples
from oloproof_action.infer.preferences import as_preference, asked_about
from oloproof_action.infer.samples import difference, one_side, sample_of
from oloproof_action.infer.scores import Flags, Scores, ScoreTable, got_worse
from oloproof_action.records import (
    WHOLE_SUITE,
    Criterion,
    Interval,
    Look,
    Measure,
    Metric,
    Overview,
    Scope,
    Side,
    Slice,
    Summary,
)
from oloproof_action.suite.policy import Policy

# Beyond this a slice is more like an id. Only its largest values are shown.
_SLICE_VALUES = 30


def overview(samples: Samples, policy: Policy, look: Look, ruled: Iterable[Measure]) -> Overview:
    """Summarise every metric and slice at one look. `ruled` may add sources such as `cost_usd`."""
    evidence = samples.evidence
    if not evidence.measurements.cases:
        return Overview(confidence=look.confidence)
    metrics: dict[str, Metric] = {}
    for measure in (*evidence.measurements.criteria, *evidence.subject.usage_metrics, *ruled):
        if measure.name not in metrics:
            lower_is_better = _lower_is_better(measure, policy)
            metrics[measure.name] = summarise(samples, measure, WHOLE_SUITE, look, lower_is_better)
    slices = tuple(_slices(samples, policy, look))
    return Overview(metrics, slices, look.rerun, look.confidence)


def _lower_is_better(measure: Measure, policy: Policy) -> bool:
    """Return what the rules on a measure say. Without any, an imported criterion may know."""
    is_ruled = any(rule.metric == measure.name for rule in policy.rules)
    if isinstance(measure, Criterion) and not is_ruled:
        return bool(measure.lower_is_better)
    return policy.lower_is_better(measure.name)


def summarise(samples: Samples, measure: Measure, scope: Scope, look: Look, lower_is_better: bool) -> Metric:
    """Summarise one metric over the cases in a scope."""
    index = samples.index
    table = samples.table(measure, look.repeats)
    eligible = samples.eligible(table, scope)

    def ids(flags: Flags) -> tuple[str, ...]:
        return index.ids(eligible[flags[eligible]])

    sides: dict[Side, Scores] = {"head": table.head}
    if table.base:
        sides = {"base": table.base, "head": table.head}
    summaries = {side: _summary(samples, table, scores, scope, look) for side, scores in sides.items()}
    unobserved = [~scores.observed for scores in sides.values()]
    metric = Metric(
        name=measure.name,
        head=summaries["head"],
        base=summaries.get("base"),
        difference=_difference(samples, table, scope, look),
        unit=measure.unit,
        range=measure.range,
        lower_is_better=lower_is_better,
        groups=index.count_groups(samples.counted(table, scope)),
        missing=ids(np.any(unobserved, axis=0)),
    )
    if not isinstance(measure, Criterion):
        # Every call's usage differs a little from every other's, so no case is listed as changed.
        return replace(metric, lower_is_better=True)

    if table.base:
        regressed = got_worse(table.base.mean, table.head.mean, lower_is_better)
        fixed = got_worse(table.head.mean, table.base.mean, lower_is_better)
        metric = replace(metric, regressed=ids(regressed), fixed=ids(fixed))
    if measure.pass_fail:
        metric = replace(metric, failing=ids(table.failing(lower_is_better)))
    dispersion = {}
    for side, scores in sides.items():
        varying = ids(scores.spread > 0)
        if varying:
            dispersion[side] = {each: float(scores.spread[index.positions[each]]) for each in varying}
    flaky = np.any([scores.spread > 0 for scores in sides.values()], axis=0)
    metric = replace(metric, flaky=ids(flaky), dispersion=dispersion)
    if not measure.pairwise:
        return metric
    in_scope = set(index.ids(eligible))
    asked = asked_about(samples.evidence.measurements, measure.name, look.repeats)
    asked_in_scope = [judgment for judgment in asked if judgment.case_id in in_scope]
    return as_preference(metric, len(eligible), asked_in_scope)


def _summary(samples: Samples, table: ScoreTable, scores: Scores, scope: Scope, look: Look) -> Summary:
    index = samples.index
    sample = sample_of(one_side(table, scores), index, samples.counted(table, scope))
    interval = sample.interval(look.alpha, look.alpha)
    return Summary(
        interval.estimate,
        interval.lower,
        interval.upper,
        total=int(index.enters_intervals[index.within(scope)].sum()),
        eligible=sample.cases,
        observed=sample.cases - len(sample.missing),
        missing=len(sample.missing),
    )


def _difference(samples: Samples, table: ScoreTable, scope: Scope, look: Look) -> Interval | None:
    """Bound head − base. Quantiles do not subtract, and the base's latencies are from another day."""
    measure = table.measure
    if table.base is None or measure.quantile is not None or measure.unit == "latency_ms":
        return None
    if samples.evidence.sides_identical:
        return Interval(0.0, 0.0, 0.0)
    values = difference(table, table.base)
    sample = sample_of(values, samples.index, samples.counted(table, scope))
    return sample.interval(look.alpha, look.alpha)


def _slices(samples: Samples, policy: Policy, look: Look) -> Iterator[Slice]:
    criteria = samples.evidence.measurements.criteria
    for key in samples.evidence.subject.slices:
        members = samples.index.slice(key)
        largest_first = sorted(members, key=lambda value: -len(members[value]))
        shown = sorted(largest_first[:_SLICE_VALUES])
        for criterion in policy.ruled(criteria) or criteria:
            if criterion.pairwise and "base" not in samples.evidence.sides:
                continue
            lower_is_better = _lower_is_better(criterion, policy)
            for value in shown:
                scope = WHOLE_SUITE.narrowed(key, value)
                yield Slice(key, value, summarise(samples, criterion, scope, look, lower_is_better))
