"""Splits a stream into its events: server-sent events, JSON lines, and Amazon's binary frames."""

import base64
import io
import json
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import httpx

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import dig
from oloproof_action.providers.http import ResponseTooLarge

_SERVER_SENT = "event-stream"
_JSON_LINES = "ndjson"
_AMAZON = "vnd.amazon.eventstream"

_PRELUDE = struct.Struct(">III")  # the lengths of a frame and of its headers, and a checksum of the two
_CHECKSUM_BYTES = 4
_TEXT_HEADER = 7  # the only type of header that Bedrock sends


class Event(NamedTuple):
    name: str
    data: str


def is_stream(content_type: str) -> bool:
    return any(kind in content_type for kind in (_SERVER_SENT, _JSON_LINES, _AMAZON))


def events_in(content_type: str, body: bytes) -> list[Event] | None:
    """Return the events of a body that has been read to its end, or None if the body is no stream.

    Raises ValueError for a frame that is cut short or damaged, and ResponseTooLarge.
    """
    if _AMAZON in content_type:
        return list(_amazon_events(body))
    if _JSON_LINES in content_type:
        return [Event("", line.decode()) for line in body.splitlines() if line.strip()]
    # Some gateways stream unasked, and do not say so.
    if _SERVER_SENT in content_type or body.lstrip().startswith((b"data:", b"event:", b":")):
        return list(read_events(iter([body, b"\n"])))
    return None


def read_events(chunks: Iterator[bytes]) -> Iterator[Event]:
    """Yield the server-sent events of a stream. Raises ResponseTooLarge for one that is over the limit."""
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


def _amazon_events(body: bytes) -> Iterator[Event]:
    for headers, payload in _frames(body):
        name = headers.get(":event-type")
        if name is None:
            kind = headers.get(":exception-type") or headers.get(":error-code")
            yield Event("error", json.dumps({"error": {"type": kind, "message": payload.decode()}}))
        elif name == "chunk":  # InvokeModel wraps each event of the model's own protocol
            wrapped = dig(json.loads(payload), "bytes")
            if not isinstance(wrapped, str):
                raise ValueError("a chunk holds no event")
            yield Event("", base64.b64decode(wrapped).decode())
        else:
            yield Event(name, payload.decode())


def _frames(body: bytes) -> Iterator[tuple[dict[str, str], bytes]]:
    """Yield each frame's headers and payload."""
    start = 0
    while start < len(body):
        length = int.from_bytes(body[start : start + 4])
        frame = body[start : start + length]
        content = frame[:-_CHECKSUM_BYTES]
        checksum = int.from_bytes(frame[-_CHECKSUM_BYTES:])
        if len(content) < _PRELUDE.size or zlib.crc32(content) != checksum:
            raise ValueError("a frame is cut short or damaged")
        _, headers_length, _ = _PRELUDE.unpack_from(content)
        headers_end = _PRELUDE.size + headers_length
        headers = _headers(content[_PRELUDE.size : headers_end])
        yield headers, content[headers_end:]
        start += length


def _headers(content: bytes) -> dict[str, str]:
    """Read a frame's headers. Each is a name's length, the name, a type, a value's length and the value."""
    headers = {}
    unread = io.BytesIO(content)
    while name := unread.read(int.from_bytes(unread.read(1))):
        if int.from_bytes(unread.read(1)) != _TEXT_HEADER:
            raise ValueError("a frame has a header that is not text")
        value = unread.read(int.from_bytes(unread.read(2)))
        headers[name.decode()] = value.decode()
    return headers
