"""Measure the promises of docs/statistics.md. Prints its tables, and exits 1 if one is broken.

python benchmarks/calibration.py [exact] [simulated] [unlike] [suite] [breaks] [gate] [others]
                                 [command] [planner] [speed]
"""

import gc
import itertools
import math
import sys
import time
from functools import cache

import numpy as np
from false_breaks import breaks
from over_suite import suite, unlike
from real_edits import command
from scipy.stats import binom
from tables import share, table, title
from whole_gate import gate, others

from oloproof_action.decide.bars import decide_interval
from oloproof_action.decide.looks import decide_rules
from oloproof_action.infer.gaffke import chance_below, lower_bound, upper_bound
from oloproof_action.infer.inference import infer
from oloproof_action.infer.planner import cases_needed
from oloproof_action.records import (
    Bar,
    Case,
    Criterion,
    Decision,
    Drawn,
    Evidence,
    Failure,
    Interval,
    Judgment,
    Measurements,
    Origin,
)
from oloproof_action.suite.policy import Policy

ALPHA = 0.025
MARGINS = (0.02, 0.03, 0.05, 0.075, 0.1)
CASES_ALLOWED = {0.0: 72, 0.04: 187, 0.1: 364, 0.2: 670}  # by the share of cases that disagree

# Exact enumeration of paired pass/fail suites. A method says whether its lower bound reaches `bar`.


def gaffke(cases, fixed, broke, bar):
    counts = np.array([fixed, broke + 1, cases - fixed - broke], dtype=float)
    return chance_below(np.array([1.0, -1.0, 0.0]) - bar, counts) <= ALPHA


def wald(cases, fixed, broke, bar):
    mean = (fixed - broke) / cases
    return mean - 1.959964 * math.sqrt(max((fixed + broke) / cases - mean**2, 0) / cases) >= bar


def bootstrap(cases, fixed, broke, bar):
    """The percentile bootstrap with infinitely many resamples: an n-fold convolution."""
    length = 2 ** (2 * cases).bit_length()
    one = np.fft.rfft(np.array([broke, cases - fixed - broke, fixed]) / cases, length)
    return np.fft.irfft(one**cases)[: math.ceil(cases * (1 + bar) - 1e-9)].sum() < ALPHA


@cache
def frontier(method, cases, bar):
    """For each number of fixed cases, the most broken ones with which the bound reaches the bar."""
    most, broke = [], -1
    for fixed in range(int(binom.isf(1e-9, cases, 0.2 + max(bar, 0) / 2)) + 1):
        # Only Wald can be hurt by one more fixed case, so only it starts afresh.
        broke = -1 if method is wald and fixed < 5 else min(broke, cases - fixed)
        while fixed + broke < cases and method(cases, fixed, broke + 1, bar):
            broke += 1
        most.append(broke)
    return np.array(most)


def chance_of_reaching(method, cases, bar, truth, disagreeing):
    """For each rate of disagreement. The last billionth of the outcomes is counted as reaching it."""
    most = frontier(method, cases, bar)
    fixed, rates = np.arange(len(most)), np.array(disagreeing, ndmin=1)[:, None]
    fixing, breaking = np.maximum(rates + truth, 0) / 2, np.maximum(rates - truth, 0) / 2
    reached = binom.pmf(fixed, cases, fixing) * binom.cdf(most, cases - fixed, breaking / (1 - fixing))
    return reached.sum(axis=1) + binom.sf(fixed[-1], cases, fixing[:, 0])


def worst_error(method, decision, sizes, margins=MARGINS):
    """With the truth on the margin, where errors are likeliest. A FAIL is a PASS with the sides swapped."""
    bars = [-margin if decision is Decision.PASS else margin for margin in margins]
    return max(
        chance_of_reaching(method, cases, bar, bar, np.linspace(abs(bar), 0.4, 39)).max()
        for cases in sizes
        for bar in bars
    )


def fewest_cases(method, disagreeing):
    """With which a change that makes no difference passes a 5-point margin 80% of the time."""
    sizes = itertools.count(20)
    return next(n for n in sizes if chance_of_reaching(method, n, -0.05, 0.0, disagreeing)[0] >= 0.8)


def exact():
    rows, kept = [], True
    for name, method in {"Gaffke": gaffke, "Wald": wald, "Percentile bootstrap": bootstrap}.items():
        sizes = range(20, 501, 1 if method is gaffke else 20)  # a few sizes are enough to convict the others
        errors = [worst_error(method, decision, sizes) for decision in (Decision.PASS, Decision.FAIL)]
        needed = [fewest_cases(method, rate) for rate in CASES_ALLOWED]
        rows.append([name, *(f"{error:.3%}" for error in errors), " / ".join(map(str, needed))])
        if method is gaffke:
            kept = max(errors) <= ALPHA and all(map(int.__le__, needed, CASES_ALLOWED.values()))
    rows.append(["`oloproof` 0.1.0a20 (quoted, not run)", "0.26%", "–", "107 / 317 / 688 / 1430"])
    table(["Method", "Worst false PASS", "Worst false FAIL", "Cases at 0 / 4 / 10 / 20% disagreement"], rows)
    return kept


# Simulations through the code that decides. In each the head is truly worse by exactly the margin.
# A scenario returns whether the gate erred, and whether the usual shortcut did.


def decision(base, head, margin, top=1, group=None, category=None, looks=(1,)):
    """Scores are cases × repeats, and NaN where the call failed."""
    cases = [
        Case(str(n), group_id=group and str(n // group), metadata={"category": category and n // category})
        for n in range(len(base))
    ]
    judgments = [
        judgment(side, case, repeat, None if math.isnan(score) else score, top)
        for side, scores in (("base", base), ("head", head))
        for case, repeats in enumerate(np.reshape(scores, (len(cases), -1)).astype(float).tolist())
        for repeat, score in enumerate(repeats)
    ]
    draws = [Drawn(repeats, rerun=rerun) for rerun, repeats in enumerate(looks)]
    measured = Measurements(cases, [Criterion("it", (0, top), top == 1)], (), judgments, draws)
    rule = {"id": "gate", "metric": "it", "margin": margin, "per": category and "metadata.category"}
    findings = decide_rules(infer(Evidence(measurements=measured)), Policy(rules=[rule]))
    return max((finding.decision for finding in findings), key=lambda found: found.severity)


def judgment(side, case, repeat, score, top):
    make = _shared_judgment if top == 1 else _shared_judgment.__wrapped__
    return make(side, case, repeat, score)


@cache
def _shared_judgment(side, case, repeat, score):
    return Judgment(
        side,
        str(case),
        repeat,
        "it",
        score,
        Failure("timeout", origin=Origin.PROVIDER) if score is None else None,
    )


def passes(differences, margin):
    return lower_bound(differences, -1, ALPHA) >= -margin


def skewed_scores(rng):
    """200 scores near 9 of 10, a few of which collapse to 0. Shortcut: a Wald interval."""
    base, head = rng.uniform(8, 10, (2, 200))
    head[rng.random(200) < 0.5 / 9] = 0
    change = head - base
    shortcut = change.mean() - 1.96 * change.std(ddof=1) / math.sqrt(200) >= -0.5
    return decision(base, head, 0.5, top=10) is Decision.PASS, shortcut


def groups_that_break_together(rng):
    """150 groups of 4 cases. Shortcut: counting cases as independent."""
    base, head = np.ones(600), np.repeat(rng.random(150) >= 0.05, 4)
    return decision(base, head, 0.05, group=4) is Decision.PASS, passes(head - base, 0.05)


def failures_that_go_missing(rng):
    """400 cases; half of the head's failures time out instead. Shortcut: dropping those."""
    base, head = (rng.random(400) < 0.98) * 1.0, (rng.random(400) < 0.93) * 1.0
    head[(head == 0) & (rng.random(400) < 0.5)] = np.nan
    change = head - base
    return decision(base, head, 0.05) is Decision.PASS, passes(change[~np.isnan(change)], 0.05)


def ten_reruns(rng):
    """120 cases, 40% of them coin flips. Shortcut: replacing the evidence until it passes."""
    flipping = rng.random((120, 1)) < 0.4
    base, head = (rng.random((120, 31)) < np.where(flipping, chance, 1) for chance in (0.5, 0.25))
    shortcut = any(passes(head[:, attempt] * 1.0 - base[:, attempt], 0.1) for attempt in range(11))
    return decision(base, head, 0.1, looks=range(1, 32, 3)) is Decision.PASS, shortcut


def twenty_slices(rng):
    """False FAIL of a `per:` rule on 20 slices of 40 noisy cases. Shortcut: no correction."""
    base, head = (rng.random(800) < 0.55) * 1.0, rng.random(800) < 0.45
    shortcut = any(upper_bound(change, 1, ALPHA) < -0.1 for change in np.split(head - base, 20))
    return decision(base, head, 0.1, category=40) is Decision.FAIL, shortcut


# Each with its runs and the error that it is allowed.
SCENARIOS = {
    skewed_scores: (3000, ALPHA),
    groups_that_break_together: (3000, ALPHA),
    failures_that_go_missing: (3000, ALPHA),
    ten_reruns: (1500, ALPHA + 0.005),
    twenty_slices: (1000, ALPHA),
}


def errors(scenario, runs):
    rng = np.random.default_rng(1)
    return np.sum([scenario(rng) for _ in range(runs)], axis=0).tolist()


def simulated():
    rows, kept = [], True
    for scenario, (runs, allowed) in SCENARIOS.items():
        ours, shortcut = errors(scenario, runs)
        error = share(ours, runs)
        rows.append([title(scenario.__name__), runs, error, f"{allowed:.1%}", f"{shortcut / runs:.1%}"])
        kept &= ours / runs <= allowed
    table(["Scenario", "Runs", "Error (95% interval)", "Allowed", "The shortcut's error"], rows)
    return kept


# The planner. Plan from an undecided run of 50 cases, add the cases that it asks for, and decide again.


def flipping(rate):
    return lambda rng, size: rng.choice([-1.0, 0.0, 1.0], size, p=[rate / 2, 1 - rate, rate / 2])


def repeated(rng, size):
    """Three repeats a side; a fifth of the cases are coin flips."""
    return (rng.random(size) < 0.2) * (rng.binomial(3, 0.5, size) - rng.binomial(3, 0.5, size)) / 3


def rubric(rng, size):
    return np.clip(rng.laplace(0, 1.2, size), -10, 10)


# How values are drawn, their range, the bar, and whether they are differences.
PLANS = {
    "pass/fail, 4% flip": (flipping(0.04), (-1, 1), Bar(-0.05), True),
    "pass/fail, 10% flip": (flipping(0.1), (-1, 1), Bar(-0.05), True),
    "pass/fail, 20% flip": (flipping(0.2), (-1, 1), Bar(-0.05), True),
    "equivalence, 10% flip": (flipping(0.1), (-1, 1), Bar(-0.05, 0.05), True),
    "repeats or groups of 3": (repeated, (-1, 1), Bar(-0.05), True),
    "scores from 0 to 10": (rubric, (-10, 10), Bar(-0.4), True),
    "floor of 80%, truly 90%": (lambda rng, size: (rng.random(size) < 0.9) * 1.0, (0, 1), Bar(0.8), False),
    "ceiling of 0.3, truly 0.25": (lambda rng, size: rng.beta(1, 3, size), (0, 1), Bar(None, 0.3), False),
}


def as_assumed(pilot, paired):
    """New values as the plan's sentence describes them."""
    if paired and np.isin(pilot, (-1, 0, 1)).all():
        return flipping((np.count_nonzero(pilot) + 1) / (len(pilot) + 2))
    return lambda rng, size: rng.choice(pilot - paired * pilot.mean(), size)


def delivered(name, pilots, futures):
    """How often plans passed: where their assumption held, and where new cases came from the true source."""
    draw, span, bar, paired = PLANS[name]
    rng = np.random.default_rng(1)

    def decide(values):
        lower = None if bar.minimum is None else lower_bound(values, span[0], ALPHA)
        upper = None if bar.maximum is None else upper_bound(values, span[1], ALPHA)
        return decide_interval(Interval(None, lower, upper), bar)

    plan_for = cache(lambda values: cases_needed(values, span, bar, ALPHA, paired))
    passed = []
    while len(passed) < pilots * futures:
        pilot = np.sort(draw(rng, 50))
        # The product plans only while the estimate is on the right side of the bar.
        promising = decide_interval(Interval(None, pilot.mean(), pilot.mean()), bar) is Decision.PASS
        if promising and decide(pilot) is not Decision.PASS and (plan := plan_for(tuple(pilot))):
            sources = as_assumed(pilot, paired), draw
            for _ in range(futures):
                suites = (np.append(pilot, source(rng, plan.total - 50)) for source in sources)
                passed.append([decide(suite) is Decision.PASS for suite in suites])
    return np.mean(passed, axis=0).tolist()


def planner():
    rates = {name: delivered(name, pilots=60, futures=30) for name in PLANS}
    rows = [[name, *(f"{rate:.0%}" for rate in pair)] for name, pair in rates.items()]
    table(["Rule", "Passed when the assumption held", "Passed with cases from the true source"], rows)
    return all(0.78 <= assumed <= 0.9 for assumed, _ in rates.values())


def speed():
    rng = np.random.default_rng(1)
    samples = {
        "pass/fail": flipping(0.08)(rng, 100_000),
        "distinct scores": rng.uniform(-1, 1, 100_000),
        "distinct, nearly tied scores": rng.normal(0, 1e-7, 100_000),
    }
    seconds = {
        name: [
            timed(lambda v=values: (lower_bound(v, -1, ALPHA), upper_bound(v, 1, ALPHA))),
            timed(lambda v=values: cases_needed(v, (-1, 1), Bar(-0.002, 0.002), ALPHA, paired=True)),
        ]
        for name, values in samples.items()
    }
    rows = [[name, *(f"{taken:.2f} s" for taken in pair)] for name, pair in seconds.items()]
    table(["100,000 cases", "Interval (CPU time)", "Plan (CPU time)"], rows)
    return max(map(max, seconds.values())) < 1


def timed(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    gc.set_threshold(100_000)  # the simulations make millions of records, and no cycles
    every_part = (exact, simulated, unlike, suite, breaks, gate, others, command, planner, speed)
    parts = {part.__name__: part for part in every_part}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    broken = [name for name in sys.argv[1:] or parts if not parts[name]()]
    sys.exit(f"Broken: {', '.join(broken)}" if broken else 0)
