"""The retry rule: which failed calls a later run makes again.

A retry redraws only bad results. That is fair after an outage, and hides a fault of the system's own.
So the head's failure is retried only if it is the provider's. On the base a retry can only raise the bar,
so there we retry whatever may go away.
"""

from dataclasses import dataclass

from oloproof_action.records import Failure, Side
from oloproof_action.records.execution import Origin


@dataclass(frozen=True)
class RetryRule:
    side: Side
    failures_scored: bool = False  # a rule reads a criterion with `on_execution_error: fail`

    def keeps(self, failure: Failure) -> bool:
        """Return whether the failure stays until the system changes."""
        if self.side == "base":
            return failure.origin is Origin.SYSTEM
        return self.failures_scored or failure.is_own
