"""Reads the tool calls in a trajectory, as providers and agent frameworks write them.

Passing over a call would count too few, and a rule against calling a tool would pass. So a step in a shape
that we do not know makes the whole record unreadable.
"""

import json
from dataclasses import dataclass, field

from oloproof_action.base.values import Json, as_text

_CALL_KINDS = {
    *("tool_call", "tool-call", "builtin-tool-call", "custom_tool_call", "invalid_tool_call"),
    *("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "mcp_call"),
    *("server_tool_call", "mcp_server_tool_call"),
}
# OpenAI's Responses and Gemini's Interactions name each of the provider's own tools only in the kind.
_HOSTED_TOOLS = {
    *("web_search", "file_search", "tool_search", "code_interpreter", "computer", "image_generation"),
    *("shell", "local_shell", "apply_patch"),
    *("google_search", "google_maps", "url_context", "code_execution"),
}
_MESSAGE_KINDS = {
    *("message", "request", "response", "ai", "AIMessageChunk", "human", "system", "chat"),
    *("model_output", "user_input", "system_input"),
}
_NO_CALL_KINDS = {
    *("text", "thought", "thinking", "reasoning", "refusal", "compaction", "step-start", "mcp_list_tools"),
    *("image", "image_url", "audio", "video", "file", "document", "source"),
    *("input_image", "input_audio", "input_file"),
}
_NO_CALL_ENDINGS = ("result", "return", "output", "response", "prompt", "text", "thinking")
_AFTER_A_CALL = {"tool_error", "tool_end", "tool_approval_request", "tool"}

# A part that has no kind is known by its key: OpenAI's chat, Gemini and Bedrock.
_CALL_KEYS = ("function", "custom", "function_call", "functionCall", "toolUse")
_NO_CALL_KEYS = {
    *("text", "function_response", "functionResponse", "toolResult", "reasoningContent", "cachePoint"),
    *("inline_data", "inlineData", "file_data", "fileData", "image", "document"),
}
# Where a response or a message holds more of the trajectory. LangChain can give a call in two of them.
_INNER_KEYS = (
    "automatic_function_calling_history",
    *("choices", "candidates", "message", "data", "output", "steps", "content", "parts"),
    *("tool_calls", "invalid_tool_calls"),
)
# Keys of a message that hold settings, or say again what its calls say. `function_call` is read apart.
_NO_FURTHER_CALLS = {
    *("response_metadata", "tool_call_chunks", "function_call", "tool_choice", "tool_usage", "tool_plan"),
    *("usage", "usage_metadata", "usageMetadata", "citations"),
}
_NAME_KEYS = ("tool_name", "toolName", "name")
_ARGUMENT_KEYS = ("arguments", "args", "input")
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "id")
_HOW = 'record a tool\'s call as {"kind": "tool_call", "tool_name": "search"}, and give other steps a "kind"'


class Unrecorded(Exception):
    """The record is absent, malformed or cut short, so it shows neither success nor failure."""


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Json] | None  # None if they were not recorded, or cannot be read
    id: str = field(default="", compare=False)


def read_tool_calls(steps: list[Json]) -> list[ToolCall]:
    """Return the calls in these steps, in order. Raises Unrecorded."""
    reader = _Reader()
    for step in steps:
        reader.read(step)
    return reader.calls


def is_message(value: Json) -> bool:
    """Return whether the value is a model's message or its whole response."""
    if not isinstance(value, dict):
        return False
    if _kind(value):
        return _kind(value) in _MESSAGE_KINDS
    if value.get("object") in ("response", "interaction") or "stopReason" in value:
        return True
    return not value.keys().isdisjoint(("role", "choices", "candidates", "message"))


class _Reader:
    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self._step_start = 0

    def read(self, step: Json) -> None:
        if not isinstance(step, dict):
            raise Unrecorded(f"a step is not an object: {_HOW}")
        self._step_start = len(self.calls)
        self._read_part(step)

    def _read_part(self, part: dict[str, Json]) -> None:
        part = {key: value for key, value in part.items() if value is not None}
        kind = _kind(part)
        wrapped = _first(part, _CALL_KEYS)
        if kind in _CALL_KINDS:
            self._add(part)
        elif kind.endswith("_call") and kind.removesuffix("_call") in _HOSTED_TOOLS:
            self._add(part | {"name": kind.removesuffix("_call")})
        elif _is_tool_result(part):
            return
        elif is_message(part) or (not kind and is_message(part.get("content"))):  # or Gemini's candidate
            self._read_message(part)
        elif isinstance(wrapped, dict):
            self._add({"id": part.get("id"), **wrapped})
        elif not self._holds_no_call(part):
            raise Unrecorded(f"a step of the kind '{kind}' is unknown: {_HOW}")

    def _read_message(self, message: dict[str, Json]) -> None:
        before = len(self.calls)
        unread = {key: value for key, value in message.items() if key not in _NO_FURTHER_CALLS}
        for key in _INNER_KEYS:
            inner = message.get(key)
            if is_message(inner):
                inner = [inner]
            if not isinstance(inner, list):
                continue
            unread[key] = [part for part in inner if not isinstance(part, dict)]
            for part in inner:
                if isinstance(part, dict):
                    self._read_part(part)
        if isinstance(message.get("function_call"), dict):  # OpenAI's chat, before it had tools
            self._add(message["function_call"])
        if len(self.calls) > before:
            unread.pop("additional_kwargs", None)  # LangChain's copy of them
        if message.get("role") in (None, "system", "developer"):
            unread.pop("tools", None)  # those that the model was offered
        if _tells_of_a_tool(unread):
            raise Unrecorded(f"a message holds tool calls in an unknown shape: {_HOW}")

    def _holds_no_call(self, part: dict[str, Json]) -> bool:
        kind = _kind(part).replace("-", "_")
        name = _first(part, _NAME_KEYS)
        if part.get("tool_calls"):
            return False
        if not kind:
            return not _NO_CALL_KEYS.isdisjoint(part)
        if _kind(part) in _NO_CALL_KINDS or kind.rpartition("_")[2] in _NO_CALL_ENDINGS:
            return True
        has_arguments = _first(part, _ARGUMENT_KEYS) is not None
        if kind in _AFTER_A_CALL:
            was_called = any(call.name == name or name is None for call in self.calls)
            return was_called and not (kind == "tool" and has_arguments)
        # In our own format a step may be of any kind, so long as it has nothing that a call has.
        is_like_a_call = _tells_of_a_tool({kind: kind, **part}) or (name is not None and has_arguments)
        return "kind" in part and not is_like_a_call

    def _add(self, record: dict[str, Json]) -> None:
        """Add a call. Of two in one step with one id and name, the later is the better parsed copy."""
        call = _tool_call(record)
        for position in range(self._step_start, len(self.calls)):
            earlier = self.calls[position]
            if call.id and earlier.id == call.id and earlier.name == call.name:
                self.calls[position] = call
                return
        self.calls.append(call)


def _is_tool_result(part: dict[str, Json]) -> bool:
    if part.get("role") in ("tool", "function"):
        return True
    message = part.get("data", part)  # LangChain's messages_to_dict wraps it
    return _kind(part) == "tool" and isinstance(message, dict) and "tool_call_id" in message


def _tells_of_a_tool(value: Json) -> bool:
    """Return whether something is kept under a key about tools, at any depth. This only ever refuses."""
    if isinstance(value, list):
        return any(map(_tells_of_a_tool, value))
    if not isinstance(value, dict):
        return False
    for key, item in value.items():
        is_about_tools = "tool" in key.lower() or key.lower().startswith(("function", "action"))
        holds_something = item and isinstance(item, str | list | dict)
        if holds_something and (is_about_tools or _tells_of_a_tool(item)):
            return True
    return False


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
    return ToolCall(as_text(name), arguments, as_text(_first(record, _ID_KEYS) or ""))


def _kind(step: dict[str, Json]) -> str:
    return as_text(_first(step, ("part_kind", "kind", "type")) or "")


def _first(record: dict[str, Json], keys: tuple[str, ...]) -> Json:
    for key in keys:
        if record.get(key) is not None:
            return record[key]
    return None
