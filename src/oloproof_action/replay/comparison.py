"""Replay over both sides of a run, and what their traces say about the change."""

import itertools
from collections.abc import Collection, Mapping, Sequence

from oloproof_action.base.values import digest
from oloproof_action.providers.known import gets_a_key
from oloproof_action.records import CaseRequests, FirstRepeat, RequestCounts, Requests, Side, Touch
from oloproof_action.records.holdout import is_hidden
from oloproof_action.replay.owners import Choice, HeadReplies, unshared_owner
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.side import ReplayedSystem, SideReplay
from oloproof_action.replay.touches import Touches, touch_of
from oloproof_action.replay.traces import NO_TRACE, POOL, Slot, Trace, Traces
from oloproof_action.resources import Resources
from oloproof_action.store.shelves import answers_shelf
from oloproof_action.suite.suite import Suite


class Replay:
    """The base is drawn before the head, which must know what the base was given.

    A side that replays keeps its answers under a name that covers both systems. So the base's code runs in
    the same job as each new head's, while a second run of the same two is no new roll of the dice.
    """

    def __init__(
        self, systems: Mapping[Side, ReplayedSystem], suite: Suite, resources: Resources, replies: HeadReplies
    ) -> None:
        self.sides: dict[Side, SideReplay] = {}
        self.answers_names: dict[Side, str] = {}
        self._systems = systems
        self._suite = suite
        self._resources = resources
        self._replies = replies
        self._recordings = Recordings(resources.store, suite.path)
        self._base_history: dict[str, Trace] = {}
        if "base" in systems and systems["base"].spec.replay:
            self._add_base()
        if systems["head"].spec.replay:
            self._add_head()
        self._base_before = dict(self._base_history)
        self._touches = Touches(self._recordings)

    @property
    def notices(self) -> list[str]:
        notices = []
        for side in self.sides.values():
            notices += side.exchanges.notices
            if side.exchanges.placeholders and side.traces:
                absent = ", ".join(side.exchanges.placeholders)
                notices.append(
                    f"{absent} is not set here. The system ran with a placeholder, on recorded replies."
                )
        return list(dict.fromkeys(notices))

    def requests(self, inputs: Mapping[str, str]) -> Requests | None:
        """Return the facts for the decision and the reports, or None if no side replays.

        `inputs` are the keys of the calls by case id, or for a tool the key of its whole run by any name.
        """
        if not self.sides:
            return None
        slots = {key: self._slots(key) for key in {POOL, *inputs.values()}}
        every_slot = list(itertools.chain(*slots.values()))
        unasked = [side for side in self.sides if self._asked_no_model(side)]
        cached = [side for side in self.sides if self._has_cached_repeats(side, slots)]
        is_tool = bool(self._suite.config.system.results)
        unattributed = every_slot if is_tool else slots[POOL]
        base, head = self._traces("base"), self._traces("head")
        drift = self._touches.drift(self._base_before, base, self._showable_slots(inputs))
        both_replay = len(self.sides) == 2
        return Requests(
            counts={
                name: sum(side.exchanges.counts.values(), RequestCounts())
                for name, side in self.sides.items()
            },
            cases={} if is_tool else {case_id: self._case(key, slots) for case_id, key in inputs.items()},
            any_seen=any(trace.asked for trace in (*base.values(), *head.values())),
            unattributed_difference=self._touches.first_difference(base, head, unattributed),
            nothing_matches=both_replay and _share_no_request(base, head, every_slot),
            drift="" if drift in self._suite.config.system.replay_ignore else drift,
            head_was_replayed=self._was_replayed(every_slot),
            has_earlier_replies=self._replies.is_taken_over,
            asked_no_model=unasked,
            cached_repeats=cached,
            tunnelled=self._tunnelled(unasked),
            first_repeat=self._first_repeat(slots),
        )

    def close(self) -> None:
        for side in self.sides.values():
            side.close()

    def _add_base(self) -> None:
        fingerprint = self._systems["base"].fingerprint
        name = free_history(fingerprint)
        self._base_history = self._recordings.traces(name)
        choice = Choice(fingerprint, [self._base_history], takes_any=True)
        self._add("base", [self._systems["head"].fingerprint], choice, {name: self._base_history})

    def _add_head(self) -> None:
        fingerprint, base = self._systems["head"].fingerprint, self._systems.get("base")
        owner = self._replies.owner
        if base and not owner:
            owner = unshared_owner(self._recordings, fingerprint)
        name = owner or free_history(fingerprint)
        history = self._recordings.traces(name)
        if live := self._replies.live_requests:
            choice = Choice(digest([fingerprint, "live"]), [history], live_requests=live)
            self._add("head", [f"{live} live"], choice, {})
        elif base:
            choice = Choice(owner, [self._base_history, history])
            self._add("head", [base.fingerprint, owner], choice, {name: history})
        else:
            self._add("head", [], Choice(fingerprint, [history], takes_any=True), {name: history})

    def _add(
        self,
        side: Side,
        circumstances: Sequence[str],
        choice: Choice,
        history: Mapping[str, dict[str, Trace]],
    ) -> None:
        system, resources = self._systems[side], self._resources
        name = self.answers_names[side] = digest([system.fingerprint, *circumstances])
        traces = self._recordings.traces(name)
        if not traces:  # any answers have outlived their recordings
            resources.store.discard(answers_shelf(name))
        kept_under = {name: traces, **history}
        self.sides[side] = SideReplay(
            system, self._suite.config, resources, self._recordings, choice, kept_under
        )

    def _traces(self, side: Side) -> Traces:
        return self.sides[side].traces if side in self.sides else {}

    def _slots(self, input_key: str) -> list[str]:
        """Return the names of the slots in which a side has been given this input, by repeat."""
        base, head = self._traces("base"), self._traces("head")
        names = []
        for repeat in itertools.count():
            name = Slot(input_key, repeat).name
            if name not in head and name not in base:
                break
            names.append(name)
        return names

    def _showable_slots(self, inputs: Mapping[str, str]) -> list[str]:
        """Return the first slots whose requests hold no word of a holdout case."""
        hidden = {case.id for case in self._suite.cases if is_hidden(case)}
        keys = [key for case_id, key in inputs.items() if case_id not in hidden]
        if not hidden:
            keys.append(POOL)
        return [Slot(key, 0).name for key in keys]

    def _case(self, input_key: str, slots: Mapping[str, Sequence[str]]) -> CaseRequests:
        base, head = self._traces("base"), self._traces("head")
        touch = touch_of(base, head, slots[input_key], slots[POOL])
        counts = {name: side.exchanges.counts[input_key] for name, side in self.sides.items()}
        difference = None
        if touch is Touch.TOUCHED:
            difference = self._touches.first_difference(base, head, slots[input_key])
        return CaseRequests(counts, touch, difference, self._was_replayed(slots[input_key]))

    def _was_replayed(self, slot_names: Collection[str]) -> bool:
        """Return whether the head was given a reply there that it did not get from the provider itself."""
        head, own = self._traces("head"), {None, self._systems["head"].fingerprint}
        return any(not own.issuperset(head.get(name, NO_TRACE).given.values()) for name in slot_names)

    def _asked_no_model(self, side: Side) -> bool:
        traces = self._traces(side).values()
        return self._should_ask(side) and bool(traces) and not any(trace.asked for trace in traces)

    def _should_ask(self, side: Side) -> bool:
        """Return whether a side has a provider's or a gateway's key, or a base that asks without either."""
        spec = self._systems[side].spec
        has_gateway = isinstance(spec.replay, list) and bool(spec.required_secrets)
        base_asked = any(trace.asked for trace in self._traces("base").values())
        return gets_a_key(spec, self._resources.host.environ) or has_gateway or base_asked

    def _has_cached_repeats(self, side: Side, slots: Mapping[str, Sequence[str]]) -> bool:
        traces = self._traces(side)
        called = [[traces[name] for name in names if name in traces] for key, names in slots.items() if key]
        if any(trace.is_cached(repeats[0]) for repeats in called for trace in repeats[1:]):
            return True
        # Of a pool, only a repeat of every case can be compared with the first.
        is_repeated = min(map(len, called), default=0) > 1
        first, second = (traces.get(Slot(POOL, repeat).name, NO_TRACE) for repeat in (0, 1))
        return is_repeated and second.is_cached(first)

    def _tunnelled(self, sides: Sequence[Side]) -> list[str]:
        """Return the hosts that these sides reached unseen. A run on stored answers has them from a note."""
        hosts, store = set(), self._resources.store
        for side in sides:
            name, seen = self.answers_names[side], self.sides[side].exchanges.tunnelled
            if seen:
                store.keep_note("tunnelled", name, sorted(seen))
            hosts.update(store.notes("tunnelled", [name]).get(name, ()))
        return sorted(hosts)

    def _first_repeat(self, input_keys: Collection[str]) -> FirstRepeat | None:
        head = self._traces("head")
        traces = [head.get(Slot(key, 0).name, NO_TRACE) for key in input_keys]
        reply_keys = sorted(key for trace in traces for key in trace.given)
        if not reply_keys:
            return None
        answered = [trace for trace in traces if trace.given and None not in trace.given.values()]
        is_afresh = self._replies.differs_unseen or self.sides["head"].exchanges.saw_unreplayable
        return FirstRepeat(digest(reply_keys), sorted(trace.newest for trace in answered), is_afresh)


def free_history(fingerprint: str) -> str:
    """Return the name of what a system was given as a base, or without one. No head takes that over."""
    return f"free-{fingerprint}"


def _share_no_request(base: Traces, head: Traces, slot_names: Sequence[str]) -> bool:
    of_base = {key for name in slot_names for key in base.get(name, NO_TRACE).given}
    of_head = {key for name in slot_names for key in head.get(name, NO_TRACE).given}
    return bool(of_base and of_head) and of_base.isdisjoint(of_head)
