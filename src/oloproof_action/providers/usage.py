"""Tokens and stated cost, as providers and frameworks report them.

Input counts cached tokens, and output counts reasoning. A record in a shape that we do not know gives no
count at all, since part of one would make a dearer system look cheaper.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from pydantic.alias_generators import to_snake

from oloproof_action.base.values import Json, dig

Amount = TypeVar("Amount", int, float)


class Usage(NamedTuple):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # as the answer reported it
    model: Json = None
    # Parts of the input that have prices of their own. None: stored by a release that did not count them.
    cache_read_tokens: int | None = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # those of the written ones that are kept for an hour
    has_list_price: bool = True  # it was served in the usual tier, with no audio and no tool that has a fee
    calls: Sequence[Sequence[Json]] = ()  # of a sum, the fields of each call, since each is priced alone

    def with_models(self, rename: Callable[[Json], Json]) -> "Usage":
        """Return the usage with every model's name passed through `rename`."""
        calls = tuple(Usage(*call).with_models(rename) for call in self.calls)
        return self._replace(model=rename(self.model), calls=calls)

    @property
    def total_tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)


NO_USAGE = Usage()
_UNREADABLE = Usage()  # equal to NO_USAGE, but the answer did say something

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
_TOTAL_COUNTS = {"total_tokens": (), "total_token_count": ()}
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
_OTHER_UNITS = ("requests", "calls", "steps", "turns", "cost", "usd", "ticks", "time", "ms", "seconds")
# Where a record gives these details. Keys are in snake case, whatever the record's own.
_CACHE_READS = (
    *("cache_read_input_tokens", "cache_read_tokens", "cached_tokens", "cached_input_tokens"),
    *("cached_content_token_count", "total_cached_tokens", "prompt_cache_hit_tokens"),
    *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
    *("input_token_details.cache_read", "input_token_details.cache_read_tokens"),
)
_CACHE_WRITES = (
    *("cache_creation_input_tokens", "cache_write_input_tokens", "cache_write_tokens"),
    *("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens"),
    *("input_token_details.cache_creation", "input_token_details.cache_write_tokens"),
)
_SHORT_CACHE_WRITES = ("input_token_details.ephemeral_5m_input_tokens",)
_LONG_CACHE_WRITES = (
    *("cache_creation.ephemeral_1h_input_tokens", "input_token_details.ephemeral_1h_input_tokens"),
    *("cache_write_1h_tokens", "cache_details.1h"),
)
_PRICED_APART = (
    *("prompt_tokens_details.audio_tokens", "completion_tokens_details.audio_tokens"),
    *("input_audio_tokens", "output_audio_tokens", "input_token_details.audio", "output_token_details.audio"),
    *("prompt_tokens_details.AUDIO", "candidates_tokens_details.IMAGE"),
    "server_tool_use.web_search_requests",
)
_TIER_PATHS = ("service_tier", "response_metadata.service_tier", "serviceTier.type")
_USUAL_TIERS = ("auto", "default", "standard", "on_demand")
_LONG_PROMPT = 200_000  # from here on some models charge more, so a sum of requests cannot be priced


def usage_of(answer: Json) -> Usage:
    """Return what an answer says that it used, or NO_USAGE itself if it says nothing."""
    if isinstance(answer, list):
        return _total([_unwrapped(message) for message in answer])
    usage = _own_usage(answer)
    if usage is NO_USAGE and isinstance(answer, dict):
        messages = answer.get("messages")
        if isinstance(messages, list):
            return usage_of(messages)
    return usage


def total_of(usages: Sequence[Usage]) -> Usage:
    """Return the sum of one or more calls. The sum has a model only if the calls share it."""
    if len(usages) == 1:
        return usages[0]
    inputs, outputs, costs, models, *_ = zip(*usages, strict=True)
    share_a_model = models.count(models[0]) == len(models)
    model = models[0] if share_a_model else None
    return Usage(sum_if_known(inputs), sum_if_known(outputs), sum_if_known(costs), model, calls=tuple(usages))


def sum_if_known(amounts: Sequence[Amount | None]) -> Amount | None:
    """Return the sum of the amounts, or None if one of them is not known."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if len(known) == len(amounts) else None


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
    counts = {key: value for key, value in answer.items() if key in _KNOWN_COUNTS}
    return _read(counts, answer)


def _total_of_calls(records: list[Json], answer: dict[str, Json]) -> Usage:
    model = _model(answer)
    total = _total([{"usage": record, "model": model} for record in records])
    cost = _amount(answer.get("cost_usd"))
    if cost is None:
        return total
    return total._replace(cost_usd=cost)


def _read(record: dict[str, Json], answer: dict[str, Json]) -> Usage:
    details = _details(record)
    cost = _stated_cost(details, answer)
    counts = _counts(record)
    input_tokens, output_tokens = _tokens(counts)
    if cost is None and not any("token" in name for name in counts):
        return NO_USAGE
    long_writes = _first_count(details, _LONG_CACHE_WRITES)
    writes = long_writes + _first_count(details, _SHORT_CACHE_WRITES)
    return Usage(
        input_tokens,
        output_tokens,
        cost,
        record.get("model") or _model(answer),
        cache_read_tokens=_first_count(details, _CACHE_READS),
        cache_write_tokens=_first_count(details, _CACHE_WRITES) or writes,
        cache_write_1h_tokens=long_writes,
        has_list_price=_has_list_price(details, answer, input_tokens or 0),
    )


def _counts(record: dict[str, Json]) -> dict[str, float | None]:
    """Return by name the values of a record that count tokens, or may."""
    counts = {}
    for key, value in record.items():
        name = _snake_case(key)
        is_named_a_count = "token" in name and not isinstance(value, dict | list | None)
        is_in_other_units = name.rpartition("_")[2] in _OTHER_UNITS
        if is_named_a_count or (type(value) is int and not is_in_other_units):
            counts[name] = _amount(value)
    return counts


@lru_cache
def _snake_case(name: str) -> str:
    return name if name.islower() else to_snake(name)  # which would part the 1 and the h of `1h`


def _details(record: dict[str, Json]) -> dict[str, Json]:
    """Return a record's values by dotted path. Gemini lists counts by modality, Bedrock by lifetime."""
    details: dict[str, Json] = {}
    for key, value in record.items():
        name = _snake_case(key)
        if isinstance(value, dict):
            for inner, item in value.items():
                details[f"{name}.{_snake_case(inner)}"] = item
        elif isinstance(value, list):
            for entry in value:
                if isinstance(entry, dict):
                    kind = entry.get("modality") or entry.get("ttl")
                    count = entry.get("tokenCount") or entry.get("token_count") or entry.get("inputTokens")
                    details[f"{name}.{kind}"] = count
        else:
            details[name] = value
    return details


def _first_count(details: dict[str, Json], paths: Sequence[str]) -> int:
    for path in paths:
        if count := _amount(details.get(path)):
            return int(count)
    return 0


def _stated_cost(details: dict[str, Json], answer: dict[str, Json]) -> float | None:
    for stated in (details.get("cost_usd"), answer.get("cost_usd")):
        if _amount(stated) is not None:
            return _amount(stated)
    cost = _amount(details.get("cost", details.get("cost.total_cost")))  # OpenRouter's, or Perplexity's
    if details.get("is_byok"):  # OpenRouter then charges only its fee, and the model's maker the rest
        return sum_if_known([cost, _amount(details.get("cost_details.upstream_inference_cost"))])
    return cost


def _has_list_price(details: dict[str, Json], answer: dict[str, Json], input_tokens: int) -> bool:
    tiers = [dig(answer, path) for path in _TIER_PATHS]
    for tier in (details.get("service_tier"), details.get("speed"), *tiers):
        if isinstance(tier, str) and tier not in _USUAL_TIERS:
            return False
    is_a_long_sum = _first_count(details, ["requests"]) > 1 and input_tokens > _LONG_PROMPT
    return not (is_a_long_sum or _first_count(details, _PRICED_APART))


def _tokens(counts: Mapping[str, float | None]) -> tuple[int | None, int | None]:
    """Return the input and output tokens, if the counts add up or are all known."""
    input_tokens = _count(counts, _INPUT_COUNTS)
    output_tokens = _count(counts, _OUTPUT_COUNTS)
    total = _count(counts, _TOTAL_COUNTS)
    if input_tokens is not None and output_tokens is not None and total == input_tokens + output_tokens:
        return input_tokens, output_tokens
    for name, amount in counts.items():
        if amount != 0 and name not in _KNOWN_COUNTS:
            return None, None
    if input_tokens is not None and total is not None and total >= input_tokens + (output_tokens or 0):
        return input_tokens, total - input_tokens  # some servers count reasoning only in the total
    return input_tokens, output_tokens


def _count(counts: Mapping[str, float | None], names: Mapping[str, tuple[str, ...]]) -> int | None:
    for name, left_out in names.items():
        if name not in counts:
            continue
        amounts = [counts.get(part, 0) for part in (name, *left_out)]
        total = sum_if_known(amounts)
        return None if total is None else int(total)
    return None


def _total(calls: list[Json]) -> Usage:
    """Return the sum of several calls or messages, unless one of them lacks its counts."""
    usages = [_own_usage(call) for call in calls]
    if all(usage is NO_USAGE for usage in usages):
        return NO_USAGE
    reported: list[Usage] = []
    for call, usage in zip(calls, usages, strict=True):
        if usage is not NO_USAGE:
            reported.append(usage)
        elif not _is_free(call, after_a_reply=bool(reported)):
            return _UNREADABLE
    return total_of(reported)


def _is_free(message: Json, after_a_reply: bool) -> bool:
    """Return whether a message without counts cost nothing: no model wrote it, or it was there before."""
    if not isinstance(message, dict):
        return True
    speaker = message.get("role") or message.get("type") or message.get("kind")
    if speaker in _NO_MODELS:
        return True
    if not speaker or after_a_reply:
        return False
    return not any(map(message.get, _RECORD_KEYS))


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
