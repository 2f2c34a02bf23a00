"""What replay keeps in the store: replies, the requests behind them, and which call was given which reply."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic_core import from_json, to_json

from oloproof_action.base.values import Json
from oloproof_action.providers.usage import Usage
from oloproof_action.replay.matching import ModelRequest
from oloproof_action.store.shelves import Shelf, replay_shelf
from oloproof_action.store.store import Store

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_REPLY, _REQUEST, _TEMPLATE, _TRACE, _TRACED = "reply", "request", "template", "trace", "traced"
_TEMPLATES_AN_ENDPOINT = 4
_LONGEST_TEMPLATE = 1 << 20
_MOST_COMPRESSORS = 16  # each takes a third of a megabyte


@dataclass(frozen=True, slots=True)
class Recording:
    """One whole, successful reply: a draw from the model."""

    owner: str  # the fingerprint of the system that paid for it
    created_at: float  # when it ended
    content_type: str
    content: bytes
    chunks: Sequence[tuple[float, int]]  # when each came, and its length
    seconds: float
    usage: Usage
    headers: Sequence[tuple[str, str]]

    def timed_chunks(self) -> list[tuple[float, bytes]]:
        """Return each chunk with its time. The last takes the rest, since a rotated secret moves the end."""
        timed, start = [], 0
        for seconds, length in self.chunks[:-1]:
            timed.append((seconds, self.content[start : start + length]))
            start += length
        return [*timed, (self.chunks[-1][0], self.content[start:])]


@dataclass(frozen=True)
class Trace:
    """What one system was given in one slot."""

    # By draw, in the order of asking: the owner of the recording, or None if no reply could be kept.
    given: dict[str, str | None] = field(default_factory=dict)
    picked_freely: bool = False  # it has other systems' recordings, which no all-or-nothing rule checked
    latency_estimated: bool = False
    has_borrowed: bool = False  # some are an earlier head's, and stand only if all of that head's do
    newest: float = 0.0  # the time of the newest reply


def draw_key(request_key: str, slot: str, occurrence: int) -> str:
    """Return the name of one draw: this request, sent in this slot for the nth time."""
    return f"{request_key}.{slot}.{occurrence}"


def request_of(draw: str) -> str:
    return draw.partition(".")[0]


class Recordings:
    """Those of one config. Several systems may each have a recording of one draw."""

    def __init__(self, store: Store, config: str) -> None:
        self._store = store
        self._config = config
        self._kept_requests: set[str] = set()
        self._traced: set[str] = set()  # the fingerprints that this run has kept a trace of
        # Compressors are kept, since making one takes longer than using it.
        self._compressor = zstd.ZstdCompressor()
        self._compressor_for = lru_cache(_MOST_COMPRESSORS)(self._new_compressor)
        self._template_keys: dict[tuple[str, int], str] = {}  # by endpoint and step
        self._templates: dict[str, bytes] = {}

    def replies(self, draw: str) -> dict[str, Recording]:
        """Return the recordings of a draw by owner, newest first."""
        recordings = {}
        for owner, stored in self._store.get(self._shelf(_REPLY, draw)).items():
            header, _, content = zstd.decompress(stored.content).partition(b"\n")
            content_type, chunks, seconds, usage, headers = from_json(header)
            if not isinstance(chunks, list):  # released versions kept only when the first one came
                chunks = _evenly_paced(content, chunks, seconds)
            recordings[owner] = Recording(
                owner,
                stored.created_at,
                content_type,
                content,
                chunks,
                seconds,
                Usage(*usage),
                [(name, value) for name, value in headers],
            )
        return recordings

    def keep_reply(self, draw: str, recording: Recording) -> None:
        header = [
            recording.content_type,
            recording.chunks,
            recording.seconds,
            list(recording.usage),
            recording.headers,
        ]
        content = _packed(to_json(header) + b"\n" + recording.content, self._compressor)
        self._store.put(self._shelf(_REPLY, draw), recording.owner, content, recording.created_at)

    def request(self, key: str) -> Json:
        """Return a request as it is shown, or None if it is no longer kept."""
        for stored in self._store.get(self._shelf(_REQUEST), [key]).values():
            template_key, _, packed = stored.content.partition(b"\n")
            template = self._template(template_key.decode())
            if template is not None:
                return from_json(zstd.decompress(packed, zstd_dict=template))
        return None

    def has_request(self, key: str) -> bool:
        return bool(self._store.get(self._shelf(_REQUEST), [key]))

    def keep_request(self, request: ModelRequest, position: int) -> None:
        """Keep a request as its difference from a template: this run's first at that step of a call.

        The prompts of one step share most of their text, so a request then takes little more than its case.
        """
        if request.key in self._kept_requests:
            return
        self._kept_requests.add(request.key)
        step = request.endpoint, min(position, _TEMPLATES_AN_ENDPOINT - 1)
        if step not in self._template_keys:
            text = request.shown[:_LONGEST_TEMPLATE]
            self._template_keys[step] = request.key
            self._templates[request.key] = text
            self._store.put(self._shelf(_TEMPLATE), request.key, _packed(text, self._compressor))
        template_key = self._template_keys[step]
        packed = _packed(request.shown, self._compressor_for(template_key))
        self._store.put(self._shelf(_REQUEST), request.key, template_key.encode() + b"\n" + packed)

    def traces(self, fingerprint: str) -> dict[str, Trace]:
        """Return a system's traces by slot."""
        rows = self._store.get(self._shelf(_TRACE, fingerprint))
        return {slot: Trace(*stored.value) for slot, stored in rows.items()}

    def keep_trace(self, fingerprint: str, slot: str, trace: Trace, created_at: float) -> None:
        content = to_json(
            [trace.given, trace.picked_freely, trace.latency_estimated, trace.has_borrowed, trace.newest]
        )
        self._store.put(self._shelf(_TRACE, fingerprint), slot, content, created_at)
        if fingerprint not in self._traced:
            self._traced.add(fingerprint)
            self._store.put(self._shelf(_TRACED), fingerprint, b"")

    def latest_systems(self, limit: int) -> list[str]:
        """Return the fingerprints that have traces, the latest first."""
        return list(self._store.get(self._shelf(_TRACED)))[:limit]

    def discard(self) -> None:
        self._store.discard(self._shelf())
        self._traced.clear()

    def _template(self, key: str) -> zstd.ZstdDict | None:
        if key not in self._templates:
            for stored in self._store.get(self._shelf(_TEMPLATE), [key]).values():
                self._templates[key] = zstd.decompress(stored.content)
        return zstd.ZstdDict(self._templates[key], is_raw=True) if key in self._templates else None

    def _new_compressor(self, template_key: str) -> zstd.ZstdCompressor:
        return zstd.ZstdCompressor(zstd_dict=self._template(template_key))

    def _shelf(self, *parts: str) -> Shelf:
        return replay_shelf(self._config, *parts)


def _evenly_paced(content: bytes, first: float, last: float) -> list[tuple[float, int]]:
    lines = content.splitlines(keepends=True)
    pause = (last - first) / max(len(lines) - 1, 1)
    return [(first + number * pause, len(line)) for number, line in enumerate(lines)]


def _packed(content: bytes, compressor: zstd.ZstdCompressor) -> bytes:
    return compressor.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)
