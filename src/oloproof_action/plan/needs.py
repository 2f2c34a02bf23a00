"""`plan`: how large a suite each rule needs, known before any call."""

from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np
from msgspec import Struct

from oloproof_action.infer.index import CaseIndex
from oloproof_action.infer.planner import Outlook, flips, size_to_pass
from oloproof_action.infer.schedule import distance_to_bar
from oloproof_action.plan.claims import Claim, both_claims
from oloproof_action.plan.feasibility import (
    RuleFeasibility,
    feasibility_of,
    measure_of,
    scale_of,
)
from oloproof_action.records import Bar, Criterion, Decision, Range
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite

# How much two runs of one system may disagree: the share of cases that flip, or of a score's range.
_NOISE = (0.0, 0.04, 0.1, 0.2)


class Need(Struct, frozen=True):
    """The suite that reaches a decision 4 times in 5."""

    drop: float  # how much worse the head truly is: than the base, or else than a perfect result
    noise: float | None  # the share of cases that flip, or the usual change of a score between runs
    decision: Decision
    total: int | None


class RulePlan(Struct, frozen=True):
    rule: Rule
    pass_fail: bool  # or a pairwise judge's preference, whose cases also flip whole
    judge_unvalidated: bool
    scopes: Sequence[RuleFeasibility]  # one, or one for each slice of a `per` rule, smallest first
    claims: Sequence[Claim]
    needs: Sequence[Need]  # of the claim over traffic


def plan_rules(suite: Suite, eligible: Mapping[str, Set[str]], drop: float | None) -> list[RulePlan]:
    """Plan each rule. `eligible` has the ids of the cases that each evaluator's criterion applies to."""
    index = CaseIndex(suite.cases)
    return [_plan(rule, suite, index, eligible.get(rule.metric), drop) for rule in suite.policy.rules]


def _plan(
    rule: Rule, suite: Suite, index: CaseIndex, eligible: Set[str] | None, drop: float | None
) -> RulePlan:
    policy = suite.policy
    measure = measure_of(rule, suite)
    scopes = feasibility_of(rule, suite, index, eligible)
    flips_whole = measure.pass_fail or measure.pairwise
    scale = scale_of(rule, measure)
    needs = _needs(rule, scale, flips_whole, drop, policy.alpha, len(scopes)) if scale else ()
    is_unvalidated = isinstance(measure, Criterion) and measure.judge and measure.validation is None
    return RulePlan(
        rule,
        flips_whole,
        judge_unvalidated=is_unvalidated and policy.require_validated_evaluators,
        scopes=scopes,
        claims=both_claims(rule, suite, index, eligible),
        needs=list(needs),
    )


def _needs(
    rule: Rule, scale: Range, pass_fail: bool, asked_drop: float | None, alpha: float, slices: int
) -> Iterator[Need]:
    """Yield a need for each drop and level of noise. Seen from its good end, every rule is a floor."""
    width = scale[1] - scale[0]
    allowed_drop = 0.0
    if rule.form != "superiority":
        allowed_drop = distance_to_bar(rule, scale) * width
    passing = Bar(minimum=-allowed_drop)
    if rule.form == "equivalence":
        passing = Bar(-allowed_drop, allowed_drop)
    failing = Bar(maximum=-allowed_drop)
    span = (-width, width if rule.compares else 0.0)
    levels: Sequence[float | None] = [None]
    if rule.compares:
        levels = _NOISE if pass_fail else [share * width for share in _NOISE]

    for drop in _drops(rule, allowed_drop, asked_drop, width):
        for noise in levels:
            if noise is None or pass_fail:  # for a floor on scores, all or nothing is the hardest case
                outlook = flips(noise or 0.0, span, drop / width)
            else:
                changes = np.clip([-drop - noise, -drop + noise], *span)
                outlook = Outlook(changes, np.array([0.5, 0.5]))
            if drop <= allowed_drop:
                total = size_to_pass(outlook, span, passing, alpha)
                yield Need(drop, noise, Decision.PASS, total)
            else:
                total = size_to_pass(outlook, span, failing, alpha / slices)
                yield Need(drop, noise, Decision.FAIL, total)


def _drops(rule: Rule, allowed_drop: float, asked_drop: float | None, width: float) -> list[float]:
    """Return the drops to plan for. Unasked, that is none for a margin, and half way to a floor."""
    asked = []
    if asked_drop is not None and asked_drop <= width:
        asked = [asked_drop]
    if not allowed_drop:
        return asked
    if rule.compares:
        return [0.0, *asked]
    return asked or [allowed_drop / 2]
