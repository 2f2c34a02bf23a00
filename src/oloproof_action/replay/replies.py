"""Whether a provider's reply is whole and a success, and what it says that it used. Pure."""

import re

from pydantic_core import from_json

from oloproof_action.base.values import Json
from oloproof_action.providers.http import ResponseTooLarge
from oloproof_action.providers.usage import Usage, streamed_usage, usage_of
from oloproof_action.systems.runners.event_streams import events_in

_DONE = {"type": "[DONE]"}
_LAST_EVENTS = ("[DONE]", "message_stop", "response.completed", "response.incomplete")
_LAST_EVENT_BYTES = re.compile(b"|".join(re.escape(name).encode() for name in _LAST_EVENTS))
_FAILED = ("error", "failed", "response.failed", "cancelled")
_UNFINISHED = ("queued", "in_progress")


def is_stream(content_type: str) -> bool:
    return "event-stream" in content_type or "ndjson" in content_type


def may_end_stream(recent: bytes) -> bool:
    """Return whether these bytes may hold the last event, on which a client hangs up without waiting."""
    return bool(_LAST_EVENT_BYTES.search(recent)) or b'"done":true' in recent


def usage_if_complete(content_type: str, content: bytes) -> Usage | None:
    """Return what a reply used, or None if it is cut short, unreadable or an error."""
    try:
        parts = _parts(content_type, content)
    except (ValueError, ResponseTooLarge):
        return None
    if not parts or not all(isinstance(part, dict) and not _is_error(part) for part in parts):
        return None
    if is_stream(content_type):
        is_whole = _ended_properly(parts)
    else:
        is_whole = all(_is_finished(part) for part in parts)
    return usage_of(streamed_usage(parts)) if is_whole else None


def _parts(content_type: str, content: bytes) -> list[Json]:
    """Return the reply's JSON objects: one, or one for each event."""
    if "event-stream" in content_type:
        return _events(content)
    if "ndjson" in content_type:
        return [from_json(line) for line in content.splitlines() if line.strip()]
    whole = from_json(content)
    if not isinstance(whole, list):
        return [whole]
    return [{"embedding": item} if isinstance(item, list) else item for item in whole]


def _events(content: bytes) -> list[Json]:
    events = []
    for event in events_in(content):
        if event.name == "error":
            raise ValueError("the stream reports an error")
        data = event.data.strip()
        if data == "[DONE]":
            events.append(_DONE)
        elif data:
            events.append(from_json(data))
    return events


def _is_error(part: dict[str, Json]) -> bool:
    if part.get("error") or any(part.get(key) in _FAILED for key in ("type", "object", "status")):
        return True
    return any(choice.get("error") or choice.get("finish_reason") == "error" for choice in _choices(part))


def _is_finished(part: dict[str, Json]) -> bool:
    if not part or part.get("status") in _UNFINISHED or part.get("done") is False:
        return False
    if part.keys() <= {"message", "msg", "detail", "code", "status", "success", "errors"}:
        return isinstance(part.get("message"), dict)  # otherwise it is how a gateway words an error
    return bool(part.get("choices", True))


def _ended_properly(events: list[dict[str, Json]]) -> bool:
    if events == [_DONE]:
        return False
    if any(event.get("type") in _LAST_EVENTS for event in events[-2:]) or events[-1].get("done") is True:
        return True
    # Gemini has no last event, and ends with a reason.
    return any(choice.get("finishReason") for event in events[-2:] for choice in _choices(event))


def _choices(part: dict[str, Json]) -> list[dict[str, Json]]:
    choices = part.get("choices") or part.get("candidates")
    if not isinstance(choices, list):
        return []
    return [choice for choice in choices if isinstance(choice, dict)]
