"""How well a judge agrees with people's labels."""

import numpy as np
from numpy.typing import ArrayLike

from oloproof_action.infer.gaffke import Floats, lower_bound, upper_bound
from oloproof_action.infer.planner import cases_needed
from oloproof_action.records import Bar, Interval, Validation

_MOST_FAILURES = 500  # nobody labels more


def agreement(validation: Validation, alpha: float) -> Interval:
    """Return the share of labels that the judge matched, with its Clopper–Pearson interval."""
    return _share(validation.agreed, validation.labels, alpha)


def failures_caught(validation: Validation, alpha: float) -> Interval:
    """Return the share of labelled failures that the judge caught, with its interval."""
    return _share(validation.caught, validation.failures or 0, alpha)


def failures_needed(validation: Validation, minimum: float, alpha: float) -> int | None:
    """Return how many more labelled failures would show `minimum`, or None if more would not help.

    The judge is taken to go on catching the same share. Where there are too few labelled failures
    for even a perfect judge, it is taken to catch every further failure.
    """
    failures = validation.failures or 0
    caught = validation.caught
    if not minimum:
        return 0
    if failures and caught / failures > minimum:
        rate = caught / failures
    elif not _shows(failures, failures, minimum, alpha):
        rate = 1.0
    else:
        return None
    for more in range(_MOST_FAILURES):
        more_caught = int(rate * more)
        if _shows(caught + more_caught, failures + more, minimum, alpha):
            return more
    return None


def labels_needed(validation: Validation, minimum: float, alpha: float) -> int | None:
    """Return how many labels in all would show `minimum` 4 times in 5, if the judge agrees as it has.

    Return None if more labels would not help: the judge's agreement so far is no better than the minimum.
    """
    outcomes = _outcomes(validation.agreed, validation.labels)
    plan = cases_needed(outcomes, (0.0, 1.0), Bar(minimum=minimum), alpha, paired=False)
    return plan.total if plan else None


def kappa(judge: ArrayLike, person: ArrayLike) -> float | None:
    """Return Cohen's kappa, the agreement beyond chance, or None if both gave one label throughout."""
    labels, coded = np.unique(np.append(judge, person), return_inverse=True)
    if len(labels) < 2:
        return None
    judged, labelled = np.split(coded, 2)
    of_judge = np.bincount(judged, minlength=len(labels))
    of_person = np.bincount(labelled, minlength=len(labels))
    chance = of_judge @ of_person / len(judged) ** 2
    agreed = np.mean(judged == labelled)
    return float((agreed - chance) / (1 - chance))


def _shows(successes: int, total: int, minimum: float, alpha: float) -> bool:
    return lower_bound(_outcomes(successes, total), 0.0, alpha) >= minimum


def _share(successes: int, total: int, alpha: float) -> Interval:
    outcomes = _outcomes(successes, total)
    estimate = successes / total if total else None
    return Interval(estimate, lower_bound(outcomes, 0.0, alpha), upper_bound(outcomes, 1.0, alpha))


def _outcomes(successes: int, total: int) -> Floats:
    return np.repeat([1.0, 0.0], [successes, total - successes])
