"""Joins an answer that a server sends piece by piece, as server-sent events."""

from collections.abc import Iterator

import httpx

from oloproof_action.base.values import ABSENT, as_text
from oloproof_action.failures.origins import origin_of_reported
from oloproof_action.providers.replies import Reply
from oloproof_action.providers.streams import Event
from oloproof_action.records import Failure
from oloproof_action.systems.runners.runner import DROPPED, CallResult


def is_event_stream(response: httpx.Response) -> bool:
    content_type: str = response.headers.get("content-type", "")
    return response.is_success and content_type.lower().startswith("text/event-stream")


def join_events(events: Iterator[Event], output_path: str | None) -> CallResult:
    """Return the answer that the events add up to, with their usage as its envelope."""
    reply = Reply(output_path)
    for event in events:
        reply.add_event(event)
        if reply.is_over:
            break
    if failure := _failure(reply):
        return CallResult(failure=failure, envelope=reply.envelope)
    answer = reply.text if reply.value is ABSENT else reply.value
    return CallResult(answer, envelope=reply.envelope)


def _failure(reply: Reply) -> Failure | None:
    if reply.error:
        return Failure("stream error", as_text(reply.error), origin=origin_of_reported(reply.error))
    if reply.is_cut_short:
        return Failure(DROPPED, "the event stream ended before its [DONE] or last event")
    if reply.text is None and reply.value is ABSENT:
        return Failure("no output", "no event of the stream holds text. Say where it is in http.output_path")
    return None
