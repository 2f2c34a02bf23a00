"""The one comparison that every rule ends in: an interval against a bar."""

from math import inf

from oloproof_action.records import Bar, Decision, Interval


def decide_interval(interval: Interval, bar: Bar) -> Decision:
    """Return PASS if all of the interval is within the bar, and FAIL if none of it is."""
    lower = -inf if interval.lower is None else interval.lower
    upper = inf if interval.upper is None else interval.upper
    minimum = -inf if bar.minimum is None else bar.minimum
    maximum = inf if bar.maximum is None else bar.maximum
    if minimum <= lower and upper <= maximum:
        return Decision.PASS
    if upper < minimum or lower > maximum:
        return Decision.FAIL
    return Decision.INSUFFICIENT_EVIDENCE


def within_bar(low: float | None, high: float | None, bar: Bar) -> bool:
    """Return whether every value from `low` to `high` would meet the bar."""
    return decide_interval(Interval(None, low, high), bar) is Decision.PASS
