"""What every evaluator has in common: it takes a case's expectation and grades answers against it."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Generic, NamedTuple, TypeVar

from oloproof_action.observe.resources import Resources
from oloproof_action.records import Case, Criterion, Failure, Spending
from oloproof_action.suite.evaluators import Compares, Evaluator
from oloproof_action.suite.formats.syntax import spellings
from oloproof_action.suite.suite import Suite
from oloproof_action.values import ABSENT, Json, as_text, dig

Spec = TypeVar("Spec", bound=Evaluator)


class Grade(NamedTuple):
    """The end of a Judgment: observed with a score, missing with a failure, or else not applicable."""

    score: float | None = None
    failure: Failure | None = None
    reason: str = ""


PASSED = Grade(1.0)
INELIGIBLE = Grade()


def failed(reason: str) -> Grade:
    return Grade(0.0, None, reason)


def missing(kind: str, message: str) -> Grade:
    return Grade(None, Failure(kind, message))


class Answer(NamedTuple):
    case: Case
    expected: Json  # as the check's `expect` gave it
    value: Json  # the output, or its `field`


class Unusable(Exception):
    """An evaluator cannot work with a case's expectation, or with this key of its own config."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class Check(Generic[Spec]):
    """Making one calls nothing and runs no user code; that starts with `open`."""

    def __init__(self, spec: Spec, suite: Suite) -> None:
        self.spec = spec
        self.suite = suite

    def criterion(self) -> Criterion:
        return self.spec.declared()

    def expect(self, case: Case) -> Json:
        """What an answer to this case is held against, or ABSENT if the criterion does not apply."""
        return None

    def open(self, resources: Resources, stack: ExitStack) -> None:
        """Get ready to grade, or raise CannotRun."""

    def grade(self, answer: Answer) -> Grade:
        raise NotImplementedError

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        return list(map(self.grade, answers))

    def spending(self) -> Spending:
        return Spending()


def expectation(spec: Compares, case: Case) -> Json:
    """The part of `expected` that the evaluator names. Anything but an object may also be the whole of it."""
    expected = case.expected
    if expected is None:
        return ABSENT
    part = dig(expected, spec.field if spec.expected_field is None else spec.expected_field)
    return expected if part is ABSENT and not isinstance(expected, dict) else part


def expected_text(spec: Compares, case: Case) -> Json:
    expected = expectation(spec, case)
    if isinstance(expected, dict | list):
        raise Unusable(
            f"needs one piece of text, but got {brief(expected)}. "
            "Point expected_field at the text, or use `facts` for a list."
        )
    return ABSENT if expected in (ABSENT, None, "") else spellings(expected)[0]


def brief(value: Json) -> str:
    text = f'"{value}"' if isinstance(value, str) else as_text(value)
    return text if len(text) <= 80 else f"{text[:79]}…"
