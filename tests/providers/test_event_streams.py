import itertools
import json
import random

import httpx
import pytest

from oloproof_action.providers.http import ResponseTooLarge
from oloproof_action.providers.streams import read_events
from oloproof_action.providers.usage import usage_of
from oloproof_action.systems.runners.event_streams import join_events


def stream(*events):
    """An event is its data, or its name and its data."""
    text = ""
    for event in events:
        name, data = event if isinstance(event, tuple) else ("", event)
        text += f"event: {name}\n" if name else ""
        text += f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
    return text.encode()


def joined(chunks, output_path=None):
    return join_events(read_events(iter(chunks)), output_path)


def chat(finish_reason=None, **delta):
    return {"model": "m", "choices": [{"delta": delta, "finish_reason": finish_reason}]}


def gemini(**part):
    return {"candidates": [{"content": {"parts": [part]}}]}


def anthropic(**delta):
    return "content_block_delta", {"type": "content_block_delta", "delta": delta}


PROVIDERS = {
    "chat": stream(
        chat(role="assistant", content=None, reasoning_content="Hm."),
        chat(content="14"),
        chat(content=" días"),
        chat("stop"),
        {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 2}},
        "[DONE]",
    ),
    "responses": stream(
        {"type": "response.created", "response": {"model": "m", "usage": None}},
        {"type": "response.reasoning_summary_text.delta", "delta": "Hm."},
        {"type": "response.output_text.delta", "delta": "14 días"},
        {"type": "response.output_text.done", "text": "14 días"},
        {"type": "response.completed", "response": {"usage": {"input_tokens": 9, "output_tokens": 2}}},
    ),
    "anthropic": stream(
        {
            "type": "message_start",
            "message": {"model": "m", "usage": {"input_tokens": 9, "output_tokens": 1}},
        },
        anthropic(type="thinking_delta", thinking="Hm."),
        anthropic(type="text_delta", text="14 días"),
        {"type": "message_delta", "delta": {}, "usage": {"input_tokens": None, "output_tokens": 2}},
        {"type": "message_stop"},
    ),
    "gemini": stream(
        gemini(text="Hm.", thought=True),
        gemini(text="14 días"),
        {"modelVersion": "m", "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2}},
    ),
}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_providers_stream_gives_its_text_and_its_usage(provider):
    result = joined([PROVIDERS[provider]])
    assert (result.output, usage_of(result.envelope)[:4]) == ("14 días", (9, 2, None, "m"))


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_line_endings_and_the_cuts_between_chunks_change_nothing(ending):
    content = b"\xef\xbb\xbf" + "data: ação\ndata:  b\n\n: ping\n\ndata:c\n".encode().replace(b"\n", ending)
    chance = random.Random(0)
    for _ in range(200):
        cuts = [0, *sorted(chance.sample(range(1, len(content)), 8)), len(content)]
        assert joined(content[start:end] for start, end in itertools.pairwise(cuts)).output == "ação\n bc"


@pytest.mark.parametrize(
    ("events", "output_path", "answer"),
    [
        (["1.10", " days", ("ping", "now"), ("done", "ok"), "late"], None, "1.10 days"),
        (['"14"', '" days"'], None, "14 days"),
        ([{"token": "14"}, {"type": "sources", "content": "a.pdf"}, {"token": " days"}], None, "14 days"),
        ([{"a": {"b": "14"}}, {"a": {}}, {"a": {"b": " days"}}], "a.b", "14 days"),
        ([{"step": 1}, {"result": {"label": "yes"}}], "result", {"label": "yes"}),
    ],
)
def test_a_servers_own_stream_is_joined(events, output_path, answer):
    assert joined([stream(*events)], output_path).output == answer


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        ([chat(content="14")], "connection dropped"),
        ([{"type": "message_start"}, anthropic(text="14")], "connection dropped"),
        (["14", ("error", "KeyError")], "stream error"),
        ([chat(content="14"), {"error": {"type": "overloaded_error"}}], "stream error"),
        ([{"words": "14"}], "no output"),
        ([], "no output"),
    ],
)
def test_part_of_an_answer_is_no_answer(events, kind):
    assert joined([stream(*events)]).failure.kind == kind


def test_a_stream_that_is_cut_inside_an_event_is_an_error():
    with pytest.raises(httpx.RemoteProtocolError):
        joined([b'data: {"token": "14"}\n\ndata: {"tok'])


@pytest.mark.parametrize("chunk", [b"data: %s\n\n", b"data: %s\n", b"%s"], ids=["events", "lines", "a line"])
def test_an_endless_stream_is_given_up_at_the_limit(chunk):
    with pytest.raises(ResponseTooLarge):
        joined(itertools.repeat(chunk % (b"x" * 100_000)))
