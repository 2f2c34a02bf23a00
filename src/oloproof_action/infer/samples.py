"""The independent values behind an interval: one for each case, or for each group of cases."""

from dataclasses import dataclass, replace

import numpy as np

from oloproof_action.infer import quantiles
from oloproof_action.infer.gaffke import Floats, lower_bound, upper_bound
from oloproof_action.infer.scores import Positions, Scores, Table, Tables
from oloproof_action.records import Interval, Range


@dataclass(frozen=True)
class Sample:
    observed: Floats  # each unit's mean over its observed cases; NaN if it has none
    low: Floats
    high: Floats
    span: Range | None
    quantile: float | None
    cases: int
    missing: int  # cases

    @property
    def units(self) -> int:
        return len(self.low)

    @property
    def grouped(self) -> bool:
        return self.units < self.cases

    @property
    def values(self) -> Floats:
        return self.observed[~np.isnan(self.observed)]

    def interval(self, alpha_lower: float, alpha_upper: float) -> Interval:
        values = self.values
        estimate = round(float(values.mean()), 12) + 0.0 if len(values) else None
        if self.quantile is not None:
            bounds = quantiles.bounds(
                values, self.units - len(values), self.quantile, alpha_lower, alpha_upper
            )
            # The order statistics of groups' means say nothing about a quantile of cases.
            return Interval(bounds.estimate, None, None) if self.grouped else bounds
        if self.span is None:
            return Interval(estimate, None, None)
        bottom, top = self.span
        return Interval(
            estimate, lower_bound(self.low, bottom, alpha_lower), upper_bound(self.high, top, alpha_upper)
        )

    def recovered(self) -> "Sample":
        """As it would be if the missing cases turned out like the observed ones."""
        typical = np.quantile(self.values, 0.5) if self.quantile else self.values.mean()
        filled = np.where(np.isnan(self.observed), typical, self.observed)
        return replace(self, observed=filled, low=filled, high=filled, missing=0)


def one_side(tables: Tables, table: Table, scores: Scores, cases: Positions) -> Sample:
    at = counted(tables, table, cases)
    span = None if table.off_scale else table.range
    return _by_group(
        tables.groups[at], scores.mean[at], scores.low[at], scores.high[at], span, table.quantile
    )


def difference(tables: Tables, table: Table, base: Scores, cases: Positions) -> Sample:
    """Head − base. For the lower bound a missing head counts as its worst, and a missing base as its best."""
    at, head = counted(tables, table, cases), table.head
    width = None if table.range is None or table.off_scale else table.range[1] - table.range[0]
    low, high = head.low[at] - base.high[at], head.high[at] - base.low[at]
    span = None if width is None else (-width, width)
    return _by_group(tables.groups[at], head.mean[at] - base.mean[at], low, high, span, None)


def ratio(tables: Tables, table: Table, base: Scores, cases: Positions) -> Sample:
    """Head / base, case by case, for its median."""
    at = counted(tables, table, cases)
    before, after = base.mean[at], table.head.mean[at]
    # Something that was free and no longer is stays a finite number, which any bar refuses.
    ratios = np.where(after == before, 1.0, after / np.maximum(before, after * 1e-6 + 1e-300))
    return _by_group(tables.groups[at], ratios, ratios, ratios, None, 0.5)


def counted(tables: Tables, table: Table, cases: Positions) -> Positions:
    return np.extract(table.eligible[cases] & tables.counted[cases], cases)


def _by_group(
    groups: Positions, observed: Floats, low: Floats, high: Floats, span: Range | None, quantile: float | None
) -> Sample:
    seen = ~np.isnan(observed)
    labels, unit = np.unique(groups, return_inverse=True)
    if len(labels) < len(groups):
        sizes, seen_sizes = np.bincount(unit), np.bincount(unit, seen)
        observed = np.bincount(unit, np.where(seen, observed, 0)) / np.where(seen_sizes, seen_sizes, np.nan)
        low, high = np.bincount(unit, low) / sizes, np.bincount(unit, high) / sizes
    if span:  # sums of floats can land a hair outside it
        low, high = np.clip(low, *span), np.clip(high, *span)
    return Sample(observed, low, high, span, quantile, len(groups), int((~seen).sum()))
