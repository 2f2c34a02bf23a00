"""Joins an answer that a server sends piece by piece, as server-sent events."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
from pydantic_core import from_json

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.failures.origins import origin_of_reported
from oloproof_action.providers.http import ResponseTooLarge
from oloproof_action.providers.usage import StreamedUsage
from oloproof_action.records import Failure
from oloproof_action.systems.runners.runner import DROPPED, CallResult

# Where an event holds its piece: OpenAI's chat and completions, Anthropic, TGI, then the usual own names.
_PIECE_PATHS = (
    *("choices.0.delta.content", "choices.0.text", "delta.text", "token.text", "delta.content"),
    *("delta", "token", "text", "content", "chunk", "response", "answer"),
)
# Other events hold reasoning, sources or progress, or say the whole answer again.
_TEXT_EVENTS = {
    *("", "message", "data", "token", "text", "content", "chunk", "delta", "text-delta", "text_delta"),
    *("content_block_delta", "response.output_text.delta"),
}
_FIRST_EVENTS = {"message_start", "response.created"}
_LAST_EVENTS = {"message_stop", "response.completed", "response.incomplete", "done", "end"}
_ERROR_EVENTS = {"error", "response.failed"}


@dataclass(frozen=True)
class Event:
    name: str
    data: str


def is_event_stream(response: httpx.Response) -> bool:
    content_type: str = response.headers.get("content-type", "")
    return response.is_success and content_type.lower().startswith("text/event-stream")


def read_events(chunks: Iterator[bytes]) -> Iterator[Event]:
    """Yield the events of a stream. Raises ResponseTooLarge for one over the limit of an answer."""
    name = ""
    data = bytearray()
    for line in _lines(chunks):
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"event":
            name = value.decode(errors="replace")
        elif field == b"data":
            data += value + b"\n"
        elif not line:
            if data:
                yield Event(name, data[:-1].decode(errors="replace"))
            name = ""
            data.clear()
        if len(data) > MAX_OUTPUT_BYTES:
            raise ResponseTooLarge


def events_in(body: bytes) -> Iterator[Event]:
    """Yield the events of a stream that has been read to its end."""
    return read_events(iter([body, b"\n"]))


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield whole lines, and an empty one at the end, which many servers leave out."""
    line = bytearray()
    ended_in_return = False
    for chunk in chunks:
        if ended_in_return:
            chunk = chunk.removeprefix(b"\n")
        ended_in_return = chunk.endswith(b"\r")
        for part in chunk.splitlines(keepends=True):
            line += part
            if part.endswith((b"\r", b"\n")):
                yield bytes(line).rstrip(b"\r\n").removeprefix(b"\xef\xbb\xbf")
                line.clear()
        if len(line) > MAX_OUTPUT_BYTES:
            raise ResponseTooLarge
    if line and not line.endswith(b"[DONE]"):
        raise httpx.RemoteProtocolError("the event stream ended in the middle of an event")
    yield bytes(line)
    yield b""


def join_events(events: Iterator[Event], output_path: str | None) -> CallResult:
    """Return the answer that the events add up to, with their usage as its envelope."""
    answer = _Answer(output_path)
    for event in events:
        answer.add(event)
        if answer.is_over:  # a server may leave the connection open
            break
    return answer.result()


class _Answer:
    def __init__(self, output_path: str | None) -> None:
        self.is_over = False
        self._output_path = output_path
        self._text = io.StringIO(newline="")
        self._size = 0
        self._has_text = False
        self._whole: Json = ABSENT  # what `output_path` found, if not text
        self._awaits_ending = False  # its protocol marks the end, so a stream without one was cut short
        self._failure: Failure | None = None
        self._usage = StreamedUsage()

    def add(self, event: Event) -> None:
        content = _parsed(event.data)
        kind = event.name
        if isinstance(content, dict) and isinstance(content.get("type"), str):
            kind = content["type"]
        if _is_error(event, kind, content):
            self._failure = Failure("stream error", event.data, origin=origin_of_reported(content))
            self.is_over = True
            return
        if isinstance(content, dict):
            self._add_object(kind, content)
        elif kind in _TEXT_EVENTS and event.data != "[DONE]":
            self._add_text(content)
        if event.data == "[DONE]" or kind in _LAST_EVENTS:
            self._awaits_ending = False
            self.is_over = True

    def result(self) -> CallResult:
        envelope = self._usage.as_answer()
        if self._failure:
            return CallResult(failure=self._failure, envelope=envelope)
        if self._awaits_ending:
            failure = Failure(DROPPED, "the event stream ended before its [DONE] or last event")
            return CallResult(failure=failure, envelope=envelope)
        if self._whole is not ABSENT:
            return CallResult(self._whole, envelope=envelope)
        if not self._has_text:
            message = "no event of the stream holds text. Say where it is in http.output_path"
            return CallResult(failure=Failure("no output", message), envelope=envelope)
        return CallResult(self._text.getvalue(), envelope=envelope)

    def _add_object(self, kind: str, content: dict[str, Json]) -> None:
        self._usage.add(content)
        if kind in _FIRST_EVENTS or isinstance(dig(content, "choices.0"), dict):
            self._awaits_ending = dig(content, "choices.0.finish_reason") in (ABSENT, None)
        if not self._output_path:
            if kind in _TEXT_EVENTS:
                self._add_text(_piece_of(content))
            return
        piece = dig(content, self._output_path)
        if isinstance(piece, str):
            self._add_text(piece)
        elif piece not in (ABSENT, None):
            self._whole = piece

    def _add_text(self, piece: str | None) -> None:
        if piece is None:
            return
        self._has_text = True
        self._text.write(piece)
        self._size += len(piece.encode())
        if self._size > MAX_OUTPUT_BYTES:
            raise ResponseTooLarge


def _parsed(data: str) -> dict[str, Json] | str:
    """Return the JSON object or string that the data spells. Anything else, such as `14`, is plain text."""
    if not data.startswith(("{", '"')):
        return data
    try:
        content: dict[str, Json] | str = from_json(data, allow_inf_nan=False)
        json.dumps(content, allow_nan=False)
    except ValueError:
        return data
    return content


def _is_error(event: Event, kind: str, content: Json) -> bool:
    if event.name in _ERROR_EVENTS or kind in _ERROR_EVENTS:
        return True
    return isinstance(content, dict) and bool(content.get("error"))


def _piece_of(content: dict[str, Json]) -> str | None:
    gemini_parts = dig(content, "candidates.0.content.parts")
    if isinstance(gemini_parts, list):
        spoken = [part for part in gemini_parts if isinstance(part, dict) and not part.get("thought")]
        return "".join(as_text(part.get("text", "")) for part in spoken)
    for path in _PIECE_PATHS:
        piece = dig(content, path)
        if isinstance(piece, str):
            return piece
    return None
