"""Reads the tool calls in a trajectory, as providers and agent frameworks write them.

Passing over a call would count too few, and a rule against calling a tool would pass. So whatever might be
a call, in a shape that we do not know, makes the whole record unreadable.
"""

import json
import re
from dataclasses import dataclass

from oloproof_action.base.values import Json, as_text

_CALL_KINDS = re.compile(r"(builtin-|custom_)?tool[_-]call|(\w+_)?tool_use|(function|mcp|server_tool)_call")
# OpenAI's Responses name each of the provider's own tools only in the kind.
_HOSTED_CALL_KINDS = re.compile(
    r"(web_search|file_search|tool_search|code_interpreter|computer|image_generation|(local_)?shell"
    r"|apply_patch)_call"
)
_MESSAGE_KINDS = {"message", "request", "response", "ai", "AIMessageChunk", "human", "system", "chat"}
_NO_CALL_KINDS = re.compile(
    r".*[_-](result|return|output|response|prompt)|(\w+_)?(text|thinking)|reasoning|refusal|mcp_list_tools"
)
# Where a call sits that has no kind of its own: OpenAI's chat, Gemini and Bedrock.
_CALL_KEYS = ("function", "custom", "function_call", "functionCall", "toolUse")
_NO_CALL_KEYS = ("text", "function_response", "functionResponse", "toolResult", "inline_data", "inlineData")
# Where a response or a message holds more of the trajectory. LangChain can give a call in two of them.
_INNER_KEYS = (
    "automatic_function_calling_history",
    *("choices", "candidates", "message", "data", "output", "content", "parts"),
    *("tool_calls", "invalid_tool_calls"),
)
_NAME_KEYS = ("tool_name", "toolName", "name")
_ARGUMENT_KEYS = ("arguments", "args", "input")
_ID_KEYS = ("call_id", "tool_call_id", "id")

_LIKE_A_CALL = re.compile(r"(tool|function)[-_ ]?(calls?|uses?|invocations?)$|^call$", re.IGNORECASE)
_CALL_OR_RESULT = re.compile(r"(tools?|function|action)([-_]?name)?$|^(name|args|arguments)$", re.IGNORECASE)
_AFTER_A_CALL = re.compile(r"tool[-_](error|end|approval-request)")
_TOOL_KEY = re.compile(r"^tool([-_]?name)?$", re.IGNORECASE)
_ABOUT_TOOLS = re.compile(r"(?<![A-Za-z])(tool|function|action)|Tool")
# Keys of a message that hold a copy of its calls, or settings. `function_call` is read apart.
_NO_FURTHER_CALLS = (
    *("additional_kwargs", "response_metadata", "tool_call_chunks", "function_call"),
    *("tool_choice", "tool_usage", "usage", "tool_plan", "citations"),
)
_HOW = 'record a tool\'s call as {"kind": "tool_call", "tool_name": "search"}'


class Unrecorded(Exception):
    """The record is absent, malformed or cut short, so it shows neither success nor failure."""


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Json] | None  # None if they were not recorded, or cannot be read


def read_tool_calls(steps: list[Json]) -> list[ToolCall]:
    """Return the calls in these steps, in order. Raises Unrecorded."""
    calls: list[ToolCall] = []
    unknown: list[dict[str, Json]] = []
    for step in steps:
        if not isinstance(step, dict):
            raise Unrecorded(f"a step is not an object: {_HOW}")
        calls += _without_copies(_calls_in(step, unknown))
    for step in unknown:
        if not _kind(step) or _might_be_call(step, calls):
            raise Unrecorded(f"a step of the kind '{_kind(step)}' is unknown: {_HOW}")
    return calls


def _might_be_call(step: dict[str, Json], calls: list[ToolCall]) -> bool:
    """Return whether a step of an unknown kind could be one more call."""
    if _mentions(step, _LIKE_A_CALL):
        return True
    kind, name = _kind(step).lower(), _first(step, _NAME_KEYS)
    if not calls:
        return "tool" in kind or _mentions(step, _CALL_OR_RESULT)
    # A record with calls that we can read shows how its calls look, which leaves less to doubt.
    was_called = any(call.name == name for call in calls)
    if _AFTER_A_CALL.fullmatch(kind):
        return name is not None and not was_called
    if name is not None and not step.keys().isdisjoint(_ARGUMENT_KEYS):
        return True
    is_about_a_tool = "tool" in kind or _mentions(step, _TOOL_KEY)
    return is_about_a_tool and not (kind == "tool" and was_called)


def is_message(value: Json) -> bool:
    """Return whether the value is a model's message or its whole response."""
    if not isinstance(value, dict):
        return False
    if _kind(value) in _MESSAGE_KINDS or value.get("object") == "response":
        return True
    return not _kind(value) and not value.keys().isdisjoint(("role", "choices", "candidates", "message"))


def _calls_in(step: dict[str, Json], unknown: list[dict[str, Json]]) -> list[dict[str, Json]]:
    """Return the records of calls in a step, and add the parts of it that we do not know to `unknown`."""
    step = {key: value for key, value in step.items() if value is not None}
    kind = _kind(step)
    if _CALL_KINDS.fullmatch(kind) or kind == "invalid_tool_call":
        return [step]
    if _HOSTED_CALL_KINDS.fullmatch(kind):
        return [{**step, "name": kind.removesuffix("_call")}]
    if _is_tool_result(step):
        return []
    if is_message(step) or _is_gemini_candidate(step):
        return _calls_in_message(step, unknown)
    for key in _CALL_KEYS:
        if isinstance(step.get(key), dict):
            return [{"id": step.get("id"), **step[key]}]
    has_no_call = _NO_CALL_KINDS.fullmatch(kind) or (not kind and not step.keys().isdisjoint(_NO_CALL_KEYS))
    if not has_no_call or any(step[key] and _LIKE_A_CALL.search(key) for key in step):
        unknown.append(step)
    return []


def _calls_in_message(message: dict[str, Json], unknown: list[dict[str, Json]]) -> list[dict[str, Json]]:
    calls = []
    for key in _INNER_KEYS:
        inner = message.get(key)
        if is_message(inner):
            inner = [inner]
        if not isinstance(inner, list):
            continue
        for part in inner:
            if isinstance(part, dict):
                calls += _calls_in(part, unknown)
    if isinstance(message.get("function_call"), dict):  # OpenAI's chat, before it had tools
        calls.append(message["function_call"])
    said = {key: value for key, value in message.items() if key not in ("usage", "response_metadata")}
    is_mentioned = _mentions(said, _LIKE_A_CALL) or _mentions(said, _HOSTED_CALL_KINDS)
    if (is_mentioned and not calls) or _has_unread_tools(message):
        raise Unrecorded(f"a message holds tool calls in an unknown shape: {_HOW}")
    return calls


def _has_unread_tools(message: dict[str, Json]) -> bool:
    """Return whether a key that we do not read seems to tell of a tool."""
    unread = {key: value for key, value in message.items() if key not in (*_INNER_KEYS, *_NO_FURTHER_CALLS)}
    if message.get("role") in (None, "system", "developer"):
        unread.pop("tools", None)  # those that the model was offered
    named = [value for key, value in unread.items() if _ABOUT_TOOLS.search(key)]
    return any(map(_holds_something, named)) or _mentions(unread, _TOOL_KEY)


def _is_tool_result(step: dict[str, Json]) -> bool:
    if step.get("role") in ("tool", "function"):
        return True
    if _kind(step) != "tool":
        return False
    message = step.get("data", step)  # LangChain's messages_to_dict wraps it
    return isinstance(message, dict) and "tool_call_id" in message


def _is_gemini_candidate(step: dict[str, Json]) -> bool:
    return not _kind(step) and is_message(step.get("content"))


def _without_copies(records: list[dict[str, Json]]) -> list[ToolCall]:
    """Return one step's calls. Of two records with one id and name, the later is the better parsed."""
    calls: dict[object, ToolCall] = {}
    for position, record in enumerate(records):
        call = _tool_call(record)
        call_id = _first(record, _ID_KEYS)
        if call_id:
            calls[as_text(call_id), call.name] = call
        else:
            calls[position] = call
    return list(calls.values())


def _tool_call(record: dict[str, Json]) -> ToolCall:
    name = _first(record, _NAME_KEYS)
    if not isinstance(name, str | int):
        raise Unrecorded("an entry has no tool_name")
    arguments = _first(record, _ARGUMENT_KEYS)
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            arguments = None
    if not isinstance(arguments, dict):
        arguments = None
    return ToolCall(as_text(name), arguments)


def _kind(step: dict[str, Json]) -> str:
    return as_text(_first(step, ("part_kind", "kind", "type")) or "")


def _first(record: dict[str, Json], keys: tuple[str, ...]) -> Json:
    for key in keys:
        if record.get(key) is not None:
            return record[key]
    return None


def _mentions(value: Json, words: re.Pattern[str]) -> bool:
    """Return whether the words are in a kind, or in a key that holds something, at any depth."""
    if isinstance(value, list):
        return any(_mentions(item, words) for item in value)
    if not isinstance(value, dict):
        return False
    if words.search(_kind(value)):
        return True
    for key, item in value.items():
        if _holds_something(item) and (words.search(key) or _mentions(item, words)):
            return True
    return False


def _holds_something(value: Json) -> bool:
    return isinstance(value, str | list | dict) and len(value) > 0
