"""Whether a change touched some requests, and where they first differ."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from oloproof_action.records import RequestDifference, Touch
from oloproof_action.replay.differences import first_difference
from oloproof_action.replay.recordings import Recordings, Trace, request_of

_BASE_REQUESTS_COMPARED = 20


class Touches:
    """Compares the two sides' traces, which go on growing as the run draws."""

    def __init__(self, base: Mapping[str, Trace], head: Mapping[str, Trace], recordings: Recordings) -> None:
        self._base = base
        self._head = head
        self._request = lru_cache(maxsize=64)(recordings.request)
        self._differences: dict[tuple[tuple[str, ...], ...], RequestDifference | None] = {}

    def of_calls(self, slots: Iterable[str]) -> Touch:
        """Return the touch of one case's calls, each of which leaves a trace even if it sends nothing."""
        touch = Touch.UNTOUCHED
        for slot in slots:
            if slot not in self._base or slot not in self._head:
                touch = Touch.UNKNOWN
                continue
            base, head = self._given(slot)
            if base.keys() != head.keys():
                return Touch.TOUCHED
            if not self.are_alike([slot]):
                touch = Touch.UNKNOWN
        return touch

    def are_alike(self, slots: Iterable[str]) -> bool:
        """Return whether the sides sent the same requests, and were given the same replies."""
        return all(base == head and None not in head.values() for base, head in map(self._given, slots))

    def first_difference(self, slots: Iterable[str]) -> RequestDifference | None:
        for base, head in map(self._given, slots):
            if base.keys() != head.keys():
                draws = tuple(base), tuple(head)
                if draws not in self._differences:
                    self._differences[draws] = self._difference(*draws)
                return self._differences[draws]
        return None

    def _given(self, slot: str) -> tuple[Mapping[str, str | None], Mapping[str, str | None]]:
        return self._base.get(slot, Trace()).given, self._head.get(slot, Trace()).given

    def _difference(self, base: tuple[str, ...], head: tuple[str, ...]) -> RequestDifference | None:
        """Return None if the text of a request is no longer kept."""
        shared = set(base) & set(head)
        only_base = [draw for draw in base if draw not in shared]
        only_head = [draw for draw in head if draw not in shared]
        of_base = [self._request(request_of(draw)) for draw in only_base[:_BASE_REQUESTS_COMPARED]]
        if None in of_base:
            return None
        if not only_head:
            return first_difference(of_base[:1], None, base.index(only_base[0]) + 1)
        of_head = self._request(request_of(only_head[0]))
        if of_head is None:
            return None
        return first_difference(of_base, of_head, head.index(only_head[0]) + 1)
