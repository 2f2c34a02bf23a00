"""exact_match: whether an answer equals the expected one."""

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json
from oloproof_action.measure.evaluator import PASSED, Answer, CannotGrade, Evaluator, Grade, failed
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import ExactMatchSpec
from oloproof_action.suite.formats.tables import same_cell


class ExactMatch(Evaluator[ExactMatchSpec]):
    checks_shape = True

    def expect(self, case: Case) -> Json:
        return accepted_answers(self.expected_part(case), self.spec.any_of) or ABSENT

    def grade(self, answer: Answer) -> Grade:
        value = self._normalised(answer.value)
        for accepted in answer.expected:
            if is_same(self._normalised(accepted), value, answer.case.untyped):
                return PASSED
        return failed(f"expected {described(answer.expected)}, got {brief(answer.value)}")

    def _normalised(self, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        if self.spec.strip:
            value = value.strip()
        if self.spec.casefold:
            value = value.casefold()
        return value


def accepted_answers(expected: Json, any_of: bool) -> list[Json]:
    """Return the answers that pass: none if there is no expectation, and several only under `any_of`."""
    if expected is ABSENT:
        return []
    if not any_of:
        return [expected]
    is_in_brackets = isinstance(expected, str) and expected.startswith("[") and expected.endswith("]")
    if is_in_brackets and "," in expected:
        raise CannotGrade(f'got the text {brief(expected)}. Write a list as JSON, such as ["grey", "gray"].')
    if expected == []:
        raise CannotGrade("needs at least one accepted answer, but the list is empty.")
    return expected if isinstance(expected, list) else [expected]


def described(accepted: list[Json]) -> str:
    if len(accepted) == 1:
        return brief(accepted[0])
    return f"any of {brief(accepted)}"


def is_same(expected: Json, value: Json, untyped: bool) -> bool:
    """Return whether two values are equal in JSON, where 1 is 1.0 but, unlike in Python, is not true."""
    if isinstance(expected, str) and isinstance(value, str):
        return expected == value
    if isinstance(expected, dict) and isinstance(value, dict):
        if expected.keys() != value.keys():
            return False
        return all(is_same(expected[key], value[key], untyped) for key in value)
    if isinstance(expected, list) and isinstance(value, list):
        if len(expected) != len(value):
            return False
        pairs = zip(expected, value, strict=True)
        return all(is_same(one, other, untyped=False) for one, other in pairs)
    if expected == value:
        return isinstance(expected, bool) == isinstance(value, bool)
    return untyped and same_cell(expected, value)
