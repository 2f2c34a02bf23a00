"""What `system.replay` saw of the requests that the two sides sent to a model."""

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto

from msgspec import Struct

from oloproof_action.records.execution import Side


class RequestCounts(Struct, frozen=True):
    """Of this run. A stored answer sends no request."""

    made: int = 0  # sent on to a provider
    replayed: int = 0
    usd_saved: float | None = None  # None without a price

    def __add__(self, other: "RequestCounts") -> "RequestCounts":
        known = [usd for usd in (self.usd_saved, other.usd_saved) if usd is not None]
        saved = round(sum(known), 12) if known else None
        return RequestCounts(self.made + other.made, self.replayed + other.replayed, saved)


class RequestDifference(Struct, frozen=True):
    """The first lines in which a request of the head differs from the base's. It holds no secret."""

    number: int  # of the request within its call, from 1
    place: str  # within the request, such as messages[0].content
    base: str  # empty where the head only added
    head: str
    edit: str  # the same for two differences that change the same words


class Touch(StrEnum):
    TOUCHED = auto()  # the sides sent different requests
    UNTOUCHED = auto()  # they sent the same, and were given the same replies
    UNKNOWN = auto()  # a side's requests cannot be told from other cases', or were answered anew


class CaseRequests(Struct, frozen=True):
    counts: Mapping[Side, RequestCounts] = {}
    touch: Touch = Touch.UNKNOWN
    difference: RequestDifference | None = None
    was_replayed: bool = False  # the head was given a recording, and not the provider's own reply


class FirstRepeat(Struct, frozen=True):
    """The head's first repeat of every case, by which an edit that alters no request is recognised."""

    requests: str  # their digest
    reply_times: Sequence[float]  # of the newest reply of each call that got all its replies
    had_to_draw_afresh: bool = False  # for a later request that is new, or one that cannot be replayed

    @staticmethod
    def of_shards(parts: Sequence["FirstRepeat"]) -> "FirstRepeat | None":
        if not parts:
            return None
        return FirstRepeat(
            requests=" ".join(sorted(part.requests for part in parts)),
            reply_times=sorted(time for part in parts for time in part.reply_times),
            had_to_draw_afresh=any(part.had_to_draw_afresh for part in parts),
        )


class LiveTry(Struct, frozen=True):
    """How the head did when a few cases, known by id, were asked of the provider. Empty without a key."""

    held: Sequence[str] = ()
    missed: Sequence[str] = ()  # they failed, or scored clearly worse than they ever had
    unanswered: Sequence[str] = ()  # for an outage or the budget, which say nothing about the head
    cause: str = ""  # of that
    idle: Sequence[str] = ()  # they sent no request, which says nothing about the head either
    worse_under: Mapping[str, Sequence[str]] = {}  # the criteria of each miss that was no failure


class Requests(Struct, frozen=True):
    counts: Mapping[Side, RequestCounts] = {}  # of the sides that replay
    cases: Mapping[str, CaseRequests] = {}  # by id, where the case is known
    any_seen: bool = False  # a request went through the relay, in this run or for a stored answer
    # Among the requests whose case is unknown, as a server's or another tool's are.
    unattributed_difference: RequestDifference | None = None
    nothing_matches: bool = False  # both sides sent requests, and not one was the same
    drift: str = ""  # a pattern for the text by which the base's requests differ from those of an earlier run
    head_was_replayed: bool = False  # in some case, known or not
    has_earlier_replies: bool = False  # an earlier head sent the same requests, and this one has its replies
    live_tries: Sequence[LiveTry] = ()
    head_is_live: bool = False  # a live try went wrong, so it shares no reply with the base
    asked_no_model: Sequence[Side] = ()  # those that are meant to ask one, and sent no request
    tunnelled: Sequence[str] = ()  # the hosts that these reached, and that the relay does not open
    cached_repeats: Sequence[Side] = ()  # those with a repeat that sent none of the first repeat's requests
    first_repeat: FirstRepeat | None = None  # None if the head sent no request in it

    @property
    def total(self) -> RequestCounts:
        return sum(self.counts.values(), RequestCounts())

    def cases_that_are(self, touch: Touch) -> list[str]:
        return [case_id for case_id, case in self.cases.items() if case.touch is touch]

    @staticmethod
    def of_shards(parts: Sequence["Requests"]) -> "Requests":
        counts: dict[Side, RequestCounts] = {}
        cases: dict[str, CaseRequests] = {}
        for part in parts:
            cases |= part.cases
            for side, more in part.counts.items():
                counts[side] = counts.get(side, RequestCounts()) + more
        differences = [part.unattributed_difference for part in parts if part.unattributed_difference]
        first_repeats = [part.first_repeat for part in parts if part.first_repeat]
        # A shard's few cases may all do without a model.
        unasked = list(parts[0].asked_no_model)
        for part in parts:
            unasked = [side for side in unasked if side in part.asked_no_model]
        return Requests(
            counts,
            cases,
            any_seen=any(part.any_seen for part in parts),
            unattributed_difference=next(iter(differences), None),
            nothing_matches=all(part.nothing_matches for part in parts),
            drift=max(part.drift for part in parts),
            head_was_replayed=any(part.head_was_replayed for part in parts),
            asked_no_model=unasked,
            tunnelled=sorted({host for part in parts for host in part.tunnelled}),
            cached_repeats=sorted({side for part in parts for side in part.cached_repeats}),
            first_repeat=FirstRepeat.of_shards(first_repeats),
        )
