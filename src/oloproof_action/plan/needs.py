"""`plan`: how large a suite each rule needs, known before any call."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from oloproof_action.infer.index import CaseIndex
from oloproof_action.infer.planner import Outlook, flips, size_to_pass
from oloproof_action.plan.feasibility import (
    RuleFeasibility,
    distance_to_bar,
    feasibility_of,
    measure_of,
    scale_of,
)
from oloproof_action.records import Bar, Criterion, Decision, Range
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite

# How much two runs of one system may disagree: the share of cases that flip, or of a score's range.
_NOISE = (0.0, 0.04, 0.1, 0.2)


@dataclass(frozen=True)
class Need:
    """The suite that reaches a decision 4 times in 5."""

    drop: float  # how much worse the head truly is: than the base, or else than a perfect result
    noise: float | None  # the share of cases that flip, or the usual change of a score between runs
    decision: Decision
    total: int | None


@dataclass(frozen=True)
class RulePlan:
    rule: Rule
    pass_fail: bool
    judge_unvalidated: bool
    reaches: Sequence[RuleFeasibility]  # smallest first
    needs: Sequence[Need]


def plan_rules(suite: Suite, eligible: Mapping[str, Set[str]], drop: float | None) -> list[RulePlan]:
    """Plan each rule. `eligible` has the ids of the cases that each evaluator's criterion applies to."""
    index = CaseIndex(suite.cases)
    plans = []
    for rule in suite.policy.rules:
        metric = measure_of(rule, suite)
        pass_fail = isinstance(metric, Criterion) and metric.pass_fail
        reaches = feasibility_of(rule, suite, index, eligible.get(rule.metric))
        needs: list[Need] = []
        if scale := scale_of(rule, metric):
            needs += _needs(rule, scale, pass_fail, drop, suite.policy.alpha, len(reaches))
        unvalidated = isinstance(metric, Criterion) and metric.judge and metric.validation is None
        waiting = unvalidated and suite.policy.require_validated_evaluators
        plans.append(RulePlan(rule, pass_fail, waiting, reaches, needs))
    return plans


def _needs(
    rule: Rule, scale: Range, pass_fail: bool, drop: float | None, alpha: float, family: int
) -> Iterator[Need]:
    width, bar = scale[1] - scale[0], rule.bar
    slack = distance_to_bar(rule, scale) * width if rule.form != "superiority" else 0.0
    # Seen from its good end, every rule is a floor at −slack.
    passing = Bar(-slack, slack if bar.minimum is not None and bar.maximum is not None else None)
    span = (-width, width if rule.compares else 0.0)
    drops = [0.0 if rule.compares else slack / 2] if slack else []
    if drop is not None and drop <= width:
        drops = [*drops, drop] if rule.compares else [drop]
    for size in drops:
        for noise in _NOISE if rule.compares else [None]:
            if noise is None or pass_fail:  # for a floor on scores, all or nothing is the hardest case
                outlook = flips(noise or 0.0, span, size / width)
            else:
                noise *= width
                outlook = Outlook(np.clip([-size - noise, -size + noise], *span), np.array([0.5, 0.5]))
            if size <= slack:
                yield Need(size, noise, Decision.PASS, size_to_pass(outlook, span, passing, alpha))
            else:
                total = size_to_pass(outlook, span, Bar(maximum=-slack), alpha / family)
                yield Need(size, noise, Decision.FAIL, total)
