"""The base of evaluators that ask a model: calls in parallel, within the budget, with their cost counted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TypeVar

from oloproof_action.base.values import Json
from oloproof_action.measure.evaluator import Grade, missing
from oloproof_action.measure.stored import NOT_ASKED, GradeWithUsage, StoringEvaluator
from oloproof_action.providers.parallel import each
from oloproof_action.providers.replies import Reply
from oloproof_action.providers.usage import Usage, cost_of
from oloproof_action.records import Spending
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import AsksModel

ModelSpec = TypeVar("ModelSpec", bound=AsksModel)

_MOST_ASKS = 2
_MESSAGE_CHARACTERS = 300
_REASON_CHARACTERS = 2000


class NoVerdict(Exception):
    """One call gave nothing that can be scored."""

    def __init__(self, kind: str, message: str, ask_again: bool = False) -> None:
        super().__init__(message)
        self.ask_again = ask_again  # the provider says that the same request may well do better
        self.kind = kind


class PaidEvaluator(StoringEvaluator[ModelSpec]):
    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._paid: list[GradeWithUsage] = []
        unpriced = self.spec.provider != "local" and self._usd([]) is None
        if unpriced and self.suite.config.budget.usd:
            resources.host.log(f"budget.usd does not count {self.spec.model}. Add its price under `pricing`.")

    def call(self, question: Json) -> Reply:
        """Put the question to the provider, and return its reply. May raise NoVerdict."""
        raise NotImplementedError

    def read(self, question: Json, reply: Reply) -> Grade:
        """The grade in a provider's reply to the question. May raise NoVerdict."""
        raise NotImplementedError

    def ask_all(self, questions: Mapping[str, Json]) -> Iterator[tuple[str, Grade]]:
        def ask(key: str) -> Grade:
            return self._ask(key, questions[key])

        outcomes = each(list(questions), ask, self.suite.config.concurrency.judge, self.resources.stopping)
        for done, (key, grade) in enumerate(outcomes, 1):
            self.resources.host.progress(self.spec.criterion, done, len(questions))
            yield key, grade

    def spending(self) -> Spending:
        return Spending(
            judge_calls=len(self._paid),
            judge_input_tokens=sum(call.input_tokens for call in self._paid),
            judge_output_tokens=sum(call.output_tokens for call in self._paid),
            judge_usd=self._usd(self._paid),
            judge_reused=len(self.reused),
            judge_usd_saved=self._usd(self.reused),
        )

    def _ask(self, key: str, question: Json) -> Grade:
        """Ask one question, if the budget allows, and store its grade."""
        grade = NOT_ASKED
        for _ in range(_MOST_ASKS):
            if not self.resources.budget.allow("judge"):
                break
            reply, ask_again = Reply(), False
            try:
                reply = self.call(question)
                grade = self.read(question, reply)
                grade = grade._replace(reason=self._storable(grade.reason, _REASON_CHARACTERS))
            except NoVerdict as error:
                grade = missing(f"judge {error.kind}", self._storable(str(error), _MESSAGE_CHARACTERS))
                ask_again = error.ask_again
            self.keep(key, self._charge(grade, reply))
            if not ask_again:
                break
        return grade

    def _charge(self, grade: Grade, reply: Reply) -> GradeWithUsage:
        """Count what a reply cost. One that cannot be scored was paid for all the same."""
        input_tokens, output_tokens, *_ = reply.usage
        graded = GradeWithUsage(grade, input_tokens or 0, output_tokens or 0)
        self._paid.append(graded)
        tokens = graded.input_tokens + graded.output_tokens
        self.resources.budget.spend(usd=self._usd([graded]) or 0.0, tokens=tokens)
        return graded

    def _storable(self, words: str, limit: int) -> str:
        """The model's words, cut to `limit`, with no secret and no lone surrogate."""
        redacted = str(self.resources.redact(words))
        return redacted[:limit].encode(errors="replace").decode()

    def _usd(self, calls: Sequence[GradeWithUsage]) -> float | None:
        """What these calls cost, or None if the model has no price."""
        input_tokens = sum(call.input_tokens for call in calls)
        output_tokens = sum(call.output_tokens for call in calls)
        return cost_of(Usage(input_tokens, output_tokens, None, self.spec.model), self.suite.config.pricing)
