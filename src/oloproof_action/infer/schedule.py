"""When a rule looks at the evidence, and how much chance of error each look may spend.

A rule over traffic spends all of α on its first look. A rule over the suite plans several looks, which
share α equally. Either kind gets one more look for each rerun, out of the policy's `error_budget`.
"""

from oloproof_action.infer.inference import Samples
from oloproof_action.infer.minimums import smallest_suite
from oloproof_action.records import Evidence, Look, Range, Scope
from oloproof_action.suite.policy import Policy, Rule


def schedule(rule: Rule, scope: Scope, samples: Samples, policy: Policy, reruns: int) -> list[Look]:
    """Return in order the looks that a rule may take in a first run and so many reruns."""
    evidence = samples.evidence
    if rule.over == "suite" and evidence.repeats_count_as_one:
        return [Look(1, policy.alpha)]
    first = evidence.measurements.first_repeats
    looks = [Look(first, policy.alpha)]
    measure = samples.measure(rule.metric)
    if measure and rule.over == "suite" and evidence.capabilities.more_repeats:
        looks = planned_looks(rule, measure.range, samples.groups(measure, scope), first, policy)
    for rerun in range(1, reruns + 1):
        looks.append(rerun_look(rule, rerun, evidence, policy))
    return looks


def planned_looks(rule: Rule, scale: Range | None, groups: int, first: int, policy: Policy) -> list[Look]:
    """Return the looks that a rule over the suite takes unasked.

    The repeats double up to `max_repeats`. The looks begin at the first that could pass, if any could.
    """
    sizes = doublings(first, policy)
    for start in range(len(sizes)):
        looks = _sharing_alpha(sizes[start:], policy)
        if could_pass(rule, scale, groups, looks[0]):
            return looks
    return _sharing_alpha(sizes, policy)


def doublings(first: int, policy: Policy) -> list[int]:
    sizes = [first]
    while sizes[-1] < policy.max_repeats:
        sizes.append(min(2 * sizes[-1], policy.max_repeats))
    return sizes


def rerun_look(rule: Rule, rerun: int, evidence: Evidence, policy: Policy) -> Look:
    """Return the look that a rerun adds. Over the suite, the repeats double once more."""
    first = evidence.measurements.first_repeats
    if rule.over == "suite":
        repeats = max(first, policy.max_repeats) * 2**rerun
    else:  # one run of an eval tool may give several repeats, as Inspect's epochs do
        repeats_a_run = max(evidence.capabilities.repeats_a_tool_run, 1)
        repeats = first + rerun * policy.reruns.repeats * repeats_a_run
    return Look(repeats, policy.alpha_at(rerun), rerun)


def could_pass(rule: Rule, scale: Range | None, groups: int, look: Look) -> bool:
    """Return whether a flawless result passes at this look. For a margin, flawless is unchanged."""
    needed = scale and smallest_suite(distance_to_bar(rule, scale), look.alpha)
    return needed is not None and groups * look.repeats >= needed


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


def _sharing_alpha(sizes: list[int], policy: Policy) -> list[Look]:
    return [Look(repeats, policy.alpha / len(sizes)) for repeats in sizes]
