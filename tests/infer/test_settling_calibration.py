"""Seeded cuts of the calibration of rules over the suite, and of the whole gate.

At 60% confidence an error is allowed one time in five, so few runs tell that from twice as often.
"""

import itertools
from functools import partial

import false_breaks
import numpy as np
import over_suite
import pytest
import whole_gate
from scipy.stats import binom
from simulation import PASS_FAIL, coin_flips

RUNS, ALLOWED = 40, 0.2
LOOSE = {"confidence_level": 0.6}
MOST_ERRORS = RUNS * ALLOWED


def test_these_cuts_would_catch_a_doubled_error():
    assert binom.cdf(MOST_ERRORS, RUNS, 2 * ALLOWED) < 0.01


@pytest.mark.parametrize("scenario", over_suite.SCENARIOS)
def test_a_rule_over_the_suite_errs_no_more_than_allowed(scenario):
    assert max(over_suite.errors(scenario, RUNS, max_repeats=2, **LOOSE)) <= MOST_ERRORS


@pytest.mark.parametrize(
    "scenario",
    [partial(over_suite.groups, declared=False), partial(over_suite.noisy_judge, drawn_again=False)],
    ids=["groups ignored", "one verdict for every repeat"],
)
def test_counting_one_observation_many_times_errs_more(scenario):
    assert max(over_suite.errors(scenario, RUNS, **LOOSE)) > MOST_ERRORS


def test_reruns_add_no_more_than_their_budget():
    errors = over_suite.errors(over_suite.replay, RUNS, reruns=2, max_repeats=1, **LOOSE)
    assert max(errors) <= RUNS * (ALLOWED + 0.005)


def test_one_look_at_two_kinds_of_case_spends_nearly_all_of_its_share_and_no_more():
    _, false_pass, false_fail = over_suite.worst_of_two_kinds(50, 0.1)
    assert 0.025 / 8 < max(false_pass, false_fail) <= 0.025 / 4


def test_the_search_agrees_with_trying_every_outcome():
    kinds = [(2, 0.9, 0.5), (1, 0.25, 0.75)]
    chances = np.array([each for count, *sides in kinds for each in [sides] * count])
    expected = np.zeros((4, 4))
    for outcome in itertools.product((0, 1), repeat=6):
        passed = np.reshape(outcome, (3, 2))
        change = passed[:, 1] - passed[:, 0]
        expected[(change > 0).sum(), (change < 0).sum()] += np.where(passed, chances, 1 - chances).prod()
    np.testing.assert_allclose(over_suite.outcomes(kinds), expected, atol=1e-12)


def test_chance_breaks_no_more_than_allowed_even_where_scores_never_tie():
    noise, criterion = false_breaks.never_tying, false_breaks.ONE_TO_FIVE
    assert false_breaks.false_breaks(noise, 10, RUNS, criterion, **LOOSE) <= MOST_ERRORS


def one_noisy_slice(rng, size):
    both = np.where(np.arange(size) % false_breaks.CATEGORIES, 1, 0.5)
    return coin_flips(rng, both, both)


@pytest.mark.parametrize(
    ("noise", "criterion"),
    [(one_noisy_slice, PASS_FAIL), (false_breaks.one_slice_graded_at_random, false_breaks.ONE_TO_FIVE)],
)
def test_chance_collapses_no_slice_even_where_one_is_all_noise(noise, criterion):
    runs = 250
    assert binom.cdf(runs * 0.025, runs, 0.05) < 0.05
    assert false_breaks.false_collapses(noise, 50, runs, criterion) <= runs * 0.025


@pytest.mark.parametrize("name", whole_gate.TARGETED)
@pytest.mark.parametrize("column", [0, 1], ids=whole_gate.SUITES)
def test_a_cut_of_the_whole_gate_is_in_line_with_its_target(name, column):
    """So few runs refute only a rate that is far off, and the benchmark holds the target itself."""
    runs, row = 12, whole_gate.ROWS[name]
    outcome = whole_gate.play(list(whole_gate.SUITES.values())[column], row.edit, runs)
    fewest, most = binom.ppf(0.01, runs, row.at_least[column]), binom.ppf(0.99, runs, row.at_most[column])
    assert fewest <= outcome.count(row.counted) <= most
    assert outcome.calls <= 1.25 * row.most_calls[column]
    assert outcome.false_breaks <= 1
