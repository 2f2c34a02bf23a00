"""Whether more repeats would probably settle a rule. An outlook never enters a decision."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oloproof_action.infer.gaffke import Floats
from oloproof_action.infer.samples import Sample

_FUTURES = 24


def futures_over_suite(sample: Sample, repeats: int) -> Iterator[Sample]:
    """Yield samples of so many repeats, in which each case or group goes on as it has so far."""
    random = np.random.default_rng(0)  # the same evidence gets the same advice
    by_group = np.arange(sample.units).reshape(sample.groups, sample.repeats)
    for _ in range(_FUTURES):
        again = random.integers(sample.repeats, size=(sample.groups, repeats - sample.repeats))
        units = np.append(by_group, np.take_along_axis(by_group, again, axis=1))
        yield replace(sample, observed=sample.observed[units], low=sample.low[units], high=sample.high[units])


def futures_over_traffic(
    sample: Sample, lasting: Floats, noise: Floats, old: int, new: int
) -> Iterator[Sample]:
    """Yield samples in which each unit's mean of `old` repeats is pooled with `new` ones.

    A new repeat is the unit's `lasting` value, and varies around it with the standard deviation `noise`.
    """
    random = np.random.default_rng(0)
    for _ in range(_FUTURES):
        added = np.clip(random.normal(lasting, noise / np.sqrt(new)), *(sample.span or (-np.inf, np.inf)))
        low = (old * sample.low + new * added) / (old + new)
        high = (old * sample.high + new * added) / (old + new)
        yield replace(sample, low=low, high=high)
