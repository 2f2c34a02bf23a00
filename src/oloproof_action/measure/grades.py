"""What an evaluator says of one answer."""

from typing import NamedTuple

from oloproof_action.records import Failure


class Grade(NamedTuple):
    """Observed if it has a score, missing if it has a failure, and otherwise not applicable."""

    score: float | None = None
    failure: Failure | None = None
    reason: str = ""
    orders_contradict: bool | None = None  # as in a Judgment


PASSED = Grade(1.0)
INAPPLICABLE = Grade()


def failed(reason: str) -> Grade:
    return Grade(0.0, reason=reason)


def missing(kind: str, message: str) -> Grade:
    return Grade(failure=Failure(kind, message))
