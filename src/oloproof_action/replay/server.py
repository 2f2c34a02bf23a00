"""The relay's server: it opens connections to providers, and passes all others on untouched."""

import asyncio
import re
import socket
import threading
from urllib.parse import urlsplit

import h11

from oloproof_action.replay.addresses import OpenedPlaces, Place
from oloproof_action.replay.answering import answer, pass_on, refuse
from oloproof_action.replay.certificates import Certificates
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.network import Network
from oloproof_action.replay.peers import BROKEN, Downstream, ProxiedRequest, Upstream, bridge
from oloproof_action.replay.routes import Routes
from oloproof_action.replay.stand_ins import StandIns

_TLS_HANDSHAKE = b"\x16"
# How gRPC begins: with HTTP/2's preface, or with a ClientHello that offers no other protocol (RFC 7301).
_ONLY_HTTP_2 = re.compile(rb"^PRI |\x00\x10(\x00\x05\x00\x03|\x00\x0e\x00\x0c\x08grpc-exp)\x02h2")


class Server:
    """Serves on a thread of its own, from when it is made until it is closed."""

    def __init__(
        self,
        listener: socket.socket,
        routes: Routes,
        opened: OpenedPlaces,
        exchanges: Exchanges,
        network: Network,
        certificates: Certificates,
    ) -> None:
        self.failure: Exception | None = None
        self._routes = routes
        self._opened = opened
        self._exchanges = exchanges
        self._network = network
        self._certificates = certificates
        self._stand_ins = StandIns(certificates, network, exchanges)
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: None)  # a lost client is no line in our log
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(listener,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._listen(listener))

    async def _listen(self, listener: socket.socket) -> None:
        try:
            # Certificates load while the system starts, or the first request would be recorded as a slow one.
            self._trusted = self._certificates.trusting(self._certificates.all_roots)
            await asyncio.start_server(self._serve, sock=listener, backlog=socket.SOMAXCONN)
        except Exception as error:
            self.failure = error
            listener.close()  # or a request would wait for ever
        await self._closing.wait()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Downstream(reader, writer)
        upstream = Upstream(self._network, self._trusted)
        try:
            await self._serve_as_proxy(client, upstream)
            writer.close()
            await writer.wait_closed()
        except* BROKEN:
            pass
        except* Exception as errors:
            self.failure = errors.exceptions[0]
        finally:
            client.abort()
            upstream.abort()

    async def _serve_as_proxy(self, client: Downstream, upstream: Upstream) -> None:
        while head := await client.next_head():
            call = self._routes.call_of_login(dict(head.headers).get(b"proxy-authorization", b""))
            target = head.target.decode()
            if call is None:
                await refuse(client, 407, "This relay serves only the run that started it.")
            elif head.method == b"CONNECT":
                await self._connect(client, upstream, call, Place.of(f"//{target}"))
            elif target.startswith(("http://", "https://")):
                address = urlsplit(target)
                path = target.partition(f"//{address.netloc}")[2] or "/"
                request = await client.receive_request(head, address.scheme, Place.of(target), path)
                await self._serve_request(client, upstream, call, request)
            else:
                await refuse(client, 400, "This relay is a proxy, and needs a whole URL.")

    async def _connect(self, client: Downstream, upstream: Upstream, call: int, place: Place) -> None:
        await client.receive()  # the request's end
        client.writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        opener = self._routes.call_behind(client.port, call)
        stand_in = None
        async with client.peeking() as hello:
            scheme = "https" if hello.startswith(_TLS_HANDSHAKE) else "http"
            is_opened = place in self._opened and not _ONLY_HTTP_2.search(hello)
            if is_opened and scheme == "https":
                stand_in = await self._stand_ins.context_for(place)
                is_opened = stand_in is not None
        if not is_opened:
            await self._tunnel(client, upstream, opener, scheme, place)
            return
        if stand_in:
            if not self._stand_ins.is_checked(place):
                upstream.check = self._stand_ins.check_late
            await self._stand_ins.shake_hands(client, stand_in, place, opener)
        client.start_over()
        while head := await client.next_head():
            request = await client.receive_request(head, scheme, place, head.target.decode())
            await self._serve_request(client, upstream, call, request)

    async def _tunnel(
        self, client: Downstream, upstream: Upstream, call: int, scheme: str, place: Place
    ) -> None:
        if place not in self._opened or self._exchanges.may_tunnel(call, place.host):
            self._exchanges.note_tunnel(place.host)
            await upstream.tunnel(scheme, place)
            await bridge(client, upstream.peer)

    async def _serve_request(
        self, client: Downstream, upstream: Upstream, call: int, request: ProxiedRequest
    ) -> None:
        call = self._routes.call_behind(client.port, call)
        place = request.place
        if place in self._opened:
            written_as = self._opened.named.get(place, "")
            await answer(client, upstream, request, self._exchanges, call, written_as)
        else:
            self._exchanges.note_tunnel(place.host)
            await upstream.connect_for(request)
            await pass_on(client, upstream, request)
        if client.http.our_state is h11.SWITCHED_PROTOCOL:  # to a WebSocket
            self._exchanges.note_tunnel(place.host)
            await bridge(client, upstream.peer)
