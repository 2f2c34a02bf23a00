"""Samples: values with their bounds, one for each independent unit. Every interval is made from one."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.infer import quantiles
from oloproof_action.infer.gaffke import Floats, lower_bound, upper_bound
from oloproof_action.infer.index import CaseIndex, Positions
from oloproof_action.infer.scores import Flags, Scores, ScoreTable, got_worse
from oloproof_action.records import Interval, Range


class Sample(Struct, frozen=True):
    """The values behind an interval. A unit is a case or a group; over the suite, one repeat of either."""

    observed: Floats  # each unit's mean over its observed cases; NaN if it has none
    low: Floats  # each unit's value with whatever is missing at its lowest
    high: Floats  # and at its highest
    span: Range | None  # of a value; None if the metric declares none, or breaks the one that it does
    quantile: float | None  # None for a mean
    cases: int
    missing: tuple[str, ...]  # the ids of the cases that lack a repeat
    observed_cases: float  # where repeats are units, a case counts by its share of observed ones
    repeats: int = 1  # units that each case or group gives

    @property
    def units(self) -> int:
        return len(self.low)

    @property
    def groups(self) -> int:
        return self.units // self.repeats

    @property
    def grouped(self) -> bool:
        return self.groups < self.cases

    @property
    def values(self) -> Floats:
        return self.observed[~np.isnan(self.observed)]

    @property
    def mean(self) -> float | None:
        if not len(self.values):
            return None
        return round(float(self.values.mean()), 12) + 0.0  # the sum turns −0.0 into 0.0

    def interval(self, alpha_lower: float, alpha_upper: float) -> Interval:
        """Return the estimate, and bounds that each err with at most the given chance."""
        if self.quantile is not None:
            unobserved = self.units - len(self.values)
            bounds = quantiles.bounds(self.values, unobserved, self.quantile, alpha_lower, alpha_upper)
            if self.grouped:  # the order statistics of groups' means say nothing about a quantile of cases
                return Interval(bounds.estimate, None, None)
            return bounds
        if self.span is None:
            return Interval(self.mean, None, None)
        bottom, top = self.span
        lower = lower_bound(self.low, bottom, alpha_lower)
        upper = upper_bound(self.high, top, alpha_upper)
        return Interval(self.mean, lower, upper)

    def recovered(self) -> "Sample":
        """Return the sample as it would be if the missing cases turned out like the observed ones."""
        typical = np.quantile(self.values, 0.5) if self.quantile else self.values.mean()
        filled = np.where(np.isnan(self.observed), typical, self.observed)
        return replace(self, observed=filled, low=filled, high=filled, missing=())


class Count(Struct, frozen=True):
    """The sample of a count rule, which speaks of these cases only. The tuples hold case ids."""

    certain: tuple[str, ...]  # they failed, or got worse
    possible: tuple[str, ...]  # something is missing that would tell
    cases: int
    missing: tuple[str, ...]

    @property
    def observed_cases(self) -> int:
        return self.cases - len(self.missing)


class Values(Struct, frozen=True):
    """A value for each place of a score table, with its bounds where something is missing."""

    observed: Floats  # NaN where something is missing
    low: Floats
    high: Floats
    span: Range | None
    quantile: float | None = None


def one_side(table: ScoreTable, scores: Scores) -> Values:
    return Values(scores.mean, scores.low, scores.high, table.span, table.measure.quantile)


def difference(table: ScoreTable, base: Scores) -> Values:
    """Return head − base."""
    head = table.head
    # For the lower bound a missing head counts as its worst, and a missing base as its best.
    low = head.low - base.high
    high = head.high - base.low
    span = None
    if table.span:
        width = table.span[1] - table.span[0]
        span = (-width, width)
    return Values(head.mean - base.mean, low, high, span)


def ratio(table: ScoreTable, base: Scores) -> Values:
    """Return head / base, case by case, for its median."""
    before, after = base.mean, table.head.mean
    # Something that was free and no longer is stays a finite number, which any bar refuses.
    divisor = np.maximum(before, after * 1e-6 + 1e-300)
    ratios = np.where(after == before, 1.0, after / divisor)
    return Values(ratios, ratios, ratios, None, quantile=0.5)


def sample_of(values: Values, index: CaseIndex, at: Positions, repeats: int = 1) -> Sample:
    """Return the values of the cases `at` these positions, averaged within each group.

    With several `repeats` the values come from a table that holds them apart, and each is a unit.
    """
    every_repeat = np.arange(repeats)
    places = (at[:, np.newaxis] * repeats + every_repeat).ravel()
    groups = (index.groups[at, np.newaxis] * repeats + every_repeat).ravel()
    observed = values.observed[places]
    low = values.low[places]
    high = values.high[places]
    seen = ~np.isnan(observed)
    labels, unit = np.unique(groups, return_inverse=True)
    if len(labels) < len(places):
        sizes = np.bincount(unit)
        seen_sizes = np.bincount(unit, seen)
        seen_totals = np.bincount(unit, np.where(seen, observed, 0))
        observed = seen_totals / np.where(seen_sizes, seen_sizes, np.nan)
        low = np.bincount(unit, low) / sizes
        high = np.bincount(unit, high) / sizes
    if values.span:  # sums of floats can land a hair outside it
        low = np.clip(low, *values.span)
        high = np.clip(high, *values.span)
    has_every_repeat = seen.reshape(-1, repeats).all(axis=1)
    missing = index.ids(at[~has_every_repeat])
    observed_cases = int(seen.sum()) / repeats
    return Sample(
        observed, low, high, values.span, values.quantile, len(at), missing, observed_cases, repeats
    )


def failures(index: CaseIndex, table: ScoreTable, at: Positions, lower_is_better: bool) -> Count:
    """Count the cases that failed any repeat on the head."""
    missing = ~table.head.observed
    return _count(index, at, table.failing(lower_is_better), missing, missing)


def regressions(
    index: CaseIndex, table: ScoreTable, base: Scores, at: Positions, lower_is_better: bool
) -> Count:
    """Count the cases that got worse, and those that would have if what is missing went against them."""
    head = table.head
    certain = got_worse(base.mean, head.mean, lower_is_better)
    if lower_is_better:
        possible = got_worse(base.low, head.high, lower_is_better)
    else:
        possible = got_worse(base.high, head.low, lower_is_better)
    return _count(index, at, certain, possible, ~(head.observed & base.observed))


def _count(index: CaseIndex, at: Positions, certain: Flags, possible: Flags, missing: Flags) -> Count:
    def ids(flags: Flags) -> tuple[str, ...]:
        return index.ids(at[flags[at]])

    return Count(ids(certain), ids(possible & ~certain), len(at), ids(missing))
