"""Whether a rerun has a fair chance of settling a rule, and what it would cost."""

from collections.abc import Iterator

import numpy as np

from oloproof_action.decide.bars import decide_interval
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.looks import wants_repeats
from oloproof_action.explain.advice import Context
from oloproof_action.infer.gaffke import Floats
from oloproof_action.infer.outlook import futures_over_suite, futures_over_traffic
from oloproof_action.infer.samples import Sample, Values, sample_of
from oloproof_action.infer.schedule import suite_rerun
from oloproof_action.records import Decision, Look, Measure

_FAIR_CHANCE = 1 / 3
_LARGEST_SAMPLE = 20_000  # simulating more would take seconds, and so many cases are no matter for repeats


def rerun_worth_its_price(finding: RuleFinding, context: Context) -> Look | None:
    """Return the look that a rerun would add, if it would settle the rule at least one time in three."""
    sample, measure = finding.sample, finding.measure
    if context.from_files or not wants_repeats(finding, context.evidence):
        return None
    if sample is None or measure is None or sample.units > _LARGEST_SAMPLE:
        return None
    look = _next_look(finding, context)
    futures = _futures(finding, sample, measure, look, context)
    decisions = [decide_interval(future.interval(look.alpha, look.alpha), finding.bar) for future in futures]
    settled = [decision is not Decision.INSUFFICIENT_EVIDENCE for decision in decisions]
    return look if sum(settled) >= _FAIR_CHANCE * len(settled) else None


def _next_look(finding: RuleFinding, context: Context) -> Look:
    policy, rerun = context.policy, finding.look.rerun + 1
    if finding.rule.over == "suite":
        return suite_rerun(context.evidence.measurements.looks[0], rerun, policy)
    return Look(finding.look.repeats + policy.reruns.repeats, policy.alpha_at(rerun), rerun)


def _futures(
    finding: RuleFinding, sample: Sample, measure: Measure, look: Look, context: Context
) -> Iterator[Sample]:
    if finding.rule.over == "suite":
        return futures_over_suite(sample, look.repeats)
    samples, old = context.samples, finding.look.repeats
    at = samples.counted(samples.table(measure, old), finding.scoped.scope)

    def by_unit(values: Floats) -> Floats:
        return sample_of(Values(values, values, values, None), samples.index, at).low

    lasting, noise = _what_lasts(finding, measure, context)
    return futures_over_traffic(sample, by_unit(lasting), by_unit(noise), old, look.repeats - old)


def _what_lasts(finding: RuleFinding, measure: Measure, context: Context) -> tuple[Floats, Floats]:
    """Guess, for each case, the value that new repeats would give and how far one strays from it."""
    samples = context.samples
    table = samples.table(measure, finding.look.repeats)
    head, base = table.head, table.base
    if base is None or not finding.rule.compares:
        return np.nan_to_num(head.mean), head.spread
    change = np.nan_to_num(head.mean - base.mean)
    if finding.harm_is_certain:
        return change, np.hypot(head.spread, base.spread)
    # A change lasts if the case broke every time, or if several repeats agree on it. Any other is noise.
    noise = np.hypot(head.spread, base.spread)
    confirmed = context.rechecks.confirmed_under(measure.name)
    lasts = np.array([case.id in confirmed for case in samples.index.cases])
    if finding.look.repeats > 1:
        lasts |= noise == 0
    else:
        noise = np.where(lasts, 0, np.abs(change))
    return np.where(lasts, change, 0), noise
