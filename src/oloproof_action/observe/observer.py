"""One side's answers: from the store where it has them, and from the system where it does not."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import astuple, replace
from typing import NamedTuple

from oloproof_action.calls.usage import NO_USAGE, cost_of, usage_of
from oloproof_action.errors import CannotRun
from oloproof_action.evidence.repeats import purpose_and_repeat, stored_number
from oloproof_action.evidence.store import StoredReply
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.runners.commands import Command
from oloproof_action.observe.runners.functions import Function
from oloproof_action.observe.runners.replies import Reply, Runner
from oloproof_action.observe.sandbox.hints import with_hint
from oloproof_action.observe.sandbox.sandbox import Sandbox
from oloproof_action.observe.systems import System
from oloproof_action.records import UNATTEMPTED, Case, Draw, Execution, Failure, Purpose
from oloproof_action.suite.config import Config
from oloproof_action.values import Json, digest, exact_digest

# A side that has never answered stops after this many calls that fail alike.
PROBE = 20


class _Content(NamedTuple):
    """A reply as the store keeps it, in a JSON list."""

    output: Json = None
    failure: Sequence[Json] | None = None  # the fields of a Failure
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # as the answer reported it
    model: Json = None


_NOT_CALLED = StoredReply(0.0, False, 0, _Content(failure=(UNATTEMPTED, "the run ended before this call")))


class _Wanted(NamedTuple):
    case: Case
    repeat: int


class Observer:
    """Nothing is checked out, set up or started until a call is really needed."""

    def __init__(
        self, system: System, config: Config, resources: Resources, whole_suite: bool, failures_scored: bool
    ) -> None:
        self._system, self._config, self._resources = system, config, resources
        self._whole_suite = whole_suite  # a shard's few cases may all fail in a sound run
        # Where failures are scored, a retry redraws only bad results, which must not favour the head.
        self._failures_stand = failures_scored and system.side == "head"
        self._keys: dict[str, str] = {}  # each case's input, as the store knows it
        self._replies: dict[int, dict[str, StoredReply]] = {}  # by repeat, then by input
        self._made: set[tuple[int, str]] = set()
        self._answered: set[int] = set()  # the repeats that have an answer, stored or new
        # Errors wait here until their look has an answer, since a RUN_ERROR keeps none.
        self._unstored: list[tuple[int, str, StoredReply]] = []
        self._storing = False
        self._started: tuple[Sandbox, Runner] | None = None
        self._given: dict[str, str] = {}
        self._cleanup = ExitStack()

    def observe(self, draw: Draw) -> list[Execution]:
        cases, repeats = draw.cases, [stored_number(draw.purpose, repeat) for repeat in draw.repeats]
        self._keys |= {case.id: exact_digest(case.input) for case in cases if case.id not in self._keys}
        wanted = [_Wanted(case, repeat) for repeat in repeats for case in self._unanswered(cases, repeat)]
        self._unstored.clear()
        self._storing = draw.purpose is not Purpose.LOOK or any(
            repeat in self._answered for repeat in repeats
        )
        try:
            if wanted:
                self._call(wanted)
        except CannotRun as error:
            raise with_hint(error, self._resources.host.environ, self._given) from None
        return [self._execution(case, repeat) for case in cases for repeat in repeats]

    def close(self) -> None:
        self._cleanup.close()

    def _unanswered(self, cases: Sequence[Case], repeat: int) -> list[Case]:
        """One case for each input that has no reply that stands."""
        if repeat not in self._replies:
            store, system = self._resources.store, self._system
            self._replies[repeat] = store.replies(system.fingerprint, repeat) if system.reusable else {}
            if any(not _Content(*stored.content).failure for stored in self._replies[repeat].values()):
                self._answered.add(repeat)
        replies = self._replies[repeat]
        distinct = {self._keys[case.id]: case for case in cases}
        return [case for key, case in distinct.items() if not self._stands(replies.get(key, _NOT_CALLED))]

    def _stands(self, stored: StoredReply) -> bool:
        return stored.final or (self._failures_stand and stored is not _NOT_CALLED)

    def _call(self, wanted: list[_Wanted]) -> None:
        numbers = range(len(wanted))
        probe = [] if self._answered else sorted({len(wanted) * i // PROBE for i in range(PROBE)})
        self._call_each(wanted, probe, 0)
        if not self._answered and len(probe) == PROBE:
            self._stop_if_broken(wanted, only_if_alike=True)
        self._call_each(wanted, sorted(set(numbers) - set(probe)), len(probe))
        if not self._answered and self._whole_suite:
            self._stop_if_broken(wanted, only_if_alike=False)

    def _call_each(self, wanted: list[_Wanted], numbers: list[int], done: int) -> None:
        if not numbers or self._resources.budget.exhausted:
            return
        sandbox, runner = self._started = self._started or self._start()

        def inputs() -> Iterator[tuple[int, Json]]:
            for number in numbers:
                if not self._resources.budget.allow("system"):
                    return
                yield number, self._input(*wanted[number])

        for count, (number, reply) in enumerate(runner.run(inputs()), done + 1):
            self._keep(wanted[number], reply, sandbox)
            self._resources.host.progress(self._system.side, count, len(wanted))

    def _start(self) -> tuple[Sandbox, Runner]:
        system, spec, width = self._system, self._system.spec, self._config.concurrency.system
        sandbox = self._cleanup.enter_context(closing(Sandbox(spec, system.folder, self._resources)))
        self._given = sandbox.environ
        remote = spec.http and not spec.http.start
        if not remote:
            sandbox.fill((system.tree, system.files))
        runner: Runner
        if spec.http:
            from oloproof_action.observe.runners.servers import Server  # httpx is slow to import

            runner = Server(sandbox, spec.http, width, spec.timeout_s)
        elif spec.command:
            runner = Command(sandbox, spec.command, width, spec.timeout_s)
        else:
            budget = self._resources.budget
            runner = Function(
                sandbox, str(spec.callable), width, spec.timeout_s, lambda: budget.allow("system")
            )
        return sandbox, self._cleanup.enter_context(closing(runner))

    def _input(self, case: Case, repeat: int) -> Json:
        field = self._system.spec.seed_field
        if field is None or not isinstance(case.input, dict):
            return case.input
        return {**case.input, field: int(digest([case.input_key, repeat]), 16) % 2**31}

    def _keep(self, wanted: _Wanted, reply: Reply, sandbox: Sandbox) -> None:
        key, repeat = self._keys[wanted.case.id], wanted.repeat
        if reply.failure and self._resources.stopping.is_set():
            return  # the call was cut short, which says nothing about the system
        failure, earlier = reply.failure, self._replies[repeat].get(key, _NOT_CALLED)
        # A call that once timed out keeps that latency, or retries would drop the slowest calls.
        waited = _Content(*earlier.content).latency_ms
        if failure:
            waited = self._system.spec.timeout_s * 1000 if failure.kind == "timeout" else waited
            content = _Content(None, astuple(sandbox.clean_failure(failure)), waited)
        else:
            content = self._answer(reply._replace(latency_ms=waited) if waited else reply)
        final = not failure or failure.permanent
        tries = earlier.tries + (not final)
        stored = self._replies[repeat][key] = StoredReply(time.time(), final, tries, content)
        self._made.add((repeat, key))
        self._unstored.append((repeat, key, stored))
        if not failure:
            self._answered.add(repeat)
            self._storing = True
        while self._storing and self._unstored and self._system.reusable:
            self._resources.store.keep_reply(self._system.fingerprint, *self._unstored.pop())

    def _answer(self, reply: Reply) -> _Content:
        usage = usage_of(reply.output)
        if usage is NO_USAGE and reply.envelope:
            usage = usage_of(reply.envelope)
        if usage is not NO_USAGE:
            read, written, cost, model = usage
            self._resources.budget.spend(cost_of(usage, self._config.pricing), (read or 0) + (written or 0))
            usage = read, written, cost, self._resources.redact(model)
        return _Content(self._resources.redact(reply.output), None, reply.latency_ms, *usage)

    def _stop_if_broken(self, wanted: list[_Wanted], only_if_alike: bool) -> None:
        called = [each for each in wanted if (each.repeat, self._keys[each.case.id]) in self._made]
        failures = [(each.case, self._execution(*each).failure or Failure("")) for each in called]
        if not failures or self._resources.budget.exhausted:
            return
        if only_if_alike and len({failure.kind for _, failure in failures}) > 1:
            return
        shown = Failure.example(failures)
        calls = "its only call" if len(failures) == 1 else f"{len(failures)} calls"
        raise CannotRun(f"The system gave no answer in {calls} ({shown.summary}).", shown.detail)

    def _execution(self, case: Case, repeat: int) -> Execution:
        stored = self._replies[repeat].get(self._keys[case.id], _NOT_CALLED)
        made, stands = (repeat, self._keys[case.id]) in self._made, self._stands(stored)
        earlier_tries = stored.tries - ((made or stands) and not stored.final)
        if not (made or stands):
            stored = _NOT_CALLED
        output, failure, latency_ms, read, written, cost, model = _Content(*stored.content)
        purpose, number = purpose_and_repeat(repeat)
        return Execution(
            self._system.side,
            case.id,
            number,
            output,
            failure=replace(Failure(*failure), permanent=stands) if failure else None,
            latency_ms=None if failure else latency_ms,
            input_tokens=read,
            output_tokens=written,
            cost_usd=cost if read is None else cost_of((read, written, cost, model), self._config.pricing),
            created_at=stored.created_at,
            reused=stands and not made,
            failed_attempts=earlier_tries,
            purpose=purpose,
        )
