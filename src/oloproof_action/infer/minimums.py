"""The least that any suite needs, in closed form."""

import math

ROUNDING = 1e-9  # bounds move outward by this share of the range, which covers the numerical error


def smallest_suite(room: float, alpha: float) -> int | None:
    """Return the fewest units with which a flawless result passes, or None if no number does.

    `room` is the distance from that result to the bar, as a share of its distance to the worst value.
    """
    if room <= ROUNDING:
        return None
    if room >= 1:
        return 1
    return math.ceil(math.log(alpha) / math.log1p(ROUNDING - room))


def smallest_room(units: int, alpha: float) -> float:
    """Return the least room with which a flawless result on this many units passes."""
    if not units:
        return 1.0
    return min(1.0, 2 * ROUNDING - math.expm1(math.log(alpha) / units))


def smallest_sample(q: float, alpha: float) -> int:
    """Return the fewest values that give the quantile an upper bound. For a lower bound, pass 1 − q."""
    return math.ceil(math.log(alpha) / math.log(q))


def outward(value: float, up: bool) -> float:
    """Return the value rounded to two digits, up or down, so that a claim about it stays true."""
    if not value:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(abs(value))) - 1)
    rounded = math.ceil if up else math.floor
    steps = rounded(value / step)
    return float(f"{steps * step:.2g}")
