"""A table as the numbers that people read: denominators, intervals, and the cases that changed."""

from itertools import chain

import numpy as np

from oloproof_action.infer.samples import counted, difference, one_side
from oloproof_action.infer.scores import Positions, Scores, Table, Tables
from oloproof_action.records import Interval, Metric, Side, Summary

# Means of the same scores in another order can differ by this much.
TIE = 1e-9


def summarise(
    tables: Tables, table: Table, cases: Positions, alpha: float, lower_is_better: bool, unchanged: bool
) -> Metric:
    """With `unchanged`, both sides are one system, and the difference is known rather than sampled."""
    head, base = table.head, table.base
    eligible = cases[table.eligible[cases]]

    def summary(scores: Scores) -> Summary:
        sample = one_side(tables, table, scores, cases)
        interval = sample.interval(alpha, alpha)
        counts = int(tables.counted[cases].sum()), sample.cases, sample.cases - sample.missing, sample.missing
        return Summary(interval.estimate, interval.lower, interval.upper, *counts)

    sides: dict[Side, Scores] = {"base": base, "head": head} if base else {"head": head}
    is_usage = not table.graded  # whose every case differs a little from every other
    change, gain = None, np.zeros(0)
    if base and table.quantile is None and table.unit != "latency_ms":
        change = (
            Interval(0.0, 0.0, 0.0)
            if unchanged
            else difference(tables, table, base, cases).interval(alpha, alpha)
        )
        gain = (head.mean[eligible] - base.mean[eligible]) * (-1 if lower_is_better else 1)
    varying = {side: eligible[scores.spread[eligible] > 0] for side, scores in sides.items() if not is_usage}
    return Metric(
        name=table.name,
        head=summary(head),
        base=summary(base) if base else None,
        difference=change,
        unit=table.unit,
        range=table.range,
        lower_is_better=lower_is_better or is_usage,
        groups=tables.count_groups(counted(tables, table, cases)),
        regressed=() if is_usage or not base else tables.ids(eligible[gain < -TIE]),
        fixed=() if is_usage or not base else tables.ids(eligible[gain > TIE]),
        failing=tables.ids(eligible[table.failing(lower_is_better)[eligible]]) if table.pass_fail else (),
        flaky=tables.ids(np.array(sorted({*chain(*varying.values())}), dtype=np.intp)),
        missing=tables.ids(
            eligible[~np.all([scores.observed[eligible] for scores in sides.values()], axis=0)]
        ),
        dispersion={
            side: dict(zip(tables.ids(at), sides[side].spread[at].tolist(), strict=True))
            for side, at in varying.items()
            if len(at)
        },
    )
