"""Exact one-sided tests: how likely is chance alone to make a pattern this strong?"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=4096)
def chance_of_clustering(hits: int, inside: int, all_hits: int, everyone: int) -> float:
    """Return the chance that at least `hits` of `all_hits` land on `inside` of `everyone` (Fisher's test)."""
    if hits * everyone <= inside * all_hits:
        return 1.0
    misses = everyone - all_hits
    log_ways = _log_choose(all_hits, hits) + _log_choose(misses, inside - hits)
    of_exactly = math.exp(log_ways - _log_choose(everyone, inside))
    so_far = np.arange(hits, min(inside, all_hits))
    hits_outside = all_hits - so_far
    misses_inside = inside - so_far
    misses_outside = misses - misses_inside
    # The chance of each further hit, as a share of the chance before it.
    shares = hits_outside * misses_inside / ((so_far + 1) * (misses_outside + 1))
    chance = of_exactly * (1 + shares.cumprod().sum())
    return float(f"{chance:.10g}")  # so that a chance of one half is just that


def _log_choose(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)


def chance_of_fall(before: Sequence[float], after: Sequence[float]) -> float:
    """Return the chance that scores which are all alike rank so low after, against those before.

    This is the permutation test of the sum of ranks (Wilcoxon, 1945). On two values it is Fisher's test.
    """
    scores = [*before, *after]
    if len(set(scores)) <= 2:
        worst = min(scores)
        hits = after.count(worst)
        all_hits = scores.count(worst)
        return chance_of_clustering(hits, len(after), all_hits, len(scores))
    in_order = np.sort(scores)
    ranks = np.searchsorted(in_order, scores) + np.searchsorted(in_order, scores, "right")  # ties share
    observed = int(ranks[len(before) :].sum())
    if observed >= len(after) * len(scores):  # what is expected
        return 1.0
    ways = np.zeros((len(after) + 1, observed + 1))  # of choosing so many ranks, with such a sum
    ways[0, 0] = 1
    for rank in ranks[ranks <= observed]:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    ways_as_low = ways[-1].sum()
    all_ways = math.comb(len(scores), len(after))
    return float(ways_as_low / all_ways)


def chance_of_imbalance(worse: int, better: int) -> float:
    """Return the sign test's p: noise is as likely to make a case better as worse."""
    if worse <= better:
        return 1.0
    return chance_of_at_least(worse, worse + better, 0.5)


def chance_of_at_least(hits: int, tries: int, chance: float) -> float:
    """Return the chance of so many hits or more, where each try hits with the given chance."""
    from scipy.special import bdtrc  # slow to load, and most runs do without it

    return float(bdtrc(hits - 1, tries, chance))
