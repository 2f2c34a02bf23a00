"""Added cases are welcome, but they must not carry a rule that the base's own cases break."""

from collections.abc import Iterator

import numpy as np

from oloproof_action.decide.findings import FAIL, PASS, Finding, sample_of
from oloproof_action.decide.looks import Looks
from oloproof_action.decide.phrases import amount
from oloproof_action.decide.rules import hold
from oloproof_action.infer.groups import group_labels
from oloproof_action.infer.samples import Sample
from oloproof_action.records import Interval


def dilutions(looks: Looks) -> Iterator[str]:
    if not (added := set(looks.subject.added_cases)):
        return
    cases = looks.measurements.cases
    is_own = np.array([case.id not in added for case in cases])
    # A group weighs as much as one case, so tying broken cases together hides all but one of them.
    before = len(set(group_labels([case for case in cases if case.id not in added])))
    if (after := looks.tables(0).count_groups(np.flatnonzero(is_own))) < before:
        yield f"added cases tie the base's together, by input or group_id: {before:,} groups → {after:,}"
    policy = looks.policy
    for found in looks.findings:
        if not (found.sample and found.table) or found.decision is FAIL or looks.subject.system_unchanged:
            continue
        tables, alpha = looks.tables(found.look), policy.alpha_at(found.look)
        within = tables.within(*found.applied.slices)
        own = sample_of(found.applied, tables, found.table, within[is_own[within]])
        if not own.units:
            continue
        if found.decision is PASS:
            harm = _harm(found, own)
        elif found.decision not in policy.block_on and hold(own.interval(alpha, alpha), found.bar) is FAIL:
            harm = "it fails"
        else:
            continue
        if harm:
            yield f"added cases carry rule {found.applied.id}: on the base's own cases {harm}"


def _harm(found: Finding, own: Sample) -> str | None:
    """How the estimate lies beyond the bar, if it does with missing cases at their worst."""
    bar, compares = found.bar, found.applied.rule.compares
    if own.quantile is not None:
        ceiling = bar.minimum is None
        worst = np.nan_to_num(own.observed, nan=np.inf if ceiling else -np.inf)
        typical = float(np.quantile(worst, own.quantile, method="higher" if ceiling else "lower"))
        if hold(Interval(None, typical, typical), bar) is PASS:
            return None
        if not compares:
            return f"it {'may miss' if own.missing else 'misses'} its bar"
        return (
            f"the typical one {'may use' if own.missing else 'uses'} over {amount(found, bar.maximum or 0)}"
        )
    low, high = (round(float(values.mean()), 9) for values in (own.low, own.high))
    if hold(Interval(None, low, high), bar) is PASS:
        return None
    fell = bar.minimum is not None and low < bar.minimum
    size = amount(found, low if fell else high)
    if not compares:
        return f"it {'may be' if own.missing else 'is'} {size}, {'below' if fell else 'above'} its bar"
    if own.missing:
        return f"{own.missing:,} went missing, which could hide a {'drop' if fell else 'rise'} of {size}"
    return f"it {'fell' if fell else 'rose'} by {size}, beyond the margin"
