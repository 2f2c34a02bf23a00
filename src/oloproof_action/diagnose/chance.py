"""Two exact one-sided tests: how likely is chance alone to make a pattern this strong?"""

import math


def of_clustering(hits: int, inside: int, all_hits: int, everyone: int) -> float:
    """Fisher's test: at least `hits` of `all_hits` land on `inside` of `everyone`."""
    if hits * everyone <= inside * all_hits:
        return 1.0
    ways = _log_choose(everyone, inside)
    return sum(
        math.exp(_log_choose(all_hits, k) + _log_choose(everyone - all_hits, inside - k) - ways)
        for k in range(hits, min(inside, all_hits) + 1)
    )


def of_imbalance(worse: int, better: int) -> float:
    """The sign test: noise is as likely to make a case better as worse."""
    if worse <= better:
        return 1.0
    moved = worse + better
    return sum(math.exp(_log_choose(moved, k) - moved * math.log(2)) for k in range(worse, moved + 1))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
