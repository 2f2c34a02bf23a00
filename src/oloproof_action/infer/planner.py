"""How many cases a rule needs. A plan never enters a decision."""

from bisect import bisect_left

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from oloproof_action.infer.gaffke import Floats, chance_below
from oloproof_action.records import Bar, Range

# A plan passes 4 times in 5, so it turns on the futures around the unluckiest fifth.
_DOUBTFUL = np.linspace(0.14, 0.26, 13)
# Plans are round numbers, since more digits would claim more than the assumption can give.
_LARGE_SIZES = [digits * 10**zeros for zeros in (1, 2, 3, 4) for digits in range(10, 100)]
_SIZES = [*range(1, 100), *_LARGE_SIZES, 10**6]


class Plan(Struct, frozen=True):
    total: int
    assumption: str  # a clause that starts with "if"


class Outlook(Struct, frozen=True):
    """The values that a case not yet written may take, and the chance of each."""

    values: Floats
    chances: Floats


def cases_needed(values: ArrayLike, span: Range, bar: Bar, alpha: float, paired: bool) -> Plan | None:
    """Return the size at which the suite, keeping the observed `values`, would pass 4 times in 5."""
    observed = np.asarray(values, dtype=float)
    minimum_allows_a_tie = bar.minimum is None or bar.minimum < 0
    maximum_allows_a_tie = bar.maximum is None or bar.maximum > 0
    could_tie = paired and minimum_allows_a_tie and maximum_allows_a_tie
    if could_tie and np.isin(observed, (0.0, *span)).all():
        rate = (np.count_nonzero(observed) + 1) / (len(observed) + 2)
        outlook = flips(rate, span)
        assumption = f"if nothing really changed and {_percent(rate)} of cases keep flipping"
    elif not len(observed):
        return None
    elif could_tie:
        # A small sample tends to miss the rare large swing, so one more is added, half up and half down.
        centred = observed - observed.mean()
        swing = np.abs(centred).max()
        with_swing = np.concatenate([centred, centred, [-swing, swing]])
        outlook = _resembling(np.clip(with_swing, *span))
        assumption = "if nothing really changed and scores keep varying as they did"
    else:
        outlook = _resembling(observed)
        assumption = f"if the {'change' if paired else 'result'} seen so far holds for new cases"
    total = size_to_pass(outlook, span, bar, alpha, observed)
    return None if total is None else Plan(total, assumption)


def flips(rate: float, span: Range, drop: float = 0.0) -> Outlook:
    """Return paired pass/fail results where a share `drop` breaks, and a share `rate` flips by chance."""
    broke = min(1.0, drop + rate / 2)
    fixed = min(1 - broke, rate / 2)
    unchanged = 1 - broke - fixed
    worst, best = span
    values = np.array([worst, 0.0, best])
    chances = np.array([broke, unchanged, fixed])
    return Outlook(values, chances)


def size_to_pass(
    outlook: Outlook, span: Range, bar: Bar, alpha: float, observed: ArrayLike = ()
) -> int | None:
    """Return the size at which `observed` and new cases pass 4 times in 5, or None if a million do not."""
    seen = np.asarray(observed, dtype=float)
    kept, kept_counts = _tally(seen)
    values = np.append(outlook.values, kept)
    bottom, top = span
    # For each end of the bar, how far every value lies on its good side: new, kept, then the worst one.
    ends = []
    if bar.minimum is not None:
        ends.append(np.append(values, bottom) - bar.minimum)
    if bar.maximum is not None:
        ends.append(bar.maximum - np.append(values, top))
    settled = np.append(kept_counts, 1.0)
    new = len(outlook.values)
    tries = max(4000, 60_000 // new)

    def passes(future: Floats) -> bool:
        counts = np.append(future, settled)
        return all(gaps[-1] >= 0 or chance_below(gaps, counts) <= alpha for gaps in ends)

    def is_enough(total: int) -> bool:
        # The seed is fixed so that the same evidence gets the same plan.
        generator = np.random.default_rng(0)
        futures = generator.multinomial(total - len(seen), outlook.chances, tries)
        # Rank the futures by a z-score, which is cheap, and give the real test only to the doubtful ones.
        scores = []
        for gaps in ends:
            new_gaps = gaps[:new]
            settled_gaps = gaps[new:]
            lead = futures @ new_gaps + settled @ settled_gaps
            squares = futures @ new_gaps**2 + settled @ settled_gaps**2
            scores.append(lead / np.sqrt(squares + 1e-300))
        unluckiest_first = np.argsort(np.min(scores, axis=0))
        doubtful = futures[unluckiest_first[(_DOUBTFUL * tries).astype(int)]]
        return sum(map(passes, doubtful)) > len(doubtful) / 2

    sizes = [size for size in _SIZES if size > len(seen)]
    found = bisect_left(sizes, True, key=is_enough)
    return sizes[found] if found < len(sizes) else None


def _resembling(values: Floats) -> Outlook:
    points, counts = _tally(values)
    return Outlook(points, counts / counts.sum())


def _tally(values: Floats) -> tuple[Floats, Floats]:
    """Return the values and their counts, on few enough points to simulate quickly."""
    points, counts = np.unique(values, return_counts=True)
    if len(points) <= 48:
        return points, counts.astype(float)
    # Sharing each value between its two neighbours on a grid keeps the mean, and nearly the variance.
    steps = np.linspace(0, 1, 24)
    evenly_spaced = points[0] + steps * (points[-1] - points[0])
    grid = np.union1d(np.quantile(values, steps), evenly_spaced)
    places = np.interp(values, grid, np.arange(len(grid)))
    below, toward_next = np.divmod(places, 1)
    neighbours = np.append(below, below + 1).astype(int)
    weights = np.append(1 - toward_next, toward_next)
    shares = np.bincount(neighbours, weights, len(grid))
    return grid, shares[: len(grid)].astype(float)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
