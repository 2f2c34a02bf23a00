"""What a suite can and cannot decide, known before any call."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from oloproof_action.decide.phrases import outward
from oloproof_action.decide.rules import bar_of, expand
from oloproof_action.infer import quantiles
from oloproof_action.infer.planner import Outlook, flips, size_to_pass, smallest_room, smallest_suite
from oloproof_action.infer.scores import Tables
from oloproof_action.records import Bar, Criterion, Decision, Measurements, Range, Subject, UsageMetric
from oloproof_action.suite.checks import find_metric
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite

# How much two runs of one system may disagree: the share of cases that flip, or of a score's range.
_NOISE = (0.0, 0.04, 0.1, 0.2)
_COUNTS = ("observed_count", "max_regressions")


@dataclass(frozen=True)
class Reach:
    """What one rule can do with the cases that it has. A `per` rule has one for each slice."""

    id: str
    cases: int  # within its scope, without dev cases
    groups: int  # the independent units among them
    smallest_suite: int | None  # in groups; None if no size would pass
    tightest_bar: float | None  # the smallest margin, highest `min` or lowest `max` that could pass
    obstacle: str | None  # why it cannot pass, and the way forward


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
    reaches: Sequence[Reach]  # smallest first
    needs: Sequence[Need]


def hopeless(suite: Suite, comparing: bool) -> list[str]:
    """A warning for each rule that these cases cannot pass, so that nobody pays to find out."""
    tables = _tables(suite)
    warnings = []
    for rule in suite.policy.rules:
        if comparing or not rule.compares:
            stuck = [reach for reach in _reaches(rule, suite, tables, None) if reach.obstacle]
            others = f" The same goes for {len(stuck) - 1:,} more of its slices." if len(stuck) > 1 else ""
            warnings += [f"Rule '{reach.id}' {reach.obstacle}{others}" for reach in stuck[:1]]
    return warnings


def plan_rules(suite: Suite, eligible: Mapping[str, Set[str]], drop: float | None) -> list[RulePlan]:
    """`eligible` has the ids of the cases that each evaluator's criterion applies to."""
    tables = _tables(suite)
    plans = []
    for rule in suite.policy.rules:
        metric = _metric(rule, suite)
        pass_fail = isinstance(metric, Criterion) and metric.pass_fail
        reaches = _reaches(rule, suite, tables, eligible.get(rule.metric))
        needs: list[Need] = []
        if scale := _scale(rule, metric):
            needs += _needs(rule, scale, pass_fail, drop, suite.policy.alpha, len(reaches))
        unvalidated = isinstance(metric, Criterion) and metric.judge and metric.validation is None
        waiting = unvalidated and suite.policy.require_validated_evaluators
        plans.append(RulePlan(rule, pass_fail, waiting, reaches, needs))
    return plans


def _tables(suite: Suite) -> Tables:
    """Without scores, but with cases grouped and sliced just as a run does it."""
    return Tables(Subject(), Measurements(suite.cases), look=0, sides=())


def _metric(rule: Rule, suite: Suite) -> Criterion | UsageMetric:
    """A `results` system names its criteria only once it has run, so they are taken to be pass/fail."""
    found = find_metric(rule.metric, (*suite.criteria, *suite.combined), suite.usage_metrics)
    return found or Criterion(rule.metric)


def _scale(rule: Rule, metric: Criterion | UsageMetric) -> Range | None:
    """The metric's declared range, if the rule bounds its mean."""
    return None if rule.form in (*_COUNTS, "max_ratio") else metric.range


def _reaches(rule: Rule, suite: Suite, tables: Tables, eligible: Set[str] | None) -> list[Reach]:
    metric, alpha = _metric(rule, suite), suite.policy.alpha
    scale = _scale(rule, metric)
    quantile = 0.5 if rule.form == "max_ratio" else getattr(metric, "quantile", None)
    # A count speaks of dev cases too; an interval does not.
    usable = np.ones_like(tables.counted) if rule.form in _COUNTS else tables.counted
    if eligible is not None:
        usable = usable & np.array([case.id in eligible for case in suite.cases], dtype=bool)
    if scale:
        smallest = smallest_suite(_room(rule, scale), alpha)
    elif quantile:
        smallest = quantiles.smallest_sample(quantile if rule.min is None else 1 - quantile, alpha)
    else:
        smallest = 1 if rule.form in _COUNTS else None

    reaches = []
    for applied in expand([rule], suite.cases):
        within = tables.within(*applied.slices)
        chosen = within[usable[within]]
        cases, groups = len(chosen), len(np.unique(tables.groups[chosen]))
        tightest = _tightest_bar(rule, scale, smallest_room(groups, alpha)) if scale and groups else None
        obstacle = None
        if suite.config.system.results:  # its cases are unknown until its tool has run
            pass
        elif not cases:
            obstacle = (
                f"cannot pass: no case counts toward it. Check its {'scope' if applied.scope else 'metric'}."
            )
        elif quantile and groups < cases:
            obstacle = "cannot decide on a quantile of grouped cases. Use a mean with a declared range."
        elif smallest is None:
            obstacle = _unreachable(rule, scale)
        elif groups < smallest:
            obstacle = _too_small(rule, cases, groups, smallest, tightest)
        elif cases < (rule.min_support or 0):
            obstacle = f"cannot pass: min_support is {rule.min_support:,}, and it has {cases:,}. Add cases."
        reaches.append(Reach(applied.id, cases, groups, smallest, tightest, obstacle))
    return sorted(reaches, key=lambda reach: reach.groups)


def _room(rule: Rule, scale: Range) -> float:
    """From a flawless result (in a comparison, a tie) to the bar, as a share of the way to the worst."""
    low, high = scale
    if rule.form == "superiority":
        return 0.5  # every case gains the whole range
    if rule.min is not None:
        return (high - rule.min) / (high - low)
    return (rule.max - low if rule.max is not None else rule.margin or 0.0) / (high - low)


def _tightest_bar(rule: Rule, scale: Range, room: float) -> float | None:
    """Rounded to a number that one would write, and always toward the side that passes."""
    low, high = scale
    distance = outward(room * (high - low), up=True)
    if rule.form == "superiority" or distance >= high - low:
        return None
    bar: float = distance if rule.compares else low + distance if rule.min is None else high - distance
    return round(bar, 12)


def _unreachable(rule: Rule, scale: Range | None) -> str:
    if scale is None:
        return "cannot decide on a mean with no declared range. Declare one under `metrics`."
    if rule.compares:
        return "has no margin, so it cannot pass a change that makes no difference. Use max_regressions: 0."
    return (
        "cannot pass: no sample can prove perfection. Ease the bar, or count failures with max_failures: 0."
    )


def _too_small(rule: Rule, cases: int, groups: int, smallest: int, tightest: float | None) -> str:
    ties = rule.form in ("non_inferiority", "equivalence")
    best = "identical results on both sides need" if ties else "even a flawless result needs"
    unit = "cases" if groups == cases else "independent groups of cases"
    easier = "" if tightest is None else f", or set {rule.bar_key}: {tightest:.12g}"
    return (
        f"cannot pass{' unless scores improve' if rule.form == 'non_inferiority' else ''}: "
        f"{best} {smallest:,} {unit}, and it has {groups:,}. Add {smallest - groups:,} or more{easier}."
    )


def _needs(
    rule: Rule, scale: Range, pass_fail: bool, drop: float | None, alpha: float, family: int
) -> Iterator[Need]:
    width, bar = scale[1] - scale[0], bar_of(rule)
    slack = _room(rule, scale) * width if rule.form != "superiority" else 0.0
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
