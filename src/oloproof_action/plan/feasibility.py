"""Whether a rule can pass at all with the cases that the suite has."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, partial

from oloproof_action.decide.rules import Applied, expand
from oloproof_action.infer.groups import group_labels, slice_members
from oloproof_action.infer.minimums import outward, smallest_room, smallest_sample, smallest_suite
from oloproof_action.records import Case, Criterion, Range, UsageMetric
from oloproof_action.suite.checks import find_metric
from oloproof_action.suite.policy import Rule
from oloproof_action.suite.suite import Suite


@dataclass(frozen=True)
class Reach:
    """What one rule can do with the cases that it has. A `per` rule has one for each slice."""

    id: str
    cases: int  # within its scope, without dev cases
    groups: int  # the independent units among them
    smallest_suite: int | None  # in groups; None if no size would pass
    tightest_bar: float | None  # the smallest margin, highest `min` or lowest `max` that could pass
    obstacle: str | None  # why it cannot pass, and the way forward


def hopeless(suite: Suite, comparing: bool) -> list[str]:
    """A warning for each rule that these cases cannot pass, so that nobody pays to find out."""
    labels, warnings = group_labels(suite.cases), []
    for rule in suite.policy.rules:
        if comparing or not rule.compares:
            stuck = [reach for reach in reaches_of(rule, suite, labels, None) if reach.obstacle]
            others = f" The same goes for {len(stuck) - 1:,} more of its slices." if len(stuck) > 1 else ""
            warnings += [f"Rule '{reach.id}' {reach.obstacle}{others}" for reach in stuck[:1]]
    return warnings


def fewest_units(rule: Rule, scale: Range | None, quantile: float | None, alpha: float) -> int | None:
    """With which a flawless result passes. For a margin, flawless means that nothing changed."""
    if quantile:
        return smallest_sample(quantile if rule.min is None else 1 - quantile, alpha)
    if scale:
        return smallest_suite(room_of(rule, scale), alpha)
    return 1 if rule.counts else None


def metric_of(rule: Rule, suite: Suite) -> Criterion | UsageMetric:
    """A `results` system names its criteria only once it has run, so they are taken to be pass/fail."""
    found = find_metric(rule.metric, (*suite.criteria, *suite.combined), suite.usage_metrics)
    return found or Criterion(rule.metric)


def scale_of(rule: Rule, metric: Criterion | UsageMetric) -> Range | None:
    """The metric's declared range, if the rule bounds its mean."""
    return None if rule.counts or rule.form == "max_ratio" else metric.range


def reaches_of(rule: Rule, suite: Suite, labels: Sequence[int], eligible: Set[str] | None) -> list[Reach]:
    """`labels` has each case's group. Without `eligible`, the criterion is taken to apply to every case."""
    metric, alpha = metric_of(rule, suite), suite.policy.alpha
    scale = scale_of(rule, metric)
    quantile = 0.5 if rule.form == "max_ratio" else getattr(metric, "quantile", None)
    smallest = fewest_units(rule, scale, quantile, alpha)
    reaches = []
    for applied, chosen in _counted(rule, suite.cases, eligible):
        cases, groups = len(chosen), len({labels[position] for position in chosen})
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


def _counted(
    rule: Rule, cases: Sequence[Case], eligible: Set[str] | None
) -> Iterator[tuple[Applied, set[int]]]:
    usable = {
        position
        for position, case in enumerate(cases)
        if (rule.counts or case.split != "dev") and (eligible is None or case.id in eligible)
    }
    members = cache(partial(slice_members, cases))
    for applied in expand([rule], cases):
        yield applied, usable.intersection(*(members(key).get(value, ()) for key, value in applied.slices))


def room_of(rule: Rule, scale: Range) -> float:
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
