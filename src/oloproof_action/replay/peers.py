"""The two ends that the relay stands between: a system's client, and the host that it asks for."""

import asyncio
import base64
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11

from oloproof_action.base.limits import MAX_RECORDED_BYTES
from oloproof_action.replay.addresses import Place
from oloproof_action.replay.network import Network
from oloproof_action.suite.system import is_address

Headers = list[tuple[bytes, bytes]]

BROKEN = (OSError, h11.ProtocolError)
_LONGEST_HEAD = 1 << 17
_READ_BYTES = 1 << 16
_FOR_THE_RELAY = (b"proxy-authorization", b"proxy-connection", b"expect")


class ProxiedRequest(NamedTuple):
    method: bytes
    scheme: str
    place: Place
    path: str
    headers: Headers  # those that are meant for the host
    content: bytes  # only its beginning, if that is over the limit

    @property
    def url(self) -> str:
        return self.place.origin(self.scheme) + self.path


class Peer:
    """One connection, read and written as HTTP/1.1 until it becomes a tunnel."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        our_role: type[h11.CLIENT | h11.SERVER],
    ) -> None:
        self.reader = reader
        self.writer = writer
        self.http = h11.Connection(our_role, _LONGEST_HEAD)

    @property
    def has_left(self) -> bool:
        return self.reader.at_eof() or self.writer.is_closing()

    async def receive(self) -> h11.Event:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            content = await self.reader.read(_READ_BYTES)
            if not content and self.http.their_state is h11.SEND_RESPONSE:
                raise ConnectionResetError("the connection was closed before any reply")
            self.http.receive_data(content)
        assert isinstance(event, h11.Event)
        if isinstance(event, h11.Response | h11.InformationalResponse) and event.http_version != b"1.1":
            # It is to be passed on, and h11 speaks only its own version.
            return type(event)(status_code=event.status_code, headers=event.headers, reason=event.reason)
        return event

    async def receive_arrived(self) -> list[h11.Event]:
        """Return the next event of a body, and those that came with it."""
        events = [await self.receive()]
        while isinstance(events[-1], h11.Data):
            event = self.http.next_event()
            if not isinstance(event, h11.Event):
                break
            events.append(event)
        return events

    async def send(self, *events: h11.Event) -> None:
        encoded = [self.http.send(event) or b"" for event in events]
        self.writer.write(b"".join(encoded))
        await self.writer.drain()

    def start_over(self) -> None:
        """Begin a new conversation, inside the tunnel that this one agreed on."""
        self.http = h11.Connection(self.http.our_role, _LONGEST_HEAD)

    def reuse(self) -> bool:
        """Get ready for another request, and return whether the connection can carry one."""
        if self.http.our_state is h11.DONE and self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return self.http.our_state is h11.IDLE and not self.has_left

    def abort(self) -> None:
        self.writer.transport.abort()


class Downstream(Peer):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader, writer, h11.SERVER)
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = writer.get_extra_info("peername")[1]

    async def next_head(self) -> h11.Request | None:
        """Return the start of the next request, or None if there will be no more."""
        event = await self.receive() if self.reuse() else None
        return event if isinstance(event, h11.Request) else None

    async def receive_request(
        self, head: h11.Request, scheme: str, place: Place, path: str
    ) -> ProxiedRequest:
        """Return the request with its body, or the beginning of a body that is too long to be recorded."""
        if self.http.they_are_waiting_for_100_continue:
            await self.send(h11.InformationalResponse(status_code=100, headers=[]))
        content = bytearray()
        while len(content) <= MAX_RECORDED_BYTES and isinstance(event := await self.receive(), h11.Data):
            content += event.data
        # The headers stay as they were written, since a signature may cover any.
        headers = [each for each in head.headers.raw_items() if each[0].lower() not in _FOR_THE_RELAY]
        return ProxiedRequest(head.method, scheme, place, path, headers, bytes(content))

    @asynccontextmanager
    async def peeking(self) -> AsyncIterator[bytes]:
        """Yield the next bytes, and read none in this block. asyncio cannot hand bytes back to TLS."""
        loop = asyncio.get_running_loop()
        transport = self.writer.transport
        readable = asyncio.Event()
        assert isinstance(transport, asyncio.Transport)
        transport.pause_reading()
        with transport.get_extra_info("socket").dup() as twin:
            loop.add_reader(twin, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(twin)
            yield twin.recv(_READ_BYTES, socket.MSG_PEEK)
        transport.resume_reading()

    async def leaves_within(self, seconds: float) -> bool:
        """Wait so long, and return whether the client has hung up before that."""
        timeout = asyncio.timeout(seconds)
        with suppress(OSError):
            async with timeout:
                await self.raise_on_hang_up()
        return not timeout.expired()

    async def raise_on_hang_up(self) -> None:
        while content := await self.reader.read(_READ_BYTES):
            self.http.receive_data(content)
        raise ConnectionAbortedError


async def bridge(client: Peer, host: Peer) -> None:
    """Pass bytes both ways, untouched, until the host has no more to say."""
    async with asyncio.TaskGroup() as group:
        upwards = group.create_task(_pump(client, host))
        await _pump(host, client)
        upwards.cancel()


async def _pump(source: Peer, target: Peer) -> None:
    target.writer.write(source.http.trailing_data[0])
    while content := await source.reader.read(_READ_BYTES):
        target.writer.write(content)
        await target.writer.drain()
    if target.writer.can_write_eof():
        target.writer.write_eof()
    else:
        target.writer.close()


class Upstream:
    """One client's way out, as it would have gone: through its own proxy, and trusting its own authorities.

    It sends each request once, with no time limit, redirect or cookie. Those are the system's own affair.
    """

    def __init__(self, network: Network, trusted: ssl.SSLContext) -> None:
        self._network = network
        self._trusted = trusted
        self.check: Callable[[Place], Awaitable[None]] | None = None  # of a host, before a request goes there
        self._peer: Peer | None = None
        self._origin: tuple[str, Place] | None = None  # that the peer takes requests for

    @property
    def peer(self) -> Peer:
        assert self._peer
        return self._peer

    async def tunnel(self, scheme: str, place: Place) -> None:
        """Connect so that bytes reach the place as they are."""
        proxy = self._network.proxy(scheme, place)
        await self._connect(place, proxy)
        if proxy:
            headers = [(b"Host", str(place).encode()), *_login(proxy)]
            asking = h11.Request(method="CONNECT", target=str(place), headers=headers)
            await self.peer.send(asking, h11.EndOfMessage())
            reply = await self.peer.receive()
            if isinstance(reply, h11.Response) and reply.status_code >= 300:
                raise ConnectionRefusedError(f"the system's proxy answered {reply.status_code}")

    async def secure(self, place: Place) -> None:
        await self.tunnel("https", place)
        await self.peer.writer.start_tls(self._trusted, server_hostname=place.host)
        self.peer.start_over()

    async def connect_for(self, request: ProxiedRequest) -> None:
        scheme, place = request.scheme, request.place
        if self._origin == (scheme, place) and self.peer.reuse():
            return
        if scheme == "http":
            await self._connect(place, self._network.proxy(scheme, place))
        else:
            if self.check:
                await self.check(place)
            await self.secure(place)
        self._origin = scheme, place

    async def send(self, request: ProxiedRequest, *ending: h11.Event) -> None:
        target, headers = request.path, request.headers
        if request.scheme == "http" and (proxy := self._network.proxy("http", request.place)):
            target, headers = request.url, headers + _login(proxy)
        head = h11.Request(method=request.method, target=target, headers=headers)
        content = [h11.Data(request.content)] if request.content else []
        await self.peer.send(head, *content, *ending)

    def abort(self) -> None:
        self._origin = None
        if self._peer:
            self._peer.abort()

    async def _connect(self, place: Place, proxy: str | None) -> None:
        self.abort()
        if proxy and not is_address(proxy):  # the message must not quote its password
            raise ConnectionError("it cannot use the proxy, which must be an http or https URL")
        tls = self._trusted if proxy and proxy.startswith("https") else None
        host, port = Place.of(proxy) if proxy else place
        reader, writer = await asyncio.open_connection(host, port, ssl=tls)
        self._peer = Peer(reader, writer, h11.CLIENT)


def _login(proxy: str) -> Headers:
    parts = urlsplit(proxy)
    if not parts.username:
        return []
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(login.encode()))]
