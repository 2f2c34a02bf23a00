"""Checks that ask a model: calls in parallel, within the budget, with their cost counted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import TypeVar

from oloproof_action.calls.parallel import each
from oloproof_action.calls.usage import cost_of, usage_of
from oloproof_action.measure.check import Grade, missing
from oloproof_action.measure.stored import Reply, StoredCheck
from oloproof_action.observe.resources import Resources
from oloproof_action.records import Spending
from oloproof_action.suite.evaluators import AsksModel
from oloproof_action.values import Json

Asking = TypeVar("Asking", bound=AsksModel)


class NoVerdict(Exception):
    """One call gave nothing that can be scored."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class PaidCheck(StoredCheck[Asking]):
    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._spent: Counter[str] = Counter()
        if self.suite.config.budget.usd and self._usd(0, 0) is None and self.spec.provider != "local":
            resources.host.log(f"budget.usd does not count {self.spec.model}. Add its price under `pricing`.")

    def call(self, question: Json) -> Json:
        """The provider's reply. This and `read` may raise NoVerdict."""
        raise NotImplementedError

    def read(self, reply: Json) -> Grade:
        raise NotImplementedError

    def ask_all(self, questions: Mapping[str, Json]) -> Iterator[tuple[str, Grade]]:
        resources, width = self.resources, self.suite.config.concurrency.judge
        replies = each(list(questions), lambda key: self._ask(key, questions[key]), width, resources.stopping)
        for done, (key, reply) in enumerate(replies, 1):
            resources.host.progress(self.spec.criterion, done, len(questions))
            if reply:
                self._spent.update(calls=1, input=reply.input_tokens, output=reply.output_tokens)
                yield key, reply.grade

    def _ask(self, key: str, question: Json) -> Reply | None:
        budget = self.resources.budget
        if not budget.allow("judge"):
            return None
        body = None
        try:
            grade = self.read(body := self.call(question))
        except NoVerdict as error:
            grade = missing(f"judge {error.kind}", self._fit(str(error), 300))
        # A reply that cannot be scored was paid for all the same.
        taken, given = (tokens or 0 for tokens in usage_of(body)[:2])
        budget.spend(usd=self._usd(taken, given) or 0.0, tokens=taken + given)
        reply = Reply(grade._replace(reason=self._fit(grade.reason, 2000)), taken, given)
        self.keep(key, reply)
        return reply

    def _fit(self, said: str, limit: int) -> str:
        """The model's words with no secret, and no half character, which could not be stored."""
        return str(self.resources.redact(said))[:limit].encode(errors="replace").decode()

    def _usd(self, taken: int, given: int) -> float | None:
        return cost_of((taken, given, None, self.spec.model), self.suite.config.pricing)

    def spending(self) -> Spending:
        spent, reused = self._spent, self.reused
        return Spending(
            judge_calls=spent["calls"],
            judge_input_tokens=spent["input"],
            judge_output_tokens=spent["output"],
            judge_usd=self._usd(spent["input"], spent["output"]),
            judge_reused=reused["calls"],
            judge_usd_saved=self._usd(reused["input"], reused["output"]),
        )
