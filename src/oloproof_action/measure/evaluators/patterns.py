"""regex, and the base of evaluators that run a user's patterns, which could backtrack for years."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache

import regex

from oloproof_action.base.text import brief
from oloproof_action.measure.evaluator import PASSED, Answer, Evaluator, Grade, Spec, failed
from oloproof_action.measure.stored import NOT_ASKED
from oloproof_action.records import Failure
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import RegexSpec

_SECONDS = 1.0  # of processor time for one search, so that a busy machine changes no verdict
_SECONDS_AFTER_A_STALL = 0.1  # a pattern that stalls once tends to stall on every answer
_SECONDS_PER_MB = 5.0  # on top, for long answers

_compiled = lru_cache(maxsize=1024)(regex.compile)  # its own cache costs more than a search


class PatternEvaluator(Evaluator[Spec]):
    """An evaluator whose `grade` runs patterns through `search`. A stall costs only its own judgment."""

    def open(self, resources: Resources, stack: ExitStack) -> None:
        self._budget = resources.budget
        self._has_stalled = False

    def search(self, pattern: str, text: str) -> regex.Match[str] | None:
        """Return the pattern's first match in the text. Raise TimeoutError, with the pattern, on a stall."""
        seconds = _SECONDS_AFTER_A_STALL if self._has_stalled else _SECONDS
        seconds += _SECONDS_PER_MB * len(text) / 1e6
        try:
            # Other threads wait meanwhile, or their processor time would count too.
            return _compiled(pattern).search(text, timeout=seconds, concurrent=False)
        except TimeoutError:
            raise TimeoutError(pattern) from None

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        return [self._grade_in_time(answer) for answer in answers]

    def _grade_in_time(self, answer: Answer) -> Grade:
        if self._has_stalled and self._budget.is_out_of_time():
            return NOT_ASKED
        try:
            return self.grade(answer)
        except TimeoutError as pattern:
            self._has_stalled = True
            fix = "Rewrite it without a repeat inside a repeat, or make one possessive, as in \\w++."
            message = f"the pattern {brief(str(pattern))} takes too long on this answer. {fix}"
            return Grade(failure=Failure("evaluator timeout", message, permanent=True))


class Regex(PatternEvaluator[RegexSpec]):
    searches = True

    def grade(self, answer: Answer) -> Grade:
        match = self.search(self.spec.pattern, answer.text)
        if self.spec.pass_if == "match" and not match:
            return failed(f"does not match {brief(self.spec.pattern)}")
        if self.spec.pass_if == "no_match" and match:
            return failed(f"contains {brief(match[0])}")
        return PASSED
