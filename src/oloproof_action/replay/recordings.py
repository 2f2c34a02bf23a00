"""What replay keeps in the store: replies, the requests behind them, and which call was given which reply."""

import sys
from collections.abc import Sequence
from typing import Final, NamedTuple

from pydantic_core import from_json

from oloproof_action.base.values import Json, to_json
from oloproof_action.providers.replies import usage_if_complete
from oloproof_action.providers.usage import Usage
from oloproof_action.replay.matching import ModelRequest, Pairs
from oloproof_action.replay.traces import Trace
from oloproof_action.store.shelves import Shelf, replay_shelf
from oloproof_action.store.store import Store

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_REPLY, _REQUEST, _TEMPLATE, _TRACE, _HEAD = "reply", "request", "template", "trace", "head"
_WHOLE: Final = zstd.ZstdCompressor.FLUSH_FRAME


class Recording(NamedTuple):
    """One whole, successful reply of a model. The fields from `content_type` on are stored as JSON."""

    owner: str
    created_at: float  # when the reply ended
    content: bytes
    content_type: str
    chunks: Sequence[tuple[float, int]]  # when each came, and its length
    seconds: float
    usage: Usage
    headers: Pairs

    def timed_chunks(self) -> list[tuple[float, bytes]]:
        """Return each chunk with its time. The last takes the rest, since a rotated secret moves the end."""
        timed, start = [], 0
        for seconds, length in self.chunks[:-1]:
            timed.append((seconds, self.content[start : start + length]))
            start += length
        return [*timed, (self.chunks[-1][0], self.content[start:])]


class Recordings:
    """The recordings of one config. Several owners may each have a recording under one reply key."""

    def __init__(self, store: Store, config: str) -> None:
        self._store = store
        self._config = config
        self._kept_requests: set[str] = set()
        self._compressor = zstd.ZstdCompressor()  # making one takes longer than using it
        self._template: tuple[str, zstd.ZstdCompressor] | None = None  # with its key

    def replies(self, reply_key: str) -> dict[str, Recording]:
        """Return the recordings of a reply by owner, newest first."""
        recordings = {}
        for owner, stored in self._store.get(self._shelf(_REPLY, reply_key)).items():
            header, _, content = zstd.decompress(stored.content).partition(b"\n")
            content_type, chunks, seconds, usage, headers = from_json(header)
            if not isinstance(chunks, list):  # released versions kept only when the first one came
                chunks = _evenly_paced(content, chunks, seconds)
                usage = usage_if_complete(content_type, content, dict(headers)) or usage  # nor cached tokens
            recordings[owner] = Recording(
                owner, stored.created_at, content, content_type, chunks, seconds, Usage(*usage), headers
            )
        return recordings

    def keep_reply(self, reply_key: str, recording: Recording) -> None:
        owner, created_at, content, *header = recording
        packed = self._compressor.compress(to_json(header) + b"\n" + content, _WHOLE)
        self._store.put(self._shelf(_REPLY, reply_key), owner, packed, created_at)

    def request(self, key: str) -> Json:
        """Return a request as it is shown, or None if it is no longer kept."""
        for stored in self._store.get(self._shelf(_REQUEST), [key]).values():
            template_key, _, packed = stored.content.partition(b"\n")
            for template in self._store.get(self._shelf(_TEMPLATE), [template_key.decode()]).values():
                dictionary = zstd.ZstdDict(zstd.decompress(template.content), is_raw=True)
                return from_json(zstd.decompress(packed, zstd_dict=dictionary))
        return None

    def released_keys(self) -> set[str]:
        """Return the keys of the requests that a released version recorded."""
        return set(self._store.get(self._shelf("released")))

    def keep_request(self, request: ModelRequest) -> None:
        """Keep a request as its difference from a template, this run's first: prompts share much text."""
        if request.key in self._kept_requests:
            return
        self._kept_requests.add(request.key)
        if self._template is None:
            self._store.put(self._shelf(_TEMPLATE), request.key, zstd.compress(request.shown))
            dictionary = zstd.ZstdDict(request.shown, is_raw=True)
            self._template = request.key, zstd.ZstdCompressor(zstd_dict=dictionary)
        template_key, compressor = self._template
        packed = compressor.compress(request.shown, _WHOLE)
        content = template_key.encode() + b"\n" + packed
        self._store.put(self._shelf(_REQUEST), request.key, content)

    def traces(self, name: str) -> dict[str, Trace]:
        """Return the traces that are kept under a name, by slot."""
        rows = self._store.get(self._shelf(_TRACE, name))
        return {slot_name: Trace(**stored.value) for slot_name, stored in rows.items()}

    def keep_trace(self, name: str, slot_name: str, trace: Trace, created_at: float) -> None:
        self._store.put(self._shelf(_TRACE, name), slot_name, to_json(trace), created_at)

    def heads(self) -> dict[str, list[str]]:
        """Return by owner the fingerprints of the heads that were that owner, the latest last.

        The owner that was used last comes first.
        """
        rows = self._store.get(self._shelf(_HEAD))
        return {owner: stored.value for owner, stored in rows.items()}

    def keep_head(self, owner: str, fingerprint: str) -> None:
        others = [other for other in self.heads().get(owner, ()) if other != fingerprint]
        self._store.put(self._shelf(_HEAD), owner, to_json([*others, fingerprint]))

    def _shelf(self, *parts: str) -> Shelf:
        return replay_shelf(self._config, *parts)


def _evenly_paced(content: bytes, first: float, last: float) -> list[tuple[float, int]]:
    lines = content.splitlines(keepends=True)
    pause = (last - first) / max(len(lines) - 1, 1)
    return [(first + number * pause, len(line)) for number, line in enumerate(lines)]
