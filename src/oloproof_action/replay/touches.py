"""Whether a change touched a case's requests, and where they first differ."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from oloproof_action.records import RequestDifference, Touch
from oloproof_action.replay.differences import first_difference, pattern_for
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.traces import NO_TRACE, Traces, request_of

_BASE_REQUESTS_COMPARED = 20


def touch_of(base: Traces, head: Traces, calls: Sequence[str], pools: Sequence[str]) -> Touch:
    """Return the touch of one case, from its calls' slots and the pools, which may hold its requests."""
    on_both = [name for name in calls if name in base and name in head]
    if any(base[name].given.keys() != head[name].given.keys() for name in on_both):
        return Touch.TOUCHED
    for name in (*on_both, *pools[: len(on_both)]):
        given = head.get(name, NO_TRACE).given
        if given != base.get(name, NO_TRACE).given or None in given.values():
            return Touch.UNKNOWN
    return Touch.UNTOUCHED if on_both else Touch.UNKNOWN


class Touches:
    """Compares the texts of requests, and remembers the differences, which are asked for after each draw."""

    def __init__(self, recordings: Recordings) -> None:
        self._request = lru_cache(maxsize=64)(recordings.request)
        self._difference = cache(self._find_difference)

    def first_difference(self, base: Traces, head: Traces, slots: Iterable[str]) -> RequestDifference | None:
        for name in slots:
            if name not in base or name not in head:
                continue
            of_base = base[name].given
            of_head = head[name].given
            if of_base.keys() != of_head.keys():
                return self._difference(tuple(of_base), tuple(of_head))
        return None

    def drift(self, before: Traces, now: Traces, slots: Iterable[str]) -> str:
        """Return a pattern for the text by which one system's requests have changed by themselves, if any."""
        for name in slots:
            earlier = before.get(name, NO_TRACE).given
            later = now.get(name, NO_TRACE).given
            if earlier.keys() - later.keys() and later.keys() - earlier.keys():
                difference = self._difference(tuple(earlier), tuple(later))
                return pattern_for(difference.base, difference.head) if difference else ""
        return ""

    def _find_difference(self, base: tuple[str, ...], head: tuple[str, ...]) -> RequestDifference | None:
        """Compare two traces' reply keys. Return None if the text of a request is no longer kept."""
        shared = set(base) & set(head)
        only_base = [key for key in base if key not in shared]
        only_head = [key for key in head if key not in shared]
        of_base = [self._request(request_of(key)) for key in only_base[:_BASE_REQUESTS_COMPARED]]
        if None in of_base:
            return None
        if not only_head:
            return first_difference(of_base[:1], None, base.index(only_base[0]) + 1)
        of_head = self._request(request_of(only_head[0]))
        if of_head is None:
            return None
        return first_difference(of_base, of_head, head.index(only_head[0]) + 1)
