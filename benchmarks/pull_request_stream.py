"""How many of a stream of pull requests stay undecided, and what each costs. The mix is an assumption."""

from typing import NamedTuple

import numpy as np
from simulated_source import SimulatedSource, chances, coin_flips, margin_policy, shifted
from tables import share, table

from oloproof_action import pipeline
from oloproof_action.gather.draws import Allowance
from oloproof_action.records import Decision, Purpose


class Kind(NamedTuple):
    touched: float  # the share of the cases whose requests it changes
    change: float  # in the true pass rate


TWENTY = [Kind(0, 0)] * 9 + [Kind(0.2, 0)] * 4 + [Kind(1, 0)] * 4 + [Kind(1, 0.05)] * 2 + [Kind(1, -0.15)]

# By the number of cases: the pull requests played, and the most undecided and calls that are allowed.
TARGETS = {50: (1000, 0.06, 180), 200: (2000, 0.01, 210)}
FLAKY = 0.17


def pull_request(rng, base, kind):
    """Return the head's chances, and flags for the cases whose requests differ."""
    touched = rng.permutation(len(base)) < kind.touched * len(base)
    if kind.change:
        return shifted(rng, base, kind.change), touched
    trading = np.flatnonzero(touched & (rng.random(len(base)) < 0.1))
    head = base.copy()
    head[trading] = base[np.roll(trading, 1)]
    return head, touched


def repeats_stored(size, policy):
    """Return how many repeats a push to main stores."""
    source = SimulatedSource(size, lambda: np.ones((2, size)))
    evidence = pipeline.gather(source, policy, Allowance(for_later=True))
    return evidence.measurements.repeats


def calls_made(draws, touched, stored):
    """Count the requests that reach the model: the base's unless stored, the head's where they differ."""
    calls = 0
    for draw in draws:
        on_base = [repeat for repeat in draw.repeats if draw.purpose is not Purpose.LOOK or repeat >= stored]
        calls += len(on_base) * len(draw.cases)
        calls += len(draw.repeats) * sum(touched[int(case.id)] for case in draw.cases)
    return calls


def play(size, pull_requests):
    """Return how many stayed undecided and the mean calls, over the suite and with replay and re-checks."""
    rng = np.random.default_rng(1)
    policy = margin_policy()
    stored = repeats_stored(size, policy)
    undecided = calls = 0
    for kind in TWENTY * (pull_requests // len(TWENTY)):
        base = chances(rng, size, FLAKY)
        head, touched = pull_request(rng, base, kind)
        source = SimulatedSource(size, coin_flips(rng, base, head, replayed=~touched), can_recheck=True)
        undecided += source.findings(policy).rules[0].decision is Decision.INSUFFICIENT_EVIDENCE
        calls += calls_made(source.draws, touched, stored)
    return undecided, calls / pull_requests


def stream():
    rows, kept = [], True
    for size, (pull_requests, most_undecided, most_calls) in TARGETS.items():
        undecided, calls = play(size, pull_requests)
        allowed = f"{most_undecided:.0%}, {most_calls}"
        rows.append([size, pull_requests, share(undecided, pull_requests), f"{calls:.0f}", allowed])
        kept &= undecided / pull_requests <= most_undecided and calls <= most_calls
    table(["Cases", "Pull requests", "Undecided", "Calls for each", "Allowed"], rows)
    return kept
