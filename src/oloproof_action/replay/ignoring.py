"""The parts of a request that may drift without making it a new one. Pure."""

import re
from collections.abc import Sequence

import regex

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.providers.redaction import was_redacted

# The model never reads these fields of a body.
_LABELS = {
    *("user", "safety_identifier", "metadata", "prompt_cache_key"),
    *("requestMetadata", "labels", "litellm_trace_id", "litellm_session_id"),
}
_TRACING_AND_SIGNING = {
    *("x-irid", "x-correlation-id", "x-cloud-trace-context", "langsmith-trace", "x-litellm-trace-id"),
    *("helicone-session-id", "helicone-request-id", "x-portkey-trace-id"),
    *("amz-sdk-invocation-id", "amz-sdk-request", "x-amz-date", "x-amz-security-token"),
    *("x-amz-content-sha256", "x-amz-user-agent"),
}
# AWS signs each request anew, and Google and Azure give each process a token of its own.
_SIGNATURE = re.compile(r"AWS4-|Bearer (ya29\.|eyJ[\w-]*\.)")

_NAMES = ("model", "type")  # a date in one of these is a version
_MESSAGES = ("content", "text", "input", "prompt", "system", "instructions")
_TOOL_RESULTS = ("tool", "tool_result", "function_result")
_IGNORED = "[…]"
_LIMIT_S = 2.0


def without_ignored(request: dict[str, Json], authorization: str, patterns: Sequence[str]) -> dict[str, Json]:
    """Return a request's identity without labels, ids, signatures and the text that the patterns match."""
    headers = {name: value for name, value in request["headers"].items() if name not in _TRACING_AND_SIGNING}
    if _SIGNATURE.match(authorization) and not was_redacted(headers["authorization"]):
        headers["authorization"] = ["[a signature]"]
    body = {name: value for name, value in request["body"].items() if name not in _LABELS}
    identity = request | {"headers": headers, "body": body}
    for pattern in patterns:
        blanked = _blanked(identity["body"], pattern)
        if blanked != identity["body"]:
            # The patterns count, or a head could widen one to cover its own edit.
            identity |= {"body": blanked, "system.replay_ignore": list(patterns)}
    return identity


def _blanked(value: Json, pattern: str, key: str = "", is_from_a_tool: bool = False) -> Json:
    if isinstance(value, list):
        return [_blanked(item, pattern, key, is_from_a_tool) for item in value]
    if isinstance(value, dict):
        kind = value.get("role", value.get("type"))
        is_from_a_tool |= kind in _TOOL_RESULTS or key == "toolResult"
        return {name: _blanked(item, pattern, name, is_from_a_tool) for name, item in value.items()}
    if not isinstance(value, str) or key in _NAMES:
        return value
    try:
        text = regex.sub(pattern, _IGNORED, value, timeout=_LIMIT_S)
    except TimeoutError:
        raise ConfigError(
            f"system.replay_ignore: `{pattern}` takes too long to match. Simplify it."
        ) from None
    # A tool may well answer with the time and nothing else.
    if key in _MESSAGES and not is_from_a_tool and _has_words(value) and not _has_words(text):
        raise ConfigError(
            f"system.replay_ignore: `{pattern}` swallows a whole message, so no edit to that message would "
            "count. Match only the text that drifts."
        )
    return text


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))
