"""How often a rule over the suite errs, with the true drop exactly on its margin."""

import itertools
from collections import Counter
from functools import cache

import numpy as np
from simulation import Suite, chances, coin_flips, margin_policy, shifted
from tables import share, table, title

from oloproof_action.infer.gaffke import lower_bound
from oloproof_action.records import Criterion, Decision

# The exact search. The bound is stated for values that are alike, and those of a suite's cases are not.

CHANCES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
SHARES = (0.02, 0.04, 0.1, 0.2, 0.5, 0.8, 0.9)  # of the values, that are of the first kind


def two_kinds(values, margin):
    """Yield suites that drop by the margin. A kind is its count, and its chances on the base and the head."""
    for part, base, head, other_base in itertools.product(SHARES, CHANCES, CHANCES, CHANCES):
        first = round(part * values)
        other_head = other_base - (margin * values + first * (head - base)) / (values - first)
        # Turning passes into failures and swapping the sides gives the same differences.
        if base + head >= 1 and -1e-12 <= other_head <= 1 + 1e-12:
            yield (first, base, head), (values - first, other_base, other_head)


def outcomes(kinds):
    """Return the chance of each number of fixed values (rows) and of broken ones (columns)."""
    size = sum(count for count, _, _ in kinds) + 1
    fixing = np.exp(-2j * np.pi * np.fft.fftfreq(size))[:, np.newaxis]
    breaking = np.exp(-2j * np.pi * np.fft.rfftfreq(size))
    transform = 1
    for count, base, head in kinds:
        fixed, broke = (1 - base) * head, base * (1 - head)
        transform = transform * (1 - fixed - broke + fixed * fixing + broke * breaking) ** count
    return np.fft.irfft2(transform, (size, size))


@cache
def reaching(values, bar, alpha):
    """Flag the outcomes whose lower bound reaches the bar. It never falls when a value rises."""
    flags = np.zeros((values + 1, values + 1), dtype=bool)
    broke = 0
    for fixed in range(values + 1):
        while fixed + broke <= values:
            differences = np.repeat([1, -1, 0], [fixed, broke, values - fixed - broke])
            if lower_bound(differences, -1, alpha) < bar:
                break
            broke += 1
        flags[fixed, :broke] = True
    return flags


def worst_of_two_kinds(values, margin):
    """Return how many suites were tried, and the worst false PASS and false FAIL of one planned look."""
    alpha = 0.025 / 4  # of each look, with 50 cases
    passing = reaching(values, -margin, alpha)
    failing = reaching(values, margin, alpha).T  # a FAIL is a PASS with the sides swapped
    errors = [(each[passing].sum(), each[failing].sum()) for each in map(outcomes, two_kinds(values, margin))]
    return len(errors), *np.max(errors, axis=0)


def unlike():
    rows, worst = [], 0
    for values, margin in itertools.product((50, 100, 200, 400), (0.05, 0.1)):
        suites, *errors = worst_of_two_kinds(values, margin)
        rows.append([values, margin, suites, *(f"{error:.3%}" for error in errors)])
        worst = max(worst, *errors)
    table(["Cases × repeats", "Margin", "Suites", "Worst false PASS", "Worst false FAIL"], rows)
    return worst <= 0.025 / 4


# Simulations of whole runs. Each scenario returns a suite on which the head is worse by the margin.

MARGIN = 0.1
CASES = 30


def unlike_cases(rng):
    """Half of the cases are flaky, and the drop falls on a few."""
    base = chances(rng, CASES, flaky=0.5)
    return Suite(CASES, coin_flips(rng, base, shifted(rng, base, -MARGIN)))


def groups(rng, declared=True):
    """Groups of three cases that pass or fail together."""
    base = chances(rng, CASES // 2, flaky=0.87)
    by_group = coin_flips(rng, base, shifted(rng, base, -MARGIN))

    def case(n):
        return {"group_id": str(n // 3) if declared else None}

    return Suite(3 * len(base), lambda: np.repeat(by_group(), 3, axis=1), case)


def graded_scores(rng):
    """Each case scores near its own level, from 0.7 to 0.9. On the head, some answers collapse to 0."""
    level = rng.uniform(0.7, 0.9, CASES)

    def repeat():
        base, head = level + rng.uniform(-0.1, 0.1, (2, CASES))
        return base, head * (rng.random(CASES) >= MARGIN / level.mean())

    return Suite(CASES, repeat, criteria=[Criterion("it", pass_fail=False)])


def missing_repeats(rng):
    """Half of the head's failures time out instead, which leaves the bound for a PASS no slack."""
    flips = coin_flips(rng, np.full(CASES, 0.95), np.full(CASES, 0.95 - MARGIN))

    def repeat():
        base, head = flips()
        return base, np.where(~head & (rng.random(CASES) < 0.5), np.nan, head)

    return Suite(CASES, repeat)


def replay(rng):
    """The change touches a fifth of the cases, and the others get the base's answers."""
    touched = np.arange(CASES) < CASES / 5
    base = np.where(touched, rng.uniform(0.5, 1, CASES), rng.random(CASES))
    return Suite(CASES, coin_flips(rng, base, base - 5 * MARGIN * touched, replayed=~touched))


def noisy_judge(rng, drawn_again=True):
    """No answer varies, and half differ between the sides. Equal answers share each repeat's verdict."""
    differs = np.arange(CASES) < CASES / 2
    base = rng.uniform(0.5, 0.95, CASES)
    verdicts = coin_flips(rng, base, base - 2 * MARGIN * differs, replayed=~differs)
    first = verdicts()
    return Suite(CASES, verdicts if drawn_again else lambda: first)


SCENARIOS = (unlike_cases, groups, graded_scores, missing_repeats, replay, noisy_judge)


def errors(scenario, runs, reruns=0, **keys):
    """Return how many runs were a false PASS, and how many a false FAIL."""
    rng = np.random.default_rng(1)
    policy = margin_policy(MARGIN, confirmed_breaks="show", **keys)
    decided = Counter(scenario(rng).run(policy, reruns).findings.rules[0].decision for _ in range(runs))
    return decided[Decision.PASS], decided[Decision.FAIL]


def suite():
    cells = [(scenario, 400, 0, 0.025) for scenario in SCENARIOS] + [(replay, 200, 3, 0.03)]
    rows, kept = [], True
    for scenario, runs, reruns, allowed in cells:
        counts = errors(scenario, runs, reruns)
        shares = [share(count, runs) for count in counts]
        rows.append([title(scenario.__name__), reruns, runs, *shares, f"{allowed:.1%}"])
        kept &= max(counts) / runs <= allowed
    table(["Scenario", "Reruns", "Runs", "False PASS", "False FAIL", "Allowed"], rows)
    return kept
