"""What `system.replay` saw of the requests that the two sides sent to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

from oloproof_action.records.execution import Side


@dataclass(frozen=True, slots=True)
class RequestCounts:
    """Of this run. A stored answer sends no request."""

    made: int = 0  # sent on to a provider
    replayed: int = 0
    usd_saved: float | None = None  # None without a price

    def __add__(self, other: "RequestCounts") -> "RequestCounts":
        known = [usd for usd in (self.usd_saved, other.usd_saved) if usd is not None]
        saved = round(sum(known), 12) if known else None
        return RequestCounts(self.made + other.made, self.replayed + other.replayed, saved)


@dataclass(frozen=True, slots=True)
class RequestDifference:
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


@dataclass(frozen=True, slots=True)
class CaseRequests:
    counts: Mapping[Side, RequestCounts] = field(default_factory=dict)
    touch: Touch = Touch.UNKNOWN
    difference: RequestDifference | None = None


class HeadDraws(StrEnum):
    """Where the replies came from that the head does not share with the base."""

    NONE = auto()  # it shares all
    OWN = auto()
    EARLIER_HEAD = auto()
    MIXED = auto()  # some shards kept an earlier head's, while others got other ones


@dataclass(frozen=True)
class FirstRepeat:
    """The head's first repeat of every case, by which an edit that alters no request is recognised."""

    requests: str  # their digest
    reply_times: Sequence[float]  # of the newest reply of each call that got all its replies
    paid_by: str = ""  # the head that drew what is not shared with the base, or empty if all is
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


@dataclass(frozen=True)
class Requests:
    counts: Mapping[Side, RequestCounts] = field(default_factory=dict)  # of the sides that replay
    cases: Mapping[str, CaseRequests] = field(default_factory=dict)  # by id, where the case is known
    any_seen: bool = False  # a request went through the relay, in this run or for a stored answer
    # Among the requests whose case is unknown, as a server's or another tool's are.
    unattributed_difference: RequestDifference | None = None
    head_draws: HeadDraws = HeadDraws.NONE
    nothing_matches: bool = False  # both sides sent requests, and not one was the same
    same_draws_as: Sequence[str] = ()  # the fingerprints of earlier heads that were given exactly the same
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
        head_draws = _head_draws_of_shards(parts)
        any_seen = any(part.any_seen for part in parts)
        nothing_matches = all(part.nothing_matches for part in parts)
        first_repeat = FirstRepeat.of_shards([part.first_repeat for part in parts if part.first_repeat])
        difference = next(iter(differences), None)
        return Requests(
            counts, cases, any_seen, difference, head_draws, nothing_matches, first_repeat=first_repeat
        )


def _head_draws_of_shards(parts: Sequence[Requests]) -> HeadDraws:
    origins = {part.head_draws for part in parts} - {HeadDraws.NONE}
    borrowing = [part.first_repeat for part in parts if part.head_draws is HeadDraws.EARLIER_HEAD]
    lenders = {first_repeat.paid_by for first_repeat in borrowing if first_repeat and first_repeat.paid_by}
    if len(origins) > 1 or len(lenders) > 1:
        return HeadDraws.MIXED
    return next(iter(origins), HeadDraws.NONE)
