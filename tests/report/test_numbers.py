import pytest

from oloproof_action.records import Bar, Interval
from oloproof_action.report.numbers import Scale, decimals_for

POINTS = Scale("rate", 1, change=True)


@pytest.mark.parametrize(
    ("scale", "interval", "shown"),
    [
        (POINTS, Interval(-0.02, -0.12301, 0.07901), "−2.0 points (−12.4 to +8.0)"),
        (POINTS, Interval(0.0, -0.05001, 0.00001), "0.0 points (−5.1 to +0.1)"),
        (Scale("rate", 1), Interval(0.9, 0.78999, 0.97001), "90.0% (78.9 to 97.1)"),
        (Scale("rate", 1), Interval(0.9999, 0.9991, 1.0), ">99.9% (99.9 to 100.0)"),
        (Scale("rate", 1), Interval(None, 0.0, 1.0), "– (0.0 to 100.0)"),
        (Scale("score", decimals_for(4)), Interval(3.456, 3.019, 3.901), "3.46 (3.01 to 3.91)"),
        (Scale("latency_ms", decimals_for(1200)), Interval(1200.4, 900.9, None), "1,200 ms (900 to ∞)"),
        (
            Scale("cost_usd", decimals_for(0.0123)),
            Interval(0.0123, 0.01, 0.02),
            "$0.0123 ($0.0100 to $0.0200)",
        ),
    ],
)
def test_intervals_are_rounded_outward_in_their_own_units(scale, interval, shown):
    assert scale.interval(interval) == shown


@pytest.mark.parametrize(
    ("scale", "bar", "shown"),
    [
        (POINTS, Bar(minimum=-0.05), "≥ −5.0"),
        (POINTS, Bar(-0.05, 0.05), "−5.0 to +5.0"),
        (Scale("rate", 1), Bar(minimum=0.9995), "≥ 99.95%"),
        (Scale("latency_ms", 0), Bar(maximum=800), "≤ 800 ms"),
    ],
)
def test_a_bar_keeps_the_digits_that_the_policy_gave_it(scale, bar, shown):
    assert scale.bar(bar) == shown
