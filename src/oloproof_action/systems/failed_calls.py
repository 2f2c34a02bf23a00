"""What becomes of failed calls: which a later run makes again, and when they end this one."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from oloproof_action.base.values import Json, as_text, dig, to_json
from oloproof_action.errors import CannotRun
from oloproof_action.failures.origins import origin_of_reported
from oloproof_action.records import Case, Execution, Failure, Origin, Side
from oloproof_action.suite.config import Config
from oloproof_action.suite.evaluators import Compares, JsonSchemaSpec, ReadsField

REPORTED_ERROR = "reported error"
REPORTED_FAILURE = "reported failure"
PROBE_SIZE = 20  # calls that must fail alike before a side that has never answered is given up

_STALL_FACTOR = 3  # a provider that is silent so many times longer than a slow answer takes has stalled
_VERDICT_KEYS = {"error", "errors", "success", "ok"}
# How the SDKs word an outage, for code that returns `str(error)` as its answer.
# Each alternative begins with a plain character, which makes the search many times quicker.
_QUOTED_OUTAGE = re.compile(
    r"Error code: (429|5\d\d)|HTTP Error (429|5\d\d)|429 Too Many|503 Service Unav|502 Bad Gate"
    r"|RateLimitError|APIConnectionError|rate_limit_e|overloaded_error|Connection error\.|Request timed out\."
)

FailedCalls = Sequence[tuple[Case, Failure]]


class RetryRule(Struct, frozen=True):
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


def reported_error(answer: Json, case: Case, config: Config, words_count: bool) -> Failure | None:
    """Return the failure that an answer reports, unless that is what the suite asks about.

    Graded as a wrong answer, an outage on the base would lower the bar for the head. So there, unless
    the relay can tell, even words count, which can only make the gate stricter.
    """
    if isinstance(answer, dict) and (failure := _flagged(answer, case, config)):
        return failure
    if not (words_count and answer):
        return None
    quoted = _QUOTED_OUTAGE.search(to_json(answer).decode())
    if quoted and not _QUOTED_OUTAGE.search(as_text([case.input, case.expected])):
        return Failure("outage", f"the answer quotes a provider's error: {quoted[0]}", origin=Origin.PROVIDER)
    return None


def is_graded_now(failure: Failure | None, case: Case, config: Config) -> bool:
    """Return whether a stored failure was an answer with a key that the suite has since begun to grade."""
    if failure and failure.kind == REPORTED_ERROR:
        return "error" in _graded_keys(case, config)
    if failure and failure.kind == REPORTED_FAILURE:
        return not _VERDICT_KEYS.isdisjoint(_graded_keys(case, config))
    return False


def _flagged(answer: dict[str, Json], case: Case, config: Config) -> Failure | None:
    error = answer.get("error")
    errors = answer.get("errors")
    has_error = error and isinstance(error, bool | str | dict | list)
    has_errors = errors and isinstance(errors, str | dict | list)
    denies_success = answer.get("success") is False or answer.get("ok") is False
    says_no = denies_success or answer.get("status") == "error"
    if not (has_error or has_errors or says_no):
        return None
    graded = _graded_keys(case, config)
    if has_error and "error" not in graded:
        return Failure(REPORTED_ERROR, as_text(error), origin=origin_of_reported(error))
    if graded & _VERDICT_KEYS:
        return None
    pairs = _beside_expectations(answer, case, config)
    if pairs and all(given == expected for given, expected in pairs):
        return None
    # A validator's errors are the reasons for its verdict, right or wrong.
    gives_a_verdict = any(type(given) is type(expected) is bool for given, expected in pairs)
    if gives_a_verdict and not says_no:
        return None
    message = f"if this is an answer, name its verdict's key in `expected`: {as_text(answer)}"
    return Failure(REPORTED_FAILURE, message, origin=origin_of_reported(answer))


def _graded_keys(case: Case, config: Config) -> set[str]:
    """Return the keys of an answer that the case or an evaluator names."""
    keys = set(case.expected) if isinstance(case.expected, dict) else set()
    for evaluator in config.evaluators:
        if isinstance(evaluator, ReadsField) and evaluator.field:
            keys.add(evaluator.field.partition(".")[0])
        elif isinstance(evaluator, JsonSchemaSpec):
            keys.update(evaluator.json_schema.get("required", ()))
    return keys


def _beside_expectations(answer: Json, case: Case, config: Config) -> list[tuple[Json, Json]]:
    """Return each part of the answer that the case has an expectation for, with that expectation."""
    if isinstance(case.expected, dict):
        return [(answer.get(key), expected) for key, expected in case.expected.items()]
    fields = [each.field for each in config.evaluators if isinstance(each, Compares)]
    return [(dig(answer, field), case.expected) for field in fields]


def stalled(
    head: Sequence[Execution], base: Sequence[Execution], silences: Mapping[tuple[str, int], float]
) -> list[Execution]:
    """Return the head's new failures that were a stall of the provider, and not its own hang or deadline.

    `silences` say how long the relay saw the provider keep a call waiting, by case and repeat. That shows a
    stall if the head's answers take far less. And the head is excused as many timeouts as the base has just
    had, since the base's are tried again too.
    """
    of_base: Counter[str] = Counter()
    for execution in base:
        if execution.failure and not execution.reused:
            of_base[execution.failure.kind] += 1
    slow_s = _seconds_of_a_slow_answer(head)
    excused = []
    for execution in head:
        failure = execution.failure
        if execution.reused or failure is None or failure.origin is not Origin.UNKNOWN:
            continue
        silent_s = silences.get((execution.case_id, execution.repeat), 0)
        if silent_s > _STALL_FACTOR * slow_s:
            excused.append(execution)
        elif "timeout" in failure.kind.lower() and of_base[failure.kind]:
            of_base[failure.kind] -= 1
            excused.append(execution)
    return excused


def _seconds_of_a_slow_answer(executions: Sequence[Execution]) -> float:
    """Return the 90th percentile of the latencies, or infinity if none is known."""
    latencies = sorted(each.latency_ms for each in executions if each.latency_ms is not None)
    if not latencies:
        return float("inf")
    return latencies[len(latencies) * 9 // 10] / 1000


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
