"""Replay over both sides of a run, and what their traces say about the change."""

from collections import Counter
from collections.abc import Mapping, Sequence

from oloproof_action.base.values import digest
from oloproof_action.evidence.repeats import stored_number
from oloproof_action.records import (
    CaseRequests,
    Draw,
    FirstRepeat,
    HeadDraws,
    Purpose,
    RequestDifference,
    Requests,
    Side,
    Touch,
)
from oloproof_action.replay.recordings import Recordings, Trace
from oloproof_action.replay.side import SideReplay, Slot
from oloproof_action.replay.touches import Touches
from oloproof_action.resources import Resources
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite
from oloproof_action.systems.systems import System

WHOLE_RUN = "results"  # the input of a tool, whose one call answers every case

_NO_TRACE = Trace()


class Replay:
    """The base is drawn before the head, which must know what the base was given."""

    def __init__(
        self, systems: Mapping[Side, System], suite: Suite, policy: Policy, resources: Resources
    ) -> None:
        self._recordings = Recordings(resources.store, suite.path)
        self._fingerprints = {side: system.fingerprint for side, system in systems.items()}
        self._inputs: dict[str, str] = {}  # by case
        self._repeats = range(0)  # of the looks
        self._drawn_slots: set[str] = set()  # whatever their purpose
        self._is_tool = bool(suite.config.system.results)
        self._pool_key = WHOLE_RUN if self._is_tool else ""
        self._requests: Requests | None = None  # as of the last draw
        if resources.fresh:
            self._recordings.discard()
        paced = _has_latency_rule(suite, policy)
        self.sides: dict[Side, SideReplay] = {}
        for side, system in sorted(systems.items()):
            if system.spec.replay:
                self.sides[side] = SideReplay(system, suite.config, resources, self._recordings, paced)
        if "head" in self.sides and "base" in systems:
            self.sides["head"].base = self.sides["base"].traces if "base" in self.sides else {}
        self._touches: Touches | None = None
        if len(self.sides) == 2:
            self._touches = Touches(self.sides["base"].traces, self.sides["head"].traces, self._recordings)

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(notice for side in self.sides.values() for notice in side.notices))

    def note(self, draw: Draw, keys: Mapping[str, str]) -> None:
        """Take in a draw, with its cases' `answer_keys`. Only the looks say whether a case was touched."""
        if not self.sides:
            return
        self._requests = None
        for repeat in draw.repeats:
            number = stored_number(draw.purpose, repeat, draw.pair)
            self._drawn_slots |= {Slot(key, number).name for key in (self._pool_key, *keys.values())}
        if draw.purpose is Purpose.LOOK:
            self._repeats = range(draw.repeats.stop)
            self._inputs |= keys

    def give_back_if_mixed(self) -> bool:
        """Void the head's borrowed draws if it has since sent a new request, and return whether it has."""
        head = self.sides.get("head")
        return head is not None and head.give_back_if_mixed(self._drawn_slots)

    def requests(self) -> Requests | None:
        """Return the facts for the reports, or None if no side replays."""
        if self.sides and self._requests is None:
            self._requests = self._work_out_requests()
        return self._requests

    def close(self) -> None:
        for side in self.sides.values():
            side.close()

    def _work_out_requests(self) -> Requests:
        slots = [slot for key in self._input_keys() for slot in self._slots(key)]
        counts = {name: side.total for name, side in self.sides.items()}
        is_counted = any(side.made or side.replayed for side in counts.values())
        return Requests(
            counts=counts,
            cases=self._cases(),
            any_seen=is_counted or any(self._draws(side, slots) for side in self.sides),
            unattributed_difference=self._first_difference(self._slots(self._pool_key)),
            head_draws=self._head_draws(slots),
            nothing_matches=self._nothing_matches(slots),
            same_draws_as=self._same_draws_as(slots),
            first_repeat=self._first_repeat(),
        )

    def _input_keys(self) -> set[str]:
        return {self._pool_key, *self._inputs.values()}

    def _nothing_matches(self, slots: Sequence[str]) -> bool:
        if len(self.sides) < 2:
            return False
        base, head = self._draws("base", slots), self._draws("head", slots)
        return bool(base and head) and base.isdisjoint(head)

    def _draws(self, side: Side, slots: Sequence[str]) -> set[str]:
        traces = self.sides[side].traces
        return {draw for slot in slots for draw in traces.get(slot, _NO_TRACE).given}

    def _same_draws_as(self, slots: Sequence[str]) -> list[str]:
        """Return the fingerprints of the earlier heads that were given exactly what this one was."""
        head = self.sides.get("head")
        if head is None or head.base is None:
            return []
        given = {slot: head.traces.get(slot, _NO_TRACE).given for slot in slots}
        if not any(given.values()):
            return []
        alike = []
        for fingerprint, traces in head.earlier_systems().items():
            if all(traces.get(slot, _NO_TRACE).given == draws for slot, draws in given.items()):
                alike.append(fingerprint)
        return alike

    def _first_repeat(self) -> FirstRepeat | None:
        head = self.sides.get("head")
        if head is None:
            return None
        slots = [Slot(key, 0).name for key in self._input_keys()]
        draws = self._draws("head", slots)
        if not draws:
            return None
        traces = [head.traces.get(slot, _NO_TRACE) for slot in slots]
        answered = [trace for trace in traces if trace.given and None not in trace.given.values()]
        payers = Counter(self._owners_apart_from_base(head, slots))
        paid_by = max(sorted(payers), key=payers.__getitem__, default="")
        if not answered:  # nothing of it could be replayed
            paid_by = self._fingerprints["head"]
        times = sorted(trace.newest for trace in answered)
        return FirstRepeat(digest(sorted(draws)), times, paid_by, head.had_to_draw_afresh)

    def _owners_apart_from_base(self, head: SideReplay, slots: Sequence[str]) -> list[str]:
        """Return who paid for each draw that the head does not share with its base."""
        owners = []
        for slot in slots:
            of_base = (head.base or {}).get(slot, _NO_TRACE).given
            for draw, owner in head.traces.get(slot, _NO_TRACE).given.items():
                if owner != of_base.get(draw):
                    owners.append(owner or self._fingerprints["head"])
        return owners

    def _slots(self, input_key: str) -> list[str]:
        return [Slot(input_key, repeat).name for repeat in self._repeats]

    def _cases(self) -> dict[str, CaseRequests]:
        if self._is_tool:
            return {}
        # Any request of a pool may be any case's.
        are_pools_alike = self._touches and self._touches.are_alike(self._slots(self._pool_key))
        cases = {}
        for case_id, input_key in self._inputs.items():
            slots = self._slots(input_key)
            touch = self._touches.of_calls(slots) if self._touches else Touch.UNKNOWN
            if touch is Touch.UNTOUCHED and not are_pools_alike:
                touch = Touch.UNKNOWN
            counts = {name: side.counts[input_key] for name, side in self.sides.items()}
            difference = self._first_difference(slots) if touch is Touch.TOUCHED else None
            cases[case_id] = CaseRequests(counts, touch, difference)
        return cases

    def _first_difference(self, slots: Sequence[str]) -> RequestDifference | None:
        return self._touches.first_difference(slots) if self._touches else None

    def _head_draws(self, slots: Sequence[str]) -> HeadDraws:
        head = self.sides.get("head")
        if head is None or head.base is None:
            return HeadDraws.NONE
        owners = set(self._owners_apart_from_base(head, slots))
        if owners - {self._fingerprints["head"]}:
            return HeadDraws.EARLIER_HEAD
        return HeadDraws.OWN if owners else HeadDraws.NONE


def _has_latency_rule(suite: Suite, policy: Policy) -> bool:
    about_latency = {"latency_ms"}
    about_latency |= {metric.id for metric in suite.usage_metrics if metric.source == "latency_ms"}
    return any(rule.metric in about_latency for rule in policy.rules)
