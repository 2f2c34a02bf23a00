"""The relay's HTTP server, which replays, forwards or refuses each request as `Exchanges` says."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import AsyncIterator, Coroutine
from functools import lru_cache
from typing import TypeVar

import httpx
from aiohttp import web

from oloproof_action.base.limits import MAX_RECORDED_BYTES
from oloproof_action.replay.exchanges import Exchanges, Forward, Incoming, Refusal, Replayed
from oloproof_action.replay.network import Network
from oloproof_action.replay.replies import is_stream, may_end_stream
from oloproof_action.replay.routes import HOST, Routes, redirected
from oloproof_action.replay.upstream import Upstream

Returned = TypeVar("Returned")

_LONGEST_HEADER = 1 << 16
# These describe one hop. Replies are decoded on the way, so that a recording suits any client.
_OF_ONE_HOP = ("connection", "keep-alive", "te", "transfer-encoding", "upgrade", "proxy-authorization")
_NOT_FORWARDED = {*_OF_ONE_HOP, "host", "expect", "accept-encoding"}
_NOT_RETURNED = {*_OF_ONE_HOP, "content-length", "content-encoding"}

_parsed = lru_cache(httpx.URL)  # a system has few addresses, and httpx is slow to parse one

# A client that hangs up is the system's own affair, and no line in our log.
_QUIET = logging.getLogger(__name__)
_QUIET.disabled = True


class Server:
    """Serves on a thread of its own, from when it is made until it is closed."""

    def __init__(
        self, listener: socket.socket, routes: Routes, exchanges: Exchanges, network: Network
    ) -> None:
        self._routes = routes
        self._exchanges = exchanges
        self._upstream = Upstream(network)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._runner = self._await(self._serve(listener))
        except BaseException:
            self._end_thread()
            raise

    def close(self) -> None:
        self._await(self._stop())
        self._end_thread()

    def _end_thread(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, work: Coroutine[None, None, Returned]) -> Returned:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _serve(self, listener: socket.socket) -> web.ServerRunner:
        server = web.Server(
            self._answer,
            handler_cancellation=True,  # when the system gives up, so does the request to the provider
            auto_decompress=False,
            access_log=None,
            logger=_QUIET,
            max_field_size=_LONGEST_HEADER,
        )
        runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await runner.setup()
        await self._upstream.warm_up(self._routes.origins)
        # asyncio takes `backlog` connections a turn. Taken one by one, the first of a burst is on its way to
        # the provider while the others are read. Taken together, all would leave with the last.
        await web.SockSite(runner, listener, backlog=1).start()
        return runner

    async def _stop(self) -> None:
        await self._runner.cleanup()
        await self._upstream.close()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        _, port = request.get_extra_info("peername", (HOST, 0))
        route = self._routes.follow(request.raw_path, int(port))
        if route is None:
            return _error(
                404, "This is oloproof-action's relay. Use the whole address that the variable holds."
            )
        url, call = route
        if request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        content = await _read_up_to_limit(request)
        incoming = Incoming(request.method, url, list(request.headers.items()), content)
        answer = self._exchanges.receive(call, incoming)
        if isinstance(answer, Refusal):
            return _error(answer.status, answer.message)
        if isinstance(answer, Replayed):
            return await _replay(request, answer)
        try:
            return await self._forward(request, incoming, answer)
        except (httpx.HTTPError, OSError) as error:
            was_sent = not isinstance(error, httpx.ConnectError | httpx.ProxyError | OSError)
            self._exchanges.note_unreachable(answer, error, was_sent)
            if request.transport:
                request.transport.close()  # as the provider did, so the client raises what it would have
            raise asyncio.CancelledError from None
        finally:
            self._exchanges.end(answer)

    async def _forward(
        self, request: web.BaseRequest, incoming: Incoming, forward: Forward
    ) -> web.StreamResponse:
        headers = [
            (name, value)
            for name, value in request.raw_headers
            if name.decode().lower() not in _NOT_FORWARDED
        ]
        content: bytes | AsyncIterator[bytes] = incoming.content
        if len(incoming.content) > MAX_RECORDED_BYTES:
            content = _with_the_rest(incoming.content, request)
        outgoing = httpx.Request(request.method, _parsed(incoming.url), headers=headers, content=content)
        async with self._upstream.send(outgoing) as reply:
            if "location" in reply.headers:
                location = reply.headers["location"]
                reply.headers["location"] = redirected(location, incoming.url, request.raw_path)
            returned = [
                (name, value) for name, value in reply.headers.multi_items() if name not in _NOT_RETURNED
            ]
            response = web.StreamResponse(status=reply.status_code, headers=returned)
            response.force_close()
            forward.begin_reply(reply.status_code, reply.headers.get("content-type", ""), returned)
            await response.prepare(request)
            # It is recorded before the system has its end, so that no call ends ahead of its recording.
            async for chunk in reply.aiter_bytes():
                forward.add(chunk)
                if is_stream(forward.content_type) and may_end_stream(forward.recent):
                    self._exchanges.record(forward)
                await response.write(chunk)
            self._exchanges.record(forward)
            self._exchanges.end(forward)
            await response.write_eof()
            return response


async def _read_up_to_limit(request: web.BaseRequest) -> bytes:
    content = bytearray()
    async for chunk in request.content.iter_any():
        content += chunk
        if len(content) > MAX_RECORDED_BYTES:
            break
    return bytes(content)


async def _with_the_rest(beginning: bytes, request: web.BaseRequest) -> AsyncIterator[bytes]:
    yield beginning
    async for chunk in request.content.iter_any():
        yield chunk


async def _replay(request: web.BaseRequest, replayed: Replayed) -> web.StreamResponse:
    recording = replayed.recording
    headers = [("Content-Type", recording.content_type), *recording.headers]
    if not is_stream(recording.content_type):
        if replayed.is_paced:
            await asyncio.sleep(recording.seconds)
        whole = web.Response(body=recording.content, headers=headers)
        whole.force_close()
        return whole
    response = web.StreamResponse(headers=headers)
    response.force_close()
    started = time.monotonic()
    await response.prepare(request)
    lines = recording.content.splitlines(keepends=True) if replayed.is_paced else [recording.content]
    pause = (recording.seconds - recording.seconds_to_first) / max(len(lines) - 1, 1)
    for number, line in enumerate(lines):
        if replayed.is_paced:
            await asyncio.sleep(started + recording.seconds_to_first + number * pause - time.monotonic())
        await response.write(line)
    await response.write_eof()
    return response


def _error(status: int, message: str) -> web.Response:
    response = web.json_response({"error": {"type": "oloproof_relay", "message": message}}, status=status)
    response.force_close()
    return response
