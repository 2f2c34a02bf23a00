"""Exact one-sided tests: how likely is chance alone to make a pattern this strong?

SciPy is slow to load, so it is loaded when a run first needs it.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np


@lru_cache(maxsize=4096)
def chance_of_clustering(hits: int, inside: int, all_hits: int, everyone: int) -> float:
    """Return the chance that at least `hits` of `all_hits` land on `inside` of `everyone` (Fisher's test)."""
    if hits * everyone <= inside * all_hits:
        return 1.0
    from scipy.special import gammaln

    def log_choose(size: int, chosen: Any) -> Any:
        return gammaln(size + 1) - gammaln(chosen + 1) - gammaln(size - chosen + 1)

    as_many = np.arange(hits, min(inside, all_hits) + 1)
    log_ways = log_choose(all_hits, as_many) + log_choose(everyone - all_hits, inside - as_many)
    chance = np.exp(log_ways - log_choose(everyone, inside)).sum()
    return float(f"{chance:.10g}")  # so that a chance of one half is just that


def chance_of_fall(before: Sequence[float], after: Sequence[float]) -> float:
    """Return the chance that scores which are all alike rank so low after, against those before.

    This is the permutation test of the sum of ranks (Wilcoxon, 1945). On two values it is Fisher's test.
    """
    scores = [*before, *after]
    if len(set(scores)) <= 2:
        worst = min(scores)
        return chance_of_clustering(after.count(worst), len(after), scores.count(worst), len(scores))
    in_order = np.sort(scores)
    ranks = np.searchsorted(in_order, scores) + np.searchsorted(in_order, scores, "right")  # ties share
    observed = int(ranks[len(before) :].sum())
    if observed >= len(after) * len(scores):  # what is expected
        return 1.0
    ways = np.zeros((len(after) + 1, observed + 1))  # of choosing so many ranks, with such a sum
    ways[0, 0] = 1
    for rank in ranks[ranks <= observed]:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return float(ways[-1].sum() / math.comb(len(scores), len(after)))


def chance_of_imbalance(worse: int, better: int) -> float:
    """Return the sign test's p: noise is as likely to make a case better as worse."""
    if worse <= better:
        return 1.0
    return chance_of_at_least(worse, worse + better, 0.5)


def chance_of_at_least(hits: int, tries: int, chance: float) -> float:
    """Return the chance of so many hits or more, where each try hits with the given chance."""
    from scipy.special import bdtrc

    return float(bdtrc(hits - 1, tries, chance))
