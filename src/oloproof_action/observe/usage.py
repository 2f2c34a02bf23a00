"""Tokens and cost, where an answer reports them under `usage`."""

import math
from collections.abc import Sequence

from oloproof_action.suite.config import Price
from oloproof_action.values import Json

Usage = tuple[int | None, int | None, float | None]  # input tokens, output tokens, dollars

NO_USAGE: Usage = (None, None, None)
_KEYS = {"input_tokens", "prompt_tokens", "output_tokens", "completion_tokens", "cost_usd"}


def usage_of(answer: Json, pricing: Sequence[Price]) -> Usage:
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
    if cost is None and read is not None and written is not None:
        model = usage.get("model", answer.get("model"))
        if price := next((price for price in pricing if price.model == model), None):
            cost = (read * price.input_per_mtok + written * price.output_per_mtok) / 1e6
    return (None if read is None else int(read), None if written is None else int(written), cost)


def _amount(usage: dict[str, Json], *names: str) -> float | None:
    for name in names:
        value: Json = usage.get(name)
        if type(value) in (int, float) and 0 <= value < math.inf:
            return float(value)
    return None
