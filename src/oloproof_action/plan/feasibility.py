"""Whether a rule can pass at all with the cases that the suite has."""

import math
from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np

from oloproof_action.decide.scopes import ScopedRule, scoped_rules
from oloproof_action.infer.index import CaseIndex, Positions
from oloproof_action.infer.minimums import outward, smallest_room, smallest_sample, smallest_suite
from oloproof_action.infer.schedule import planned_looks
from oloproof_action.records import Criterion, Measure, Range
from oloproof_action.suite.checks import find_metric
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite


@dataclass(frozen=True)
class RuleFeasibility:
    """What one rule can do with the cases that it has. A `per` rule has one for each slice."""

    id: str
    cases: int  # within its scope, without dev cases
    groups: int  # the independent units among them
    smallest_suite: int | None  # in groups; None if no size would pass
    tightest_bar: float | None  # the smallest margin, highest `min` or lowest `max` that could pass
    obstacle: str | None = None  # why it cannot pass, and the way forward


def rules_that_cannot_pass(suite: Suite, comparing: bool) -> list[str]:
    """Return a warning for each rule that these cases cannot pass, so that nobody pays to find out."""
    index = CaseIndex(suite.cases)
    warnings = []
    for rule in suite.policy.rules:
        if rule.compares and not comparing:
            continue
        stuck = [each for each in feasibility_of(rule, suite, index, None) if each.obstacle]
        if stuck:
            others = f" The same goes for {len(stuck) - 1:,} more of its slices." if len(stuck) > 1 else ""
            warnings.append(f"Rule '{stuck[0].id}' {stuck[0].obstacle}{others}")
    return warnings


def feasibility_of(
    rule: Rule, suite: Suite, index: CaseIndex, eligible: Set[str] | None
) -> list[RuleFeasibility]:
    """Assess a rule in each of its scopes, the smallest first. Without `eligible`, every case is."""
    measure, alpha = measure_of(rule, suite), suite.policy.alpha
    scale = scale_of(rule, measure)
    quantile = 0.5 if rule.form == "max_ratio" else measure.quantile
    repeats = 1  # units that each case or group gives
    if rule.over == "suite":
        last = planned_looks(suite.config.replicates, suite.policy)[-1]
        repeats, alpha = last.repeats, last.alpha
    units = fewest_units(rule, scale, quantile, alpha)
    smallest = None if units is None else math.ceil(units / repeats)
    assessed = []
    for scoped in scoped_rules([rule], suite.cases):
        counted = _counted(scoped, index, eligible)
        groups = index.count_groups(counted)
        tightest = (
            _tightest_bar(rule, scale, smallest_room(groups * repeats, alpha)) if scale and groups else None
        )
        feasibility = RuleFeasibility(scoped.id, len(counted), groups, smallest, tightest)
        if not suite.config.system.results:  # whose cases are unknown until its tool has run
            feasibility = replace(feasibility, obstacle=_obstacle(scoped, feasibility, scale, quantile))
        assessed.append(feasibility)
    return sorted(assessed, key=lambda each: each.groups)


def fewest_units(rule: Rule, scale: Range | None, quantile: float | None, alpha: float) -> int | None:
    """Return the fewest units with which a flawless result passes. For a margin, flawless is unchanged."""
    if quantile:
        return smallest_sample(quantile if rule.min is None else 1 - quantile, alpha)
    if scale:
        return smallest_suite(distance_to_bar(rule, scale), alpha)
    return 1 if rule.counts else None


def measure_of(rule: Rule, suite: Suite) -> Measure:
    """Return what a rule measures. A `results` system's criteria are unknown, and taken as pass/fail."""
    measure = find_metric(rule.metric, (*suite.criteria, *suite.combined), suite.usage_metrics)
    return measure or Criterion(rule.metric)


def scale_of(rule: Rule, measure: Measure) -> Range | None:
    """Return the metric's declared range, if the rule bounds its mean."""
    if rule.counts or rule.form == "max_ratio":
        return None
    return measure.range


def distance_to_bar(rule: Rule, scale: Range) -> float:
    """Return how far the bar is from a flawless result, as a share of the way to the worst one."""
    low, high = scale
    if rule.form == "superiority":
        return 0.5  # every case gains the whole range
    if rule.min is not None:
        return (high - rule.min) / (high - low)
    if rule.max is not None:
        return (rule.max - low) / (high - low)
    return (rule.margin or 0.0) / (high - low)


def _counted(scoped: ScopedRule, index: CaseIndex, eligible: Set[str] | None) -> Positions:
    at = index.within(scoped.scope)
    if not scoped.rule.counts:
        at = np.extract(index.enters_intervals[at], at)
    if eligible is not None:
        at = np.extract([case_id in eligible for case_id in index.ids(at)], at)
    return at


def _tightest_bar(rule: Rule, scale: Range, share: float) -> float | None:
    """Return the bar this share of the range from flawless, rounded toward the side that passes."""
    low, high = scale
    distance = outward(share * (high - low), up=True)
    if rule.form == "superiority" or distance >= high - low:
        return None
    if rule.min is not None:
        return round(high - distance, 12)
    if rule.max is not None:
        return round(low + distance, 12)
    return round(distance, 12)


def _obstacle(
    scoped: ScopedRule, has: RuleFeasibility, scale: Range | None, quantile: float | None
) -> str | None:
    rule = scoped.rule
    if not has.cases:
        culprit = "scope" if scoped.scope.slices else "metric"
        return f"cannot pass: no case counts toward it. Check its {culprit}."
    if quantile and has.groups < has.cases:
        return "cannot decide on a quantile of grouped cases. Use a mean with a declared range."
    if has.smallest_suite is None:
        return _unreachable(rule, scale)
    if has.groups < has.smallest_suite:
        return _too_small(rule, has, has.smallest_suite)
    if rule.min_support and has.cases < rule.min_support:
        return f"cannot pass: min_support is {rule.min_support:,}, and it has {has.cases:,}. Add cases."
    return None


def _unreachable(rule: Rule, scale: Range | None) -> str:
    if scale is None:
        return "cannot decide on a mean with no declared range. Declare one under `metrics`."
    if rule.compares:
        return "has no margin, so it cannot pass a change that makes no difference. Use max_regressions: 0."
    return (
        "cannot pass: no sample can prove perfection. Ease the bar, or count failures with max_failures: 0."
    )


def _too_small(rule: Rule, has: RuleFeasibility, smallest: int) -> str:
    unless = " unless scores improve" if rule.form == "non_inferiority" else ""
    best = "even a flawless result needs" if rule.margin is None else "identical results on both sides need"
    unit = "cases" if has.groups == has.cases else "independent groups of cases"
    easier = "" if has.tightest_bar is None else f", or set {rule.bar_key}: {has.tightest_bar:.12g}"
    return (
        f"cannot pass{unless}: {best} {smallest:,} {unit}, and it has {has.groups:,}. "
        f"Add {smallest - has.groups:,} or more{easier}."
    )
