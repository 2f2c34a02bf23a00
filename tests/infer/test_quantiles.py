import math

import numpy as np
import pytest
from scipy.stats import binom

from oloproof_action.infer.minimums import smallest_sample
from oloproof_action.infer.quantiles import bounds
from oloproof_action.records import Interval

ALPHA = 0.025


@pytest.mark.parametrize("size", [1, 5, 6, 36, 72, 500, 100_000])
@pytest.mark.parametrize("q", [0.05, 0.5, 0.95])
def test_bounds_are_the_binomial_order_statistics(size, q):
    ranks = np.arange(1, size + 1)
    low_enough = ranks[binom.cdf(ranks - 1, size, q) <= ALPHA]
    high_enough = ranks[binom.sf(ranks - 1, size, q) <= 0.01]
    interval = bounds(ranks[::-1], 0, q, ALPHA, 0.01)
    assert interval.lower == max(low_enough, default=None)
    assert interval.upper == min(high_enough, default=None)


@pytest.mark.parametrize(("q", "size"), [(0.5, 6), (0.9, 36), (0.95, 72)])
def test_the_smallest_sample_is_the_first_with_an_upper_bound(q, size):
    assert smallest_sample(q, ALPHA) == size
    assert bounds(range(size), 0, q, ALPHA, ALPHA).upper == size - 1
    assert bounds(range(size - 1), 0, q, ALPHA, ALPHA).upper is None


def test_missing_values_are_bounded_by_wherever_they_might_lie():
    observed = list(range(90))
    interval = bounds(observed, 10, 0.5, ALPHA, ALPHA)
    assert interval.lower == bounds([-1] * 10 + observed, 0, 0.5, ALPHA, ALPHA).lower
    assert interval.upper == bounds([999] * 10 + observed, 0, 0.5, ALPHA, ALPHA).upper
    assert bounds(observed, 10, 0.95, ALPHA, ALPHA).upper is None


def test_nothing_observed_bounds_nothing():
    assert bounds([], 0, 0.5, ALPHA, ALPHA) == bounds([], 9, 0.5, ALPHA, ALPHA) == Interval(None, None, None)


def test_ties_meet_a_maximum_at_their_value_without_closing_the_interval():
    tied = bounds([1.0] * 50, 0, 0.5, ALPHA, ALPHA)
    assert 0.999 < tied.lower < tied.upper == 1.0
    assert bounds([0.0] * 50, 0, 0.5, ALPHA, ALPHA) == Interval(0.0, None, 0.0)


def test_infinite_ratios_leave_the_upper_side_open():
    assert bounds([1.0] * 24 + [math.inf] * 26, 0, 0.5, ALPHA, ALPHA) == Interval(None, 1.0, None)
