"""What would settle a rule whose interval straddles its bar: more repeats, more cases, or another bar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oloproof_action.base.text import count, these_cases
from oloproof_action.decide.bars import within_bar
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.looks import wants_repeats
from oloproof_action.explain.advice import Context
from oloproof_action.explain.prices import price_of_calls, price_of_repeats
from oloproof_action.infer import planner
from oloproof_action.infer.minimums import outward
from oloproof_action.infer.samples import Sample
from oloproof_action.infer.schedule import could_pass, planned_looks, rerun_look
from oloproof_action.plan import feasibility
from oloproof_action.records import Bar, Criterion, Interval, Look, Metric, Move

_MOST_RERUNS = 2  # that are worth advising; over the suite each doubles the repeats


def fewest_units(finding: RuleFinding, sample: Sample, alpha: float) -> int | None:
    """Return how many cases or groups even a flawless result needs to pass the rule."""
    scale = finding.measure.range if finding.measure else None
    return feasibility.fewest_units(finding.rule, scale, sample.quantile, alpha)


class MoreEvidence(NamedTuple):
    sentence: str
    cases_needed: int | None = None
    assumptions: Sequence[str] = ()


def more_evidence(finding: RuleFinding, sample: Sample, context: Context, with_plan: bool) -> MoreEvidence:
    """Return what to add, and for a rule over traffic the size of suite that would pass."""
    if finding.rule.over == "suite" and context.from_files:
        return MoreEvidence("Score more repeats of each case, on both sides.")
    if finding.rule.over == "suite" and context.evidence.repeats_count_as_one:
        return MoreEvidence("Add cases, or set `system.http.start`, so that each repeat gets a new server.")
    if finding.rule.over == "suite":
        return MoreEvidence(_beyond_reruns(finding, context))
    if not with_plan:
        return MoreEvidence("Add cases.")
    plan = _plan(finding, sample)
    if plan is None:
        return MoreEvidence(_without_a_plan(finding, sample, context.policy.alpha))
    more = max(plan.total - sample.units, 1)
    size = len(context.evidence.measurements.cases)
    total = size + math.ceil(more * sample.cases / sample.units)
    if sample.grouped:
        what = f"Add groups: about {count(sample.units + more, 'group')} ({count(total, 'case')}) in all"
    elif sample.cases < size:
        what = f"Add cases that count toward it: about {more:,} more ({total:,} in all)"
    else:
        what = f"Add cases: about {total:,} in all"
    recovered = ", once none is missing" if sample.missing else ""
    cost = ""
    if not context.from_files:
        calls = (total - size) * context.evidence.measurements.first_repeats * len(context.evidence.sides)
        cost = f" (another {price_of_calls(calls, context.evidence)})"
    assumption = f"A suite of {count(total, 'case')} passes 4 times in 5, {plan.assumption}."
    return MoreEvidence(f"{what}{cost} would probably settle it{recovered}.", total, [assumption])


def _beyond_reruns(finding: RuleFinding, context: Context) -> str:
    read = "Read the cases that moved, and have a maintainer decide."
    cost = price_of_reruns(_MOST_RERUNS, finding, context)
    return f"{read} Even {_MOST_RERUNS} reruns ({cost}) would probably not settle it." if cost else read


def other_bars(finding: RuleFinding, sample: Sample, interval: Interval, context: Context) -> list[str]:
    """Offer the narrower claim, and the bar that the interval meets unless a case broke."""
    offers = [_narrower_claim(finding, sample, context)]
    if not any(test.move in (Move.BROKE, Move.CRASHES) for test in context.tests):
        offers.append(_supported_bar(finding, sample, interval, context))
    return [f"{offer}." for offer in offers if offer]


def _supported_bar(finding: RuleFinding, sample: Sample, interval: Interval, context: Context) -> str:
    """Offer the tightest bar that this interval meets, or nothing if such a bar would be worthless."""
    rule = finding.rule
    value = _bar_met(finding, interval)
    if value is None or rule.bar_key is None:
        return ""
    if sample.span and not sample.span[0] < value < sample.span[1]:
        return ""  # it would ask for nothing
    if finding.measure and finding.measure.range and not sample.quantile:
        low, high = finding.measure.range
        if abs(value - getattr(rule, rule.bar_key)) > (high - low) / 4:
            return ""  # it would ask for far less than its owner wanted
    accept = "Accept" if context.from_files else "Have a maintainer accept"
    return f"{accept} the bar that the data does support, `{rule.bar_key}: {value:g}`"


def _bar_met(finding: RuleFinding, interval: Interval) -> float | None:
    bar = finding.bar
    ends = []
    if bar.minimum is not None:
        ends.append(interval.lower)
    if bar.maximum is not None:
        ends.append(interval.upper)
    bounds = [end for end in ends if end is not None]
    if len(bounds) < len(ends):
        return None
    if finding.rule.margin is None:
        return outward(bounds[0], up=bar.minimum is None)
    return outward(max(map(abs, bounds)), up=True)


def _without_a_plan(finding: RuleFinding, sample: Sample, alpha: float) -> str:
    rule, measure = finding.rule, finding.measure
    if rule.form == "superiority":
        return "More cases like these would not help: add cases that the change improves."
    if measure and measure.pairwise and not rule.margin:
        return "More cases cannot prove that nothing got worse: give the rule a margin above 0."
    can_count = isinstance(measure, Criterion) and (rule.compares or measure.pass_fail)
    if fewest_units(finding, sample, alpha) is not None or not can_count:
        return "No suite of a practical size would settle it."
    key = "max_regressions" if rule.compares else "max_failures"
    direction = ", direction: max" if rule.lower_is_better else ""
    return f"More cases cannot prove perfection; `{key}: 0{direction}` demands it of these cases only."


def _plan(finding: RuleFinding, sample: Sample) -> planner.Plan | None:
    # After a rerun the values pool its repeats, and so would be held to its stricter level.
    bar, alpha = finding.bar, finding.look.alpha
    if sample.quantile is None:
        # A plan assumes that nothing really changed, unless that is known to be false.
        maybe_no_change = finding.rule.compares and not finding.harm_is_certain
        return planner.cases_needed(sample.values, sample.span or (0, 1), bar, alpha, maybe_no_change)
    # A quantile meets its bar when enough of the cases do, which is a pass rate with a floor.
    if bar.minimum is None:
        within, share = sample.values <= (bar.maximum or 0), sample.quantile
    else:
        within, share = sample.values >= bar.minimum, 1 - sample.quantile
    return planner.cases_needed(within.astype(np.float64), (0.0, 1.0), Bar(share), alpha, paired=False)


@dataclass(frozen=True)
class WiderClaim:
    """What the cases of a rule over the suite say about other inputs. It decides nothing."""

    interval: Interval | None = None
    smallest_suite: int | None = None  # that could pass the same bar over traffic


def wider_claim(finding: RuleFinding, context: Context) -> WiderClaim:
    measure, alpha = finding.measure, context.policy.alpha
    if finding.rule.over != "suite" or finding.sample is None or measure is None:
        return WiderClaim()
    rule = finding.rule.model_copy(update={"over": "traffic"})
    sample = context.samples.for_interval(rule, measure, finding.scoped.scope, finding.look.repeats)
    return WiderClaim(
        sample.interval(alpha, alpha), feasibility.fewest_units(rule, measure.range, None, alpha)
    )


def on_these_cases(finding: RuleFinding) -> str:
    """Word the limit of a claim over the suite, " on these 50 cases", or nothing for one over traffic."""
    if finding.rule.over != "suite" or finding.sample is None:
        return ""
    return f" on {these_cases(finding.sample.cases)}"


def _narrower_claim(finding: RuleFinding, sample: Sample, context: Context) -> str:
    """Word `over: suite` as a way forward for a rule over traffic, if repeats of its cases could pass it."""
    measure, policy = finding.measure, context.policy
    if finding.rule.over == "suite" or sample.quantile or measure is None or measure.range is None:
        return ""
    first = context.evidence.measurements.first_repeats
    looks = planned_looks(finding.rule, measure.range, sample.groups, first, policy)
    if not could_pass(finding.rule, measure.range, sample.groups, looks[0]):
        return ""
    offer = "Ask only about these cases, with `over: suite`"
    if context.from_files:
        return f"{offer} in a policy and repeats in both files"
    most = looks[-1].repeats - finding.look.repeats
    if most <= 0:
        return f"{offer} (no more calls)"
    return f"{offer} (up to {price_of_repeats(most, context.evidence)})"


def reruns_to_settle(finding: RuleFinding, metric: Metric, context: Context) -> int:
    """Return how many more reruns would have a fair chance of settling a rule, or 0 if none would."""
    if context.from_files or not wants_repeats(finding, context.evidence):
        return 0
    if finding.rule.over == "traffic":
        return int(_has_enough_noisy_cases(finding, metric, _look(1, finding, context)))
    for reruns in range(1, _MOST_RERUNS + 1):
        if _would_be_narrow_enough(finding, _look(reruns, finding, context)):
            return reruns
    return 0


def price_of_reruns(reruns: int, finding: RuleFinding, context: Context) -> str:
    """Word the price of so many more reruns, or nothing if they would draw nothing for this rule."""
    if context.from_files or not wants_repeats(finding, context.evidence):
        return ""
    return price_of_repeats(_look(reruns, finding, context).repeats - finding.look.repeats, context.evidence)


def _look(reruns: int, finding: RuleFinding, context: Context) -> Look:
    evidence = context.evidence
    return rerun_look(finding.rule, evidence.measurements.reruns + reruns, evidence, context.policy)


def _would_be_narrow_enough(finding: RuleFinding, look: Look) -> bool:
    """Return whether the interval would clear its bar, once narrowed by the square root of the repeats."""
    interval = finding.interval
    if interval is None or interval.estimate is None or interval.lower is None or interval.upper is None:
        return False
    factor = math.sqrt(finding.look.repeats / look.repeats)
    lower = interval.estimate - (interval.estimate - interval.lower) * factor
    upper = interval.estimate + (interval.upper - interval.estimate) * factor
    return within_bar(lower, upper, finding.bar)


def _has_enough_noisy_cases(finding: RuleFinding, metric: Metric, look: Look) -> bool:
    """Over traffic, repeats average out flips, but never make up for too few cases."""
    sample = finding.sample
    fewest = fewest_units(finding, sample, look.alpha) if sample else None
    if sample is None or fewest is None or sample.units < fewest:
        return False
    may_be_chance = finding.rule.compares and finding.look.repeats == 1 and not finding.harm_is_certain
    return bool(metric.flaky or (may_be_chance and metric.regressed))
