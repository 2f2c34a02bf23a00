"""How well a judge agrees with people's labels."""

import numpy as np
from numpy.typing import ArrayLike

from oloproof_action.infer.gaffke import Floats, lower_bound, upper_bound
from oloproof_action.infer.planner import cases_needed
from oloproof_action.records import Bar, Interval, Validation


def agreement(validation: Validation, alpha: float) -> Interval:
    """The share of labels that the judge matched, with its Clopper–Pearson interval."""
    matches = _matches(validation)
    estimate = validation.agreed / validation.labels if validation.labels else None
    return Interval(estimate, lower_bound(matches, 0.0, alpha), upper_bound(matches, 1.0, alpha))


def labels_needed(validation: Validation, minimum: float, alpha: float) -> int | None:
    """How many labels in all would show `minimum` 4 times in 5, if the judge keeps agreeing as it has.

    None if more labels would not help: the judge's agreement so far is no better than the minimum.
    """
    plan = cases_needed(_matches(validation), (0.0, 1.0), Bar(minimum=minimum), alpha, paired=False)
    return plan.total if plan else None


def kappa(judge: ArrayLike, person: ArrayLike) -> float | None:
    """Cohen's kappa: agreement beyond chance. None if both gave one and the same label throughout."""
    labels, coded = np.unique(np.append(judge, person), return_inverse=True)
    if len(labels) < 2:
        return None
    judged, labelled = np.split(coded, 2)
    shares = [np.bincount(side, minlength=len(labels)) / len(side) for side in (judged, labelled)]
    chance = shares[0] @ shares[1]
    return float((np.mean(judged == labelled) - chance) / (1 - chance))


def _matches(validation: Validation) -> Floats:
    return np.repeat([1.0, 0.0], [validation.agreed, validation.labels - validation.agreed])
