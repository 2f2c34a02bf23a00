"""One side's replay over a run: its relay, and the calls that go through it."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.text import count
from oloproof_action.errors import CannotRun, Cause
from oloproof_action.providers.usage import NO_USAGE, Usage
from oloproof_action.replay.exchanges import Exchanges, start_up_log
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.relay import Relay
from oloproof_action.replay.traces import NO_TRACE, POOL, ReplayedSystem, RequestLog, Slot, Trace
from oloproof_action.resources import Resources
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.suite.config import Config

_KEEP_POOL_EVERY_S = 1.0
_FIRST_POOL = Slot(POOL, 0).name


class Relayed(Struct, frozen=True):
    """What the relay knows of a finished call."""

    created_at: float  # of the oldest reply that the call used, or now
    usage: Usage  # of all its replies, recorded or new, if they are known
    asked: bool  # the relay saw a request that is or may be this call's, and has charged it
    provider_failed: bool  # the call's last request met an outage
    lost_to_outage: int  # how many requests to a model met an outage, and never got a reply
    met_no_outage: bool  # the relay sees all that the call asks of a model, and each request got its reply
    silent_s: float  # how long the provider kept its last request waiting in vain
    sent_fewer: bool  # the call sent fewer requests than the case's first repeat
    is_cached: bool  # the call sent none of the first repeat's requests
    refused_the_relay: bool  # the client refused our certificate, and gets a tunnel in the next call


class SideReplay:
    """Make calls inside `turn`, each between `open_call` and `close_call`, and one repeat at a time."""

    def __init__(
        self,
        system: ReplayedSystem,
        config: Config,
        resources: Resources,
        recordings: Recordings,
        choice: Choice,
        kept_under: Mapping[str, dict[str, Trace]],
    ) -> None:
        """`kept_under` has traces by name, this run's first. A new trace is kept under each of the names."""
        self.answers_name, self.traces = next(iter(kept_under.items()))
        self.exchanges = Exchanges(system.spec, system.network, resources, recordings, config.pricing, choice)
        self.exchanges.one_call_at_a_time = bool(system.spec.results) or config.concurrency.system == 1
        self.may_store = not self.exchanges.placeholders  # what a system does without its key may mislead
        environ = {**resources.host.environ, **self.exchanges.placeholders}
        self.resources = replace(resources, host=replace(resources.host, environ=environ))  # for its sandbox
        self.spec = system.spec
        self._recordings = recordings
        self._kept_under = kept_under
        self._relay: Relay | None = None
        self._cleanup = ExitStack()
        self._call_ids = itertools.count(1)
        self._pools: dict[int, RequestLog] = {}  # by repeat
        self._pool_kept_at = 0.0
        self._oldest_at_start_up = math.inf
        self._a_call_met_outage = False

    @property
    def notices(self) -> list[str]:
        notices = list(self.exchanges.notices)
        if self.exchanges.placeholders and self.traces:
            absent = ", ".join(self.exchanges.placeholders)
            notices.append(
                f"{absent} is not set here. The system ran with a placeholder, on recorded replies."
            )
        return notices

    @property
    def has_asked(self) -> bool:
        """Whether any call has sent a model a request, in this run or for a stored answer."""
        return any(trace.asked for trace in self.traces.values())

    @property
    def met_outage(self) -> bool:
        logs = [*self.exchanges.open_calls.values(), *self._pools.values()]
        return self._a_call_met_outage or any(log.met_outage for log in logs)

    @property
    def would_see_a_cache(self) -> bool:
        """Whether the relay can tell each call's requests, and so would notice a cache's answer."""
        is_pooled = _FIRST_POOL in self.traces
        return not is_pooled and any(trace.given for trace in self.traces.values())

    def connect(self, sandbox: Sandbox) -> None:
        """Lead a new sandbox to the relay, and start the relay if this is the first sandbox."""
        if self._relay is None:
            relay = Relay(self.exchanges, self.spec, sandbox.environ, sandbox.cwd, self.resources)
            self._relay = self._cleanup.enter_context(closing(relay))
        sandbox.environ |= self._relay.settings

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Raise what the relay knows to be the real cause, if the calls in this block cannot be made."""
        try:
            yield
        except CannotRun as error:
            self._check_relay()
            if error.reason is not Cause.CANNOT_RUN:
                raise
            missing_key = self._missing_key(error.detail or str(error))
            raise missing_key or self._explained(error) from None
        if missing_key := self._missing_key():
            raise missing_key

    def open_call(self, slot: Slot) -> tuple[int, dict[str, str]]:
        """Return the id by which the relay knows a call, and the variables that name it to a new process."""
        call_id = next(self._call_ids)
        log = RequestLog(slot)
        with self.exchanges.lock:
            if slot.repeat not in self._pools:
                self._pools[slot.repeat] = RequestLog(Slot(POOL, slot.repeat))
            self.exchanges.pool = self._pools[slot.repeat]
            self.exchanges.pool.uncharged_calls += 1
            log.uncharged_calls = 1
            self.exchanges.open_calls[call_id] = log
        variables = self._relay.variables(call_id) if self._relay else {}
        return call_id, variables

    def close_call(self, call_id: int) -> Relayed | None:
        """Return what is known of the call, or None if it was denied a reply, and so is of no use."""
        self._check_relay()
        with self.exchanges.lock:
            log = self.exchanges.open_calls.pop(call_id)
            self._oldest_at_start_up = min(self._oldest_at_start_up, self.exchanges.start_up.oldest)
            if not self.exchanges.open_calls:
                self.exchanges.start_up = start_up_log()  # a new process sends the same requests again
            log.stop_waiting()
            self._a_call_met_outage |= log.met_outage
            return self._finish(log, self.exchanges.pool)

    def close(self) -> None:
        self._cleanup.close()
        if self.exchanges.open_calls:
            self._keep_pool(self.exchanges.pool, is_partial=True)

    def _finish(self, log: RequestLog, pool: RequestLog) -> Relayed | None:
        """Keep the call's trace and the pool's, and return what they show of the call."""
        is_lost = log.was_refused or pool.was_refused or self.resources.stopping.is_set()
        is_last = not self.exchanges.open_calls
        if is_last or time.monotonic() - self._pool_kept_at > _KEEP_POOL_EVERY_S:
            self._keep_pool(pool, is_partial=is_lost or not is_last)
        if is_lost:
            return None
        if not (log.asked or pool.asked):
            self.resources.budget.charge()  # the call may have reached a model by another way
        created_at = min(log.oldest, pool.oldest, self._oldest_at_start_up, time.time())
        trace = log.trace()
        for name in self._kept_under:
            self._keep(name, log.name, trace, created_at)
        return self._relayed(log, pool, trace, created_at)

    def _relayed(self, log: RequestLog, pool: RequestLog, trace: Trace, created_at: float) -> Relayed:
        first = self.traces.get(Slot(log.slot.input_key, 0).name, NO_TRACE)
        # Any request of the pool may have been this call's, so the call's usage is unknown.
        usage = NO_USAGE if pool.asked else log.usage()
        has_unseen = pool.asked or log.other_requests or self.exchanges.tunnelled
        sees_all = self.would_see_a_cache and not has_unseen
        return Relayed(
            created_at,
            usage,
            asked=log.asked or pool.asked,
            provider_failed=log.provider_failed,
            lost_to_outage=len(log.lost_to_outage),
            met_no_outage=sees_all and all(log.given.values()),
            silent_s=log.silent_s,
            sent_fewer=len(trace.given) < len(first.given),
            is_cached=not pool.asked and trace.is_cached(first),
            refused_the_relay=log.unfinished_handshakes > 0,
        )

    def _keep_pool(self, pool: RequestLog, is_partial: bool) -> None:
        """Add a pool's requests to the pool's trace, which may hold an earlier run's requests."""
        self._pool_kept_at = time.monotonic()
        if pool.asked:
            for name, traces in self._kept_under.items():
                trace = traces.get(pool.name, NO_TRACE).followed_by(pool.trace(is_partial))
                self._keep(name, pool.name, trace, min(pool.oldest, time.time()))

    def _keep(self, name: str, slot_name: str, trace: Trace, created_at: float) -> None:
        self._kept_under[name][slot_name] = trace
        if self.may_store:
            self._recordings.keep_trace(name, slot_name, trace, created_at)

    def _check_relay(self) -> None:
        if self._relay:
            self._relay.check()

    def _explained(self, error: CannotRun) -> CannotRun:
        problem = self.resources.budget.problem()
        if problem and self.exchanges.denied:
            return CannotRun(problem.message, reason=Cause.BUDGET)
        return CannotRun(f"{error} {self.exchanges.unreachable}".strip(), error.detail)

    def _missing_key(self, detail: str = "") -> CannotRun | None:
        """Return the error that ends a run without a key, unless recordings have stood in for the key."""
        new = len(self.exchanges.denied)
        has_replayed = any(counts.replayed for counts in self.exchanges.counts.values())
        if not self.exchanges.placeholders or (has_replayed and not new):
            return None
        why = "None of its requests went through the relay"
        if new:
            why = f"{count(new, 'request is', 'requests are')} new"
        return CannotRun(
            f"The system needs the secret {', '.join(self.exchanges.placeholders)}, which is not set here. "
            f"{why}, so replay cannot stand in for it. Export it, or pass it in the step's `env`. "
            "Forks get no secrets, and Dependabot gets only Dependabot's secrets.",
            detail,
            reason=Cause.MISSING_SECRETS,
        )
