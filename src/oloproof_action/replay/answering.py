"""How the relay answers one request: from a recording, with a refusal, or with what the host sends."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable

import h11

from oloproof_action.providers.streams import is_stream
from oloproof_action.replay.exchanges import Denial, Exchanges, Replayed
from oloproof_action.replay.forward import Forward
from oloproof_action.replay.matching import Incoming, Pairs
from oloproof_action.replay.peers import BROKEN, Downstream, ProxiedRequest, Upstream


async def answer(
    client: Downstream,
    upstream: Upstream,
    request: ProxiedRequest,
    exchanges: Exchanges,
    call: int,
    written_as: str,
) -> None:
    """Answer a request to a provider as `exchanges` says."""
    headers = _as_text(request.headers)
    choice = exchanges.receive(
        call, Incoming(request.method.decode(), request.url, headers, request.content, written_as)
    )
    if isinstance(choice, Denial):
        await refuse(client, *choice)
    elif isinstance(choice, Replayed):
        await _replay(client, choice)
    else:
        await _forward(client, upstream, request, exchanges, choice)


async def refuse(client: Downstream, status: int, message: str) -> None:
    content = json.dumps({"error": {"type": "oloproof_relay", "message": message}}).encode()
    headers = {"Content-Type": "application/json", "Content-Length": str(len(content)), "Connection": "close"}
    if status == 407:
        headers["Proxy-Authenticate"] = "Basic"
    head = h11.Response(status_code=status, headers=list(headers.items()))
    await client.send(head, h11.Data(content), h11.EndOfMessage())


async def pass_on(
    client: Downstream,
    upstream: Upstream,
    request: ProxiedRequest,
    note: Callable[[h11.Event], None] = lambda event: None,
) -> None:
    """Send a request to its host, which is connected, and the reply back as it comes."""
    if client.http.their_state is h11.SEND_BODY:  # it is too long to be held
        await upstream.send(request)
        while client.http.their_state is h11.SEND_BODY:
            await upstream.peer.send(await client.receive())
    else:
        await upstream.send(request, h11.EndOfMessage())
    async with asyncio.TaskGroup() as group:
        # When the system gives up, so does the request to the provider.
        watch = group.create_task(client.raise_on_hang_up())
        while client.http.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
            events = await upstream.peer.receive_arrived()
            for event in events:
                note(event)  # first, so that no call ends ahead of its recording
            await client.send(*events)
        watch.cancel()


async def _forward(
    client: Downstream, upstream: Upstream, request: ProxiedRequest, exchanges: Exchanges, forward: Forward
) -> None:
    """Pass a request on, and tell `exchanges` how it fares. A host that fails shows as a hang-up."""

    def note(event: h11.Event) -> None:
        match event:
            case h11.Response():
                exchanges.note_status(forward, event.status_code, _as_text(event.headers))
            case h11.Data():
                exchanges.note_content(forward, event.data)
            case h11.EndOfMessage():
                exchanges.record(forward)
                exchanges.end(forward)

    try:
        await upstream.connect_for(request)
        exchanges.note_sent(forward)
        await pass_on(client, upstream, request, note)
    except* BROKEN as errors:
        upstream.abort()
        if not client.has_left:
            exchanges.note_unreachable(forward, errors.exceptions[0])
    finally:
        exchanges.end(forward)


async def _replay(client: Downstream, replayed: Replayed) -> None:
    started = time.monotonic()
    recording = replayed.recording
    headers = [("Content-Type", recording.content_type), *recording.headers]
    if not is_stream(recording.content_type):
        headers.append(("Content-Length", str(len(recording.content))))
    encoded = [(name.encode(), value.encode()) for name, value in headers]
    unsent: list[h11.Event] = [h11.Response(status_code=200, reason="OK", headers=encoded)]
    chunks = recording.timed_chunks()
    for number, (seconds, chunk) in enumerate(chunks, 1):
        wait_s = started + seconds - time.monotonic()
        if replayed.is_paced and await client.leaves_within(wait_s):
            replayed.log.gave_up = True
            return
        unsent.append(h11.Data(chunk))
        if number == len(chunks):
            unsent.append(h11.EndOfMessage())
        await client.send(*unsent)
        unsent = []


def _as_text(headers: Iterable[tuple[bytes, bytes]]) -> Pairs:
    return [(name.decode(), value.decode(errors="replace")) for name, value in headers]
