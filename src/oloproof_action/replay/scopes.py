"""The requests that are counted together: those of one call or, where the case is unknown, of one repeat."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.providers.usage import NO_USAGE, Usage, cost_of
from oloproof_action.records import RequestCounts
from oloproof_action.replay.recordings import draw_key, request_of
from oloproof_action.suite.config import Price


@dataclass(slots=True)
class Exchange:
    """One request to a model, and what became of it."""

    draw: str
    owner: str | None = None  # of the recording, once there is one
    usage: Usage | None = None  # once there is a whole reply
    created_at: float = 0.0
    seconds: float = 0.0
    is_replayed: bool = False
    is_borrowed: bool = False
    is_saved: bool = False  # unlike the replay of what this side paid for a moment ago, in a void try


class Scope:
    def __init__(self, slot: str) -> None:
        self.slot = slot
        self.exchanges: dict[str, Exchange] = {}  # by draw
        self.requests_made = 0
        self.oldest = math.inf  # the time of the oldest reply
        self.has_borrowed = False
        self.was_refused = False  # for lack of a key, or of budget
        self.is_charged = True  # to `budget.calls`
        self._sent: Counter[str] = Counter()
        self._unanswered: defaultdict[str, list[str]] = defaultdict(list)

    def begin_exchange(self, request_key: str) -> Exchange:
        """Return the next draw of a request. One that got no reply is free again, for the client's retry."""
        if self._unanswered.get(request_key):
            draw = self._unanswered[request_key].pop()
        else:
            draw = draw_key(request_key, self.slot, self._sent[request_key])
            self._sent[request_key] += 1
        self.exchanges[draw] = Exchange(draw)
        return self.exchanges[draw]

    def note_no_reply(self, exchange: Exchange) -> None:
        self._unanswered[request_of(exchange.draw)].append(exchange.draw)

    def start_over(self) -> None:
        """Forget what was borrowed, and count every request from the start again."""
        self.exchanges = {draw: each for draw, each in self.exchanges.items() if not each.is_borrowed}
        self.oldest = min(
            (each.created_at for each in self.exchanges.values() if each.owner), default=math.inf
        )
        self.has_borrowed = False
        self._sent.clear()
        self._unanswered.clear()

    @property
    def given(self) -> dict[str, str | None]:
        return {draw: exchange.owner for draw, exchange in self.exchanges.items()}

    @property
    def borrowed(self) -> dict[str, str | None]:
        return {draw: exchange.owner for draw, exchange in self.exchanges.items() if exchange.is_borrowed}

    @property
    def replayed(self) -> list[Exchange]:
        return [exchange for exchange in self.exchanges.values() if exchange.is_replayed]

    @property
    def newest(self) -> float:
        """The time of the newest reply, or 0."""
        return max((exchange.created_at for exchange in self.exchanges.values()), default=0.0)

    def replayed_seconds(self) -> float:
        """Return how long the replayed requests once took. Those that overlapped then count once."""
        total, covered_until = 0.0, 0.0
        for start, end in sorted((each.created_at - each.seconds, each.created_at) for each in self.replayed):
            total += max(0.0, end - max(start, covered_until))
            covered_until = max(covered_until, end)
        return total

    def usage(self, pricing: Sequence[Price]) -> Usage:
        """Return what all the replies used. Without the counts of one, the others' would mislead."""
        usages = [exchange.usage for exchange in self.exchanges.values() if exchange.usage is not None]
        if not usages or any(None in (usage.input_tokens, usage.output_tokens) for usage in usages):
            return NO_USAGE
        input_tokens = sum(usage.input_tokens or 0 for usage in usages)
        output_tokens = sum(usage.output_tokens or 0 for usage in usages)
        if all(usage.model == usages[0].model and usage.cost_usd is None for usage in usages):
            return Usage(input_tokens, output_tokens, None, usages[0].model)
        return Usage(input_tokens, output_tokens, _total_cost(usages, pricing))

    def first_usage(self) -> Usage:
        return next((each.usage for each in self.exchanges.values() if each.usage is not None), NO_USAGE)

    def counts(self, pricing: Sequence[Price]) -> RequestCounts:
        replayed = [exchange.usage or NO_USAGE for exchange in self.replayed if exchange.is_saved]
        costs = [cost for usage in replayed if (cost := cost_of(usage, pricing)) is not None]
        return RequestCounts(self.requests_made, len(replayed), sum(costs) if costs else None)


def _total_cost(usages: Sequence[Usage], pricing: Sequence[Price]) -> float | None:
    costs = [cost_of(usage, pricing) for usage in usages]
    if None in costs:
        return None
    return sum(cost or 0 for cost in costs)
