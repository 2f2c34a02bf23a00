"""What would settle a rule whose interval straddles its bar: repeats, cases, or another bar."""

import math

import numpy as np

from oloproof_action.decide.findings import Finding
from oloproof_action.decide.looks import Looks
from oloproof_action.infer import planner
from oloproof_action.infer.minimums import outward
from oloproof_action.infer.samples import Sample
from oloproof_action.plan import feasibility as reach
from oloproof_action.records import Bar, Interval, Metric
from oloproof_action.wording import count


def fewest_units(found: Finding, sample: Sample, alpha: float) -> int | None:
    return reach.fewest_units(
        found.applied.rule, found.table.range if found.table else None, sample.quantile, alpha
    )


def repeats_could_help(found: Finding, sample: Sample, metric: Metric, looks: Looks) -> bool:
    if not found.repeats_could_settle or not looks.unsettled or looks.subject.command == "scores":
        return False
    # With one repeat nobody knows whether answers vary, unless the sides agree on every case.
    untried = looks.tables(found.look).repeats == 1 and not found.harm_is_certain
    may_vary = metric.flaky or (untried and (metric.regressed or metric.fixed or not metric.base))
    fewest = fewest_units(found, sample, looks.policy.alpha_at(found.look + 1))
    return bool(may_vary) and fewest is not None and sample.units >= fewest


def more_cases(found: Finding, sample: Sample, looks: Looks) -> tuple[int | None, str]:
    """The suite's size in all, and a sentence."""
    # After a rerun the values pool its repeats, and so would be held to its stricter level.
    plan = _plan(found, sample, looks.policy.alpha_at(found.look))
    if plan is None:
        return None, _without_a_plan(found, sample, looks.policy.alpha)
    more = max(plan.total - sample.units, 1)
    size = len(looks.measurements.cases)
    total = size + math.ceil(more * sample.cases / sample.units)
    if sample.grouped:
        what = f"Add groups: about {count(sample.units + more, 'group')} ({count(total, 'case')}) in all"
    elif sample.cases < size:
        what = f"Add cases that count toward it: about {more:,} more ({total:,} in all)"
    else:
        what = f"Add cases: about {total:,} in all"
    recovered = ", once none is missing" if sample.missing else ""
    return total, f"{what} would pass 4 times in 5, {plan.assumption}{recovered}."


def supported_bar(found: Finding, sample: Sample, interval: Interval, looks: Looks) -> str:
    rule, bar = found.applied.rule, found.bar
    ends = [
        end
        for end, limit in ((interval.lower, bar.minimum), (interval.upper, bar.maximum))
        if limit is not None
    ]
    bounds = [end for end in ends if end is not None]
    if rule.form == "superiority" or len(bounds) < len(ends):
        return ""
    if rule.margin is None:
        value = outward(bounds[0], up=bar.minimum is None)
    else:
        value = outward(max(map(abs, bounds)), up=True)
    if sample.span and not sample.span[0] < value < sample.span[1]:
        return ""  # such a bar would ask for nothing
    scale = found.table.range if found.table and not sample.quantile else None
    if scale and abs(value - getattr(rule, str(rule.bar_key))) > (scale[1] - scale[0]) / 4:
        return ""  # or for far less than its owner wanted
    accept = "accept" if looks.subject.command == "scores" else "have a maintainer accept"
    return f"Or {accept} the bar that the data does support, `{rule.bar_key}: {value:g}`."


def _without_a_plan(found: Finding, sample: Sample, alpha: float) -> str:
    rule, table = found.applied.rule, found.table
    if rule.form == "superiority":
        return "More cases like these would not help: add cases that the change improves."
    can_count = table is not None and (table.graded if rule.compares else table.pass_fail)
    if fewest_units(found, sample, alpha) is not None or not can_count:
        return "No suite of a practical size would settle it."
    key = f"max_{'regressions' if rule.compares else 'failures'}: 0"
    direction = ", direction: max" if rule.lower_is_better else ""
    return f"More cases cannot prove perfection; `{key}{direction}` demands it of these cases only."


def _plan(found: Finding, sample: Sample, alpha: float) -> planner.Plan | None:
    bar, values = found.bar, sample.values
    if sample.quantile is None:
        # A plan assumes that nothing really changed, unless that is known to be false.
        maybe_no_change = found.applied.rule.compares and not found.harm_is_certain
        return planner.cases_needed(values, sample.span or (0, 1), bar, alpha, maybe_no_change)
    # A quantile meets its bar when enough of the cases do, which is a pass rate with a floor.
    within = values <= (bar.maximum or 0) if bar.minimum is None else values >= bar.minimum
    floor = Bar(minimum=_share_within(sample.quantile, bar))
    return planner.cases_needed(within.astype(np.float64), (0.0, 1.0), floor, alpha, paired=False)


def _share_within(quantile: float, bar: Bar) -> float:
    return quantile if bar.minimum is None else 1 - quantile
