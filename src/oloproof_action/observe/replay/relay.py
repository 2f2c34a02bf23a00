"""The loopback server that a system takes for its provider."""

import asyncio
import logging
import secrets
import socket
import threading
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from aiohttp import web

from oloproof_action.observe.replay.exchanges import Exchanges, Forward, Incoming, Refusal, Replayed
from oloproof_action.observe.replay.replies import is_stream, may_end_stream
from oloproof_action.observe.replay.upstream import Upstream
from oloproof_action.observe.sandbox.boot.oloproof_calls import UNKNOWN
from oloproof_action.suite.limits import MAX_RECORDED_BYTES

_HOST = "127.0.0.1"
_BACKLOG = 4096
_LONGEST_HEADER = 1 << 16
# These describe one hop. Replies are decoded on the way, so that a recording suits any client.
_OF_ONE_HOP = ("connection", "keep-alive", "te", "transfer-encoding", "upgrade", "proxy-authorization")
_NOT_FORWARDED = {*_OF_ONE_HOP, "host", "expect", "accept-encoding"}
_NOT_RETURNED = {*_OF_ONE_HOP, "content-length", "content-encoding"}

_parsed = lru_cache(httpx.URL)  # a system has few addresses, and httpx is slow to parse one

# A client that hangs up is the system's own affair, and no line in our log.
_QUIET = logging.getLogger(__name__)
_QUIET.disabled = True


class Relay:
    """Serves one side, on a thread of its own. Only a path that holds its random token is answered."""

    def __init__(
        self,
        exchanges: Exchanges,
        addresses: Mapping[str, str],
        environ: Mapping[str, str],
        connections: Path,
    ) -> None:
        self._exchanges = exchanges
        self._addresses = {name: urlsplit(address) for name, address in addresses.items()}
        self._origins = [f"{parts.scheme}://{parts.netloc}" for parts in self._addresses.values()]
        self._upstream = Upstream(environ)
        self._token = secrets.token_hex(12)
        self._connections = _ConnectionLog(connections)
        listener = socket.create_server((_HOST, 0), backlog=_BACKLOG)
        self._port = listener.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = asyncio.run_coroutine_threadsafe(self._serve(listener), self._loop)

    def wait_until_serving(self) -> None:
        """Wait for the server, which starts while the system does. Earlier requests wait in its queue."""
        self._server.result()

    def addresses(self, call: int = UNKNOWN) -> dict[str, str]:
        """Return the variables that lead here. Each keeps its real path, which some clients look at."""
        variables = {}
        for index, (name, real) in enumerate(self._addresses.items()):
            path = f"/{self._token}_{index}_{call}{real.path}"
            variables[name] = real._replace(scheme="http", netloc=f"{_HOST}:{self._port}", path=path).geturl()
        return variables

    def settings(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Return all that a side's environment needs. A proxy could not reach our loopback."""
        bypassed = environ.get("no_proxy") or environ.get("NO_PROXY")
        no_proxy = "*" if bypassed == "*" else ",".join(filter(None, [bypassed, _HOST]))
        connections = f"{self._port}:{self._connections.path}"
        return self.addresses() | {
            "NO_PROXY": no_proxy,
            "no_proxy": no_proxy,
            "OLOPROOF_CONNECTIONS": connections,
        }

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._connections.close()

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
        await self._upstream.warm_up(self._origins)
        # asyncio takes `backlog` connections a turn. Taken one by one, the first of a burst is on its way to
        # the provider while the others are read. Taken together, all would leave with the last.
        await web.SockSite(runner, listener, backlog=1).start()
        listener.listen(_BACKLOG)
        return runner

    async def _stop(self) -> None:
        server = await asyncio.wrap_future(self._server)
        await server.cleanup()
        await self._upstream.close()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        route = self._route(request)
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
            self._exchanges.note_unreachable(answer, error)
            if request.transport:
                request.transport.close()  # as the provider did, so the client raises what it would have
            raise asyncio.CancelledError from None
        finally:
            self._exchanges.end(answer)

    def _route(self, request: web.BaseRequest) -> tuple[str, int] | None:
        """Return the real URL and the call, for a path that we gave out."""
        first, separator, rest = request.raw_path.removeprefix("/").partition("?")
        mark, slash, path = first.partition("/")
        with suppress(ValueError, IndexError):
            token, index, call = mark.split("_")
            if secrets.compare_digest(token.encode(), self._token.encode()):
                url = self._origins[int(index)] + slash + path + separator + rest
                return url, max(int(call), self._connections.call_of(request))
        return None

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
            returned = [
                (name, value) for name, value in reply.headers.multi_items() if name not in _NOT_RETURNED
            ]
            response = web.StreamResponse(status=reply.status_code, headers=returned)
            response.force_close()
            forward.begin_reply(reply.status_code, reply.headers.get("content-type", ""))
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


class _ConnectionLog:
    """The file in which a function's worker notes the call behind each connection, before it connects."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("rb", buffering=0)
        self._unread = b""
        self._calls: dict[int, int] = {}  # by port

    def call_of(self, request: web.BaseRequest) -> int:
        *lines, self._unread = (self._unread + self._file.read()).split(b"\n")
        for line in lines:
            port, call = line.split()
            self._calls[int(port)] = int(call)
        _, port = request.get_extra_info("peername", (_HOST, 0))
        return self._calls.pop(int(port), UNKNOWN)

    def close(self) -> None:
        self._file.close()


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
    headers = {"Content-Type": recording.content_type}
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
