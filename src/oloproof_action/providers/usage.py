"""Tokens and cost, as providers and frameworks report them.

Input counts cached tokens, and output counts reasoning. A record in a shape that we do not know gives no
count at all, since part of one would make a dearer system look cheaper.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic.alias_generators import to_snake

from oloproof_action.base.values import Json, dig
from oloproof_action.suite.config import Price


class Usage(NamedTuple):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # as the answer reported it
    model: Json = None

    @property
    def total_tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)


NO_USAGE = Usage()
_UNREADABLE = Usage()  # equal to NO_USAGE, but the answer did say something

_snake_case = lru_cache(to_snake)

_ABSURD = 10**9  # tokens or dollars, for one answer
_RECORD_KEYS = ("usage", "usage_metadata", "usageMetadata")
_NO_MODELS = ("system", "developer", "user", "human", "tool", "function", "function_call_output", "request")
_BARE_KEYS = ("input_tokens", "prompt_tokens", "output_tokens", "completion_tokens", "cost_usd")
_MODEL_PATHS = (
    *("model", "model_name", "model_version", "modelVersion"),
    *("response_metadata.model_name", "response_metadata.model"),
)
# Each name of a count, with the counts that are reported beside it and that it leaves out.
_INPUT_COUNTS = {
    "prompt_tokens": (),
    "input_tokens": ("cache_read_input_tokens", "cache_creation_input_tokens", "cache_write_input_tokens"),
    "prompt_token_count": ("tool_use_prompt_token_count",),
    "request_tokens": (),
    "total_input_tokens": ("total_tool_use_tokens",),
}
_OUTPUT_COUNTS = {
    "completion_tokens": (),
    "output_tokens": (),
    "candidates_token_count": ("thoughts_token_count",),
    "response_tokens": (),
    "total_output_tokens": ("total_thought_tokens",),
}
_TOTAL_COUNTS = ("total_tokens", "total_token_count")
# Counts that are part of the input or the output already.
_INCLUDED_COUNTS = (
    *("cached_tokens", "cached_input_tokens", "cached_content_token_count", "reasoning_tokens"),
    *("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens"),
    *("total_cached_tokens", "initial_input_tokens"),
    *("prompt_cache_hit_tokens", "prompt_cache_miss_tokens"),
    *("input_audio_tokens", "cache_audio_read_tokens", "output_audio_tokens", "output_reasoning_tokens"),
)
_KNOWN_COUNTS = {*_INPUT_COUNTS, *_OUTPUT_COUNTS, *_TOTAL_COUNTS, *_INCLUDED_COUNTS}.union(
    *_INPUT_COUNTS.values(), *_OUTPUT_COUNTS.values()
)
# Whole numbers in a record of usage that count no tokens. Any other may, and we could not add it in.
_OTHER_UNITS = (
    "requests",
    "calls",
    "steps",
    "turns",
    "cost",
    "usd",
    "ticks",
    "time",
    "ms",
    "seconds",
    "used",
)
# -2024-08-06, -20250514, @20250514, -05-20, -0613, -002
_SNAPSHOT = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d|\d{4}|00\d)$")


def usage_of(answer: Json) -> Usage:
    """Return what an answer says that it used, or NO_USAGE itself if it says nothing."""
    if isinstance(answer, list):
        return _total([_unwrapped(message) for message in answer])
    usage = _own_usage(answer)
    if usage is NO_USAGE and isinstance(answer, dict) and isinstance(answer.get("messages"), list):
        return usage_of(answer["messages"])
    return usage


def cost_of(usage: Usage, pricing: Sequence[Price]) -> float | None:
    """Return the cost at today's prices, so that a stored answer and a new one can be compared."""
    if usage.cost_usd is not None or usage.input_tokens is None or usage.output_tokens is None:
        return usage.cost_usd
    price = _price_of(usage.model, pricing)
    if price is None:
        return None
    return (usage.input_tokens * price.input_per_mtok + usage.output_tokens * price.output_per_mtok) / 1e6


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


def _unwrapped(message: Json) -> Json:
    """Return a message without the wrapping of LangChain's messages_to_dict."""
    if isinstance(message, dict) and message.keys() == {"type", "data"}:
        return message["data"]
    return message


def _own_usage(answer: Json) -> Usage:
    if not isinstance(answer, dict):
        return NO_USAGE
    for key in _RECORD_KEYS:
        record = answer.get(key)
        if isinstance(record, dict):
            return _read(record, answer)
        if isinstance(record, list):  # one for each call that the system made
            return _total_of_calls(record, answer)
    if answer.keys().isdisjoint(_BARE_KEYS):
        return NO_USAGE
    # Among the answer's own keys, one such as `max_tokens` is no count of ours.
    return _read({key: value for key, value in answer.items() if key in _KNOWN_COUNTS}, answer)


def _total_of_calls(records: list[Json], answer: dict[str, Json]) -> Usage:
    model = _model(answer)
    total = _total([{"usage": record, "model": model} for record in records])
    cost = _amount(answer.get("cost_usd"))
    if cost is None:
        return total
    return total._replace(cost_usd=cost)


def _read(record: dict[str, Json], answer: dict[str, Json]) -> Usage:
    cost = _amount(record.get("cost_usd"))
    if cost is None:
        cost = _amount(answer.get("cost_usd"))
    counts = {}
    for key, value in record.items():
        name = _snake_case(key)
        is_named_a_count = "token" in name and not isinstance(value, dict | list | None)
        if is_named_a_count or (type(value) is int and not name.endswith(_OTHER_UNITS)):
            counts[name] = _amount(value)
    input_tokens, output_tokens = _tokens(counts)
    if cost is None and not any("token" in name for name in counts):
        return NO_USAGE
    return Usage(input_tokens, output_tokens, cost, record.get("model") or _model(answer))


def _tokens(counts: Mapping[str, float | None]) -> tuple[int | None, int | None]:
    """Return the input and output tokens, if the counts add up or are all known."""
    input_tokens = _count(counts, _INPUT_COUNTS)
    output_tokens = _count(counts, _OUTPUT_COUNTS)
    total = _count(counts, dict.fromkeys(_TOTAL_COUNTS, ()))
    if input_tokens is not None and output_tokens is not None and total == input_tokens + output_tokens:
        return input_tokens, output_tokens
    if any(amount != 0 and name not in _KNOWN_COUNTS for name, amount in counts.items()):
        return None, None
    if input_tokens is not None and total is not None and total >= input_tokens + (output_tokens or 0):
        return input_tokens, total - input_tokens  # some servers count reasoning only in the total
    return input_tokens, output_tokens


def _count(counts: Mapping[str, float | None], names: Mapping[str, tuple[str, ...]]) -> int | None:
    for name, left_out in names.items():
        if name not in counts:
            continue
        parts = [counts[name], *(counts.get(other, 0) for other in left_out)]
        total = _sum(parts)
        return None if total is None else int(total)
    return None


def _total(calls: list[Json]) -> Usage:
    """Return the sum of several calls. It has a model, and so a price, only if they share one."""
    usages = [_own_usage(call) for call in calls]
    if all(usage is NO_USAGE for usage in usages):
        return NO_USAGE
    reported: list[Usage] = []
    for call, usage in zip(calls, usages, strict=True):
        if usage is not NO_USAGE:
            reported.append(usage)
        elif not _is_free(call, after_a_reply=bool(reported)):
            return _UNREADABLE
    input_tokens, output_tokens, costs, models = zip(*reported, strict=True)
    shared_model = models[0] if models.count(models[0]) == len(models) else None
    return Usage(_sum(input_tokens), _sum(output_tokens), _sum(costs), shared_model)


def _is_free(message: Json, after_a_reply: bool) -> bool:
    """Return whether a message without counts cost nothing: no model wrote it, or it was there before."""
    if not isinstance(message, dict):
        return True
    speaker = message.get("role") or message.get("type") or message.get("kind")
    if speaker in _NO_MODELS:
        return True
    return bool(speaker) and not after_a_reply and not any(map(message.get, _RECORD_KEYS))


def _sum(amounts: Sequence[Json]) -> Json:
    return None if None in amounts else sum(amounts)


def _model(answer: dict[str, Json]) -> str | None:
    for path in _MODEL_PATHS:
        model = dig(answer, path)
        if isinstance(model, str):
            return model
    return None


def _amount(value: Json) -> float | None:
    if type(value) in (int, float) and 0 <= value < _ABSURD:
        return float(value)
    return None
