"""Replay over one run, as the rest of the code knows it: which replies each side gets, and what was seen."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from msgspec.structs import replace

from oloproof_action.base.values import dig, digest
from oloproof_action.records import RequestCounts, Requests, Side
from oloproof_action.replay import owners
from oloproof_action.replay.comparison import Comparison
from oloproof_action.replay.dry_run import DryRun, RequestsDiffer
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.side import SideReplay
from oloproof_action.replay.traces import NO_TRACE, WHOLE_RUN, ReplayedSystem, Slot, Trace, Traces, request_of
from oloproof_action.resources import Resources
from oloproof_action.store.shelves import answers_shelf, replay_shelf
from oloproof_action.suite.suite import Suite


class Replay:
    """Call the base before the head, which must know what the base was given.

    A side that replays keeps its answers under a name that covers both systems. So the base's code runs in
    the same job as each new head's, while a second run of the same two is no new roll of the dice.
    """

    def __init__(self, systems: Mapping[Side, ReplayedSystem], suite: Suite, resources: Resources) -> None:
        self._systems = systems
        self._suite = suite
        self._resources = resources
        self._recordings = Recordings(resources.store, suite.path)
        self._head = systems["head"].fingerprint
        self._owner = ""  # of the head's replies, if the head has a base or has gone live
        if "base" in systems and systems["head"].spec.replay:
            self._owner = owners.unshared_owner(self._recordings, self._head)
        self._is_taken_over = False  # from an earlier head
        self._differs_unseen = False  # from an earlier head, in a way that the first repeat need not show
        self._has_just_gone_live = False  # so it has met the provider in every call
        self._every_side: list[tuple[Side, SideReplay]] = []  # that this run has opened

    def settle(self, run_dry: Callable[[DryRun, Resources], None] | None, dry: Resources) -> str:
        """Settle whose replies the head gets. Return a name that all heads with its requests share.

        `run_dry` makes an earlier head's calls with this head. Without it, the head takes nothing over.
        """
        if not self._owner or run_dry is None:
            return owners.trunk_of(self._owner)
        for owner in owners.owners_to_try(self._recordings, self._head):
            dry_run = DryRun(self._systems["head"], self._suite.config, dry, self._recordings, owner)
            try:
                with closing(dry_run):
                    run_dry(dry_run, dry)
            except RequestsDiffer as difference:
                self._differs_unseen |= not difference.shows_in_first_repeat
            else:
                self._owner, self._differs_unseen = owner, False
                break
        self._claim_owner()
        return owners.trunk_of(self._owner)

    def open_sides(self) -> Mapping[Side, SideReplay]:
        """Return the replay of each side that has one. `requests` tells of these from now on."""
        sides: dict[Side, SideReplay] = {}
        base = self._systems.get("base")
        of_base = {}
        if base and base.spec.replay:
            name = free_history(base.fingerprint)
            of_base = self._recordings.traces(name)
            choice = Choice(base.fingerprint, [of_base], takes_any=True)
            sides["base"] = self._open("base", [self._head], choice, {name: of_base})
        if self._systems["head"].spec.replay:
            name = self._owner or free_history(self._head)
            of_head = self._recordings.traces(name)
            if owners.is_live(name):
                choice = Choice(name, [of_head])
            elif base:
                choice = Choice(name, [of_base, of_head])
            else:
                choice = Choice(self._head, [of_head], takes_any=True)
            circumstances = [base.fingerprint] if base else []
            if self._owner:
                circumstances.append(self._owner)
            sides["head"] = self._open("head", circumstances, choice, {name: of_head})
        own = "" if self._is_taken_over else self._owner or self._head
        self._comparison = Comparison(
            sides, dict(of_base), own, self._suite, self._resources, self._recordings
        )
        return sides

    def open_try(self, setbacks: int, stretch: tuple[float, float], resources: Resources) -> SideReplay:
        """Return a replay that gives the head new replies, and other new ones after each of its `setbacks`.

        A tool must run every case, so it gets them only for a `stretch` of its run, given as two shares.
        """
        pinned = []
        circumstances: list[object] = ["try", self._head, setbacks]
        if self._suite.config.system.results:
            pinned.append(self._without_stretch(self._comparison.head, *stretch))
            circumstances.append(stretch)
        owner = owners.live_owner(self._owner, *circumstances)
        return self._open("head", [owner], Choice(owner, pinned), {}, resources)

    def start_again(self, stored_before: float, head_live: bool) -> None:
        """Discard the recordings from before a time, and if told so give the head no recording at all."""
        self._resources.store.discard_older(replay_shelf(self._suite.path), stored_before)
        if not head_live:
            return
        self._owner = owners.unshared_live_owner(self._recordings, self._owner or self._head, self._head)
        self._has_just_gone_live = not self._recordings.traces(self._owner)
        if "base" in self._systems:
            self._claim_owner()

    def requests(self, inputs: Mapping[str, str]) -> Requests:
        """Return the facts for the decision and the reports.

        `inputs` are the keys of the calls by case id, or for a tool the key of its whole run by any name.
        """
        requests = self._comparison.requests(inputs, self._differs_unseen)
        counts: dict[Side, RequestCounts] = defaultdict(RequestCounts)
        for side, side_replay in self._every_side:
            counts[side] = sum(side_replay.exchanges.counts.values(), counts[side])
        return replace(
            requests,
            counts=dict(counts),
            head_was_replayed=requests.head_was_replayed and not self._has_just_gone_live,
            has_earlier_replies=self._is_taken_over,
            head_is_live=owners.is_live(self._owner),
        )

    def count_as_base(self, other: "Replay") -> None:
        """Count among the base's requests those of a run of the base alone, which this run has paid for."""
        self._every_side += [("base", side_replay) for _, side_replay in other._every_side]

    @property
    def notices(self) -> list[str]:
        notices = [notice for _, side_replay in self._every_side for notice in side_replay.notices]
        return list(dict.fromkeys(notices))

    def _claim_owner(self) -> None:
        """Note that the head is its owner, so that a later head can take its replies over."""
        if not self._resources.replays_without_key:
            self._recordings.keep_head(self._owner, self._head)
        first_head = self._recordings.heads().get(self._owner, [self._head])[0]
        self._is_taken_over = first_head != self._head

    def _open(
        self,
        side: Side,
        circumstances: Sequence[str],
        choice: Choice,
        history: Mapping[str, dict[str, Trace]],
        resources: Resources | None = None,
    ) -> SideReplay:
        system = self._systems[side]
        resources = resources or self._resources
        name = digest([system.fingerprint, *circumstances])
        traces = self._recordings.traces(name)
        if not traces:  # any answers have outlived their recordings
            resources.store.discard(answers_shelf(name))
        kept_under = {name: traces, **history}
        side_replay = SideReplay(system, self._suite.config, resources, self._recordings, choice, kept_under)
        self._every_side.append((side, side_replay))
        return side_replay

    def _without_stretch(self, traces: Traces, start: float, end: float) -> Traces:
        """Return the trace of a tool's first run, less that stretch of its requests to each model.

        A tool asks in about the order of its cases, however many requests a case takes.
        """
        slot_name = Slot(WHOLE_RUN, 0).name
        given = dict(traces.get(slot_name, NO_TRACE).given)
        by_model = defaultdict(list)
        for reply_key in given:
            request = self._recordings.request(request_of(reply_key))
            address = str(dig(request, "address"))
            model = str(dig(request, "body.model"))
            by_model[address, model].append(reply_key)
        for reply_keys in by_model.values():
            first = round(start * len(reply_keys), 6)
            last = round(end * len(reply_keys), 6)
            for reply_key in reply_keys[math.floor(first) : math.ceil(last)]:
                del given[reply_key]
        return {slot_name: Trace(given)}


def free_history(fingerprint: str) -> str:
    """Return the name of what a system was given as a base, or without one. No head takes that over."""
    return f"free-{fingerprint}"
