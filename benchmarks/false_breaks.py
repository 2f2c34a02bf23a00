"""How often re-checks take a flip for a break, and how often they confirm a real one."""

import itertools

import numpy as np
from simulated_source import PASS_FAIL, SimulatedSource, chances, coin_flips, margin_policy
from tables import share, table

from oloproof_action.records import Criterion, Reason

CATEGORIES = 5
ONE_TO_FIVE = Criterion("it", range=(1, 5), pass_fail=False)


def in_category(n):
    return {"metadata": {"category": n % CATEGORIES}}


def false_confirmations(repeat_of, size, runs, **keys):
    """Count the runs that confirm a case. Every case is re-checked to the end, which is the worst."""
    rng = np.random.default_rng(1)
    policy = margin_policy(over="traffic", confirm_calls=10**6, **keys)
    sources = (SimulatedSource(size, repeat_of(rng, size), can_recheck=True) for _ in range(runs))
    return sum(bool(source.findings(policy).breaks.confirmed) for source in sources)


def false_collapses(repeat_of, size, runs, criterion=PASS_FAIL):
    """Count the runs in which a slice collapses. No re-check brings a case back, which is the worst."""
    rng = np.random.default_rng(1)
    policy = margin_policy(over="traffic")
    collapses = 0
    for _ in range(runs):
        findings = SimulatedSource(size, repeat_of(rng, size), in_category, criterion).findings(policy)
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


def real_breaks_confirmed(runs):
    """Count the runs that confirm all of three broken cases among 200, within the default allowance."""
    rng = np.random.default_rng(1)
    policy = margin_policy(over="traffic")
    confirmed = 0
    for _ in range(runs):
        base = chances(rng, 200, flaky=0.17)
        broken = rng.choice(np.flatnonzero(base == 1), 3, replace=False)
        head = base.copy()
        head[broken] = 0
        findings = SimulatedSource(200, coin_flips(rng, base, head), can_recheck=True).findings(policy)
        confirmed += set(map(str, broken)) <= set(findings.breaks.confirmed)
    return confirmed


def breaks():
    rows, kept = [], True
    for (size, runs), flaky in itertools.product({50: 500, 200: 200, 800: 150}.items(), (0.17, 0.87)):
        counts = [count(unchanged(flaky), size, runs) for count in (false_confirmations, false_collapses)]
        rows.append([size, f"{flaky:.0%}", runs, *(share(count, runs) for count in counts)])
        kept &= max(counts) / runs <= 0.025
    table(["Cases", "Flaky", "Runs", "A case confirmed", "A slice collapsed"], rows)
    runs = 2000
    collapses = false_collapses(one_slice_graded_at_random, 50, runs, ONE_TO_FIVE)
    table(["Runs", "A slice that is graded at random collapsed"], [[runs, share(collapses, runs)]])
    kept &= collapses / runs <= 0.025
    runs = 250
    confirmed = real_breaks_confirmed(runs)
    table(["Runs", "Three real breaks, all confirmed"], [[runs, share(confirmed, runs)]])
    return kept and confirmed / runs >= 0.95
