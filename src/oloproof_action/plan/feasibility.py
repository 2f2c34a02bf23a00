"""Whether a rule can pass at all with the cases that the suite has."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from oloproof_action.base.text import count
from oloproof_action.decide.scopes import ScopedRule, scoped_rules
from oloproof_action.infer.index import CaseIndex, Positions
from oloproof_action.infer.minimums import outward, smallest_room, smallest_sample, smallest_suite
from oloproof_action.infer.schedule import distance_to_bar
from oloproof_action.records import Case, Criterion, Look, Measure, Range
from oloproof_action.records.holdout import visible_values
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
    measure = measure_of(rule, suite)
    scale = scale_of(rule, measure)
    quantile = 0.5 if rule.form == "max_ratio" else measure.quantile
    look = _best_look(rule, suite)
    smallest = _fewest_groups(rule, scale, quantile, look)
    assessed = []
    for scoped in _without_holdout_names(rule, suite.cases):
        counted = _counted(scoped, index, eligible)
        groups = index.count_groups(counted)
        tightest = None
        if scale and groups:
            tightest = _tightest_bar(rule, scale, smallest_room(groups * look.repeats, look.alpha))
        feasibility = RuleFeasibility(scoped.id, len(counted), groups, smallest, tightest)
        if not suite.config.system.results:  # whose cases are unknown until its tool has run
            obstacle = _obstacle(scoped, feasibility, scale, quantile, suite)
            feasibility = replace(feasibility, obstacle=obstacle)
        assessed.append(feasibility)
    return sorted(assessed, key=lambda each: each.groups)


def _best_look(rule: Rule, suite: Suite) -> Look:
    """Return how many units each case or group can give the rule without a rerun, and at what level."""
    if rule.over == "suite":
        # With so few cases that only the last look could pass, it is the only one, and has all of α.
        return Look(max(suite.config.replicates, suite.policy.max_repeats), suite.policy.alpha)
    return Look(1, suite.policy.alpha)


def _fewest_groups(rule: Rule, scale: Range | None, quantile: float | None, look: Look) -> int | None:
    units = fewest_units(rule, scale, quantile, look.alpha)
    return None if units is None else math.ceil(units / look.repeats)


def _without_holdout_names(rule: Rule, cases: Sequence[Case]) -> list[ScopedRule]:
    """Return a rule in each of its scopes. A slice that only holdout cases have goes by a number."""
    scopes = list(scoped_rules([rule], cases))
    if rule.per is None:
        return scopes
    shown = {rule.id, *(f"{rule.id}/{value}" for value in visible_values(cases, rule.per))}
    hidden = [scoped for scoped in scopes if scoped.id not in shown]
    renamed = [replace(each, id=f"{rule.id}/(holdout slice {n})") for n, each in enumerate(hidden, 1)]
    return [scoped for scoped in scopes if scoped.id in shown] + renamed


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
    scoped: ScopedRule, has: RuleFeasibility, scale: Range | None, quantile: float | None, suite: Suite
) -> str | None:
    rule = scoped.rule
    if not has.cases:
        culprit = "scope" if scoped.scope.slices else "metric"
        return f"cannot pass: no case counts toward it. Check its {culprit}."
    if quantile and has.groups < has.cases:
        return "cannot decide on a quantile of grouped cases. Use a mean with a declared range."
    if has.smallest_suite is None:
        return _unreachable(rule, measure_of(rule, suite), scale)
    if has.groups < has.smallest_suite:
        return _too_small(rule, has, has.smallest_suite) + _with_repeats(rule, has, scale, quantile, suite)
    if rule.min_support and has.cases < rule.min_support:
        return f"cannot pass: min_support is {rule.min_support:,}, and it has {has.cases:,}. Add cases."
    return None


def _unreachable(rule: Rule, measure: Measure, scale: Range | None) -> str:
    if scale is None:
        return "cannot decide on a mean with no declared range. Declare one under `metrics`."
    if rule.compares:
        fix = "Give it one." if measure.pairwise else "Use max_regressions: 0."
        return f"has no margin, so it cannot pass a change that makes no difference. {fix}"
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


def _with_repeats(
    rule: Rule, has: RuleFeasibility, scale: Range | None, quantile: float | None, suite: Suite
) -> str:
    """Offer repeats in place of the cases that a rule on a mean lacks."""
    if scale is None or quantile:
        return ""
    if rule.over == "suite":
        return " A higher `max_repeats` helps too."
    look = _best_look(rule.model_copy(update={"over": "suite"}), suite)
    needed = _fewest_groups(rule, scale, quantile, look)
    if needed is None or has.groups < needed:
        return ""
    calls = count(calls_for(rule, look.repeats, suite), "call")
    return f" Or ask only about these cases, with `over: suite`: that takes up to {calls} in all."


def calls_for(rule: Rule, repeats: int, suite: Suite) -> int:
    """Return the calls that so many repeats take, with nothing stored, on the sides that a rule reads."""
    inputs = len({case.input_key or case.id for case in suite.cases})
    sides = 2 if rule.compares else 1
    return inputs * repeats * sides
