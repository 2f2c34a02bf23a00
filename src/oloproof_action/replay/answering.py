"""How the relay answers one request: from a recording, with a refusal, or with what the host sends."""

import asyncio
import json
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress

import brotli  # type: ignore[import-untyped]
import h11

from oloproof_action.providers.replies import may_end_stream
from oloproof_action.providers.streams import is_stream
from oloproof_action.replay.exchanges import Denial, Exchanges, Forward, Replayed
from oloproof_action.replay.matching import Incoming
from oloproof_action.replay.peers import BROKEN, Downstream, ProxiedRequest, Upstream

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A recording is decoded, and has none of these, so that it suits any client.
_OF_ONE_SENDING = ("connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


async def answer(
    client: Downstream,
    upstream: Upstream,
    request: ProxiedRequest,
    exchanges: Exchanges,
    call: int,
    written_as: str,
) -> None:
    """Answer a request to a provider as `exchanges` says."""
    headers = [(name.decode(), value.decode(errors="replace")) for name, value in request.headers]
    incoming = Incoming(request.head.method.decode(), request.url, headers, request.content, written_as)
    choice = exchanges.receive(call, incoming)
    if isinstance(choice, Denial):
        await refuse(client, choice.status, choice.message)
    elif isinstance(choice, Replayed):
        await _replay(client, choice)
    else:
        try:
            await pass_on(client, upstream, request, _Recorder(exchanges, choice))
        finally:
            exchanges.end(choice)


async def refuse(client: Downstream, status: int, message: str) -> None:
    content = json.dumps({"error": {"type": "oloproof_relay", "message": message}}).encode()
    headers = {"Content-Type": "application/json", "Content-Length": str(len(content)), "Connection": "close"}
    if status == 407:
        headers["Proxy-Authenticate"] = "Basic"
    head = h11.Response(status_code=status, headers=list(headers.items()))
    await client.send(head, h11.Data(content), h11.EndOfMessage())


async def pass_on(
    client: Downstream, upstream: Upstream, request: ProxiedRequest, recorder: "_Recorder | None" = None
) -> None:
    """Send a request to its host, and the reply back as it comes. A host that fails shows as a hang-up."""
    try:
        await upstream.connect_for(request)
        if recorder:
            recorder.note_sent()
        await _send(client, upstream, request)
        async with asyncio.TaskGroup() as group:
            # When the system gives up, so does the request to the provider.
            watch = group.create_task(client.raise_on_hang_up())
            while client.http.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
                events = await upstream.peer.receive_arrived()
                if recorder:
                    recorder.note(events)  # first, so that no call ends ahead of its recording
                await client.send(*events)
            watch.cancel()
    except* BROKEN as errors:
        upstream.abort()
        if recorder and not client.has_left:
            recorder.note_failure(errors.exceptions[0])


async def _send(client: Downstream, upstream: Upstream, request: ProxiedRequest) -> None:
    if client.http.their_state is not h11.SEND_BODY:
        await upstream.send(request, h11.EndOfMessage())
        return
    await upstream.send(request)
    while client.http.their_state is h11.SEND_BODY:
        await upstream.peer.send(await client.receive())


async def _replay(client: Downstream, replayed: Replayed) -> None:
    started, recording = time.monotonic(), replayed.recording
    headers = [("Content-Type", recording.content_type), *recording.headers]
    if not is_stream(recording.content_type):
        headers.append(("Content-Length", str(len(recording.content))))
    encoded = [(name.encode(), value.encode()) for name, value in headers]
    unsent: list[h11.Event] = [h11.Response(status_code=200, reason="OK", headers=encoded)]
    chunks = recording.timed_chunks()
    for number, (seconds, chunk) in enumerate(chunks, 1):
        if replayed.is_paced and await client.leaves_within(started + seconds - time.monotonic()):
            replayed.log.gave_up = True
            return
        unsent.append(h11.Data(chunk))
        if number == len(chunks):
            unsent.append(h11.EndOfMessage())
        await client.send(*unsent)
        unsent = []


class _Recorder:
    """Tells `Exchanges` of a reply as it passes, decoded."""

    def __init__(self, exchanges: Exchanges, forward: Forward) -> None:
        self._exchanges = exchanges
        self._forward = forward
        self._decode: Callable[[bytes], bytes] = bytes

    def note(self, events: list[h11.Event]) -> None:
        for event in events:
            if isinstance(event, h11.Response):
                self._begin(event)
            elif isinstance(event, h11.Data):
                self._add(event.data)
            elif isinstance(event, h11.EndOfMessage):
                self._exchanges.record(self._forward)
                self._exchanges.end(self._forward)

    def note_sent(self) -> None:
        self._exchanges.note_sent(self._forward)

    def note_failure(self, error: Exception) -> None:
        self._exchanges.note_unreachable(self._forward, error)

    def _begin(self, reply: h11.Response) -> None:
        headers = [(name.decode(), value.decode(errors="replace")) for name, value in reply.headers]
        by_name = dict(headers)
        self._decode = _decoder(by_name.get("content-encoding", "").lower())
        lasting = [(name, value) for name, value in headers if name not in _OF_ONE_SENDING]
        self._forward.begin_reply(reply.status_code, by_name.get("content-type", ""), lasting)
        self._exchanges.note_status(self._forward)  # now, since a client may give up before the body

    def _add(self, content: bytes) -> None:
        forward = self._forward
        with suppress(zlib.error, brotli.error, zstd.ZstdError, EOFError):  # then it is never whole
            forward.add(self._decode(content))
        if is_stream(forward.content_type) and may_end_stream(forward.recent):
            self._exchanges.record(forward)  # a client hangs up on the last event, without waiting


def _decoder(encoding: str) -> Callable[[bytes], bytes]:
    if encoding in ("gzip", "deflate"):
        return zlib.decompressobj(_GZIP_OR_ZLIB).decompress
    if encoding == "br":
        return brotli.Decompressor().process  # type: ignore[no-any-return]
    if encoding == "zstd":
        return zstd.ZstdDecompressor().decompress
    return bytes
