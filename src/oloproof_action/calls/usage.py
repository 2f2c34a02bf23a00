"""Tokens and cost, where an answer reports them under `usage`."""

from collections.abc import Sequence

from oloproof_action.suite.config import Price
from oloproof_action.values import Json

Usage = tuple[int | None, int | None, float | None, Json]  # input tokens, output tokens, dollars, model

NO_USAGE: Usage = (None, None, None, None)
_ABSURD = 10**9  # tokens or dollars, for one answer
_KEYS = {"input_tokens", "prompt_tokens", "output_tokens", "completion_tokens", "cost_usd"}


def usage_of(answer: Json) -> Usage:
    if not isinstance(answer, dict):
        return NO_USAGE
    usage = answer.get("usage")
    if not isinstance(usage, dict):
        usage = answer
    if _KEYS.isdisjoint(usage) and "cost_usd" not in answer:
        return NO_USAGE
    read = _amount(usage, "input_tokens", "prompt_tokens")
    written = _amount(usage, "output_tokens", "completion_tokens")
    cost = _amount(usage, "cost_usd")
    if cost is None:
        cost = _amount(answer, "cost_usd")
    model = usage.get("model", answer.get("model"))
    return (None if read is None else int(read), None if written is None else int(written), cost, model)


def cost_of(usage: Usage, pricing: Sequence[Price]) -> float | None:
    """At today's prices, so that a stored answer and a new one can be compared."""
    read, written, cost, model = usage
    if cost is None and read is not None and written is not None:
        for price in pricing:
            if price.model == model:
                return (read * price.input_per_mtok + written * price.output_per_mtok) / 1e6
    return cost


def _amount(usage: dict[str, Json], *names: str) -> float | None:
    for name in names:
        value: Json = usage.get(name)
        if type(value) in (int, float) and 0 <= value < _ABSURD:
            return float(value)
    return None
