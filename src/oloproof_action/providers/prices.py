"""What a call cost: as its provider states it, at the user's prices, or at the list price. Never a guess."""

import math
import re
from collections.abc import Sequence

from oloproof_action.base.values import Json
from oloproof_action.providers.usage import Usage, sum_if_known
from oloproof_action.suite.config import Price

# How the models begin whose list price holds. Open weights cost what their host asks, and no name shows that.
_SELLERS = {
    "openai": r"gpt-(?!oss)|chatgpt-|o\d|text-embedding-(3|ada)",
    "anthropic": r"claude-",
    "google": r"gemini-",
    "x-ai": r"grok-",
    "aws": r"(\w+\.)?(anthropic|amazon)\.",
}
# -2024-08-06, -20250514, @20250514, -05-20, -0613, -002
_SNAPSHOT = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d|\d{4}|00\d)$")


def cost_of(usage: Usage, pricing: Sequence[Price]) -> float | None:
    """Return the cost as it was stated, or else at today's prices, so that old and new answers compare."""
    if usage.cost_usd is not None:
        return usage.cost_usd
    if usage.calls:
        return sum_if_known([cost_of(Usage(*call), pricing) for call in usage.calls])
    if usage.input_tokens is None or usage.output_tokens is None or usage.cache_read_tokens is None:
        return None
    if usage.cache_read_tokens + usage.cache_write_tokens > usage.input_tokens:
        return None
    price = _price_of(usage.model, pricing)
    if price is None:
        return _at_list_price(usage)
    cost = _at_price(usage, price)
    if cost is None and _is_list_price(price, usage):  # then the list has the cache's prices that it lacks
        return _at_list_price(usage)
    return cost


def cost_for_budget(usage: Usage, pricing: Sequence[Price]) -> float | None:
    """Return what to count against `budget.usd`: the cost, with a cache that has no price as plain input."""
    cost = cost_of(usage, pricing)
    if cost is not None:
        return cost
    if usage.calls:
        return sum_if_known([cost_for_budget(Usage(*call), pricing) for call in usage.calls])
    return cost_of(_without_details(usage), pricing)


def is_listed(model: str) -> bool:
    return _at_list_price(Usage(1, 1, None, model)) is not None


def _without_details(usage: Usage) -> Usage:
    return Usage(usage.input_tokens, usage.output_tokens, None, usage.model)


def _price_of(model: Json, pricing: Sequence[Price]) -> Price | None:
    """Return the model's own price or, for a dated snapshot that has none, its family's."""
    if not isinstance(model, str):
        return None
    family = _SNAPSHOT.sub("", model)
    for name in (model, family, f"{family}-latest"):
        for price in pricing:
            if price.model == name:
                return price
    return None


def _at_price(usage: Usage, price: Price) -> float | None:
    """Return the cost at the user's price, or None if some of the tokens have none."""
    read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens
    items = (
        ((usage.input_tokens or 0) - read - written, price.input_per_mtok),
        (read, price.cache_read_per_mtok),
        (written, price.cache_write_per_mtok),
        (usage.output_tokens or 0, price.output_per_mtok),
    )
    cost = 0.0
    for tokens, per_mtok in items:
        if tokens and per_mtok is None:
            return None
        cost += tokens * (per_mtok or 0)
    return cost / 1e6


def _at_list_price(usage: Usage) -> float | None:
    """Return the cost by the table that comes with genai-prices. It is pinned, and never fetched."""
    model = str(usage.model).removeprefix("models/")  # as Gemini writes it
    sellers = [seller for seller, start in _SELLERS.items() if re.match(start, model)]
    if not (sellers and usage.has_list_price):
        return None
    import genai_prices  # takes a third of a second, so only once such a model has answered

    counts = {name: count for name, count in usage._asdict().items() if name.endswith("_tokens")}
    try:
        listed = genai_prices.calc_price(genai_prices.Usage(**counts), model, provider_id=sellers[0])
    except (LookupError, ValueError):
        return None
    return float(listed.total_price)


def _is_list_price(price: Price, usage: Usage) -> bool:
    plain = _without_details(usage)
    listed = _at_list_price(plain)
    return listed is not None and math.isclose(listed, _at_price(plain, price) or 0)
