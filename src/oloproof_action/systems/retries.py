"""The retry rule: which failed calls a later run makes again.

A retry redraws only bad results. That is fair after an outage, and hides a fault of the system's own.
So the head's failure is retried only if it shows an outage. On the base a retry can only raise the bar,
so there we retry whatever may go away.
"""

from dataclasses import dataclass

from oloproof_action.records import Failure, Side
from oloproof_action.records.code_errors import points_at_our_threads
from oloproof_action.records.outage_signs import shows_outage
from oloproof_action.systems.runners.runner import (
    CRASH,
    DROPPED,
    NO_CONNECTION,
    STREAM_ERROR,
    STREAM_OUTAGE,
    TIMEOUT,
)

# A server passes its provider's outage on with these. 529 is Anthropic's "overloaded".
_OUTAGE_STATUSES = ("HTTP 502", "HTTP 503", "HTTP 504", "HTTP 529")
_OUTAGE_KINDS = (TIMEOUT, NO_CONNECTION, STREAM_OUTAGE)


@dataclass(frozen=True)
class RetryRule:
    side: Side
    foreign_server: bool = False  # the system is a server that we do not start, so it may change by itself
    failures_scored: bool = False  # a rule reads a criterion with `on_execution_error: fail`

    def keeps(self, failure: Failure) -> bool:
        """Return whether the failure stays until the system changes."""
        if failure.permanent:
            return True
        if self.side == "base":
            return False
        if self.failures_scored or failure.kind == CRASH:
            return True
        if self.foreign_server or failure.kind in _OUTAGE_KINDS or points_at_our_threads(failure.message):
            return False
        return is_servers_own_fault(failure.kind) or not shows_outage(failure)


def is_servers_own_fault(kind: str) -> bool:
    """Return whether this kind of failure is how a server shows that its handler crashed."""
    if kind in (DROPPED, STREAM_ERROR):
        return True
    return kind.startswith("HTTP 5") and kind not in _OUTAGE_STATUSES
