"""When a rule looks at the evidence, and how much chance of error each look may spend.

A rule over traffic spends all of α on its first look. A rule over the suite plans several looks, which
share α equally. Either kind gets one more look for each rerun, out of the policy's `error_budget`.
"""

from oloproof_action.records import Evidence, Look
from oloproof_action.suite.policy import Policy, Rule


def looks_taken(rule: Rule, evidence: Evidence, policy: Policy) -> list[Look]:
    """Return a rule's looks in order, as far as their repeats have been drawn."""
    measured = evidence.measurements
    if rule.over == "traffic" or evidence.subject.command == "scores":  # files hold one look
        return [Look(repeats, policy.alpha_at(rerun), rerun) for rerun, repeats in enumerate(measured.looks)]
    first = measured.looks[0]
    reruns = [suite_rerun(first, rerun, policy) for rerun in range(1, len(measured.looks))]
    return [look for look in (*planned_looks(first, policy), *reruns) if look.repeats <= measured.repeats]


def planned_looks(first: int, policy: Policy) -> list[Look]:
    """Return the looks that a rule over the suite takes unasked: the repeats double, up to `max_repeats`."""
    sizes = [first]
    while sizes[-1] < policy.max_repeats:
        sizes.append(min(2 * sizes[-1], policy.max_repeats))
    return [Look(repeats, policy.alpha / len(sizes)) for repeats in sizes]


def most_repeats(first: int, policy: Policy) -> int:
    """Return the most repeats that a run draws without a rerun."""
    if any(rule.over == "suite" for rule in policy.rules):
        return max(first, policy.max_repeats)
    return first


def suite_rerun(first: int, rerun: int, policy: Policy) -> Look:
    """Return the look that a rerun gives a rule over the suite: the repeats double once more."""
    return Look(max(first, policy.max_repeats) * 2**rerun, policy.alpha_at(rerun), rerun)
