"""A rule's two claims side by side: about all traffic, and about these cases."""

from collections.abc import Set
from typing import Literal

from msgspec import Struct

from oloproof_action.infer.index import CaseIndex
from oloproof_action.infer.schedule import could_pass, planned_looks
from oloproof_action.plan.feasibility import calls_for, feasibility_of, measure_of, scale_of
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite


class Effort(Struct, frozen=True):
    repeats: int
    calls: int | None  # with nothing stored; None where an eval tool holds the cases


class Claim(Struct, frozen=True):
    """What a rule could do under one value of `over`. For a `per` rule, in its smallest slice."""

    over: Literal["traffic", "suite"]
    smallest_suite: int | None  # in groups
    tightest_bar: float | None
    to_pass: Effort | None  # with a flawless result; None if even that cannot pass, or the cases are unknown
    at_most: Effort  # without reruns, and without further repeats of single cases


def both_claims(rule: Rule, suite: Suite, index: CaseIndex, eligible: Set[str] | None) -> list[Claim]:
    """Return the claim over traffic and the one over the suite, or neither if the rule bounds no mean."""
    measure = measure_of(rule, suite)
    scale = scale_of(rule, measure)
    if scale is None or measure.quantile:
        return []
    first, policy = suite.config.replicates, suite.policy
    wide = feasibility_of(rule.model_copy(update={"over": "traffic"}), suite, index, eligible)[0]
    narrow = feasibility_of(rule.model_copy(update={"over": "suite"}), suite, index, eligible)[0]

    once = _effort(rule, first, suite)
    wide_to_pass = once if wide.cases and not wide.obstacle else None
    narrow_to_pass = None
    looks = planned_looks(rule, scale, narrow.groups, first, policy)
    if could_pass(rule, scale, narrow.groups, looks[0]) and not narrow.obstacle:
        narrow_to_pass = _effort(rule, looks[0].repeats, suite)
    every_look = _effort(rule, looks[-1].repeats, suite)
    return [
        Claim("traffic", wide.smallest_suite, wide.tightest_bar, wide_to_pass, once),
        Claim("suite", narrow.smallest_suite, narrow.tightest_bar, narrow_to_pass, every_look),
    ]


def _effort(rule: Rule, repeats: int, suite: Suite) -> Effort:
    if suite.config.system.results:
        return Effort(repeats, None)
    return Effort(repeats, calls_for(rule, repeats, suite))
