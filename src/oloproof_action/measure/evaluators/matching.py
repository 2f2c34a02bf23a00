"""exact_match and contains: evaluators that compare an answer with the expected one, letter for letter."""

import re

import regex

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json
from oloproof_action.measure.evaluator import (
    PASSED,
    Answer,
    CannotGrade,
    Evaluator,
    Grade,
    answer_text,
    expectation,
    failed,
)
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import AcceptsSeveral, ContainsSpec, ExactMatchSpec
from oloproof_action.suite.formats.syntax import spellings
from oloproof_action.suite.formats.tables import same_cell

_LIKE_A_LIST = re.compile(r"\[[^,]*,.*\]")
_NO_NUMBER_BEFORE = r"(?<!\d[.,]?|(?<![\w)%.])[-−.])"  # 5 is not in 25, 2.5, .5 or -5, but is in 3-5
_NO_NUMBER_AFTER = r"(?=(?:\.0{1,2})?(?![.,]?\d))"  # nor in 52, 5.2 or 5,000, but is in 5.00
_LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}]"  # in scripts that put spaces around every word
_LONGEST_SHORT_WORD = 3


class ExactMatch(Evaluator[ExactMatchSpec]):
    checks_shape = True

    def expect(self, case: Case) -> Json:
        return _accepted_answers(self.spec, case) or ABSENT

    def grade(self, answer: Answer) -> Grade:
        value = self._normalised(answer.value)
        for accepted in answer.expected:
            if is_same(self._normalised(accepted), value, answer.case.untyped):
                return PASSED
        return failed(f"expected {_described(answer.expected)}, got {brief(answer.value)}")

    def _normalised(self, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        if self.spec.strip:
            value = value.strip()
        if self.spec.casefold:
            value = value.casefold()
        return value


class Contains(Evaluator[ContainsSpec]):
    searches = True

    def expect(self, case: Case) -> Json:
        accepted = _accepted_answers(self.spec, case)
        if accepted in ([], [None], [""]):
            return ABSENT
        for text in accepted:
            if isinstance(text, dict | list):
                fix = "Point expected_field at the text. For a list, set `any_of: true`, or use `facts`."
                raise CannotGrade(f"needs one piece of text, but got {brief(text)}. {fix}")
            if text in (None, ""):
                raise CannotGrade("has an empty accepted answer, which every answer contains. Remove it.")
        return accepted

    def grade(self, answer: Answer) -> Grade:
        text = answer_text(answer)
        for accepted in answer.expected:
            if any(self._is_in(spelling, text) for spelling in spellings(accepted)):
                return PASSED
        as_written = [spellings(accepted)[0] for accepted in answer.expected]
        return failed(f"lacks {_described(as_written)}")

    def _is_in(self, wanted: str, text: str) -> bool:
        if self.spec.anywhere or wanted not in text:
            return wanted in text
        return regex.search(_standing_alone(wanted), text) is not None


def _standing_alone(wanted: str) -> str:
    """Return a pattern for the text that finds no part of a number, and no short word inside a longer one."""
    before = after = ""
    if wanted[0].isdecimal():
        before = _NO_NUMBER_BEFORE
    if wanted[-1].isdecimal():
        after = _NO_NUMBER_AFTER
    if len(wanted) <= _LONGEST_SHORT_WORD and regex.fullmatch(f"{_LETTER}+", wanted):
        before, after = f"(?<!{_LETTER})", f"(?!{_LETTER})"
    return before + regex.escape(wanted) + after


def _accepted_answers(spec: AcceptsSeveral, case: Case) -> list[Json]:
    """The answers that pass: none if the case has no expectation, and several only under `any_of`."""
    expected = expectation(spec, case)
    if expected is ABSENT:
        return []
    if spec.any_of and isinstance(expected, str) and _LIKE_A_LIST.fullmatch(expected):
        raise CannotGrade(f'got the text {brief(expected)}. Write a list as JSON, such as ["grey", "gray"].')
    if not (spec.any_of and isinstance(expected, list)):
        return [expected]
    if not expected:
        raise CannotGrade("needs at least one accepted answer, but the list is empty.")
    return expected


def _described(accepted: list[Json]) -> str:
    if len(accepted) == 1:
        return brief(accepted[0])
    return f"any of {brief(accepted)}"


def is_same(expected: Json, value: Json, untyped: bool) -> bool:
    """Whether two values are equal in JSON, where 1 is 1.0 but, unlike in Python, is not true."""
    if isinstance(expected, str) and isinstance(value, str):
        return expected == value
    if isinstance(expected, dict) and isinstance(value, dict):
        fields = (is_same(expected[key], value[key], untyped) for key in value)
        return expected.keys() == value.keys() and all(fields)
    if isinstance(expected, list) and isinstance(value, list):
        items = (is_same(one, other, False) for one, other in zip(expected, value, strict=True))
        return len(expected) == len(value) and all(items)
    if expected == value:
        return isinstance(expected, bool) == isinstance(value, bool)
    return untyped and same_cell(expected, value)
