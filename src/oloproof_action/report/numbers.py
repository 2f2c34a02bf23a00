"""Numbers as a reviewer reads them: rates in points, all else in its own units, intervals rounded outward."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from oloproof_action.records import Bar, Interval, Metric, Summary
from oloproof_action.wording import count

NOTHING = "–"

_AFFIXES = {"rate": ("", "%"), "ratio": ("", "×"), "latency_ms": ("", " ms"), "cost_usd": ("$", "")}


@dataclass(frozen=True)
class Scale:
    unit: str
    decimals: int
    change: bool = False  # a difference between the sides, so it is signed

    def bare(self, value: float, rounding: Callable[[float], int] = round) -> str:
        shifted = value * (100 if self.unit == "rate" else 1) * 10**self.decimals
        # Bounds arrive widened by 1e-9 of their range, which must not cost a whole displayed digit.
        steps = rounding(round(shifted, 4))
        sign = "−" if steps < 0 else "+" if self.change and steps else ""
        prefix = _AFFIXES.get(self.unit, ("", ""))[0]
        return f"{sign}{prefix}{abs(steps) / 10**self.decimals:,.{self.decimals}f}"

    def value(self, value: float | None) -> str:
        if value is None:
            return NOTHING
        if self.unit == "rate" and self.change:
            return f"{self.bare(value)} points"
        shown = self.bare(value) + _AFFIXES.get(self.unit, ("", ""))[1]
        return ">99.9%" if shown == "100.0%" and value < 1 - 1e-9 else shown

    def interval(self, interval: Interval | Summary | None) -> str:
        if interval is None or interval.lower is interval.upper is None:
            return self.value(interval.estimate if interval else None)
        lower = "−∞" if interval.lower is None else self.bare(interval.lower, math.floor)
        upper = "∞" if interval.upper is None else self.bare(interval.upper, math.ceil)
        return f"{self.value(interval.estimate)} ({lower} to {upper})"

    def bar(self, bar: Bar) -> str:
        if bar.minimum is not None and bar.maximum is not None:
            return f"{self._exact(bar.minimum)} to {self._exact(bar.maximum)}"
        if bar.minimum is not None:
            return f"≥ {self._exact(bar.minimum)}"
        return NOTHING if bar.maximum is None else f"≤ {self._exact(bar.maximum)}"

    def _exact(self, value: float) -> str:
        """A bar is the user's own number, so it keeps its digits."""
        digits = f"{value * (100 if self.unit == 'rate' else 1):.8f}".rstrip("0").partition(".")[2]
        finer = Scale(self.unit, max(self.decimals, len(digits)), self.change)
        return finer.bare(value) if self.change else finer.value(value)


def scale_of(metric: Metric, change: bool = False) -> Scale:
    if metric.unit == "rate":
        return Scale("rate", 1, change)
    size = metric.range[1] - metric.range[0] if metric.range else metric.head.estimate
    return Scale(metric.unit, decimals_for(size), change)


def decimals_for(size: float | None) -> int:
    """Enough for three significant digits of a quantity this large."""
    return min(8, max(0, 3 - math.ceil(math.log10(abs(size))))) if size else 2


def amount(value: float | None, unit: str = "") -> str:
    decimals = 0 if isinstance(value, int) else min(decimals_for(value), 6 if unit == "cost_usd" else 1)
    return Scale(unit, decimals).value(value)


def level(confidence: float) -> str:
    return f"{confidence * 100:.10g}%"


def age(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return count(int(seconds // length), unit)
    return "under a minute"
