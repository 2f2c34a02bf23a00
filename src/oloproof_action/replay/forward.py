"""A request on its way to the provider, and its reply as that passes."""

import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress

import brotli  # type: ignore[import-untyped]

from oloproof_action.base.credentials import is_credential_name
from oloproof_action.base.limits import MAX_RECORDED_BYTES
from oloproof_action.replay.matching import UNREADABLE, ModelRequest, Pairs
from oloproof_action.replay.traces import RequestLog

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A recording is decoded, and has none of these headers, so that it suits any client. Its type is kept apart.
_NOT_KEPT = {
    *("connection", "keep-alive", "transfer-encoding", "date"),
    *("content-length", "content-encoding", "content-type"),
}
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Forward:
    def __init__(
        self, log: RequestLog, asks_a_model: bool, request: ModelRequest = UNREADABLE, reply_key: str = ""
    ) -> None:
        self.log = log
        self.asks_a_model = asks_a_model
        self.request = request
        self.reply_key = reply_key  # empty if the endpoint is not recorded, and once the reply is settled
        self.started = time.monotonic()
        self.status = 0
        self.content_type = ""
        self.headers: Pairs = ()  # those that a recording keeps. A system may read its limits or an id there.
        self.content = bytearray()
        self.chunks: list[tuple[float, int]] = []
        self._decode: Callable[[bytes], bytes] = bytes

    @property
    def is_too_large(self) -> bool:
        return len(self.content) > MAX_RECORDED_BYTES

    @property
    def recent(self) -> bytes:
        """Return the last two chunks, since an event may straddle them."""
        length = sum(length for _, length in self.chunks[-2:])
        return bytes(self.content[len(self.content) - length :])

    def begin_reply(self, status: int, headers: Pairs) -> None:
        by_name = dict(headers)
        self.status = status
        self.content_type = by_name.get("content-type", "")
        kept = []
        for name, value in headers:
            if name not in _NOT_KEPT and not is_credential_name(name):
                kept.append((name, value))
        self.headers = kept
        match by_name.get("content-encoding", "").lower():
            case "gzip" | "deflate":
                self._decode = zlib.decompressobj(_GZIP_OR_ZLIB).decompress
            case "br":
                self._decode = brotli.Decompressor().process
            case "zstd":
                self._decode = zstd.ZstdDecompressor().decompress

    def add(self, encoded: bytes) -> None:
        if self.is_too_large:
            return
        with suppress(zlib.error, brotli.error, zstd.ZstdError, EOFError):  # then the reply is never whole
            chunk = self._decode(encoded)
            seconds = round(time.monotonic() - self.started, 4)
            self.chunks.append((seconds, len(chunk)))
            self.content += chunk
