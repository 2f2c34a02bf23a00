"""The base class of evaluators, with the answer that one is given and the grade that it returns."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import ClassVar, Generic, NamedTuple, TypeVar

from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.providers.thoughts import without_thought_blocks
from oloproof_action.records import Case, Criterion, Failure, Spending
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import Compares, EvaluatorSpec, ReadsField
from oloproof_action.suite.suite import Suite

Spec = TypeVar("Spec", bound=EvaluatorSpec)


class Answer(NamedTuple):
    """One thing to grade."""

    case: Case
    expected: Json  # what the evaluator's `expect` returned for the case
    value: Json  # the output, or its `field`
    draw: int = 0  # a grader that may vary is asked once for each number, however alike the answers

    @property
    def text(self) -> str:
        """Return the value as text: JSON for anything but a string, and nothing for null."""
        return "" if self.value is None else as_text(self.value)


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


class CannotGrade(Exception):
    """An evaluator cannot work with a case's expectation, or with this `key` of its own config."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class Evaluator(Generic[Spec]):
    """Grades answers for one criterion. `Spec` is its config, from suite/evaluators.py.

    Most evaluators define only `grade`, and `expect` if they read the case. Making one calls nothing and
    runs no user code: that starts with `open`. One that is slow extends `StoringEvaluator`, and one that
    asks a model `PaidEvaluator`.
    """

    asks_a_model: ClassVar[bool] = False
    checks_shape: ClassVar[bool] = False  # so it gets a provider's response whole, with its blocks of thought
    searches: ClassVar[bool] = False  # it passes on words found anywhere, so perhaps in a thought

    def __init__(self, spec: Spec, suite: Suite) -> None:
        self.spec = spec
        self.suite = suite
        self.field = spec.field if isinstance(spec, ReadsField) else None
        self.expected_field = None
        if isinstance(spec, Compares):
            self.expected_field = spec.field if spec.expected_field is None else spec.expected_field
        self.drops_thoughts = suite.config.system.drop_reasoning is not False and isinstance(spec, ReadsField)
        self.may_call = True  # a model, or the user's code
        self.paths_read: set[str] = set()  # by the user's code, in this run or an earlier one

    def criterion(self) -> Criterion:
        return self.spec.declared()

    def expect(self, case: Case) -> Json:
        """Return what answers to this case are compared with, or ABSENT if the criterion does not apply."""
        return None

    def expected_part(self, case: Case) -> Json:
        """Return the part of the case's `expected` that the config names, or ABSENT."""
        if case.expected is None:
            return ABSENT
        part = dig(case.expected, self.expected_field)
        if part is ABSENT and not isinstance(case.expected, dict):
            return case.expected  # a bare value stands for whichever field is graded
        return part

    def graded_part(self, output: Json) -> Json:
        """Return the part of a system's output that this evaluator grades, or ABSENT."""
        value = dig(output, self.field)
        if self.drops_thoughts and not self.checks_shape:
            return without_thought_blocks(value)
        return value

    def notices(self) -> list[str]:
        """Return what its verdicts on this suite cannot show, in words for the report."""
        return []

    def open(self, resources: Resources, stack: ExitStack) -> None:
        """Get ready to grade, or raise CannotRun."""

    def grade(self, answer: Answer) -> Grade:
        raise NotImplementedError

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        return [self.grade(answer) for answer in answers]

    def spending(self) -> Spending:
        return Spending()
