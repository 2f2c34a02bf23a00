"""The least that any suite needs, in closed form."""

import math

ROUNDING = 1e-9  # bounds move outward by this share of the range, which covers the numerical error


def smallest_suite(room: float, alpha: float) -> int | None:
    """The fewest units with which a flawless result passes, or None if none does.

    `room` is the distance from that result to the bar, as a share of its distance to the worst value.
    """
    if room <= ROUNDING:
        return None
    return 1 if room >= 1 else math.ceil(math.log(alpha) / math.log1p(ROUNDING - room))


def smallest_room(units: int, alpha: float) -> float:
    """The least room with which a flawless result on this many units passes."""
    return min(1.0, 2 * ROUNDING - math.expm1(math.log(alpha) / units)) if units else 1.0


def smallest_sample(q: float, alpha: float) -> int:
    """The fewest values that give the quantile an upper bound. For a lower bound, pass 1 − q."""
    return math.ceil(math.log(alpha) / math.log(q))


def outward(value: float, up: bool) -> float:
    """Rounded to two digits, on the side where the claim stays true."""
    step = 10.0 ** (math.floor(math.log10(abs(value))) - 1) if value else 1
    return float(f"{(math.ceil if up else math.floor)(value / step) * step:.2g}")
