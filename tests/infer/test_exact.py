"""The exact tests, against SciPy's."""

import itertools
import random

import pytest
from scipy.stats import binomtest, hypergeom, rankdata

from oloproof_action.infer.exact import chance_of_clustering, chance_of_fall, chance_of_imbalance


@pytest.mark.parametrize("everyone", [4, 30, 1000, 100_000])
def test_clustering_is_the_hypergeometric_tail_where_hits_exceed_their_share(everyone):
    luck = random.Random(everyone)
    for _ in range(100):
        inside, all_hits = luck.randint(1, everyone), luck.randint(1, everyone)
        share = inside * all_hits / everyone
        hits = min(int(share) + luck.randint(0, 4), inside, all_hits)
        expected = hypergeom.sf(hits - 1, everyone, all_hits, inside) if hits > share else 1
        assert chance_of_clustering(hits, inside, all_hits, everyone) == pytest.approx(expected, rel=1e-7)


def test_a_fall_has_the_chance_of_so_low_a_sum_of_ranks():
    luck = random.Random(0)
    for _ in range(100):
        before, after = ([luck.randint(1, 4) for _ in range(luck.randint(1, 5))] for _ in range(2))
        ranks = rankdata(before + after)
        observed = ranks[len(before) :].sum()
        sums = [sum(chosen) for chosen in itertools.combinations(ranks, len(after))]
        expected = sum(each <= observed for each in sums) / len(sums)
        is_a_fall = observed < len(after) * ranks.mean() - 1e-9
        assert chance_of_fall(before, after) == pytest.approx(expected if is_a_fall else 1)


@pytest.mark.parametrize(("worse", "better"), [(5, 0), (9, 3), (4, 4), (2, 7)])
def test_imbalance_is_the_sign_test(worse, better):
    expected = binomtest(worse, worse + better, alternative="greater").pvalue if worse > better else 1
    assert chance_of_imbalance(worse, better) == pytest.approx(expected)
