"""Undoes two habits of gateways: a reply streamed unasked, and an error sent with the status 200."""

import json
import re
from collections.abc import Iterator

import httpx

from oloproof_action.base.values import Json, as_text, dig
from oloproof_action.providers.http import read_whole
from oloproof_action.providers.usage import streamed_usage
from oloproof_action.systems.runners.event_streams import events_in

_RATE_LIMIT = re.compile(r"rate.?limit|too many requests|resource.exhausted", re.IGNORECASE)
_OUR_FAULT = re.compile(r"invalid|authenticat|not.found|not.supported|quota|credit|context", re.IGNORECASE)


def read_reply(response: httpx.Response, chunks: Iterator[bytes]) -> bytes:
    """Return the body as one JSON reply. If it holds an error, give `response` that error's status.

    This happens within each try, so such an error is retried, paused for or fatal like any other.
    """
    body = read_whole(response, chunks)
    if not response.is_success:
        return body
    try:
        events = _events(body)
        replies = events or [json.loads(body)]
    except (ValueError, RecursionError):
        return body
    for reply in replies:
        error = _error_in(reply)
        if error:
            response.status_code = _status_of(error)
            return json.dumps({"error": error}).encode()
    if not events:
        return body
    is_anthropic = events[0].get("type") == "message_start"
    return json.dumps(_join_anthropic(events) if is_anthropic else _join_openai(events)).encode()


def _events(body: bytes) -> list[Json]:
    """The JSON events of a stream, or none if the body is no stream."""
    return [json.loads(event.data) for event in events_in(body) if event.data.startswith("{")]


def _error_in(reply: Json) -> Json:
    for path in ("error", "choices.0.error", "0.error"):
        error = dig(reply, path)
        if error and isinstance(error, dict | str):
            return error
    if dig(reply, "object") == "error":
        return reply
    if dig(reply, "choices.0.finish_reason") == "error":
        return "the model stopped with an error"
    return None


def _status_of(error: Json) -> int:
    """The status that an error names, or else the one that its words suggest."""
    for key in ("code", "status", "status_code"):
        code = str(dig(error, key))
        if re.fullmatch(r"[45]\d\d", code):
            return int(code)
    if _RATE_LIMIT.search(as_text(error)):
        return 429
    return 400 if _OUR_FAULT.search(as_text(error)) else 502


def _join_openai(events: list[Json]) -> Json:
    content = _texts(events, "choices.0.delta.content")
    refusal = _texts(events, "choices.0.delta.refusal")
    message = {"content": "".join(content), "refusal": "".join(refusal)}
    stop = "".join(_texts(events, "choices.0.finish_reason")[-1:])
    return {"choices": [{"message": message, "finish_reason": stop}], **streamed_usage(events)}


def _join_anthropic(events: list[Json]) -> Json:
    content = "".join(_texts(events, "delta.text"))
    stop = "".join(_texts(events, "delta.stop_reason")[-1:])
    return {"content": content, "stop_reason": stop, **streamed_usage(events)}


def _texts(events: list[Json], path: str) -> list[str]:
    values = (dig(event, path) for event in events)
    return [value for value in values if value and isinstance(value, str)]
