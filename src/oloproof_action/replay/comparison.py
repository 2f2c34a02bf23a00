"""What the two sides' traces say about the change, and about whether a model was really asked."""

import itertools
from collections.abc import Collection, Mapping, Sequence

from oloproof_action.base.values import digest
from oloproof_action.providers.known import gets_a_key
from oloproof_action.records import CaseRequests, FirstRepeat, Requests, Side, Touch
from oloproof_action.records.holdout import is_hidden
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.side import SideReplay
from oloproof_action.replay.touches import Touches, touch_of
from oloproof_action.replay.traces import NO_TRACE, POOL, Slot, Traces
from oloproof_action.resources import Resources
from oloproof_action.suite.suite import Suite

_Slots = Mapping[str, Sequence[str]]  # by input, the names of its slots in the order of the repeats


class Comparison:
    def __init__(
        self,
        sides: Mapping[Side, SideReplay],
        base_before: Traces,
        own: str,
        suite: Suite,
        resources: Resources,
        recordings: Recordings,
    ) -> None:
        """The base was given `base_before` in earlier runs. The head itself paid for the replies of `own`."""
        self.base: Traces = sides["base"].traces if "base" in sides else {}
        self.head: Traces = sides["head"].traces if "head" in sides else {}
        self._sides = sides
        self._base_before = base_before
        self._own = own
        self._suite = suite
        self._resources = resources
        self._touches = Touches(recordings)

    def requests(self, inputs: Mapping[str, str], differs_unseen: bool) -> Requests:
        base = self.base
        head = self.head
        spec = self._suite.config.system
        slots = {key: self._slots(key) for key in {POOL, *inputs.values()}}
        every_slot = list(itertools.chain(*slots.values()))
        unattributed = every_slot
        cases = {}
        if not spec.results:
            unattributed = slots[POOL]
            cases = {case_id: self._case(key, slots) for case_id, key in inputs.items()}
        unasked = []
        cached = []
        tunnelled: set[str] = set()
        for side, side_replay in self._sides.items():
            if self._asked_no_model(side_replay):
                unasked.append(side)
                tunnelled.update(self._tunnelled(side_replay))
            if _has_cached_repeats(side_replay.traces, slots):
                cached.append(side)
        drift = self._touches.drift(self._base_before, base, self._showable_slots(inputs))
        of_base = _reply_keys(base, every_slot)
        of_head = _reply_keys(head, every_slot)
        return Requests(
            cases=cases,
            any_seen=_any_asked(base) or _any_asked(head),
            unattributed_difference=self._touches.first_difference(base, head, unattributed),
            nothing_matches=bool(of_base and of_head) and of_base.isdisjoint(of_head),
            drift="" if drift in spec.replay_ignore else drift,
            head_was_replayed=self._was_replayed(every_slot),
            asked_no_model=unasked,
            cached_repeats=cached,
            tunnelled=sorted(tunnelled),
            first_repeat=self._first_repeat(slots, differs_unseen),
        )

    def _slots(self, input_key: str) -> list[str]:
        names: list[str] = []
        while True:
            name = Slot(input_key, len(names)).name
            if name not in self.head and name not in self.base:
                return names
            names.append(name)

    def _showable_slots(self, inputs: Mapping[str, str]) -> list[str]:
        """Return the first slots whose requests hold no word of a holdout case."""
        hidden = {case.id for case in self._suite.cases if is_hidden(case)}
        keys = [key for case_id, key in inputs.items() if case_id not in hidden]
        if not hidden:
            keys.append(POOL)
        return [Slot(key, 0).name for key in keys]

    def _case(self, input_key: str, slots: _Slots) -> CaseRequests:
        touch = touch_of(self.base, self.head, slots[input_key], slots[POOL])
        counts = {side: side_replay.exchanges.counts[input_key] for side, side_replay in self._sides.items()}
        difference = None
        if touch is Touch.TOUCHED:
            difference = self._touches.first_difference(self.base, self.head, slots[input_key])
        return CaseRequests(counts, touch, difference, self._was_replayed(slots[input_key]))

    def _was_replayed(self, slot_names: Sequence[str]) -> bool:
        return any(self.head.get(name, NO_TRACE).was_replayed(self._own) for name in slot_names)

    def _asked_no_model(self, side_replay: SideReplay) -> bool:
        """Return whether a side sent no request, though it has a key, or a base that asks without a key."""
        if not side_replay.traces or side_replay.has_asked:
            return False
        spec = side_replay.spec
        has_gateway = isinstance(spec.replay, list) and bool(spec.required_secrets)
        return gets_a_key(spec, self._resources.host.environ) or has_gateway or _any_asked(self.base)

    def _tunnelled(self, side_replay: SideReplay) -> Sequence[str]:
        """Return the hosts that a side reached unseen. A run on stored answers has them from a note."""
        store = self._resources.store
        name = side_replay.answers_name
        if side_replay.exchanges.tunnelled:
            store.keep_note("tunnelled", name, sorted(side_replay.exchanges.tunnelled))
        hosts: Sequence[str] = store.notes("tunnelled", [name]).get(name, ())
        return hosts

    def _first_repeat(self, input_keys: Collection[str], differs_unseen: bool) -> FirstRepeat | None:
        traces = [self.head.get(Slot(key, 0).name, NO_TRACE) for key in input_keys]
        reply_keys = sorted(key for trace in traces for key in trace.given)
        if not reply_keys:
            return None
        answered = [trace for trace in traces if trace.given and None not in trace.given.values()]
        is_afresh = differs_unseen or self._sides["head"].exchanges.saw_unreplayable
        times = sorted(trace.newest for trace in answered)
        return FirstRepeat(digest(reply_keys), times, is_afresh)


def _any_asked(traces: Traces) -> bool:
    return any(trace.asked for trace in traces.values())


def _reply_keys(traces: Traces, slot_names: Sequence[str]) -> set[str]:
    return {key for name in slot_names for key in traces.get(name, NO_TRACE).given}


def _has_cached_repeats(traces: Traces, slots: _Slots) -> bool:
    called = []  # for each input, the traces of its repeats
    for input_key, names in slots.items():
        if input_key != POOL:
            called.append([traces[name] for name in names if name in traces])
    for repeats in called:
        if any(later.is_cached(repeats[0]) for later in repeats[1:]):
            return True
    # Of a pool, only a repeat of every case can be compared with the first.
    is_repeated = min(map(len, called), default=0) > 1
    first = traces.get(Slot(POOL, 0).name, NO_TRACE)
    second = traces.get(Slot(POOL, 1).name, NO_TRACE)
    return is_repeated and second.is_cached(first)
