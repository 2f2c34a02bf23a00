"""Whether a rule can pass at all with the cases that the suite has."""

import math
from collections.abc import Set

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.text import count
from oloproof_action.decide.scopes import ScopedRule, scoped_rules
from oloproof_action.infer.index import CaseIndex, Positions
from oloproof_action.infer.minimums import outward, smallest_room, smallest_sample, smallest_suite
from oloproof_action.infer.schedule import distance_to_bar
from oloproof_action.records import Criterion, Measure, Range
from oloproof_action.suite.checks import find_metric
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite


class RuleFeasibility(Struct, frozen=True):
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
        if not stuck:
            continue
        first, *others = stuck
        warning = f"Rule '{first.id}' {first.obstacle}"
        if others:
            warning += f" The same goes for {len(others):,} more of its slices."
        warnings.append(warning)
    return warnings


def feasibility_of(
    rule: Rule, suite: Suite, index: CaseIndex, eligible: Set[str] | None
) -> list[RuleFeasibility]:
    """Assess a rule in each of its scopes, the smallest first. Without `eligible`, every case is."""
    measure = measure_of(rule, suite)
    scale = scale_of(rule, measure)
    quantile = 0.5 if rule.form == "max_ratio" else measure.quantile
    # With so few cases that only the last look could pass, it is the only look, and has all of α.
    alpha = suite.policy.alpha
    repeats = _most_repeats(suite) if rule.over == "suite" else 1
    units = fewest_units(rule, scale, quantile, alpha)
    smallest = units and math.ceil(units / repeats)
    assessed = []
    scopes = scoped_rules([rule], suite.cases)
    for scoped in sorted(scopes, key=lambda each: bool(each.concealed)):  # a hidden name's place would tell
        counted = _counted(scoped, index, eligible)
        groups = index.count_groups(counted)
        tightest = None
        if scale and groups:
            tightest = _tightest_bar(rule, scale, smallest_room(groups * repeats, alpha))
        feasibility = RuleFeasibility(scoped.shown_id, len(counted), groups, smallest, tightest)
        if not suite.config.system.results:  # whose cases are unknown until its tool has run
            obstacle = _obstacle(rule, feasibility, scale, quantile, suite)
            feasibility = replace(feasibility, obstacle=obstacle)
        assessed.append(feasibility)
    return sorted(assessed, key=lambda each: each.groups)


def _most_repeats(suite: Suite) -> int:
    """Return how many repeats a rule over the suite can have without a rerun."""
    return max(suite.config.replicates, suite.policy.max_repeats)


def fewest_units(rule: Rule, scale: Range | None, quantile: float | None, alpha: float) -> int | None:
    """Return the fewest units with which a flawless result passes. For a margin, flawless is unchanged."""
    if quantile:
        return smallest_sample(quantile if rule.min is None else 1 - quantile, alpha)
    if scale:
        return smallest_suite(distance_to_bar(rule, scale), alpha)
    return 1 if rule.counts else None


def measure_of(rule: Rule, suite: Suite) -> Measure:
    """Return what a rule measures. A `results` system's criteria are unknown, and taken as pass/fail."""
    criteria = (*suite.criteria, *suite.combined)
    measure = find_metric(rule.metric, criteria, suite.usage_metrics)
    return measure or Criterion(rule.metric)


def scale_of(rule: Rule, measure: Measure) -> Range | None:
    """Return the metric's declared range, if the rule bounds its mean."""
    if rule.counts or rule.form == "max_ratio":
        return None
    return measure.range


def _counted(scoped: ScopedRule, index: CaseIndex, eligible: Set[str] | None) -> Positions:
    at = index.within(scoped.scope)
    if not scoped.rule.counts:
        at = at[index.enters_intervals[at]]
    if eligible is not None:
        is_eligible = [case_id in eligible for case_id in index.ids(at)]
        at = np.extract(is_eligible, at)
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
    rule: Rule, has: RuleFeasibility, scale: Range | None, quantile: float | None, suite: Suite
) -> str | None:
    if not has.cases:
        culprit = "scope" if rule.slice or rule.per else "metric"
        return f"cannot pass: no case counts toward it. Check its {culprit}."
    if quantile and has.groups < has.cases:
        return "cannot decide on a quantile of grouped cases. Use a mean with a declared range."
    if has.smallest_suite is None:
        return _unreachable(rule, measure_of(rule, suite), scale)
    if has.groups < has.smallest_suite:
        obstacle = _too_small(rule, has, has.smallest_suite)
        if scale and not quantile:
            obstacle += _with_repeats(rule, has.groups, scale, suite)
        return obstacle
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
    fix = f"Add {smallest - has.groups:,} or more"
    if has.tightest_bar is not None:
        fix += f", or set {rule.bar_key}: {has.tightest_bar:.12g}"
    return f"cannot pass{unless}: {best} {smallest:,} {unit}, and it has {has.groups:,}. {fix}."


def _with_repeats(rule: Rule, groups: int, scale: Range, suite: Suite) -> str:
    """Offer repeats in place of the cases that a rule on a mean lacks."""
    if rule.over == "suite":
        return " A higher `max_repeats` helps too."
    repeats = _most_repeats(suite)
    needed = fewest_units(rule, scale, None, suite.policy.alpha)
    if needed is None or groups * repeats < needed:
        return ""
    calls = count(calls_for(rule, repeats, suite), "call")
    return f" Or ask only about these cases, with `over: suite`: that takes up to {calls} in all."


def calls_for(rule: Rule, repeats: int, suite: Suite) -> int:
    """Return the calls that so many repeats take, with nothing stored, on the sides that a rule reads."""
    inputs = len({case.input_key or case.id for case in suite.cases})
    sides = 2 if rule.compares else 1
    return inputs * repeats * sides
