import pytest
from scipy.stats import binom, binomtest

from oloproof_action.infer.agreement import agreement, kappa, labels_needed
from oloproof_action.records import Interval, Validation

ALPHA = 0.025


@pytest.mark.parametrize(("labels", "agreed"), [(1, 0), (1, 1), (48, 45), (113, 101), (30, 30)])
def test_agreement_is_clopper_pearson(labels, agreed):
    exact = binomtest(agreed, labels).proportion_ci()
    found = agreement(Validation(labels, agreed, 0), ALPHA)
    assert found.estimate == agreed / labels
    assert (found.lower, found.upper) == pytest.approx((exact.low, exact.high), abs=1e-8)


def test_no_labels_say_nothing():
    assert agreement(Validation(0, 0, 0), ALPHA) == Interval(None, 0, 1)
    assert labels_needed(Validation(0, 0, 0), 0.8, ALPHA) is None


def test_the_labels_needed_would_admit_the_judge_four_times_in_five():
    total = labels_needed(Validation(20, 18, 0), 0.8, ALPHA)
    enough = next(k for k in range(total) if agreement(Validation(total, k, 0), ALPHA).lower >= 0.8)
    assert 0.78 <= binom.sf(enough - 18 - 1, total - 20, 0.9) <= 0.9


def test_more_labels_do_not_help_a_judge_below_the_minimum():
    assert labels_needed(Validation(20, 15, 0), 0.8, ALPHA) is None


def test_kappa():
    judge = [1] * 20 + [1] * 5 + [0] * 10 + [0] * 15
    person = [1] * 20 + [0] * 5 + [1] * 10 + [0] * 15
    assert kappa(judge, person) == pytest.approx(0.4)
    assert kappa([0, 1, 2], [0, 1, 2]) == 1
    assert kappa([1, 1], [0, 0]) == 0
    assert kappa([1, 1], [1, 1]) is kappa([], []) is None
