"""semantic_match: whether two texts mean much the same, by the cosine of their embeddings."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import pairwise

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.measure.endpoint import Endpoint
from oloproof_action.measure.evaluator import Answer, CannotGrade, Grade, failed
from oloproof_action.measure.evaluators.local_model import LocalModel
from oloproof_action.measure.paid import NoVerdict, PaidEvaluator
from oloproof_action.measure.text.words import Token, numbers, prose
from oloproof_action.providers.replies import Reply
from oloproof_action.records import Case
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import SemanticMatchSpec
from oloproof_action.suite.formats.syntax import spellings

_LIST_MARK = re.compile(r"^ *(\d\d?)[.)] +(?=\S)", re.MULTILINE)
_SECOND = re.compile(r"\b(second[eo]?|segundo)\b", re.IGNORECASE)  # also a moment, and "according to"


class SemanticMatch(PaidEvaluator[SemanticMatchSpec]):
    trivial_question = ("Hello.", "Hello.")

    def expect(self, case: Case) -> Json:
        expected = self.expected_part(case)
        if isinstance(expected, dict | list):
            fix = "Point expected_field at the text, or use `facts` for a list."
            raise CannotGrade(f"needs one piece of text, but got {brief(expected)}. {fix}")
        if expected in (ABSENT, None, ""):
            return ABSENT
        return spellings(expected)[0]

    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._embed: Callable[[list[str]], Reply]
        if self.spec.provider == "local":
            model = LocalModel(self.spec, self.suite)
            self._embed = model.embed
            self._origin = [model.fingerprint]
        else:
            endpoint = Endpoint(self.spec, self.suite.config.system, resources, stack)
            name = self.spec.model
            self._embed = lambda texts: endpoint.post("/embeddings", {"model": name, "input": texts})
            self._origin = [part or "" for part in endpoint.route]

    def identity(self) -> Json:
        return ["cosine", self.spec.provider, self.spec.model, *self._origin]

    def question(self, answer: Answer) -> Json:
        return [answer.expected, prose(answer.value)]

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        pairs = [self.question(answer) for answer in answers]
        failures = [self._plain_failure(expected, said) for expected, said in pairs]
        to_embed = [pair for pair, failure in zip(pairs, failures, strict=True) if not failure]
        # The store keeps the cosine and not the verdict, so a new threshold costs nothing.
        cosines = iter(self.look_up_or_ask(to_embed))
        return [failure or self._against_threshold(next(cosines)) for failure in failures]

    def _plain_failure(self, expected: str, said: str) -> Grade | None:
        """Return a failing grade for an empty answer, or for other numbers, which embeddings hardly see."""
        if not said.strip():
            return failed("the answer is empty")
        wanted, wanted_doubtful = self._numbers(expected)
        given, given_doubtful = self._numbers(said)
        lacking, extra = wanted - given, given - wanted
        only_doubtful = lacking <= wanted_doubtful and extra <= given_doubtful
        if only_doubtful and not (lacking and extra):
            return None
        return failed(f"the numbers differ: expected {_listed(wanted)}, got {_listed(given)}"[:200])

    def _numbers(self, text: str) -> tuple[set[Token], set[Token]]:
        """Return the text's numbers, and the numbers that may be mere words, as in "no one"."""
        text = _without_list_marks(text)
        every = numbers(text, self.spec.language)
        certain = numbers(_SECOND.sub("", text), self.spec.language, spelled_from=2)
        return every, {number for number in every - certain if number in (1, 2)}

    def _against_threshold(self, cosine: Grade) -> Grade:
        if cosine.score is None:
            return cosine
        reason = f"similarity {cosine.score:.3f}, threshold {self.spec.threshold:g}"
        return Grade(float(cosine.score >= self.spec.threshold), None, reason)

    def call(self, question: Json) -> Reply:
        return self._embed(question)

    def read(self, question: Json, reply: Reply) -> Grade:
        one = dig(reply.value, "data.0.embedding")
        other = dig(reply.value, "data.1.embedding")
        try:
            product = sum(a * b for a, b in zip(one, other, strict=True))
            cosine = product / (math.hypot(*one) * math.hypot(*other))
        except (TypeError, ValueError, ArithmeticError):
            cosine = math.nan
        if not math.isfinite(cosine):
            raise NoVerdict("invalid reply", "the reply does not hold two embeddings of the same length")
        return Grade(round(cosine, 9))


def _without_list_marks(text: str) -> str:
    """Return the text without a numbered list's numbers. "14. That is the limit." is no list."""
    marks = [int(mark) for mark in _LIST_MARK.findall(text)]
    count_up = all(mark in (1, previous + 1) for previous, mark in pairwise([0, *marks]))
    if len(marks) > 1 and count_up:
        return _LIST_MARK.sub("", text)
    return text


def _listed(amounts: set[Token]) -> str:
    return ", ".join(sorted(map(str, amounts))) or "none"
