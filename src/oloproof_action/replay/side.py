"""One side's replay over a run: its relay, its calls' scopes, and which results may be kept.

A result that rests on an earlier head's draws is held back until the whole draw is in. If the head has sent
a new request by then, the call is made again, and draws afresh. If it first sends one in a later draw, it
gives back all that it has borrowed, and the run starts over.
"""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from oloproof_action.base.text import count
from oloproof_action.base.values import digest
from oloproof_action.errors import CannotRun, Cause
from oloproof_action.providers.usage import NO_USAGE
from oloproof_action.records import RequestCounts
from oloproof_action.replay.choice import HeadChoice, Traces, mixes_draws
from oloproof_action.replay.exchanges import START_UP_SLOT, Exchanges
from oloproof_action.replay.recordings import Recordings, Trace
from oloproof_action.replay.relay import Relay
from oloproof_action.replay.relayed import Relayed
from oloproof_action.replay.scopes import Scope
from oloproof_action.resources import Resources
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.suite.config import Config
from oloproof_action.systems.systems import System

_EARLIER_SYSTEMS = 20  # the latest, whose draws a head may borrow
_KEEP_POOLS_EVERY_S = 1.0


class Slot(NamedTuple):
    """One repeat of one input. No two slots share a draw."""

    input_key: str  # empty for the requests whose case is unknown
    repeat: int  # as the store numbers it, which tells the purposes apart

    @property
    def name(self) -> str:
        return digest(self)[:20]

    @property
    def pool(self) -> "Slot":
        return Slot("", self.repeat)


class SideReplay:
    """Calls are known by their number: their place in the slots that `begin_calls` was given."""

    def __init__(
        self, system: System, config: Config, resources: Resources, recordings: Recordings, paced: bool
    ) -> None:
        self.traces = recordings.traces(system.fingerprint)
        self.base: Traces | None = None  # what the base was given, if this is the head of a comparison
        self.counts: defaultdict[str, RequestCounts] = defaultdict(RequestCounts)  # by input
        self._system = system
        self._config = config
        self._resources = resources
        self._recordings = recordings
        self._paced = paced or bool(system.spec.results)
        self._exchanges = Exchanges(system, resources, recordings, config.pricing, self._paced)
        self._exchanges.one_call_at_a_time = bool(system.spec.results) or config.concurrency.system == 1
        self._earlier: dict[str, Traces] | None = None
        self._relay: Relay | None = None
        self._cleanup = ExitStack()
        self._call_ids = itertools.count(1)
        self._slots: Sequence[Slot] = ()
        self._scopes: dict[int, Scope] = {}  # of each call's latest try
        self._pools: dict[int, Scope] = {}  # by repeat
        self._pools_kept_at = 0.0
        self._held: list[int] = []
        self._free_slots: set[str] = set()
        self._oldest_at_start_up = math.inf
        self._has_given_back = False

    @property
    def notices(self) -> list[str]:
        notices = list(self._exchanges.notices)
        if self.lacks_key and self.total.replayed:
            absent = ", ".join(self._exchanges.placeholders)
            notices.append(
                f"{absent} is not set here. The system ran with a placeholder, on recorded replies."
            )
        return notices

    @property
    def unreachable(self) -> str:
        """Why the relay last got no reply from a provider, or nothing."""
        return self._exchanges.unreachable

    @property
    def total(self) -> RequestCounts:
        return replace(sum(self.counts.values(), RequestCounts()), made=self._exchanges.requests_made)

    @property
    def lacks_key(self) -> bool:
        """Whether the system runs with a placeholder. Then nothing that it answers is stored."""
        return bool(self._exchanges.placeholders)

    @property
    def had_to_draw_afresh(self) -> bool:
        """Whether it could not have had an earlier head's draws, even if its first requests were the same."""
        return self._has_given_back or self._exchanges.saw_unreplayable

    def sandbox_resources(self) -> Resources:
        """Return the run's resources, with a placeholder for each secret that is not set."""
        host = self._resources.host
        return replace(
            self._resources, host=replace(host, environ={**host.environ, **self._exchanges.placeholders})
        )

    def connect(self, sandbox: Sandbox) -> None:
        """Lead a new sandbox's variables to the relay, which starts with the first."""
        if self._relay is None:
            relay = Relay(self._exchanges, self._system.spec, sandbox.environ, sandbox.cwd, self._resources)
            self._relay = self._cleanup.enter_context(closing(relay))
        sandbox.environ |= self._relay.settings

    def check_relay(self) -> None:
        if self._relay:
            self._relay.check()

    def close(self) -> None:
        self._cleanup.close()
        self._keep_pools()

    def is_outdated(self, slot: Slot) -> bool:
        """Return whether a stored answer must be made again, from recordings, to serve this run."""
        for name in (slot.name, slot.pool.name):
            trace = self.traces.get(name, Trace())
            if trace.latency_estimated and self._paced:
                return True
            if self._is_void(trace) and trace.given != (self.base or {}).get(name, Trace()).given:
                return True
        return False

    def give_back_if_mixed(self, slots: Collection[str]) -> bool:
        """Void the borrowed draws if these slots show a difference from their lender. Return whether."""
        if self.base is None or self._has_given_back:
            return False
        own = {name: self.traces[name] for name in slots if name in self.traces}
        if not any(trace.has_borrowed for trace in own.values()):
            return False
        if not mixes_draws(own, self.earlier_systems()):
            return False
        self._has_given_back = True
        with self._exchanges.lock:
            self._exchanges.choice = HeadChoice(self._system.fingerprint, own={}, earlier={})
        return True

    def begin_calls(self, slots: Sequence[Slot]) -> None:
        self._slots = slots
        names = {name for slot in slots for name in (slot.name, slot.pool.name)}
        earlier = self.earlier_systems()
        self._free_slots = set()
        for traces in (*earlier.values(), self.base or {}, self.traces):
            self._free_slots |= {name for name in names & traces.keys() if traces[name].given}
        with self._exchanges.lock:
            self._exchanges.start_up = Scope(START_UP_SLOT)
            if self.base is not None:
                # A trial cannot see whether the other cases' requests changed, so it borrows no head's luck.
                lenders = {} if self._resources.trial else earlier
                choice = self._exchanges.choice or HeadChoice(self._system.fingerprint, self.traces, lenders)
                choice.begin_draw(names, self.base)
                self._exchanges.choice = choice

    def may_call(self, number: int) -> bool:
        """Count a call. One that may well be replayed is charged to the budget only if it needs the model."""
        is_free = self._slots[number].name in self._free_slots
        return self._resources.budget.allow("system", free=is_free)

    def repeat_of(self, number: int) -> int:
        return self._slots[number].repeat

    def open_call(self, number: int) -> int:
        """Begin a try, and return the id by which the relay knows it. Calls in flight share one repeat."""
        slot = self._slots[number]
        scope = self._scopes[number] = Scope(slot.name)
        scope.is_charged = slot.name not in self._free_slots
        call_id = next(self._call_ids)
        with self._exchanges.lock:
            self._exchanges.pool = self._pools.setdefault(slot.repeat, Scope(slot.pool.name))
            self._exchanges.open_calls[call_id] = scope
        return call_id

    def addresses(self, call_id: int) -> dict[str, str]:
        """Return the variables that lead to the relay and name this try."""
        assert self._relay
        return self._relay.variables(call_id)

    def close_call(self, call_id: int) -> None:
        self.check_relay()
        with self._exchanges.lock:
            scope = self._exchanges.open_calls.pop(call_id)
            if not scope.is_charged and not scope.replayed and not scope.was_refused:
                self._resources.budget.charge()  # it may have reached a model by another way

    def admit(self, number: int) -> Relayed | None:
        """Return the facts of a finished call, or None if its result is held back or of no use."""
        with self._exchanges.lock:
            scope, pool = self._scopes[number], self._pools[self.repeat_of(number)]
            if scope.was_refused:
                return None
            if self._exchanges.choice:
                self._exchanges.choice.note_end_of_call(scope.slot, scope.exchanges)
            if scope.has_borrowed or pool.has_borrowed or self.lacks_key:
                self._held.append(number)
                return None
            return self._keep(number)

    def calls_to_make_again(self) -> list[int]:
        """Return the held calls whose borrowed draws do not stand. Ask once every call has been made."""
        self._stop_without_key()
        choice = self._exchanges.choice
        is_cut_short = self._resources.budget.exhausted or self._resources.stopping.is_set()
        if is_cut_short:
            self._held.clear()  # the requests that were not made may have been new
        if choice is None:
            return []
        with self._exchanges.lock:
            void_repeats = set()
            for repeat, pool in self._pools.items():
                if is_cut_short or not choice.may_keep(pool.slot, pool.borrowed):
                    void_repeats.add(repeat)
                    pool.start_over()
            again = set()
            for number in self._held:
                scope = self._scopes[number]
                if self.repeat_of(number) in void_repeats or not choice.may_keep(scope.slot, scope.borrowed):
                    again.add(number)
        self._held = [number for number in self._held if number not in again]
        return sorted(again)

    def end_calls(self) -> dict[int, Relayed]:
        """Return the facts of the held calls, whose results may now be kept."""
        with self._exchanges.lock:
            released = {number: self._keep(number) for number in self._held}
            self._keep_pools(with_borrowed=True)
            for scope in (*self._pools.values(), self._exchanges.start_up):
                self._count("", scope)
            self._held, self._pools, self._scopes = [], {}, {}
        return released

    def earlier_systems(self) -> dict[str, Traces]:
        """Return the traces of the systems that ran last, by fingerprint."""
        if self._earlier is None:
            others = self._recordings.latest_systems(_EARLIER_SYSTEMS)
            own = self._system.fingerprint
            self._earlier = {other: self._recordings.traces(other) for other in others if other != own}
        return self._earlier

    def missing_key(self, detail: str = "") -> CannotRun | None:
        """Return the error that ends a run without a key, if it asked for more than is on record."""
        new = len(self._exchanges.new_without_key)
        scopes = (*self._scopes.values(), *self._pools.values())
        has_replayed = self.total.replayed or any(scope.replayed for scope in scopes)
        if not self.lacks_key or (has_replayed and not new):
            return None
        why = "None of its requests went through the relay"
        if new:
            why = f"{count(new, 'request is', 'requests are')} new"
        return CannotRun(
            f"The system needs the secret {', '.join(self._exchanges.placeholders)}, which is not set here. "
            f"{why}, so replay cannot stand in for it. Export it, or pass it in the step's `env`. "
            "Forks get no secrets, and Dependabot gets only Dependabot's secrets.",
            detail,
            reason=Cause.MISSING_SECRETS,
        )

    def _is_void(self, trace: Trace) -> bool:
        """Return whether a trace has other systems' draws that this head may not keep."""
        if trace.has_borrowed and self._has_given_back:
            return True
        # A `run` may have picked the lucky draws of several heads.
        return trace.picked_freely and self.base is not None

    def _stop_without_key(self) -> None:
        error = self.missing_key()
        if error and not self._resources.budget.exhausted:
            raise error

    def _keep(self, number: int) -> Relayed:
        slot, scope = self._slots[number], self._scopes[number]
        pool = self._pools[slot.repeat]
        self._oldest_at_start_up = min(self._oldest_at_start_up, self._exchanges.start_up.oldest)
        created_at = min(scope.oldest, pool.oldest, self._oldest_at_start_up, time.time())
        unwaited = 0.0 if self._paced else scope.replayed_seconds()
        trace = Trace(
            scope.given, latency_estimated=unwaited > 0, has_borrowed=scope.has_borrowed, newest=scope.newest
        )
        self._keep_trace(scope.slot, trace, created_at)
        self._count(slot.input_key, scope)
        if time.monotonic() - self._pools_kept_at > _KEEP_POOLS_EVERY_S:
            self._keep_pools()
        # Any request of the pool may have been this call's, so its own would be too few.
        usage = NO_USAGE if pool.exchanges else scope.usage(self._config.pricing)
        counted = scope if scope.exchanges else pool
        paid_share = None
        if counted.exchanges:
            paid_share = min(1.0, counted.requests_made / len(counted.exchanges))
        return Relayed(created_at, usage, unwaited * 1000, paid_share, counted.first_usage())

    def _count(self, input_key: str, scope: Scope) -> None:
        counts = scope.counts(self._config.pricing)
        self.counts[input_key] += counts
        self._resources.budget.calls["replayed"] += counts.replayed

    def _keep_pools(self, with_borrowed: bool = False) -> None:
        """Add the pools to their traces, which may hold the requests of an earlier run's calls."""
        self._pools_kept_at = time.monotonic()
        for pool in self._pools.values():
            if not pool.exchanges:
                continue
            given = pool.given
            if not with_borrowed:
                given = {draw: owner for draw, owner in given.items() if not pool.exchanges[draw].is_borrowed}
            earlier = self.traces.get(pool.slot, Trace())
            if self._is_void(earlier):
                earlier = Trace()
            trace = Trace(
                earlier.given | given,
                has_borrowed=earlier.has_borrowed or (with_borrowed and pool.has_borrowed),
                newest=max(earlier.newest, pool.newest),
            )
            self._keep_trace(pool.slot, trace, min(pool.oldest, time.time()))

    def _keep_trace(self, slot: str, trace: Trace, created_at: float) -> None:
        has_others = not set(trace.given.values()) <= {None, self._system.fingerprint}
        trace = self.traces[slot] = replace(trace, picked_freely=has_others and self.base is None)
        if not self.lacks_key:
            self._recordings.keep_trace(self._system.fingerprint, slot, trace, created_at)
