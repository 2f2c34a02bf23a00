"""Only a whole, successful reply is kept, with the tokens that it reports."""

import base64
import json
import struct
import zlib

import pytest

from oloproof_action.providers.replies import read_reply, usage_if_complete

JSON, EVENTS, LINES = "application/json", "text/event-stream; charset=utf-8", "application/x-ndjson"
AMAZON = "application/vnd.amazon.eventstream"
DELTA = {"choices": [{"delta": {"content": "[DONE]"}}], "usage": None}
COUNTS = {"input_tokens": 7, "output_tokens": 2}
GEMINI = {"promptTokenCount": 7, "candidatesTokenCount": 2, "totalTokenCount": 9}


def events(*parts):
    texts = (part if isinstance(part, str) else json.dumps(part) for part in parts)
    return "".join(f"data: {text}\r\n\r\n" for text in texts).encode()


def frame(payload, **headers):
    """One frame of Amazon's event stream."""
    head = b""
    for name, value in headers.items():
        name = ":" + name.replace("_", "-")
        head += (
            struct.pack(">B", len(name)) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        )
    body = head + json.dumps(payload).encode()
    lengths = struct.pack(">II", len(body) + 16, len(head))
    content = lengths + struct.pack(">I", zlib.crc32(lengths)) + body
    return content + struct.pack(">I", zlib.crc32(content))


def frames(*named):
    return b"".join(frame(payload, event_type=name, message_type="event") for name, payload in named)


def invoked(*parts):
    return frames(
        *(("chunk", {"bytes": base64.b64encode(json.dumps(part).encode()).decode()}) for part in parts)
    )


INTERACTION = {
    "total_input_tokens": 7,
    "total_output_tokens": 1,
    "total_thought_tokens": 1,
    "total_tokens": 9,
}
CONVERSE = {"inputTokens": 3, "cacheReadInputTokens": 4, "outputTokens": 2, "totalTokens": 9}
AMAZONS = {
    "converse": frames(
        ("messageStart", {"role": "assistant"}),
        ("contentBlockDelta", {"delta": {"reasoningContent": {"text": "Hm."}}}),
        ("contentBlockDelta", {"delta": {"text": "14 días"}}),
        ("messageStop", {"stopReason": "end_turn"}),
        ("metadata", {"usage": CONVERSE, "metrics": {"latencyMs": 80}}),
    ),
    "invoke": invoked(
        {"type": "message_start", "message": {"usage": COUNTS}},
        {"type": "content_block_delta", "delta": {"text": "14 días"}},
        {"type": "message_stop", "amazon-bedrock-invocationMetrics": {"inputTokenCount": 7}},
    ),
}
STREAMS = {
    "interactions": events(
        {"event_type": "interaction.created", "interaction": {"status": "in_progress"}},
        {"event_type": "step.delta", "delta": {"type": "text", "text": "14"}},
        {"event_type": "interaction.completed", "interaction": {"status": "completed", "usage": INTERACTION}},
    ),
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
        (JSON, b'{"object": "interaction", "status": "in_progress"}'),
        (EVENTS, events({"event_type": "interaction.completed", "interaction": {"status": "failed"}})),
        (
            AMAZON,
            frame({"message": "Slow down."}, exception_type="throttlingException") + AMAZONS["converse"],
        ),
        (AMAZON, AMAZONS["converse"].replace(b"14", b"15")),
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


@pytest.mark.parametrize("stream", AMAZONS.values(), ids=AMAZONS)
def test_bedrocks_stream_is_read_and_counts_only_once_it_has_ended(stream):
    assert read_reply(AMAZON, stream).text == "14 días"
    assert usage_if_complete(AMAZON, stream)[:2] == (7, 2)
    assert [end for end in range(len(stream)) if usage_if_complete(AMAZON, stream[:end])] == []


def test_a_model_that_reports_no_usage_is_counted_as_bedrock_counts_it():
    metrics = {
        "inputTokenCount": 7,
        "outputTokenCount": 2,
        "cacheReadInputTokenCount": 3,
        "firstByteLatency": 9,
    }
    stream = invoked({"generation": "14"}, {"generation": "", "amazon-bedrock-invocationMetrics": metrics})
    counts = {"input": "7", "output": "2", "cache-read-input": "3"}
    headers = {f"x-amzn-bedrock-{name}-token-count": count for name, count in counts.items()}
    whole = b'{"generation": "14"}'
    for usage in (usage_if_complete(AMAZON, stream), usage_if_complete(JSON, whole, headers)):
        assert (*usage[:2], usage.cache_read_tokens, usage.has_list_price) == (10, 2, 3, True)
    assert not usage_if_complete(
        JSON, whole, headers | {"x-amzn-bedrock-service-tier": "flex"}
    ).has_list_price
    assert usage_if_complete(JSON, whole)[:2] == (None, None)


@pytest.mark.parametrize(
    "reply",
    [
        {"object": "interaction", "status": "requires_action", "steps": [], "usage": INTERACTION},
        {"output": {"message": {"content": []}}, "stopReason": "end_turn", "usage": CONVERSE},
    ],
)
def test_an_interaction_and_a_converse_reply_give_their_tokens(reply):
    assert usage_if_complete(JSON, json.dumps(reply).encode())[:2] == (7, 2)
