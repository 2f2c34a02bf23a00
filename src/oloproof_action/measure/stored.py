"""The base of evaluators that cost time or money: each distinct question is asked once, and stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import zip_longest

from oloproof_action.base.values import Json, digest
from oloproof_action.measure.evaluator import Answer, Evaluator, Grade, Spec, missing
from oloproof_action.providers.usage import NO_USAGE, Usage
from oloproof_action.records import UNATTEMPTED
from oloproof_action.resources import Resources

FORMAT = 1  # of a stored verdict; it is part of the key
NOT_ASKED = missing(UNATTEMPTED, "the run reached a limit before this answer was judged")


class StoringEvaluator(Evaluator[Spec]):
    def open(self, resources: Resources, stack: ExitStack) -> None:
        self.resources = resources
        self.reused: list[Usage] = []  # what the grades from earlier runs once took
        self._grades: dict[str, Grade] = {}  # by key

    def identity(self) -> Json:
        """Return all that a verdict depends on, apart from the question."""
        raise NotImplementedError

    def question(self, answer: Answer) -> Json:
        """Return all that a verdict depends on in this answer and its case."""
        raise NotImplementedError

    def ask_all(self, questions: Mapping[str, Json]) -> Iterator[tuple[str, Grade]]:
        """Yield each question's key and grade, having passed the grade to `keep` as soon as it arrived."""
        raise NotImplementedError

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        questions = [self.question(answer) for answer in answers]
        return self.look_up_or_ask(questions, [answer.draw for answer in answers])

    def look_up_or_ask(self, questions: Sequence[Json], draws: Sequence[int] = ()) -> list[Grade]:
        """Return a grade for each question: from this run, from the store, or else by asking."""
        identity = digest([FORMAT, self.identity()])
        keys = [_key(identity, question, draw) for question, draw in zip_longest(questions, draws)]
        by_key = dict(zip(keys, questions, strict=True))
        if not self.resources.fresh:
            self._load([key for key in by_key if key not in self._grades])
        to_ask = {key: question for key, question in by_key.items() if key not in self._grades}
        asked = dict(self.ask_all(to_ask)) if to_ask and self.may_call else {}
        return [self._grades.get(key) or asked.get(key, NOT_ASKED) for key in keys]

    def keep(self, key: str, grade: Grade, usage: Usage = NO_USAGE) -> None:
        """Store a grade, unless it is missing: the next run should ask for that one again."""
        if grade.failure:
            return
        self._grades[key] = grade
        spent = {name: value for name, value in usage._asdict().items() if value != getattr(NO_USAGE, name)}
        verdict = {"score": grade.score, "reason": grade.reason, **spent}
        self.resources.store.keep_note("verdict", self.key_in_store(key), verdict)

    def key_in_store(self, key: str) -> str:
        """Return the key with whatever else a verdict proved to depend on, once it was asked for."""
        return key

    def _load(self, keys: Sequence[str]) -> None:
        by_stored_key = {self.key_in_store(key): key for key in keys}
        verdicts = self.resources.store.notes("verdict", by_stored_key)
        for stored_key, verdict in verdicts.items():
            key = by_stored_key[stored_key]
            self._grades[key] = Grade(verdict["score"], reason=verdict["reason"])
            spent = {name: verdict[name] for name in Usage._fields if name in verdict}
            self.reused.append(Usage(**spent))


def _key(identity: str, question: Json, draw: int | None) -> str:
    """Return a verdict's key. That of the first draw names none, and is shared with every other use."""
    if draw:
        return digest([identity, question, draw])
    return digest([identity, question])
