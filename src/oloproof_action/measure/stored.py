"""Checks that cost time or money ask each distinct question once, and keep every verdict."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from oloproof_action.measure.check import Answer, Check, Grade, Spec, missing
from oloproof_action.observe.resources import Resources
from oloproof_action.records import UNATTEMPTED
from oloproof_action.values import Json, digest

FORMAT = 1  # of a stored verdict; it is part of the key
NOT_ASKED = missing(UNATTEMPTED, "the run reached a limit before this answer was judged")


class Reply(NamedTuple):
    grade: Grade
    input_tokens: int = 0
    output_tokens: int = 0


class StoredCheck(Check[Spec]):
    def open(self, resources: Resources, stack: ExitStack) -> None:
        self.resources = resources
        self.reused: Counter[str] = Counter()  # verdicts of earlier runs, and the tokens that they took
        self._known: dict[str, Grade] = {}

    def identity(self) -> Json:
        """All that a verdict depends on, apart from the question."""
        raise NotImplementedError

    def question(self, answer: Answer) -> Json:
        raise NotImplementedError

    def ask_all(self, questions: Mapping[str, Json]) -> Iterator[tuple[str, Grade]]:
        """Each question's key and grade. Every reply is to go through `keep` as soon as it arrives."""
        raise NotImplementedError

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        return self.settle([self.question(answer) for answer in answers])

    def settle(self, questions: Sequence[Json]) -> list[Grade]:
        identity = digest([FORMAT, self.identity()])
        keys = [digest([identity, question]) for question in questions]
        unknown = {key: asked for key, asked in zip(keys, questions, strict=True) if key not in self._known}
        earlier = {} if self.resources.fresh else self.resources.store.verdicts(unknown)
        for key, stored in earlier.items():
            self._known[key] = Grade(stored["score"], None, stored["reason"])
            self.reused.update(calls=1, input=stored["input_tokens"], output=stored["output_tokens"])
            del unknown[key]
        new = dict(self.ask_all(unknown)) if unknown else {}
        return [self._known.get(key) or new.get(key, NOT_ASKED) for key in keys]

    def keep(self, key: str, reply: Reply) -> Grade:
        """A missing judgment is never kept, so that the next run asks again."""
        grade = reply.grade
        if not grade.failure:
            self._known[key] = grade
            tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
            self.resources.store.keep_verdict(key, {"score": grade.score, "reason": grade.reason, **tokens})
        return grade
