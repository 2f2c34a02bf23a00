"""How a call's result is corrected for the replies that it did not wait or pay for. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.providers.usage import NO_USAGE, Usage, cost_of
from oloproof_action.suite.config import Price
from oloproof_action.systems.runners.runner import CallResult, timed_out


@dataclass(frozen=True, slots=True)
class Relayed:
    """What the relay knows of a call whose result is kept."""

    created_at: float  # of the oldest reply that it used, or now
    usage: Usage  # of all its replies, recorded or new, if they are known
    unwaited_ms: float  # what its replayed requests once took
    paid_share: float | None  # of its requests, or None if it sent none
    one_reply: Usage  # shows whether the relay could count the tokens, and price them

    def with_replayed_time(self, result: CallResult, timeout_s: float) -> CallResult:
        """Return the result, as slow as it would have been without replay."""
        latency_ms = result.latency_ms + self.unwaited_ms
        if self.unwaited_ms and latency_ms > timeout_s * 1000:
            return CallResult(failure=timed_out(timeout_s), retries=result.retries)
        return result._replace(latency_ms=latency_ms)

    def uncharged(self, usd: float | None, tokens: int, pricing: Sequence[Price]) -> tuple[float, int]:
        """Return what is left to charge of the dollars and tokens that an answer itself reports.

        The relay has charged the new replies where it could, and replayed ones cost nothing.
        """
        if self.paid_share is None:
            return usd or 0.0, tokens
        usd_left = _left(
            usd or 0.0, cost_of(self.usage, pricing), self.paid_share, cost_of(self.one_reply, pricing)
        )
        relayed_tokens = None if self.usage is NO_USAGE else self.usage.total_tokens
        return usd_left, round(_left(tokens, relayed_tokens, self.paid_share, self.one_reply.input_tokens))


def _left(reported: float, relayed: float | None, paid_share: float, of_one_reply: float | None) -> float:
    if relayed is not None:
        return max(0.0, reported - relayed)  # it was spent by another way
    if of_one_reply is not None:
        return 0.0
    return reported * paid_share
