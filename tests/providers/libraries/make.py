"""Writes answers.json: what each library returns for one exchange, as our worker turns it into JSON.

In every exchange a model calls `refund` with {"order": 7}. It reads 1,200 tokens, of which 1,000 are cached,
and writes 50, of which 30 are reasoning. The providers are stood in for, and nothing leaves the process.

    pip install openai anthropic google-genai langchain-openai langchain-anthropic pydantic-ai-slim
    python tests/providers/libraries/make.py
"""

import json
import runpy
from importlib.metadata import version
from pathlib import Path

import anthropic
import httpx2
import openai
from google import genai
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, ToolMessage, messages_to_dict
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

HERE = Path(__file__).parent
BOOT = HERE.parents[2] / "src/oloproof_action/sandbox/boot"
LIBRARIES = ["openai", "anthropic", "google-genai", "langchain-core", "pydantic-ai-slim"]
ASK = [{"role": "user", "content": "Refund order 7."}]

CHAT = {
    "id": "chatcmpl-1",
    "object": "chat.completion",
    "created": 1,
    "model": "m-2026-01-02",
    "choices": [
        {
            "index": 0,
            "finish_reason": "tool_calls",
            "message": {
                "role": "assistant",
                "content": None,
                "tool_calls": [
                    {
                        "id": "c1",
                        "type": "function",
                        "function": {"name": "refund", "arguments": '{"order":7}'},
                    }
                ],
            },
        }
    ],
    "usage": {
        "prompt_tokens": 1200,
        "completion_tokens": 50,
        "total_tokens": 1250,
        "prompt_tokens_details": {"cached_tokens": 1000},
        "completion_tokens_details": {"reasoning_tokens": 30},
    },
}
RESPONSE = {
    "id": "resp_1",
    "object": "response",
    "created_at": 1,
    "model": "m-2026-01-02",
    "status": "completed",
    "parallel_tool_calls": True,
    "tool_choice": "auto",
    "tools": [{"type": "function", "name": "refund", "parameters": {"type": "object"}, "strict": False}],
    "output": [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "c1",
            "name": "refund",
            "arguments": '{"order":7}',
        },
    ],
    "usage": {
        "input_tokens": 1200,
        "input_tokens_details": {"cached_tokens": 1000},
        "output_tokens": 50,
        "output_tokens_details": {"reasoning_tokens": 30},
        "total_tokens": 1250,
    },
}
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "m-20260102",
    "stop_reason": "tool_use",
    "content": [
        {"type": "thinking", "thinking": "A refund.", "signature": "s"},
        {"type": "tool_use", "id": "c1", "name": "refund", "input": {"order": 7}},
    ],
    "usage": {
        "input_tokens": 150,
        "cache_creation_input_tokens": 50,
        "cache_read_input_tokens": 1000,
        "output_tokens": 50,
    },
}
# The agent's second request, which is free so that the totals stay the same.
LAST_MESSAGE = MESSAGE | {
    "stop_reason": "end_turn",
    "content": [{"type": "text", "text": "Done."}],
    "usage": {"input_tokens": 0, "output_tokens": 0},
}
GENERATED = {
    "candidates": [
        {
            "finishReason": "STOP",
            "content": {
                "role": "model",
                "parts": [
                    {"text": "A refund.", "thought": True},
                    {"functionCall": {"name": "refund", "args": {"order": 7}}, "thoughtSignature": "/w=="},
                ],
            },
        }
    ],
    "modelVersion": "m-001",
    "usageMetadata": {
        "promptTokenCount": 1200,
        "cachedContentTokenCount": 1000,
        "candidatesTokenCount": 20,
        "thoughtsTokenCount": 30,
        "totalTokenCount": 1250,
    },
}


def provider(*bodies, client=httpx2.Client):
    waiting = list(bodies)
    return client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=waiting.pop(0))))


def refund(order: int) -> str:
    return "refunded"


def from_sdks():
    gpt = openai.OpenAI(api_key="none", http_client=provider(CHAT, RESPONSE))
    claude = anthropic.Anthropic(api_key="none", http_client=provider(MESSAGE))
    generated = genai.types.GenerateContentResponse.model_validate_json(json.dumps(GENERATED))
    return {
        "openai-chat": gpt.chat.completions.create(model="m", messages=ASK),
        "openai-responses": gpt.responses.create(model="m", input=ASK),
        "anthropic": claude.messages.create(model="m", messages=ASK, max_tokens=99),
        "gemini": generated,
        "gemini-rest": generated.model_dump(mode="json", by_alias=True, exclude_none=True),
    }


def from_langchain():
    gpt = ChatOpenAI(model="m", api_key="none", http_client=provider(CHAT))
    responses = ChatOpenAI(model="m", api_key="none", http_client=provider(RESPONSE), use_responses_api=True)
    claude = ChatAnthropic(model="m", api_key="none", max_tokens=99)
    claude.__dict__["_client"] = anthropic.Anthropic(api_key="none", http_client=provider(MESSAGE))
    turns = [HumanMessage("Refund order 7."), claude.invoke(ASK), ToolMessage("refunded", tool_call_id="c1")]
    return {
        "langchain-openai": gpt.invoke(ASK),
        "langchain-responses": responses.invoke(ASK),
        "langchain-anthropic": {"messages": turns},
        "langchain-dicts": {"messages": messages_to_dict(turns)},
    }


def from_pydantic_ai():
    http_client = provider(MESSAGE, LAST_MESSAGE, client=httpx2.AsyncClient)
    client = anthropic.AsyncAnthropic(api_key="none", http_client=http_client)
    model = AnthropicModel("m", provider=AnthropicProvider(anthropic_client=client))
    result = Agent(model, tools=[refund]).run_sync("Refund order 7.")
    return {
        "pydantic-ai": result,
        "pydantic-ai-json": {"messages": json.loads(result.all_messages_json())},
        "pydantic-ai-usage": {"messages": result.all_messages(), "usage": result.usage, "model": "m"},
    }


if __name__ == "__main__":
    plain = runpy.run_path(str(BOOT / "oloproof_answers.py"))["plain"]
    answers = plain(from_sdks() | from_langchain() | from_pydantic_ai())
    lines = [f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items()]
    versions = json.dumps({name: version(name) for name in LIBRARIES})
    (HERE / "answers.json").write_text(
        f'{{"versions": {versions}, "answers": {{\n' + ",\n".join(lines) + "\n}}\n"
    )
