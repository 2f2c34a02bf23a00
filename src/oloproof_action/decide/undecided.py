"""Why a rule is undecided, and the cheapest way to settle it. Cause and remedy fit in three sentences."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from oloproof_action.decide import phrases
from oloproof_action.decide.findings import PASS, Finding
from oloproof_action.decide.looks import Looks
from oloproof_action.decide.phrases import amount, many
from oloproof_action.decide.rules import hold
from oloproof_action.infer import planner, quantiles
from oloproof_action.infer.samples import Sample
from oloproof_action.records import Bar, Interval, Metric


class Advice(NamedTuple):
    cause: str
    remedy: str = ""
    cases_needed: int | None = None
    rerun: bool = False


def advise(found: Finding, metric: Metric, looks: Looks, with_plan: bool) -> Advice:
    rule, what = found.applied.rule, phrases.subject(found)
    if found.reason == "no_eligible_cases":
        return Advice(f"No case counts toward {what}.", "Add cases that it applies to, or correct the rule.")
    if found.reason == "insufficient_support":
        return Advice(
            f"The rule asks for {many(rule.min_support or 0, 'observed case')}, and {what} has fewer.",
            "Add cases.",
        )
    gaps = _gaps(found, metric, looks)
    if found.reason == "missingness_exceeds_policy":
        return gaps._replace(cause=f"{gaps.cause}, more than the rule's max_missing_fraction allows.")
    if found.reason == "no_observations":
        return gaps._replace(cause=f"{gaps.cause}, so {what} could not be measured.")
    sample, interval = found.sample, found.interval
    if sample is None or interval is None or interval.estimate is None:
        return gaps._replace(cause=f"{gaps.cause}, and recovering them would settle the count.")
    alpha = looks.policy.alpha_at(found.look)
    if sample.missing and hold(sample.recovered().interval(alpha, alpha), found.bar) is PASS:
        return gaps._replace(cause=f"{gaps.cause}; recovered, they would probably pass this rule.")

    on_the_wrong_side = hold(Interval(None, interval.estimate, interval.estimate), found.bar) is not PASS
    on_the_wrong_side |= rule.form == "superiority" and interval.estimate == 0
    cause = _cause(found, sample, interval, metric, on_the_wrong_side, looks)
    if sample.missing:
        cause += f"; recovering the {many(sample.missing, 'missing case')} would probably not pass it"
    rerun = _repeats_could_help(found, sample, metric, looks)
    if on_the_wrong_side:
        remedy = "More cases would probably show a FAIL, so improve the change first."
        return Advice(f"{cause}.", remedy, rerun=rerun and bool(metric.flaky))
    needed, more_cases = _more_cases(found, sample, looks) if with_plan else (None, "Add cases.")
    if rerun:
        certain = "" if metric.flaky else "If answers vary from run to run, "
        first = f"{certain}{'a' if certain else 'A'} rerun adds repeats, which may settle it."
        return Advice(f"{cause}.", f"{first} {more_cases}", needed, rerun=True)
    return Advice(f"{cause}.", f"{more_cases} {_supported_bar(found, sample, interval)}".strip(), needed)


def _gaps(found: Finding, metric: Metric, looks: Looks) -> Advice:
    """The missing cases: how many, why, and whether a rerun would try them again."""
    missing = set(found.unknown or metric.missing)
    sides = looks.sides if found.applied.rule.compares else ("head",)
    repeats, measured = looks.tables(found.look).repeats, looks.measurements
    graded = metric.unit in ("rate", "score")
    records = [j for j in measured.judgments if j.criterion == metric.name] if graded else measured.executions
    failures = {
        r.case_id: r.failure
        for r in records
        if r.failure and r.case_id in missing and r.side in sides and 0 <= r.repeat < repeats
    }
    number = len(found.unknown) or (found.sample.missing if found.sample else len(missing))
    cause = f"{many(number, 'case')} {'is' if number == 1 else 'are'} missing"
    if not failures and graded:
        return Advice(f"{cause} (not applicable on one side only)", "Make the criterion apply to both sides.")
    if not failures:
        return Advice(f"{cause} (the answers do not report {metric.unit})", "Have the system report it.")
    kinds = Counter(sorted(failure.kind for failure in failures.values()))
    kind = kinds.most_common(1)[0][0]
    cause += f" ({'mostly ' if len(kinds) > 1 else ''}{kind})"
    if looks.subject.command == "scores" or kind == "absent":
        return Advice(cause, "Score the missing cases and compare again.")
    if all(failure.permanent for failure in failures.values()):
        return Advice(cause, f"Fix the {kind}: an error that points at the code is not retried.")
    return Advice(cause, "A rerun tries them again.", rerun=True)


def _cause(
    found: Finding, sample: Sample, interval: Interval, metric: Metric, wrong: bool, looks: Looks
) -> str:
    rule, estimate = found.applied.rule, interval.estimate or 0.0
    units = many(sample.units, "group" if sample.grouped else "case")
    if sample.grouped:
        units += f" ({many(sample.cases, 'case')})"
    if rule.form == "non_inferiority" and interval.lower is not None and interval.upper is not None:
        if interval.upper < 0 if rule.direction == "min" else interval.lower > 0:
            least, most = sorted((abs(interval.lower), abs(interval.upper)))
            least, most = phrases.outward(least, up=False), phrases.outward(most, up=True)
            return (
                f"The {phrases.harm(found)} in {phrases.subject(found)} is certain, but its size is not: between "
                f"{amount(found, least)} and {amount(found, most)}, with {amount(found, rule.margin or 0)} allowed"
            )
    if rule.compares and not sample.missing and rule.form != "max_ratio" and metric.unit in ("rate", "score"):
        if not metric.regressed and not metric.fixed:
            if rule.form == "superiority":
                return "No case changed, so nothing shows an improvement"
            return f"No case changed, but {units} cannot rule out {phrases.failure(found)}"
    if wrong:
        return f"The evidence points to {phrases.failure(found)} in {phrases.subject(found)}, but {units} cannot confirm it"
    if sample.units < (_fewest_units(found, sample, looks.policy.alpha) or math.inf):
        return f"Even a flawless result on {units} could not rule out {phrases.failure(found)}"
    if not rule.compares:
        return f"At {amount(found, estimate)}, {phrases.subject(found)} is too close to its bar for {units} to decide"
    noise = f", with {many(len(metric.flaky), 'case')} varying between repeats" if metric.flaky else ""
    return f"{units} cannot rule out {phrases.failure(found)} in {phrases.subject(found)}{noise}"


def _fewest_units(found: Finding, sample: Sample, alpha: float) -> int | None:
    """With which a flawless result passes. For a margin, flawless means that nothing changed."""
    bar = found.bar
    if sample.quantile is not None:
        return quantiles.smallest_sample(
            sample.quantile if bar.minimum is None else 1 - sample.quantile, alpha
        )
    low, high = sample.span or (0.0, 1.0)
    if found.applied.rule.margin is not None:
        return planner.smallest_suite(found.applied.rule.margin / high, alpha)
    room = high - bar.minimum if bar.minimum is not None else (bar.maximum or 0) - low
    return planner.smallest_suite(room / (high - low), alpha)


def _repeats_could_help(found: Finding, sample: Sample, metric: Metric, looks: Looks) -> bool:
    if not found.repeats_could_settle or not looks.unsettled or looks.subject.command == "scores":
        return False
    # With one repeat nobody knows whether answers vary, unless the sides agree on every case.
    untried = looks.tables(found.look).repeats == 1
    may_vary = metric.flaky or (untried and (metric.regressed or metric.fixed or not metric.base))
    fewest = _fewest_units(found, sample, looks.policy.alpha_at(found.look + 1))
    return bool(may_vary) and fewest is not None and sample.units >= fewest


def _more_cases(found: Finding, sample: Sample, looks: Looks) -> tuple[int | None, str]:
    rule, bar, alpha = found.applied.rule, found.bar, looks.policy.alpha
    if sample.quantile is None and sample.span:
        plan = planner.cases_needed(sample.values, sample.span, bar, alpha, rule.compares)
    else:
        # A quantile is under its bar when enough of the cases are, which is a pass rate with a floor.
        share, values = sample.quantile or 0.5, sample.values
        within = values <= (bar.maximum or 0) if bar.minimum is None else values >= bar.minimum
        floor = Bar(minimum=share if bar.minimum is None else 1 - share)
        plan = planner.cases_needed(within.astype(np.float64), (0.0, 1.0), floor, alpha, paired=False)
    if plan is None:
        counting = "max_regressions" if rule.compares else "max_failures"
        hopeless = _fewest_units(found, sample, alpha) is None
        return (
            None,
            f"No suite can pass this bar; `{counting}: 0` demands the same of these cases."
            if hopeless
            else ("No suite of a practical size would settle it."),
        )
    more_units = max(plan.total - sample.units, 1)
    size = len(looks.measurements.cases)
    total = size + math.ceil(more_units * sample.cases / sample.units)
    if sample.grouped:
        what = f"Add groups: about {many(sample.units + more_units, 'group')} ({many(total, 'case')}) in all"
    elif sample.cases < size:
        what = f"Add cases that count toward it: about {more_units:,} more ({total:,} in all)"
    else:
        what = f"Add cases: about {total:,} in all"
    return total, f"{what} would pass 4 times in 5, {plan.assumption}."


def _supported_bar(found: Finding, sample: Sample, interval: Interval) -> str:
    rule, bar = found.applied.rule, found.bar
    lower, upper = interval.lower, interval.upper
    if (
        rule.form == "superiority"
        or (lower is None and bar.minimum is not None)
        or (upper is None and bar.maximum is not None)
    ):
        return ""
    if rule.margin is None:
        value = (
            phrases.outward(upper or 0, up=True)
            if bar.minimum is None
            else phrases.outward(lower or 0, up=False)
        )
    else:
        reaches = [-(lower or 0)] * (bar.minimum is not None) + [upper or 0] * (bar.maximum is not None)
        value = phrases.outward(max(reaches), up=True)
        if sample.span and value >= sample.span[1]:
            return ""
    return f"Or accept what the data does support: `{rule.bar_key}: {value:g}`."
