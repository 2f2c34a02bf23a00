"""Which recording a request gets. Pure.

A head always gets what its base was given. It gets an earlier head's draws all or not at all: otherwise an
author who rewords only the failing cases would keep every lucky draw, and roll the others again.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from oloproof_action.replay.recordings import Trace

Traces = Mapping[str, Trace]  # by slot


class Choice(NamedTuple):
    owner: str | None  # whose recording to replay, or None to ask the model
    is_borrowed: bool = False  # it is an earlier head's, and stands only if all of that head's do


def any_recording(fingerprint: str, owners: Collection[str]) -> Choice:
    """Choose for a base, or a run with no base: its own recording, or else the newest."""
    if fingerprint in owners:
        return Choice(fingerprint)
    return Choice(next(iter(owners), None))


class HeadChoice:
    """Lends a head the draws of an earlier one, for as long as the two have sent the same requests."""

    def __init__(self, fingerprint: str, own: Traces, earlier: Mapping[str, Traces]) -> None:
        self._fingerprint = fingerprint
        self._base: Traces = {}
        # By fingerprint, the latest first. Those that are seen to differ from this head drop out.
        self._alike: dict[str, Traces] = {}
        for other, traces in earlier.items():
            checked = _checked(traces)
            if _were_given_the_same(_checked(own), checked):
                self._alike[other] = checked
        self._lenders: list[str] = []

    @property
    def lender(self) -> str | None:
        """The earlier head whose requests in this draw have so far been the same."""
        return next(iter(self._lenders), None)

    def begin_draw(self, slots: Collection[str], base: Traces) -> None:
        self._base = base
        self._lenders = [
            other for other, traces in self._alike.items() if not traces.keys().isdisjoint(slots)
        ]

    def choose(self, slot: str, draw: str, owners: Collection[str]) -> Choice:
        """Choose among the owners that have a recording of the draw."""
        of_base = _given(self._base, slot).get(draw)
        if of_base in owners:
            # A case that an earlier head never ran says nothing about it.
            self._keep_lenders(
                lambda theirs: slot not in theirs or _agrees(theirs[slot].given, draw, of_base)
            )
            return Choice(of_base)
        if self._fingerprint not in owners:
            self._keep_lenders(lambda theirs: draw in _given(theirs, slot))
            if self.lender:
                lent = _given(self._alike[self.lender], slot)[draw]
                if lent in owners:
                    return Choice(lent, is_borrowed=True)
        self._keep_lenders(lambda theirs: _agrees(_given(theirs, slot), draw, self._fingerprint))
        return Choice(self._fingerprint if self._fingerprint in owners else None)

    def note_end_of_call(self, slot: str, draws: Collection[str]) -> None:
        """Drop the earlier heads that sent a request here which this one no longer sends."""
        self._keep_lenders(lambda theirs: _given(theirs, slot).keys() <= set(draws))

    def note_unreplayable(self) -> None:
        """A request that can never be on record is a new one."""
        self._keep_lenders(lambda theirs: False)

    def may_keep(self, slot: str, borrowed: Mapping[str, str | None]) -> bool:
        """Return whether these borrowed draws stand, once every call of the draw has been made."""
        if not borrowed:
            return True
        return self.lender is not None and borrowed.items() <= _given(self._alike[self.lender], slot).items()

    def _keep_lenders(self, is_still_alike: Callable[[Traces], bool]) -> None:
        """Drop the other lenders for the rest of the run."""
        for other in list(self._lenders):
            if not is_still_alike(self._alike[other]):
                self._lenders.remove(other)
                del self._alike[other]


def mixes_draws(own: Traces, earlier: Mapping[str, Traces]) -> bool:
    """Return whether a head keeps some draws of an earlier one, from which it differs in another slot.

    `HeadChoice` rules this out within one look. But a request may first differ in a later one.
    """
    borrowed = [slot for slot, trace in own.items() if trace.has_borrowed]
    for other, traces in earlier.items():
        theirs = _checked(traces)
        if not any(_has_lent(other, theirs.get(slot), own[slot]) for slot in borrowed):
            continue
        if not (_were_given_the_same(own, theirs) and _were_given_the_same(theirs, own)):
            return True
    return False


def _has_lent(other: str, theirs: Trace | None, own: Trace) -> bool:
    """Return whether these are the other's draws, and not just those of a base that it once had."""
    if theirs is None or theirs.given != own.given:
        return False
    return theirs.has_borrowed or other in theirs.given.values()


def _given(traces: Traces, slot: str) -> Mapping[str, str | None]:
    return traces[slot].given if slot in traces else {}


def _checked(traces: Traces) -> Traces:
    return {slot: trace for slot, trace in traces.items() if not trace.picked_freely}


def _agrees(theirs: Mapping[str, str | None], draw: str, owner: str | None) -> bool:
    """Return whether they sent this request too and, if both got a reply, got the same."""
    return draw in theirs and (theirs[draw] == owner or None in (theirs[draw], owner))


def _were_given_the_same(own: Traces, theirs: Traces) -> bool:
    for slot in own.keys() & theirs.keys():
        if not all(_agrees(theirs[slot].given, draw, owner) for draw, owner in own[slot].given.items()):
            return False
    return True
