"""Where a change edits an expectation, the base gets the better of its two gradings, old and new.

A policy change that the head applies is then a tie, one that it forgot is a break, and neither is a gain
that could pay for a regression elsewhere.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from oloproof_action.records import Criterion, Judgment
from oloproof_action.suite.policy import Policy


def with_better_gradings(
    judgments: Sequence[Judgment], others: Sequence[Judgment], criteria: Sequence[Criterion], policy: Policy
) -> list[Judgment]:
    """Return the judgments, the base's with the grading of their match in `others` where that is better."""
    by_name = {criterion.name: criterion for criterion in criteria}
    by_answer = {_answer(other): other for other in others}
    improved = []
    for judgment in judgments:
        other = by_answer.get(_answer(judgment)) if judgment.side == "base" else None
        if other:
            better = _better(judgment, other, by_name[judgment.criterion], policy)
            judgment = replace(better, side="base")
        improved.append(judgment)
    return improved


def _answer(judgment: Judgment) -> tuple[object, ...]:
    return judgment.case_id, judgment.criterion, judgment.repeat


def _better(own: Judgment, other: Judgment, criterion: Criterion, policy: Policy) -> Judgment:
    if not (own.applies and other.applies):
        return own
    lower_is_better = policy.lower_is_better(criterion.name)
    if own.score is not None and other.score is not None:
        if lower_is_better:
            is_better = other.score < own.score
        else:
            is_better = other.score > own.score
        return other if is_better else own
    # One grading is missing. It could have been the better one, unless the other is the best there is.
    if own.score is None:
        missing, graded = own, other
    else:
        missing, graded = other, own
    if criterion.range and graded.score == criterion.range[0 if lower_is_better else 1]:
        return graded
    return missing
