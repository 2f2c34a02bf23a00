"""Gaffke's (2005) confidence bound for the mean of bounded values.

Add the declared minimum to the sample as one more observation. The lower bound is the α-quantile of
the average of those values under uniform Dirichlet weights. On pass/fail data it is Clopper–Pearson's.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray

from oloproof_action.infer.minimums import ROUNDING

Floats = NDArray[np.float64]


_NOISE = 1e-12  # a computed probability is trusted to this much
_PRECISION = ROUNDING / 10  # of a root
_TERMS = 20  # of the power series


def lower_bound(values: ArrayLike, minimum: float, alpha: float) -> float:
    """Return a value that the true mean is below with a chance of at most `alpha`."""
    heights = np.maximum(np.append(values, minimum) - minimum, 0.0)
    points, counts = np.unique(heights, return_counts=True)
    if len(points) == 1 or alpha <= _NOISE:
        return float(minimum)
    # Pass/fail counts recur from slice to slice. Long lists of scores would only fill the memory.
    solve = _remembered_quantile if len(points) <= 16 else _quantile
    scaled = points / points[-1]
    share = solve(tuple(scaled.tolist()), tuple(counts.tolist()), alpha - _NOISE)
    height = points[-1] * max(share - ROUNDING, 0.0)
    return float(minimum + height)


def upper_bound(values: ArrayLike, maximum: float, alpha: float) -> float:
    return 0.0 - lower_bound(np.negative(values, dtype=float), -maximum, alpha)


def chance_below(gaps: Floats, counts: Floats) -> float:
    """Return the chance that a Dirichlet-weighted average of `gaps`, each `counts` times, is at most 0.

    With gaps measured from a bar, and the minimum among them, the lower bound reaches the bar when this
    chance is at most α. It comes from the characteristic function of a sum of exponentials (Imhof, 1961).
    """
    present = gaps[counts > 0]
    if present.max() <= 0:
        return 1.0
    if present.min() >= 0:
        return 0.0
    gaps = gaps / math.sqrt(counts @ gaps**2)
    drift = counts @ gaps
    if abs(drift) > 40:  # standard deviations
        return float(drift < 0)
    nodes, weights = _quadrature(gaps, counts)
    angle, decay = _characteristic(gaps, counts, nodes)
    integrand = np.sin(angle) * np.exp(-decay) / nodes
    return float(0.5 - weights @ integrand / math.pi)


def _quadrature(gaps: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return Gauss–Legendre nodes and weights that follow the integrand. A fixed grid fails on equal gaps."""
    moments = counts * gaps
    squares = gaps**2
    edges = [0.0]
    end = 1.0
    decay = 0.0
    speed = abs(moments.sum())
    while decay < 30:
        stretch = 1 + squares * end**2
        speed_before = speed
        speed = abs(moments @ (1 / stretch))
        start = edges[-1]
        length = end - start
        panels = 1 + int(length * max(speed_before, speed) / 10)
        edges += [start + length * (i + 1) / panels for i in range(panels)]
        decay = float(counts @ np.log(stretch)) / 2
        end *= 2
    nodes, weights = _legendre()
    starts = np.array(edges[:-1])[:, None]
    widths = np.diff(edges)[:, None]
    return (starts + widths * nodes).ravel(), (widths * weights).ravel()


@lru_cache(maxsize=1)
def _legendre() -> tuple[Floats, Floats]:
    nodes, weights = leggauss(16)
    return (nodes + 1) / 2, weights / 2


def _characteristic(gaps: Floats, counts: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """Return the characteristic function at each node, as its angle and minus the log of its size."""
    # Among many gaps nearly all are small, and one power series stands for all of those.
    are_many = len(gaps) > _TERMS
    small = (np.abs(gaps) * nodes[-1] < 0.5) & are_many
    large = ~small
    products = np.outer(gaps[large], nodes)
    angle = counts[large] @ np.arctan(products)
    decay = counts[large] @ np.log1p(products**2) / 2
    if not small.any():
        return angle, decay
    scaled = gaps[small] * nodes[-1]
    powers = counts[small]
    coefficients = [0.0]
    for order in range(1, _TERMS + 1):
        powers = powers * scaled
        coefficients.append(powers.sum() / order)
    series = polyval(1j * nodes / nodes[-1], coefficients)
    return angle + series.imag, decay - series.real


def _quantile(points: tuple[float, ...], counts: tuple[int, ...], alpha: float) -> float:
    """Return the α-quantile of the Dirichlet-weighted average of points that run from 0 to 1."""
    values = np.array(points)
    weights = np.array(counts, dtype=float)
    size = weights.sum()
    mean = weights @ values / size
    variance = weights @ (values - mean) ** 2 / size
    deviation = math.sqrt(variance / (size + 1))

    def depth(chance: float) -> float:
        """Return roughly a z-score. It is nearly linear in the candidate, so its root takes few steps."""
        clipped = min(max(chance, 1e-16), 1.0)
        return math.sqrt(-2 * math.log(clipped))

    def excess(candidate: float) -> float:
        return depth(alpha) - depth(chance_below(values - candidate, weights))

    z_score = depth(alpha) - 0.75
    guess = float(max(mean - z_score * deviation, mean / 4))
    return _root(excess, guess, guess + deviation / 8)


_remembered_quantile = lru_cache(maxsize=4096)(_quantile)


def _root(rising: Callable[[float], float], previous: float, point: float) -> float:
    """Return where a rising function crosses zero in [0, 1], by secant steps from two guesses.

    A step that strays gives way to bisection. SciPy's solvers take longer to load than a small run takes.
    """
    low, high = 0.0, 1.0
    previous_value = rising(previous)
    while high - low > _PRECISION:
        value = rising(point)
        if value < 0:
            low = point
        else:
            high = point
        step = math.inf
        if value != previous_value:
            step = value * (previous - point) / (value - previous_value)
        if abs(step) < _PRECISION and abs(value) < 1e-4:
            return point + step
        previous, previous_value = point, value
        point += step
        if not low < point < high:
            point = (low + high) / 2
    return low
