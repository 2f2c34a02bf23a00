"""Only a whole, successful reply is kept, with the tokens that it reports."""

import json

import pytest

from oloproof_action.replay.replies import usage_if_complete

JSON, EVENTS, LINES = "application/json", "text/event-stream; charset=utf-8", "application/x-ndjson"
DELTA = {"choices": [{"delta": {"content": "[DONE]"}}], "usage": None}
COUNTS = {"input_tokens": 7, "output_tokens": 2}
GEMINI = {"promptTokenCount": 7, "candidatesTokenCount": 2, "totalTokenCount": 9}


def events(*parts):
    texts = (part if isinstance(part, str) else json.dumps(part) for part in parts)
    return "".join(f"data: {text}\r\n\r\n" for text in texts).encode()


STREAMS = {
    "openai": events(DELTA, {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}, "[DONE]"),
    "responses": events(
        {"type": "response.created"}, {"type": "response.completed", "response": {"usage": COUNTS}}
    ),
    "anthropic": events(
        {"type": "message_start", "message": {"usage": COUNTS | {"output_tokens": 1}}},
        {"type": "message_delta", "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ),
    "gemini": events(
        {"candidates": [{}]}, {"candidates": [{"finishReason": "STOP"}], "usageMetadata": GEMINI}
    ),
}


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_a_stream_counts_once_it_has_ended_and_not_when_it_is_cut_anywhere(stream):
    assert usage_if_complete(EVENTS, stream)[:2] == (7, 2)
    assert [end for end in range(len(stream.rstrip())) if usage_if_complete(EVENTS, stream[:end])] == []


@pytest.mark.parametrize(
    ("content_type", "content"),
    [
        (JSON, b'{"error": {"message": "overloaded"}}'),
        (JSON, b'{"type": "error"}'),
        (JSON, b'{"message": "Too many requests", "code": 429}'),
        (JSON, b'{"choices": []}'),
        (JSON, b'{"choices": [{"finish_reason": "error"}]}'),
        (JSON, b'{"object": "response", "status": "failed"}'),
        (JSON, b'{"object": "response", "status": "queued"}'),
        (JSON, b'{"choices": [{"mess'),
        (JSON, b"{}"),
        ("text/html", b"<h1>Sign in</h1>"),
        (EVENTS, events(DELTA, {"error": {"code": 502}}, "[DONE]")),
        (EVENTS, events(DELTA) + b'event: error\ndata: {"message": "no"}\n\n' + events("[DONE]")),
        (EVENTS, events({"type": "response.failed"}, "[DONE]")),
        (EVENTS, events("[DONE]")),
        (LINES, b'{"done": false}\n'),
    ],
)
def test_an_error_inside_a_200_is_not_complete(content_type, content):
    assert usage_if_complete(content_type, content) is None


@pytest.mark.parametrize(
    ("content_type", "content"),
    [
        (JSON, b'{"object": "response", "status": "completed", "error": null}'),
        (JSON, b'{"choices": [{"finish_reason": "length"}]}'),
        (JSON, b"[[0.1, 0.2]]"),
        (EVENTS, b": keep-alive\n\n" + events(DELTA, "[DONE]")),
        (LINES, b'{"done": false}\n{"done": true}\n'),
    ],
)
def test_a_reply_without_usage_is_complete_with_no_counts(content_type, content):
    assert usage_if_complete(content_type, content)[:2] == (None, None)
