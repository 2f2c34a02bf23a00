"""A rate limit pauses every call to its endpoint, so that none spends its tries in vain."""

import threading
import time

LONGEST_PAUSE_S = 120  # also how long an endpoint may refuse every call before we stop waiting for it

_MOST_PAUSES = 50  # in a row
_FIRST_PAUSE_S = 0.5
_GROWTH = 0.15  # of the time waited so far, which is also the most that we wait in excess
_SCOUT_LEAD_S = 1  # a refusal comes at once, so a call that lasts this long was let in
_CHECK_EVERY_S = 0.02


class RateLimit:
    """One endpoint's pause. It lasts as long as the endpoint asks, or else grows with each refusal."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paused_at = 0.0
        self._resume_at = 0.0
        self._open()

    def _open(self) -> None:
        self._pauses = 0  # since a call was last let in
        self._paused_for_s = 0.0  # their sum
        self._guessing = False  # the endpoint gave no time, so one call finds out for all
        self._scout_until = 0.0
        self._given_up = False

    def wait_for_turn(self, stopping: threading.Event) -> bool:
        """Return True when a call may be sent, or False when the run is over."""
        while not stopping.is_set():
            if self.take_turn(time.monotonic()):
                return True
            stopping.wait(_CHECK_EVERY_S)
        return False

    def take_turn(self, now: float) -> bool:
        """Return whether a call may be sent now."""
        with self._lock:
            if now < max(self._resume_at, self._scout_until):
                return False
            if self._guessing:
                self._scout_until = now + _SCOUT_LEAD_S
            return True

    def note_accepted(self, sent_at: float) -> None:
        with self._lock:
            if sent_at >= self._paused_at:  # or else it was let in before the limit was reached
                self._open()

    def note_refused(self, sent_at: float, now: float, asked_s: float | None) -> bool:
        """Pause the endpoint, and return whether the call is worth sending again afterwards."""
        if asked_s is not None and asked_s > LONGEST_PAUSE_S:
            return False
        with self._lock:
            if sent_at < self._paused_at:  # it was in flight beside the call that began this pause
                self._resume_at = max(self._resume_at, now + (asked_s or 0))
                return not self._given_up
            self._scout_until = 0.0
            if self._pauses >= _MOST_PAUSES or self._paused_for_s >= LONGEST_PAUSE_S:
                self._given_up = True
                self._guessing = False
                return False
            self._pause(now, asked_s)
            return True

    def _pause(self, now: float, asked_s: float | None) -> None:
        # A wait of 0 is often a fraction of a second that was rounded down, so it says nothing.
        self._guessing = not asked_s
        seconds = asked_s or max(_FIRST_PAUSE_S, self._paused_for_s * _GROWTH)
        self._paused_at = now
        self._resume_at = now + seconds
        self._pauses += 1
        self._paused_for_s += seconds


class RateLimits:
    """The endpoints that one run calls. Its judges and both its sides share them."""

    def __init__(self) -> None:
        self._by_endpoint: dict[str, RateLimit] = {}

    def of(self, url: str) -> RateLimit:
        return self._by_endpoint.setdefault(url.partition("?")[0], RateLimit())
