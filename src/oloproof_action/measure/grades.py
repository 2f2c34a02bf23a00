"""What an evaluator says of one answer."""

from typing import NamedTuple

from oloproof_action.records import Failure
from oloproof_action.values import Json, as_text

_BRIEF_CHARACTERS = 80


class Grade(NamedTuple):
    """Observed if it has a score, missing if it has a failure, and otherwise not applicable."""

    score: float | None = None
    failure: Failure | None = None
    reason: str = ""


PASSED = Grade(1.0)
INAPPLICABLE = Grade()


def failed(reason: str) -> Grade:
    return Grade(0.0, reason=reason)


def missing(kind: str, message: str) -> Grade:
    return Grade(failure=Failure(kind, message))


def brief(value: Json) -> str:
    """A value as a reason quotes it: text in quotes, and cut short if it is long."""
    text = f'"{value}"' if isinstance(value, str) else as_text(value)
    if len(text) <= _BRIEF_CHARACTERS:
        return text
    return text[: _BRIEF_CHARACTERS - 1] + "…"
