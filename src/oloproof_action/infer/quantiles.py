"""Distribution-free bounds on a quantile, from order statistics. They need no declared range."""

import math

import numpy as np
from numpy.typing import ArrayLike

from oloproof_action.records import Interval


def bounds(observed: ArrayLike, missing: int, q: float, alpha_lower: float, alpha_upper: float) -> Interval:
    """Return a quantile's bounds. A missing value counts as −∞ for the lower, and as +∞ for the upper."""
    values = np.sort(np.asarray(observed, dtype=float))
    if not len(values):
        return Interval(None, None, None)
    size = len(values) + missing
    from_below = _rank(size, q, alpha_lower) - missing
    from_above = _rank(size, 1 - q, alpha_upper) - missing
    lower = values[from_below - 1] if from_below > 0 else -math.inf
    upper = values[-from_above] if from_above > 0 else math.inf
    if lower == upper:
        # Ties would make the interval a point. It opens downward, so that it still meets a `max` there.
        lower = math.nextafter(lower, 0) if lower > 0 else -math.inf
    estimate = np.quantile(values, q, method="inverted_cdf")
    return Interval(_if_finite(estimate), _if_finite(lower), _if_finite(upper))


def _if_finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rank(size: int, q: float, alpha: float) -> int:
    """Return the largest k with BinCDF(k − 1; size, q) ≤ α."""
    from scipy.special import bdtr  # slow to load

    cumulative = bdtr(np.arange(size), size, q)
    return int(np.searchsorted(cumulative, alpha, side="right"))
