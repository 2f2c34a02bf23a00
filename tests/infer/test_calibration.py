"""Quick, seeded cuts of benchmarks/calibration.py. Each shortcut must fail the check that the gate passes."""

import calibration
import numpy as np
import pytest
from calibration import ALPHA, bootstrap, chance_of_reaching, gaffke, wald, worst_error
from scipy.stats import binom, multinomial

from oloproof_action.infer.gaffke import lower_bound
from oloproof_action.records import Decision


@pytest.mark.parametrize("decision", [Decision.PASS, Decision.FAIL])
def test_exact_errors_stay_within_alpha(decision):
    assert 0.02 < worst_error(gaffke, decision, [20, 36, 72, 110, 183, 500], (0.02, 0.05, 0.1)) <= ALPHA


@pytest.mark.parametrize("method", [wald, bootstrap])
def test_the_usual_intervals_do_not(method):
    assert worst_error(method, Decision.PASS, [20]) == pytest.approx(0.98**20)


def test_the_enumeration_agrees_with_trying_every_outcome():
    passing = [
        counts
        for counts in (
            (fixed, broke, 24 - fixed - broke) for fixed in range(25) for broke in range(25 - fixed)
        )
        if lower_bound(np.repeat([1, -1, 0], counts), -1, ALPHA) >= -0.1
    ]
    every = multinomial.pmf(passing, 24, [0.15, 0.25, 0.6]).sum()
    assert chance_of_reaching(gaffke, 24, -0.1, -0.1, 0.4)[0] == pytest.approx(every, abs=1e-8)


@pytest.mark.parametrize(("disagreeing", "cases"), calibration.CASES_ALLOWED.items())
def test_no_change_passes_four_times_in_five(disagreeing, cases):
    assert chance_of_reaching(gaffke, cases, -0.05, 0, disagreeing)[0] >= 0.8


@pytest.mark.parametrize(
    ("scenario", "runs"),
    [
        (calibration.skewed_scores, 200),
        (calibration.groups_that_break_together, 50),
        (calibration.failures_that_go_missing, 20),
        pytest.param(calibration.ten_reruns, 25, marks=pytest.mark.heavy),
        pytest.param(calibration.twenty_slices, 30, marks=pytest.mark.heavy),
    ],
)
def test_simulated_errors_are_no_more_than_chance_allows(scenario, runs):
    ours, shortcut = calibration.errors(scenario, runs)
    assert ours <= binom.ppf(0.95, runs, calibration.SCENARIOS[scenario][1]) < shortcut


@pytest.mark.parametrize("name", ["pass/fail, 10% flip", "floor of 80%, truly 90%"])
def test_a_plan_delivers_about_four_in_five(name):
    assumed, _ = calibration.delivered(name, pilots=4, futures=100)
    assert 0.78 <= assumed <= 0.9
