"""How often chance alone breaks a case or collapses a slice, where it has the best odds of doing so."""

import itertools

import numpy as np
from simulation import PASS_FAIL, Suite, chances, coin_flips, margin_policy
from tables import share, table

from oloproof_action.records import Criterion, Move, Reason

CATEGORIES = 5
ONE_TO_FIVE = Criterion("it", range=(1, 5), pass_fail=False)


def in_category(n):
    return {"metadata": {"category": n % CATEGORIES}}


def false_breaks(repeat_of, size, runs, criterion=PASS_FAIL, **keys):
    """Count the runs that call a case broken. Following every doubt to its end is the worst."""
    rng = np.random.default_rng(1)
    policy = margin_policy(over="traffic", confirm_calls=10**6, block_on=[], **keys)
    broken = 0
    for _ in range(runs):
        suite = Suite(size, repeat_of(rng, size), criteria=[criterion], single_cases=True)
        broken += any(test.move is Move.BROKE for test in suite.run(policy).findings.tests)
    return broken


def false_collapses(repeat_of, size, runs, criterion=PASS_FAIL):
    """Count the runs in which a slice collapses. No further repeat brings a case back, which is the worst."""
    rng = np.random.default_rng(1)
    policy = margin_policy(over="traffic")
    collapses = 0
    for _ in range(runs):
        findings = Suite(size, repeat_of(rng, size), in_category, [criterion]).run(policy).findings
        collapses += any(finding.reason is Reason.SLICE_COLLAPSED for finding in findings.built_in)
    return collapses


def unchanged(flaky):
    def repeat_of(rng, size):
        both = chances(rng, size, flaky)
        return coin_flips(rng, both, both)

    return repeat_of


def one_slice_graded_at_random(rng, size):
    is_steady = np.arange(size) % CATEGORIES > 0
    return lambda: np.where(is_steady, 5, rng.integers(1, 6, (2, size)))


def never_tying(rng, size):
    return lambda: rng.uniform(1, 5, (2, size))


def breaks():
    cells = [
        (f"{size} cases, {flaky:.0%} flaky", unchanged(flaky), size, runs, PASS_FAIL)
        for (size, runs), flaky in itertools.product({50: 300, 200: 100}.items(), (0.17, 0.87))
    ]
    cells.append(("20 cases, graded at random", never_tying, 20, 300, ONE_TO_FIVE))
    cells.append(("50 cases, one slice graded at random", one_slice_graded_at_random, 50, 300, ONE_TO_FIVE))
    rows, kept = [], True
    for name, repeat_of, size, runs, criterion in cells:
        counts = [count(repeat_of, size, runs, criterion) for count in (false_breaks, false_collapses)]
        rows.append([name, runs, *(share(count, runs) for count in counts)])
        kept &= max(counts) / runs <= 0.025
    table(["Suite", "Runs", "A case broke", "A slice collapsed"], rows)
    return kept
