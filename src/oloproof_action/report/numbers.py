"""Numbers as a reviewer reads them: rates in points, all else in its own units, intervals rounded outward."""

import math
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.text import count
from oloproof_action.records import Bar, Interval, Metric, Summary

NOTHING = "–"

_SUFFIXES = {"rate": "%", "ratio": "×", "latency_ms": " ms"}
_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60}


class Scale(Struct, frozen=True):
    """How the figures of one metric are written."""

    unit: str
    decimals: int
    change: bool = False  # a difference between the sides, so it is signed

    def value(self, value: float | None) -> str:
        if value is None:
            return NOTHING
        if self.unit == "rate" and self.change:
            return f"{self._digits(value)} points"
        shown = self._digits(value) + _SUFFIXES.get(self.unit, "")
        if shown == "100.0%" and value < 1 - 1e-9:
            return ">99.9%"
        return shown

    def side(self, summary: Summary | None) -> str:
        """Return one side's figure, which never stands bare where cases are missing from it."""
        if summary is None:
            return NOTHING
        figure = self.value(summary.estimate)
        if summary.missing:
            figure += f" ({summary.observed:,} of {summary.eligible:,} measured)"
        return figure

    def interval(self, interval: Interval | Summary | None) -> str:
        if interval is None:
            return NOTHING
        estimate = self.value(interval.estimate)
        if interval.lower is None and interval.upper is None:
            return estimate
        return f"{estimate} ({self.ends(interval)})"

    def ends(self, interval: Interval | Summary) -> str:
        lower = "−∞" if interval.lower is None else self._digits(interval.lower, math.floor)
        upper = "∞" if interval.upper is None else self._digits(interval.upper, math.ceil)
        return f"{lower} to {upper}"

    def size(self, change: float) -> str:
        """Return a change without its sign, and with all of its decimals: "5.0 points"."""
        digits = self.exact(abs(change)).removeprefix("+")
        if self.unit == "rate":
            return f"{digits} points"
        return digits + _SUFFIXES.get(self.unit, "")

    def bar(self, bar: Bar) -> str:
        if bar.minimum is None:
            return NOTHING if bar.maximum is None else f"≤ {self.exact(bar.maximum)}"
        if bar.maximum is None:
            return f"≥ {self.exact(bar.minimum)}"
        return f"{self.exact(bar.minimum)} to {self.exact(bar.maximum)}"

    def _digits(self, value: float, rounding: Callable[[float], int] = round) -> str:
        """Return the figure with its sign, and without its suffix."""
        shifted = self._in_shown_units(value) * 10**self.decimals
        # Bounds arrive widened by 1e-9 of their range, which must not cost a whole displayed digit.
        rounded = rounding(round(shifted, 4)) / 10**self.decimals
        digits = f"{abs(rounded):,.{self.decimals}f}"
        if self.unit == "cost_usd":
            digits = f"${digits}"
        if rounded < 0:
            return f"−{digits}"
        if rounded > 0 and self.change:
            return f"+{digits}"
        return digits

    def exact(self, value: float) -> str:
        """Return the figure with all of its decimals, for a bar, which is the user's own number."""
        decimals = f"{self._in_shown_units(value):.8f}".rstrip("0").partition(".")[2]
        finer = replace(self, decimals=max(self.decimals, len(decimals)))
        return finer._digits(value) if self.change else finer.value(value)

    def _in_shown_units(self, value: float) -> float:
        return value * 100 if self.unit == "rate" else value


def scale_of(metric: Metric, change: bool = False) -> Scale:
    if metric.unit == "rate":
        return Scale("rate", 1, change)
    size = metric.head.estimate
    if metric.range:
        low, high = metric.range
        size = high - low
    return Scale(metric.unit, decimals_for(size), change)


def both_sides(metric: Metric) -> list[str]:
    """Return the base's figure and the head's."""
    return [scale_of(metric).side(side) for side in (metric.base, metric.head)]


def change_of(metric: Metric) -> str:
    """Return a metric's change, with its interval."""
    return scale_of(metric, change=True).interval(metric.difference)


def with_missing(summary: Summary) -> str:
    """Return what follows one side's interval where cases are missing from its estimate."""
    return f", {summary.missing:,} of {summary.eligible:,} missing" if summary.missing else ""


def decimals_for(size: float | None) -> int:
    """Return how many decimals give three significant digits of a quantity this large."""
    if not size:
        return 2
    whole_digits = math.ceil(math.log10(abs(size)))
    return min(8, max(0, 3 - whole_digits))


def amount(value: float | None, unit: str = "") -> str:
    """Return a figure that belongs to no metric, such as a total of tokens or dollars."""
    if isinstance(value, int):
        return Scale(unit, 0).value(value)
    most_decimals = 6 if unit == "cost_usd" else 1
    return Scale(unit, min(decimals_for(value), most_decimals)).value(value)


def level(confidence: float) -> str:
    return f"{confidence * 100:.10g}%"


def age(seconds: float) -> str:
    for unit, length in _SECONDS.items():
        if seconds >= length:
            return count(int(seconds // length), unit)
    return "under a minute"
