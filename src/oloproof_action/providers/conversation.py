"""Reads a list of chat messages as turns, for judges and reports to show."""

from typing import NamedTuple

from oloproof_action.base.values import Json, as_text

# Where a message keeps its speaker and its words: OpenAI and Anthropic, Gemini, LangChain, ShareGPT.
_SHAPES = (("role", "content"), ("role", "parts"), ("type", "content"), ("from", "value"))
_SPEAKERS = {"system", "developer", "user", "human", "assistant", "ai", "model", "gpt", "tool", "function"}


class Turn(NamedTuple):
    speaker: str
    text: str  # its words, then whatever else the message holds, such as tool calls, as JSON


class Conversation(NamedTuple):
    turns: list[Turn]
    rest: dict[str, Json]  # the other keys of the object that held the messages


def read_conversation(value: Json) -> Conversation | None:
    """Return the conversation in a list of messages, or in an object that holds such a list, or None."""
    if not isinstance(value, dict):
        turns = _turns(value)
        return Conversation(turns, {}) if turns else None
    for key, part in value.items():
        turns = _turns(part)
        if turns:
            others = {other: value[other] for other in value if other != key}
            return Conversation(turns, others)
    return None


def _turns(messages: Json) -> list[Turn]:
    """Return one turn for each message, or none unless all are messages and some speaker is a usual one."""
    if not isinstance(messages, list):
        return []
    turns = []
    for message in messages:
        turn = _turn(message)
        if turn is None:
            return []
        turns.append(turn)
    is_chat = any(turn.speaker.lower() in _SPEAKERS for turn in turns)
    return turns if is_chat else []


def _turn(message: Json) -> Turn | None:
    if not isinstance(message, dict):
        return None
    if "role" in message and "tool_calls" in message:
        message = {"content": None, **message}  # a message that calls a tool need not say anything
    for speaker, words in _SHAPES:
        if isinstance(message.get(speaker), str) and words in message:
            others = {key: part for key, part in message.items() if key not in (speaker, words)}
            lines = [_text(message[words]), _details(others)]
            return Turn(message[speaker], "\n".join(filter(None, lines)))
    return None


def _text(content: Json) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict) and content.keys() - {"type"} == {"text"}:
        return as_text(content["text"])
    return "" if content is None else as_text(content)


def _details(others: dict[str, Json]) -> str:
    filled = {key: part for key, part in others.items() if part not in (None, "", [], {})}
    return as_text(filled) if filled else ""
