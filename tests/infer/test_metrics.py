"""The numbers that people read: denominators, intervals, and the cases that changed."""

import pytest

from oloproof_action.infer.inference import infer
from oloproof_action.infer.metrics import overview
from oloproof_action.records import Interval, Look
from support.drawn import MARGIN, ONE_SYSTEM, evidence, policy


def figures(given, rule=MARGIN):
    return overview(infer(given), policy(rule), Look(given.measurements.repeats, 0.025), [])


def test_a_missing_case_is_bounded_and_never_a_regression():
    metric = figures(evidence(["1 !"] * 3 + ["1 1"] * 197)).metrics["label"]
    assert (metric.difference.lower, metric.difference.upper) == pytest.approx(
        (-0.043208, 0.018275), abs=1e-6
    )
    assert (metric.regressed, metric.missing) == ((), ("c0", "c1", "c2"))


def test_denominators_leave_out_dev_cases_and_lists_do_not():
    given = evidence(["1 0", "- -", "1 ?", "1 1", "1 1"], lambda n: {"split": None if n else "dev"})
    metric = figures(given).metrics["label"]
    head = metric.head
    assert (head.total, head.eligible, head.observed, head.missing, metric.groups) == (4, 3, 2, 1, 3)
    assert (head.estimate, metric.regressed, metric.failing) == (1, ("c0",), ("c0",))


def test_where_lower_is_better_a_rise_is_the_regression():
    metric = figures(evidence(["0 1", "1 0"]), MARGIN | {"direction": "max"}).metrics["label"]
    assert (metric.regressed, metric.fixed, metric.failing) == (("c0",), ("c1",), ("c0",))


def test_repeats_tell_flaky_from_broken_and_add_no_case():
    metric = figures(evidence(["111 000", "111 101", "011 111", "111 11?"])).metrics["label"]
    assert (metric.base.observed, metric.flaky, metric.regressed) == (4, ("c1", "c2"), ("c0", "c1"))
    deviation = pytest.approx(3**-0.5)
    assert metric.dispersion == {"base": {"c2": deviation}, "head": {"c1": deviation}}


def test_an_unchanged_system_differs_by_exactly_nothing():
    assert figures(evidence(["1 1"], subject=ONE_SYSTEM)).metrics["label"].difference == Interval(0, 0, 0)


@pytest.mark.parametrize("cases", [1, 2])
def test_the_smallest_suites_have_wide_intervals(cases):
    difference = figures(evidence(["1 1"] * cases)).metrics["label"].difference
    assert -1 <= difference.lower < -0.8 and 0.8 < difference.upper <= 1


def test_each_value_of_a_slice_has_its_row():
    given = evidence(
        ["1 0", "1 1", "1 0", "1 0"], lambda n: {"metadata": {"category": "bba"[n]} if n < 3 else {}}
    )
    rows = [(row.value, row.metric.regressed) for row in figures(given).slices]
    assert rows == [("a", ("c2",)), ("b", ("c0",))]
