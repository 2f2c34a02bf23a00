"""One side's answers: from the cache where it has them, and from the system where it does not."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.limits import MAX_CASE_FILE_BYTES
from oloproof_action.base.values import Json, digest
from oloproof_action.providers.prices import cost_of
from oloproof_action.providers.usage import NO_USAGE, Usage, usage_of
from oloproof_action.records import UNATTEMPTED, Case, Draw, Execution, Failure, Origin
from oloproof_action.replay.traces import Slot
from oloproof_action.resources import Resources
from oloproof_action.suite.case_files import is_too_large
from oloproof_action.suite.config import Config
from oloproof_action.systems import failed_calls
from oloproof_action.systems.answers import AnswerCache, CallRecord
from oloproof_action.systems.cache_watch import CacheWatch
from oloproof_action.systems.failed_calls import RetryRule
from oloproof_action.systems.reading import Reading, read_answer
from oloproof_action.systems.runners.culprits import CulpritSearch
from oloproof_action.systems.runners.launch import launch
from oloproof_action.systems.runners.relayed import RelayedRunner
from oloproof_action.systems.runners.runner import TIMEOUT, Call, CallResult, SystemRunner
from oloproof_action.systems.systems import System
from oloproof_action.systems.turns import Turns

if TYPE_CHECKING:
    from oloproof_action.replay.side import Relayed, SideReplay

_NOT_CALLED = Failure(UNATTEMPTED, "the run ended before this call")
# A cached answer is missing as after an outage, and says nothing against the system's answers.
_CACHED = Failure("cached", "it sent none of the requests of the first repeat", origin=Origin.PROVIDER)


class _Question(Struct, frozen=True):
    """One repeat of one case. Cases with the same input share a call."""

    case: Case
    repeat: int
    key: str  # the digest of the input, and of the files that the case names

    @property
    def entry(self) -> tuple[int, str]:
        """Where the cache keeps the answer."""
        return self.repeat, self.key


class Observer:
    """Gives one side's executions. Nothing is checked out, set up or started until a call is needed."""

    def __init__(
        self,
        system: System,
        config: Config,
        resources: Resources,
        whole_suite: bool,
        failures_scored: bool,
        replay: "SideReplay | None" = None,
    ) -> None:
        self._system = system
        self._config = config
        self._resources = resources
        self._whole_suite = whole_suite  # a shard's few cases may all fail in a sound run
        rule = RetryRule(system.side, failures_scored)
        self._cache = AnswerCache(system, resources.store, rule)
        drop_reasoning = config.system.drop_reasoning  # the head's, so that both sides are read alike
        self._reading_spec = system.spec.model_copy(update={"drop_reasoning": drop_reasoning})
        self._turns = Turns(system, resources, replay)
        self._replay = replay
        self._may_store = replay is None or replay.may_store
        self._relayed: dict[int, Relayed | None] = {}  # of each call's latest try
        self._failed: dict[tuple[str, int], tuple[_Question, float]] = {}  # with the provider's silence
        self._watch = CacheWatch(replay)
        self._done = self._to_do = 0  # calls of this turn
        self._runner: SystemRunner | None = None
        self._hash_seed = 0  # of the runner's process
        self._cleanup = ExitStack()

    def observe(self, draw: Draw, keys: Mapping[str, str]) -> list[Execution]:
        """Return an execution for each case and repeat of the draw, and call only where none is stored.

        `keys` are the cases' `answer_keys`.
        """
        calls = draw.calls(self._system.side)
        questions = [_Question(case, repeat, keys[case.id]) for case, repeat in calls]
        # A trial stores its crashes too, or a crash could be tried again until it went away.
        may_fail_whole = not draw.is_whole or self._resources.some_cases_only
        self._cache.begin_draw([question.entry for question in questions], may_fail_whole)
        if unanswered := self._unanswered(questions):
            with self._turns.turn():
                try:
                    self._call_guarded(unanswered)
                finally:
                    if self._system.takes_turns:
                        self._stop_runner()
        return list(map(self._execution, questions))

    def with_stalls_excused(self, own: list[Execution], base: Sequence[Execution]) -> list[Execution]:
        """Return a draw's executions, after storing as an outage each call that the provider stalled."""
        silences = {call: silent_s for call, (_, silent_s) in self._failed.items()}
        excused = {}
        for each in failed_calls.stalled(own, base, silences):
            if call := self._failed.get((each.case_id, each.repeat)):
                question, _ = call
                self._cache.excuse(*question.entry, self._may_store)
                excused[each.case_id, each.repeat] = self._execution(question)
        return [excused.get((each.case_id, each.repeat), each) for each in own]

    def close(self) -> None:
        self._stop_runner()
        self._turns.close()

    def _stop_runner(self) -> None:
        self._runner = None
        self._cleanup.close()
        self._watch.note_new_process()

    def _unanswered(self, questions: Sequence[_Question]) -> list[_Question]:
        """Return one question for each call that has to be made, repeat by repeat."""
        distinct = {}
        for question in questions:
            if _file_failure(question.case) or self._cache.is_new(*question.entry):
                continue
            record = self._cache.get(*question.entry)
            if record and self._is_read_otherwise(record, question.case):
                self._cache.forget(*question.entry)
                record = None
            if not self._cache.is_reusable(record):
                distinct[question.entry] = question
        return sorted(distinct.values(), key=lambda question: question.repeat)

    def _is_read_otherwise(self, stored: CallRecord, case: Case) -> bool:
        """Return whether a stored answer reports an error that the suite has begun or ceased to grade."""
        is_graded_now = failed_calls.is_graded_now(stored.failure, case, self._config)
        return is_graded_now or self._reported_error(stored.output, case) is not None

    def _reported_error(self, answer: Json, case: Case) -> Failure | None:
        words_count = self._system.side == "base" and self._replay is None
        return failed_calls.reported_error(answer, case, self._config, words_count)

    def _call_guarded(self, questions: Sequence[_Question]) -> None:
        """Make the calls. A side that has never answered is probed first, in case it is broken."""
        self._done = 0
        self._to_do = len(questions)
        made = self._finish_earlier_search(questions)
        if not self._cache.has_answer:
            probe = _probe_of(questions) - made
            self._call([questions[number] for number in sorted(probe)])
            failed_calls.stop_if_probe_failed_alike(self._failures_of_silent_side(questions))
            made |= probe
        remaining = [question for number, question in enumerate(questions) if number not in made]
        self._call(remaining)
        failed = self._failures_of_silent_side(questions)
        if failed and self._whole_suite:
            raise failed_calls.no_answer(failed)

    def _finish_earlier_search(self, questions: Sequence[_Question]) -> set[int]:
        """Settle the calls that went down with a process in an earlier run, and return their numbers."""
        suspects = []
        for number, question in enumerate(questions):
            record = self._cache.get(*question.entry)
            if record and record.is_suspect:
                suspects.append((self._as_call(number, question), CallResult(failure=record.failure)))
        if suspects and not self._resources.budget.exhausted:
            self._receive(questions, self._search(questions).settle(suspects))
        return {call.number for call, _ in suspects}

    def _failures_of_silent_side(self, questions: Sequence[_Question]) -> failed_calls.FailedCalls:
        """Return this run's failed calls, unless the side has answered or the budget cut it short."""
        if self._cache.has_answer or self._resources.budget.exhausted:
            return []
        failed = []
        for question in questions:
            record = self._cache.get(*question.entry)
            if record and record.failure and self._cache.is_new(*question.entry):
                failed.append((question.case, record.failure))
        return failed

    def _call(self, pending: list[_Question]) -> None:
        """Make the calls, with a new process wherever the running process could answer from its memory."""
        while pending and not self._resources.budget.exhausted:
            batch = pending
            if not self._watch.may_ask_twice:
                batch = [question for question in pending if question.repeat == pending[0].repeat]
            if self._watch.needs_new_process(question.key for question in batch):
                self._stop_runner()
            search = self._search(batch)
            finished = search.run(self._within_budget(batch), self._config.concurrency.system)
            to_ask_again = self._receive(batch, finished)
            pending = to_ask_again + pending[len(batch) :]

    def _search(self, questions: Sequence[_Question]) -> CulpritSearch:
        """Start the system if need be, and return its caller. A call has the number of its question."""

        def keep_as_suspect(call: Call, lost: CallResult) -> None:
            """Store the crash at once, or a run that is cancelled or out of budget would forget it."""
            self._keep(questions[call.number], lost, None, is_suspect=True)

        hash_seed = self._watch.hash_seed_for(questions[0].repeat)
        if hash_seed != self._hash_seed:
            self._stop_runner()
            self._hash_seed = hash_seed
        if self._runner is None:
            launched = launch(self._system, self._turns.sandbox(), self._config.concurrency.system, hash_seed)
            self._runner = self._cleanup.enter_context(launched)
        runner = self._runner
        if self._replay:
            slots = [Slot(question.key, question.repeat) for question in questions]
            runner = RelayedRunner(runner, self._replay, slots, self._relayed)
        return CulpritSearch(runner, self._may_call, keep_as_suspect)

    def _receive(
        self, questions: Sequence[_Question], finished: Iterator[tuple[Call, CallResult]]
    ) -> list[_Question]:
        """Keep the calls' results. Return the questions to ask again, in their order."""
        again = []
        for call, result in finished:
            question = questions[call.number]
            relayed = self._relayed.pop(call.number, None)
            if self._replay and not relayed:
                continue
            may_be_cached = not result.failure and self._watch.may_be_cached(
                question.key, result.output, relayed
            )
            if may_be_cached or (relayed and relayed.refused_the_relay):
                self._charge(result, relayed)
                again.append(call.number)
                continue
            self._keep(question, result, relayed)
            self._done += 1
            self._resources.host.progress(self._system.side, self._done, self._to_do)
        return [questions[number] for number in sorted(again)]

    def _may_call(self) -> bool:
        return self._resources.budget.allow("system", free=self._replay is not None)

    def _within_budget(self, questions: Sequence[_Question]) -> Iterator[Call]:
        for number, question in enumerate(questions):
            if not self._may_call():
                return
            self._watch.note_call(question.key)
            yield self._as_call(number, question)

    def _as_call(self, number: int, question: _Question) -> Call:
        return Call(number, self._input(question), question.repeat)

    def _input(self, question: _Question) -> Json:
        case = question.case
        field = self._system.spec.seed_field
        if field is None or not isinstance(case.input, dict):
            return case.input
        call_digest = digest([case.input_key, question.repeat])
        seed = int(call_digest, 16) % 2**31
        return {**case.input, field: seed}

    def _keep(
        self, question: _Question, result: CallResult, relayed: "Relayed | None", is_suspect: bool = False
    ) -> None:
        if result.failure and self._resources.stopping.is_set():
            return  # the call was cut short, which says nothing about the system
        usage = self._charge(result, relayed)
        created_at = relayed.created_at if relayed else time.time()
        answer = result.output or result.envelope
        failure = result.failure or self._reported_error(answer, question.case)
        if relayed:
            failure = _as_relayed(failure, relayed)
        failed_attempts = result.retries
        timed_out_ms = None
        earlier = self._cache.get(*question.entry)
        if earlier:
            failed_attempts += earlier.failed_attempts + 1
            timed_out_ms = earlier.latency_ms
        # A call that once timed out keeps that latency, or retries would drop the slowest calls.
        if failure and failure.kind == TIMEOUT and not is_suspect:
            timed_out_ms = self._system.spec.timeout_s * 1000
        if failure:
            silent_s = relayed.silent_s if relayed else 0
            self._failed[question.case.id, question.repeat] = question, silent_s
            failure = self._turns.sandbox().clean_failure(failure)
            record = CallRecord(
                created_at, None, failure, timed_out_ms, NO_USAGE, failed_attempts, is_suspect
            )
        else:
            output = self._resources.redact(result.output)
            latency_ms = timed_out_ms or result.latency_ms
            record = CallRecord(created_at, output, None, latency_ms, usage, failed_attempts)
        self._cache.add(*question.entry, record, self._may_store)

    def _charge(self, result: CallResult, relayed: "Relayed | None") -> Usage:
        """Return what the call used, and charge the budget unless the relay has charged it."""
        usage = usage_of(self._read(result.output).output)
        if usage is NO_USAGE:
            usage = usage_of(result.envelope)
        if usage is not NO_USAGE:
            usage = usage.with_models(self._resources.redact)
        if relayed and relayed.asked:
            return relayed.usage if usage is NO_USAGE else usage
        if usage is not NO_USAGE or not result.failure:
            self._resources.budget.spend_on_system(usage, self._config.pricing)
        return usage

    def _read(self, answer: Json) -> Reading:
        reading = read_answer(answer, self._reading_spec)
        if not reading.is_malformed:
            return reading
        # It may only be that a secret was a number, and its marker does not parse.
        reading = read_answer(self._resources.restore(answer), self._reading_spec)
        return replace(reading, output=self._resources.redact(reading.output))

    def _execution(self, question: _Question) -> Execution:
        if failure := _file_failure(question.case):
            return Execution(self._system.side, question.case.id, question.repeat, failure=failure)
        record = self._cache.get(*question.entry)
        is_new = self._cache.is_new(*question.entry)
        is_reusable = self._cache.is_reusable(record)
        if record is None:
            record = CallRecord(0.0, failure=_NOT_CALLED)
        elif record.is_suspect or not (is_new or is_reusable):
            record = CallRecord(0.0, failure=_NOT_CALLED, failed_attempts=record.failed_attempts + 1)
        latency_ms = record.latency_ms
        if record.failure:
            failure = replace(record.failure, permanent=is_reusable)
            latency_ms = None
        reading = self._read(record.output)
        return Execution(
            self._system.side,
            question.case.id,
            question.repeat,
            reading.output,
            failure=failure,
            latency_ms=latency_ms,
            input_tokens=record.usage.input_tokens,
            output_tokens=record.usage.output_tokens,
            cost_usd=cost_of(record.usage, self._config.pricing),
            created_at=record.created_at,
            reused=is_reusable and not is_new,
            failed_attempts=record.failed_attempts,
            malformed=reading.is_malformed,
        )


def _probe_of(questions: Sequence[_Question]) -> set[int]:
    """Return the numbers of the questions to ask first: of one repeat, since each may need a new process."""
    in_first_repeat = sum(question.repeat == questions[0].repeat for question in questions)
    wanted = max(in_first_repeat, failed_calls.PROBE_SIZE)
    return set(failed_calls.choose_probe(min(wanted, len(questions))))


def _as_relayed(failure: Failure | None, relayed: "Relayed") -> Failure | None:
    """Return a call's failure, or None, corrected by what the relay saw of the call's requests."""
    if failure and relayed.provider_failed:
        return replace(failure, origin=Origin.PROVIDER)
    if relayed.provider_failed and relayed.lost_to_outage:
        # Graded as a wrong answer, an outage on the base would lower the bar for the head.
        message = "The provider failed the call's last request, so its answer is not the model's."
        return Failure("outage", message, origin=Origin.PROVIDER)
    if failure is None:
        return _CACHED if relayed.is_cached else None
    if failure.origin is Origin.PROVIDER and failure.kind != "outage" and relayed.met_no_outage:
        return replace(failure, origin=Origin.UNKNOWN)
    return failure


def _file_failure(case: Case) -> Failure | None:
    """Return why a case cannot be called, if one of its files is over the limit."""
    for file in case.files:
        if is_too_large(file):
            message = f"{file.path} has {file.size:,} bytes, and the limit is {MAX_CASE_FILE_BYTES:,}"
            return Failure("file too large", message, permanent=True, origin=Origin.SYSTEM)
    return None
