"""contains: whether the expected text is in an answer, letter for letter."""

import regex

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json
from oloproof_action.measure.evaluator import PASSED, Answer, CannotGrade, Evaluator, Grade, failed
from oloproof_action.measure.evaluators.exact_match import accepted_answers, described
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import ContainsSpec
from oloproof_action.suite.formats.syntax import spellings

_NO_NUMBER_BEFORE = r"(?<!\d[.,/^]?|(?<![\w)%.])[-−.])"  # 5 is in 3-5, but not 25, 2.5, 2/5, .5 or -5
_NO_NUMBER_AFTER = r"(?=(?:\.0{1,2})?(?![.,]?\d))"  # nor in 52, 5.2 or 5,000, but is in 5.00
_LETTER = r"\p{Cased}"  # the scripts that have capitals also put spaces around every word
_LONGEST_SHORT_WORD = 3


class Contains(Evaluator[ContainsSpec]):
    searches = True

    def expect(self, case: Case) -> Json:
        accepted = accepted_answers(self.expected_part(case), self.spec.any_of)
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
        text = answer.text
        for accepted in answer.expected:
            if any(self._is_in(spelling, text) for spelling in spellings(accepted)):
                return PASSED
        as_written = [spellings(accepted)[0] for accepted in answer.expected]
        return failed(f"lacks {described(as_written)}")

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
    is_short = len(wanted) <= _LONGEST_SHORT_WORD
    if is_short and all(map(str.islower, wanted.lower())):
        before = f"(?<!{_LETTER})"
        after = f"(?!{_LETTER})"
    return before + regex.escape(wanted) + after
