"""Tokens and tool calls, as real libraries write them. libraries/make.py makes the answers."""

import json
from pathlib import Path

import pytest

from oloproof_action.providers.artifacts import Artifacts
from oloproof_action.providers.prices import cost_of
from oloproof_action.providers.tool_calls import ToolCall, Unrecorded, read_tool_calls
from oloproof_action.providers.usage import Usage, usage_of
from oloproof_action.suite.config import Price

ANSWERS = json.loads((Path(__file__).parent / "libraries" / "answers.json").read_text())["answers"]
PRICING = [
    Price(
        model="m",
        input_per_mtok=1000,
        output_per_mtok=10_000,
        cache_read_per_mtok=100,
        cache_write_per_mtok=1000,
    )
]
REFUND = ToolCall("refund", {"order": 7})


def tool_calls(answer, path):
    return Artifacts({"agent_trajectory": f"answer.{path}".rstrip(".")}).tool_calls({"answer": answer})


@pytest.mark.parametrize("library", ANSWERS)
def test_cached_and_reasoning_tokens_are_counted_once_and_priced(library):
    usage = usage_of(ANSWERS[library])
    assert (usage.input_tokens, usage.output_tokens) == (1200, 50)
    assert cost_of(usage, PRICING) == pytest.approx(0.2 + 0.1 + 0.5)


@pytest.mark.parametrize("library", ANSWERS)
def test_a_tool_call_is_seen_once_with_its_arguments(library):
    answer = ANSWERS[library]
    assert tool_calls(answer, "messages" if "messages" in answer else "") == [REFUND]


@pytest.mark.parametrize(
    ("library", "path"),
    [
        ("openai-chat", "choices"),
        ("openai-chat", "choices.0.message"),
        ("openai-chat", "choices.0.message.tool_calls"),
        ("openai-responses", "output"),
        ("anthropic", "content"),
        ("gemini", "candidates"),
        ("gemini", "candidates.0.content.parts"),
        ("langchain-openai", "tool_calls"),
        ("pydantic-ai", "messages.1.parts"),
    ],
)
def test_the_trajectory_may_be_any_level_of_a_response(library, path):
    assert tool_calls(ANSWERS[library], path) == [REFUND]


@pytest.mark.parametrize(
    ("steps", "names"),
    [
        ([ANSWERS["openai-responses"] | {"output": [{"type": "message", "content": []}]}], []),
        ([ANSWERS["anthropic"] | {"content": [{"type": "text", "text": "No."}]}], []),
        ([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi", "tool_calls": None}], []),
        ([{"kind": "retrieval", "name": "index", "found": [{"id": 1}]}], []),
        (
            [
                {
                    "object": "interaction",
                    "steps": [{"type": "function_call", "name": "a"}, {"type": "thought"}],
                }
            ],
            ["a"],
        ),
        (
            [
                {
                    "stopReason": "tool_use",
                    "output": {"message": {"role": "assistant", "content": [{"toolUse": {"name": "a"}}]}},
                }
            ],
            ["a"],
        ),
        ([{"kind": "thought", "text": "No tool is needed."}], []),
        ([{"type": "mcp_call", "name": "refund"}, {"type": "web_search_call"}], ["refund", "web_search"]),
        ([{"role": "assistant", "function_call": {"name": "refund", "arguments": "{"}}], ["refund"]),
        ([{"role": "model", "parts": [{"functionCall": {"name": "a"}}] * 2}], ["a", "a"]),
        ([{"type": "ai", "invalid_tool_calls": [{"type": "invalid_tool_call", "name": "a"}]}], ["a"]),
    ],
)
def test_the_calls_in_a_record(steps, names):
    assert [call.name for call in read_tool_calls(steps)] == names


@pytest.mark.parametrize(
    "step",
    [
        {"name": "refund", "args": {}},
        {"type": "invoke", "name": "refund"},
        {"type": "refund", "order": 7},
        {"kind": "step", "detail": {"tool": "refund"}},
        {"type": "teleport_call", "name": "refund"},
        {"role": "assistant", "content": "", "toolInvocations": [{"toolName": "refund"}]},
        {"type": "ai", "additional_kwargs": {"tool_calls": [{"function": {"name": "refund"}}]}},
        {"role": "assistant", "content": [{"type": "do", "name": "refund"}]},
        {"role": "assistant", "tool_calls": ["refund"]},
        {"kind": "tool_call"},
        {"type": "ai", "additional_kwargs": {"tool_outputs": [{"type": "web_search_call"}]}},
        {"role": "assistant", "content": "Done.", "tools_called": [{"name": "refund", "args": {}}]},
        {"role": "assistant", "content": "Done.", "actions": [{"tool": "refund", "tool_input": {}}]},
        {"role": "assistant", "tool": "refund", "arguments": {}},
        {"role": "assistant", "parts": [{"type": "tool-refund", "toolCallId": "1"}]},
    ],
)
def test_a_call_in_an_unknown_shape_is_never_read_as_no_call(step):
    with pytest.raises(Unrecorded):
        read_tool_calls([step])


SEARCH = {"type": "tool-call", "toolName": "search"}


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "parts": [SEARCH, {"type": "dynamic-tool", "toolName": "refund"}]},
        {"role": "assistant", "parts": [SEARCH, {"type": "tool", "name": "refund"}]},
        {"role": "assistant", "parts": [SEARCH, {"type": "tool", "name": "search", "input": {"q": 1}}]},
        {"role": "assistant", "parts": [SEARCH, {"kind": "step", "tool_name": "refund"}]},
        {"role": "assistant", "parts": [SEARCH, {"kind": "action", "name": "refund", "args": {}}]},
        {"role": "assistant", "parts": [SEARCH, {"type": "function", "name": "refund", "arguments": "{}"}]},
        {"role": "assistant", "parts": [SEARCH], "tools_called": [{"name": "refund"}]},
    ],
)
def test_a_call_in_an_unknown_shape_is_not_passed_over_beside_a_known_one(message):
    with pytest.raises(Unrecorded):
        read_tool_calls([message])


@pytest.mark.parametrize(
    "step",
    [
        {"type": "tool-error", "toolName": "search", "input": {}},
        {"type": "tool-approval-request", "toolCallId": "1"},
        {"kind": "tool_end", "name": "search"},
        {"role": "assistant", "tool_plan": "I will search.", "citations": [{"sources": [{"type": "tool"}]}]},
        {"role": "system", "tools": [{"name": "refund"}]},
    ],
)
def test_what_only_tells_of_a_call_is_no_further_call(step):
    assert [call.name for call in read_tool_calls([SEARCH, step])] == ["search"]


def test_the_tools_that_a_response_was_offered_are_no_calls():
    offered = {"tools": [{"type": "function", "name": "refund"}], "tool_choice": "auto"}
    assert read_tool_calls([{"object": "response", "output": [], **offered}]) == []


@pytest.mark.parametrize(
    ("record", "tokens"),
    [
        ({"prompt_tokens": 90, "completion_tokens": 5, "cache_read_input_tokens": 80}, (90, 5)),  # LiteLLM
        ({"prompt_tokens": 90, "completion_tokens": 5, "total_tokens": 120}, (90, 30)),
        ({"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 80, "totalTokens": 95}, (90, 5)),
        ({"input_tokens": 90, "output_tokens": 5, "total_tokens": 95, "novel_tokens": 7}, (90, 5)),
        ([{"input_tokens": 45, "output_tokens": 1}] * 2, (90, 2)),
        ({"input_tokens": 10, "output_tokens": 5, "novel_tokens": 4000}, (None, None)),
        ({"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": "4k"}, (None, 5)),
        ([{"input_tokens": 45, "output_tokens": 1}, {"tokens_in": 45}], (None, None)),
        ({"tokens_in": 10}, (None, None)),
        ([{"input_tokens": 45, "output_tokens": 1}, {"prompt_eval_count": 9000}], (None, None)),
        ({"input_tokens": 10, "output_tokens": 5, "cache_read": 4000}, (None, None)),
        ({"input_tokens": 10, "output_tokens": 5, "queue_time": 0.1, "requests": 2, "cost": 1}, (10, 5)),
    ],
)
def test_tokens_are_whole_or_missing(record, tokens):
    assert usage_of({"usage": record})[:2] == tokens


@pytest.mark.parametrize(
    ("message", "tokens"),
    [
        ({"role": "user", "content": "Hi"}, (45, 1)),
        ({"usage": {"input": 90_000, "output": 500}}, (None, None)),
        ({"usage": "90k"}, (None, None)),
        ({"response_metadata": {"token_usage": {"prompt_tokens": 90_000}}}, (None, None)),
        ({"prompt_eval_count": 90_000}, (None, None)),
        ({"message": {"usage": {"input_tokens": 5000}}}, (None, None)),
        ({"additional_kwargs": {"usage": {"input_tokens": 5000}}}, (None, None)),
        ({"role": "user", "metadata": {"max_tokens": 100}}, (45, 1)),
    ],
)
def test_a_message_with_counts_that_we_cannot_read_is_not_free(message, tokens):
    known = {"usage": {"input_tokens": 45, "output_tokens": 1}}
    assert usage_of({"messages": [known, message]})[:2] == tokens


@pytest.mark.parametrize(
    ("model", "price"),
    [
        ("gpt-4o-2024-08-06", 1),
        ("gpt-4o-2024-05-13", 2),
        ("gpt-4o-mini-2024-07-18", 0.15),
        ("gpt-4o-mini", 0.15),
        ("claude-20250514", 3),
        ("claude@20250514", 3),
        ("claude-4", None),
    ],
)
def test_a_dated_snapshot_has_its_own_price_or_its_familys(model, price):
    prices = {"gpt-4o": 1, "gpt-4o-2024-05-13": 2, "claude-latest": 3}
    pricing = [Price(model=name, input_per_mtok=usd, output_per_mtok=0) for name, usd in prices.items()]
    assert cost_of(Usage(10**6, 0, None, model), pricing) == price
