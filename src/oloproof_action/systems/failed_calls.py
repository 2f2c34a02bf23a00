"""What becomes of failed calls: which a later run makes again, and when they end this one."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import CannotRun
from oloproof_action.failures.origins import origin_of_reported
from oloproof_action.records import Case, Failure, Origin, Side
from oloproof_action.suite.config import Config
from oloproof_action.suite.evaluators import ReadsField

REPORTED_ERROR = "reported error"
PROBE_SIZE = 20  # calls that must fail alike before a side that has never answered is given up

FailedCalls = Sequence[tuple[Case, Failure]]


@dataclass(frozen=True)
class RetryRule:
    """A retry redraws only bad results. That is fair after an outage, and hides a fault of the system's own.

    So the head's failure is retried only if it is the provider's. On the base a retry can only raise the bar,
    so there we retry whatever may go away.
    """

    side: Side
    failures_scored: bool = False  # a rule reads a criterion with `on_execution_error: fail`

    def keeps(self, failure: Failure) -> bool:
        """Return whether the failure stays until the system changes."""
        if self.side == "base":
            return failure.origin is Origin.SYSTEM
        return self.failures_scored or failure.is_own


def reported_error(answer: Json, case: Case, config: Config) -> Failure | None:
    """Return the failure that an answer reports under `error`, as promptfoo's providers do.

    Graded as a wrong answer, an outage on the base would lower the bar for the head.
    """
    error = answer.get("error") if isinstance(answer, dict) else None
    if not error or not isinstance(error, bool | str | dict | list) or grades_errors(case, config):
        return None
    return Failure(REPORTED_ERROR, as_text(error), origin=origin_of_reported(error))


def grades_errors(case: Case, config: Config) -> bool:
    """Return whether `error` is a part of the answer that the suite asks about."""
    if isinstance(case.expected, dict) and "error" in case.expected:
        return True
    fields = [each.field or "" for each in config.evaluators if isinstance(each, ReadsField)]
    return any(field.partition(".")[0] == "error" for field in fields)


def choose_probe(count: int) -> list[int]:
    """Return which of this many calls to make first: one from each of PROBE_SIZE equal stretches.

    The place within a stretch is random, since a fixed step can fall in with a cycle of categories. It is
    seeded, so that every run tries the same calls.
    """
    if count <= PROBE_SIZE:
        return list(range(count))
    chance = random.Random(count)
    chosen = []
    for stretch in range(PROBE_SIZE):
        start = count * stretch // PROBE_SIZE
        end = count * (stretch + 1) // PROBE_SIZE
        chosen.append(chance.randrange(start, end))
    return chosen


def stop_if_probe_failed_alike(failed: FailedCalls) -> None:
    """End the run if a whole probe failed in one way. Mixed failures may be the cases' own."""
    kinds = {failure.kind for _, failure in failed}
    if len(failed) >= PROBE_SIZE and len(kinds) == 1:
        raise no_answer(failed)


def no_answer(failed: FailedCalls) -> CannotRun:
    """Return the error for a side whose every call failed."""
    example = Failure.example(failed)
    calls = "its only call" if len(failed) == 1 else f"{len(failed)} calls"
    return CannotRun(f"The system gave no answer in {calls} ({example.summary}).", example.detail)
