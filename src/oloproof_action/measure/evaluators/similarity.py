"""semantic_match: whether two texts mean much the same, by the cosine of their embeddings."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import pairwise

from oloproof_action.measure.check import Answer, Grade, expected_text, failed
from oloproof_action.measure.evaluators.words import Token, numbers, prose
from oloproof_action.measure.paid import NoVerdict, PaidCheck
from oloproof_action.observe.resources import Resources
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import SemanticMatch
from oloproof_action.values import Json, dig

_LIST_MARK = re.compile(r"^ *(\d\d?)[.)] +(?=\S)", re.MULTILINE)
_SECOND = re.compile(r"\b(second[eo]?|segundo)\b", re.IGNORECASE)  # also a moment, and "according to"


class SimilarityCheck(PaidCheck[SemanticMatch]):
    def expect(self, case: Case) -> Json:
        return expected_text(self.spec, case)

    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._embed: Callable[[list[str]], Json]
        if self.spec.provider == "local":
            from oloproof_action.measure.evaluators.local_model import LocalModel

            model = LocalModel(self.spec, self.suite)
            self._embed, self._origin = model.embed, model.fingerprint
        else:
            from oloproof_action.measure.judge.endpoint import Endpoint

            endpoint, name = Endpoint(self.spec, resources, stack), self.spec.model
            self._embed = lambda texts: endpoint.post("/embeddings", {"model": name, "input": texts})
            self._origin = self.spec.base_url or ""

    def identity(self) -> Json:
        return ["cosine", self.spec.provider, self.spec.model, self._origin]

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        pairs = [[answer.expected, prose(answer.value)] for answer in answers]
        early = [self._plainly_wrong(*pair) for pair in pairs]
        # The store keeps the cosine and not the verdict, so a new threshold costs nothing.
        cosines = iter(self.settle([pair for pair, grade in zip(pairs, early, strict=True) if not grade]))
        return [grade or self._against_threshold(next(cosines)) for grade in early]

    def _plainly_wrong(self, expected: str, said: str) -> Grade | None:
        if not said.strip():
            return failed("the answer is empty")
        (wanted, maybe_wanted), (given, maybe_given) = self._numbers(expected), self._numbers(said)
        lacking, extra = wanted - given, given - wanted
        if not (lacking and extra) and lacking <= maybe_wanted and extra <= maybe_given:
            return None
        wanted_text, given_text = (", ".join(sorted(map(str, found))) or "none" for found in (wanted, given))
        return failed(f"the numbers differ: expected {wanted_text}, got {given_text}"[:200])

    def _numbers(self, text: str) -> tuple[set[Token], set[Token]]:
        """All of them, and those that may be mere words, as in "no one" and "segundo a política"."""
        marks, language = [int(mark) for mark in _LIST_MARK.findall(text)], self.spec.language
        # "14. That is the limit." is an answer, not a list.
        if marks[1:] and all(mark in (1, last + 1) for last, mark in pairwise([0, *marks])):
            text = _LIST_MARK.sub("", text)
        found = numbers(text, language)
        certain = numbers(_SECOND.sub("", text), language, spelled_from=2)
        return found, {number for number in found - certain if number in (1, 2)}

    def _against_threshold(self, cosine: Grade) -> Grade:
        if cosine.score is None:
            return cosine
        reason = f"similarity {cosine.score:.3f}, threshold {self.spec.threshold:g}"
        return Grade(float(cosine.score >= self.spec.threshold), None, reason)

    def call(self, question: Json) -> Json:
        return self._embed(question)

    def read(self, reply: Json) -> Grade:
        one, other = dig(reply, "data.0.embedding"), dig(reply, "data.1.embedding")
        try:
            product = sum(a * b for a, b in zip(one, other, strict=True))
            cosine = product / (math.hypot(*one) * math.hypot(*other))
        except (TypeError, ValueError, ArithmeticError):
            cosine = math.nan
        if not math.isfinite(cosine):
            raise NoVerdict("invalid reply", "the reply does not hold two embeddings of the same length")
        return Grade(round(cosine, 9))
