"""How many repeats a rule over the suite needs, even when no answer changes."""

import numpy as np

from oloproof_action.decide.scopes import scoped_rules
from oloproof_action.infer.index import Positions
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.minimums import smallest_suite
from oloproof_action.infer.schedule import planned_looks
from oloproof_action.plan.feasibility import distance_to_bar
from oloproof_action.records import Look, Measure, Range, Scope
from oloproof_action.suite.policy import Policy, Rule


def first_look_that_could_pass(
    rule: Rule, scale: Range, groups: int, first: int, policy: Policy
) -> Look | None:
    """Return the first planned look at which a flawless result passes. For a margin, that is no change."""
    for look in planned_looks(first, policy):
        needed = smallest_suite(distance_to_bar(rule, scale), look.alpha)
        if needed is not None and groups * look.repeats >= needed:
            return look
    return None


def repeats_worth_storing(samples: Samples, policy: Policy) -> int:
    """Return how many repeats of main let a change that alters no answer pass without paying for its base."""
    measured = samples.evidence.measurements
    margins = [rule for rule in policy.rules if rule.over == "suite" and rule.margin is not None]
    repeats = first = measured.looks[0]
    for scoped in scoped_rules(margins, measured.cases):
        measure = samples.measure(scoped.rule.metric)
        if measure and measure.range:
            groups = samples.index.count_groups(_counted_in_a_comparison(samples, measure, scoped.scope))
            if look := first_look_that_could_pass(scoped.rule, measure.range, groups, first, policy):
                repeats = max(repeats, look.repeats)
    return repeats


def _counted_in_a_comparison(samples: Samples, measure: Measure, scope: Scope) -> Positions:
    if measure.pairwise:  # it judges every case, but none without a base
        at = samples.index.within(scope)
        return np.extract(samples.index.enters_intervals[at], at)
    return samples.counted(samples.table(measure, samples.evidence.measurements.looks[0]), scope)
