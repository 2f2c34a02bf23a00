"""The base of evaluators that ask a model: calls in parallel, within the budget, with their cost counted."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import ClassVar, TypeVar

from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun
from oloproof_action.measure.evaluator import Grade, missing
from oloproof_action.measure.stored import NOT_ASKED, StoringEvaluator
from oloproof_action.providers.parallel import each
from oloproof_action.providers.prices import cost_of
from oloproof_action.providers.replies import Reply
from oloproof_action.providers.usage import Usage, total_of
from oloproof_action.records import Spending
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import AsksModel

ModelSpec = TypeVar("ModelSpec", bound=AsksModel)

_MOST_ASKS = 2
_REJECTIONS_BEFORE_A_CHECK = 3
_MESSAGE_CHARACTERS = 300
_REASON_CHARACTERS = 2000


class NoVerdict(Exception):
    """One call gave nothing that can be scored."""

    def __init__(self, kind: str, message: str, ask_again: bool = False) -> None:
        super().__init__(message)
        self.ask_again = ask_again  # the provider says that the same request may well do better
        self.kind = kind


class Rejected(NoVerdict):
    """The provider objects to the request: to its case, or to something that every request has."""


class PaidEvaluator(StoringEvaluator[ModelSpec]):
    asks_a_model = True
    trivial_question: ClassVar[Json]  # one that no provider could object to

    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._paid: list[Usage] = []
        self._has_had_a_reply = False
        self._rejections = 0
        self._checking = threading.Lock()

    def call(self, question: Json) -> Reply:
        """Put the question to the provider, and return its reply. May raise NoVerdict."""
        raise NotImplementedError

    def read(self, question: Json, reply: Reply) -> Grade:
        """Return the grade in a provider's reply to the question. May raise NoVerdict."""
        raise NotImplementedError

    def ask_all(self, questions: Mapping[str, Json]) -> Iterator[tuple[str, Grade]]:
        def ask(key: str) -> Grade:
            return self._ask(key, questions[key])

        width = self.suite.config.concurrency.judge
        outcomes = each(list(questions), ask, width, self.resources.stopping)
        for done, (key, grade) in enumerate(outcomes, 1):
            self.resources.host.progress(self.spec.criterion, done, len(questions))
            yield key, grade

    def spending(self) -> Spending:
        return Spending(
            judge_calls=len(self._paid),
            judge_input_tokens=sum(call.input_tokens or 0 for call in self._paid),
            judge_output_tokens=sum(call.output_tokens or 0 for call in self._paid),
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
            reply, ask_again = None, False
            try:
                reply = self.call(question)
                self._has_had_a_reply = True
                grade = self.read(question, reply)
                grade = grade._replace(reason=self._storable(grade.reason, _REASON_CHARACTERS))
            except NoVerdict as error:
                grade = missing(f"judge {error.kind}", self._storable(str(error), _MESSAGE_CHARACTERS))
                ask_again = error.ask_again
                if isinstance(error, Rejected):
                    self._stop_if_all_are_rejected()
            self.keep(key, grade, self._charge(reply))
            if not ask_again:
                break
        return grade

    def _stop_if_all_are_rejected(self) -> None:
        """Raise CannotRun if the provider has only rejected requests, and rejects a trivial one too.

        Counting would not tell: a second run asks only about the cases that were rejected in the first.
        """
        with self._checking:  # other rejected calls wait here, so no more are started meanwhile
            self._rejections += 1
            is_due = self._rejections == _REJECTIONS_BEFORE_A_CHECK and not self._has_had_a_reply
            if not (is_due and self.resources.budget.allow("judge")):
                return
            try:
                self._charge(self.call(self.trivial_question))
            except Rejected as error:
                model = f"The model behind {self.spec.criterion} ({self.spec.model})"
                said = self._storable(str(error), _MESSAGE_CHARACTERS)
                cause = f"rejects every request, even a trivial one ({error.kind}): {said}"
                raise CannotRun(f"{model} {cause}. Check the evaluator's settings.") from None
            except NoVerdict:
                self._rejections = 0  # that showed nothing, so check again later

    def _charge(self, reply: Reply | None) -> Usage:
        """Count what a reply cost, even if it cannot be scored. An error in its place cost nothing."""
        # The evaluator's own name for the model is the one to price, and a reply's might be private.
        usage = reply.usage._replace(model=None) if reply else Usage(0, 0)
        self._paid.append(usage)
        if self.spec.provider != "local":
            priced = usage._replace(model=self.spec.model)
            self.resources.budget.spend_on(
                f"the calls of `{self.spec.criterion}`", priced, self.suite.config.pricing
            )
        return usage

    def _storable(self, words: str, limit: int) -> str:
        """Return the model's words, cut to `limit`, with no secret and no lone surrogate."""
        redacted = str(self.resources.redact(words))
        return redacted[:limit].encode(errors="replace").decode()

    def _usd(self, calls: Sequence[Usage]) -> float | None:
        """Return what these calls cost, or None if the model has no price or a reply gave no counts."""
        if not calls:
            calls = [Usage(0, 0)]
        priced = [call._replace(model=self.spec.model) for call in calls]
        return cost_of(total_of(priced), self.suite.config.pricing)
