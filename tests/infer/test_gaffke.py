import math

import numpy as np
import pytest
from scipy.stats import beta

from oloproof_action.infer.gaffke import chance_below, lower_bound, upper_bound

ALPHA = 0.025


def exact_chance_below(gaps):
    """A race between two chains of exponential waits, solved by recursion: no integral, no rounding."""
    above, below = gaps[gaps > 0], -gaps[gaps < 0]
    row = [1.0] * (len(below) + 1)
    for p in above:
        row[0] = 0.0
        for j, q in enumerate(below, 1):
            row[j] = (q * row[j] + p * row[j - 1]) / (p + q)
    return row[-1]


def samples(seed, count, largest=120):
    """Values in [-1, 1], in the shapes that strain the integral."""
    rng = np.random.default_rng(seed)
    shapes = [
        lambda n: rng.uniform(-1, 1, n),
        lambda n: rng.choice([-1.0, 0.0, 1.0], n, p=[0.03, 0.94, 0.03]),
        lambda n: rng.integers(-3, 4, n) / 3,
        lambda n: rng.normal(0, 1e-6, n),
        lambda n: np.clip(rng.standard_cauchy(n) / 1000, -1, 1),
        lambda n: 1 - 2 * rng.beta(0.1, 5, n),
        lambda n: 2 * rng.beta(0.1, 5, n) - 1,
    ]
    return [shapes[i % len(shapes)](rng.integers(1, largest)) for i in range(count)]


# The first three rows are from R's exact2x2 1.7.0, and the rest from a separate prototype.
@pytest.mark.parametrize(
    ("cases", "fixed", "broke", "missing", "lower", "upper", "digits"),
    [
        (21, 1, 7, 0, -0.5455, 0.0204, 4),
        (72, 0, 0, 0, -0.0499, 0.0499, 4),
        (100, 3, 5, 0, -0.0906, 0.0485, 4),
        (3, 0, 1, 0, -0.905701, 0.631597, 6),
        (50, 0, 0, 0, -0.071122, 0.071122, 6),
        (50, 1, 2, 0, -0.123640, 0.079592, 6),
        (200, 8, 3, 0, -0.012866, 0.065592, 6),
        (200, 0, 20, 0, -0.150213, -0.055292, 6),
        (200, 0, 0, 3, -0.043208, 0.018275, 6),
        (10, 10, 0, 0, 0.383006, 1.0, 6),
        (10, 0, 10, 0, -1.0, -0.383006, 6),
        (100_000, 0, 0, 0, -0.000037, 0.000037, 6),
        (100_000, 4000, 4300, 0, -0.004796, -0.001205, 6),
    ],
)
def test_reference_intervals(cases, fixed, broke, missing, lower, upper, digits):
    counts = [fixed, broke, missing, cases - fixed - broke - missing]
    assert round(lower_bound(np.repeat([1, -1, -1, 0], counts), -1, ALPHA), digits) == lower
    assert round(upper_bound(np.repeat([1, -1, 0, 0], counts), 1, ALPHA), digits) == upper


def test_the_integral_matches_the_exact_recursion():
    rng = np.random.default_rng(1)
    for values in samples(1, 70):
        values = np.append(values, -1)
        gaps = values - (values.mean() + rng.normal(0, 2) * values.std() / math.sqrt(len(values)))
        points, counts = np.unique(gaps, return_counts=True)
        assert chance_below(points, counts) == pytest.approx(exact_chance_below(gaps), abs=1e-12)


@pytest.mark.parametrize("alpha", [0.25, ALPHA, 5e-6])
def test_the_bound_is_the_exact_quantile_rounded_outward(alpha):
    for values in samples(2, 42):
        bound = lower_bound(values, -1, alpha)
        assert exact_chance_below(np.append(values, -1) - bound) <= alpha or bound == -1
        assert exact_chance_below(np.append(values, -1) - bound - 1e-6) > alpha


@pytest.mark.parametrize("cases", [1, 2, 10, 72, 1000, 100_000])
@pytest.mark.parametrize("alpha", [ALPHA, 5e-5])
def test_pass_fail_data_gets_clopper_pearson(cases, alpha):
    for passed in {1, cases // 2, cases - 1, cases} - {0}:
        exact = beta.ppf(alpha, passed, cases - passed + 1)
        assert exact - 1e-8 <= lower_bound(np.arange(cases) < passed, 0, alpha) <= exact
        assert 1 - exact <= upper_bound(np.arange(cases) >= passed, 1, alpha) <= 1 - exact + 1e-8


def test_many_distinct_values_agree_with_the_normal_limit():
    values = np.random.default_rng(3).uniform(-1, 1, 20_000)
    normal = values.mean() - 1.96 * values.std() / math.sqrt(len(values))
    assert normal - 1e-4 < lower_bound(values, -1, ALPHA) < normal


def test_order_does_not_matter():
    rng = np.random.default_rng(4)
    for values in samples(4, 28):
        assert lower_bound(rng.permutation(values), -1, ALPHA) == lower_bound(values, -1, ALPHA)


def test_raising_a_value_never_lowers_a_bound():
    rng = np.random.default_rng(5)
    for values in samples(5, 56):
        raised, which = values.copy(), rng.integers(len(values))
        raised[which] = rng.uniform(values[which], 1)
        assert lower_bound(raised, -1, ALPHA) >= lower_bound(values, -1, ALPHA) - 1e-9
        assert upper_bound(raised, 1, ALPHA) >= upper_bound(values, 1, ALPHA) - 1e-9


@pytest.mark.parametrize("scale", [1e-200, 10, 1e200])
def test_units_do_not_matter(scale):
    for values in samples(6, 7):
        scaled = lower_bound((values + 3) * scale, 2 * scale, ALPHA) / scale - 3
        assert scaled == pytest.approx(lower_bound(values, -1, ALPHA), abs=1e-8)


@pytest.mark.parametrize("values", [[], [0], [1], [0.3], [0] * 50, [1] * 50, [0.3] * 5000, [1e-300, 0]])
@pytest.mark.parametrize("alpha", [0.25, ALPHA, 1e-11, 1e-30])
def test_degenerate_samples_get_a_real_interval(values, alpha):
    lower, upper = lower_bound(values, 0, alpha), upper_bound(values, 1, alpha)
    assert 0 <= lower < upper <= 1
    assert lower <= np.mean(values) <= upper if values else (lower, upper) == (0, 1)


@pytest.mark.parametrize(
    ("gaps", "counts", "chance"),
    [
        ([-1, 0, 1], [1, 1, 0], 1),
        ([-1, 0, 0.5], [0, 1, 1], 0),
        ([-1, 1], [1, 9999], 0),
        ([-1, 1], [9999, 1], 1),
    ],
)
def test_values_far_to_one_side_of_the_bar_leave_no_doubt(gaps, counts, chance):
    assert chance_below(np.array(gaps, dtype=float), np.array(counts, dtype=float)) == chance
