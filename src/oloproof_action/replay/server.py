"""The relay's server: it opens connections to providers, and passes all others on untouched."""

import asyncio
import re
import socket
import ssl
import threading

import h11

from oloproof_action.replay.addresses import OpenedPlaces, Place
from oloproof_action.replay.answering import answer, pass_on, refuse
from oloproof_action.replay.certificates import Certificates
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.network import Network
from oloproof_action.replay.peers import BROKEN, Downstream, ProxiedRequest, Upstream, bridge
from oloproof_action.replay.routes import Routes

_URL = re.compile(r"(https?)://[^/?]+")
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
        self._believes_us: dict[Place, bool] = {}  # whether the system took our certificate for it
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
            self._trusted = self._certificates.upstream()
            await asyncio.start_server(self._serve, sock=listener, backlog=socket.SOMAXCONN)
        except Exception as error:
            self.failure = error
            listener.close()  # or a request would wait for ever
        await self._closing.wait()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client, upstream = Downstream(reader, writer), Upstream(self._network, self._trusted)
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
            elif origin := _URL.match(target):
                path = target[origin.end() :] or "/"
                request = ProxiedRequest(
                    head, origin[1], Place.of(target), path, await client.receive_content()
                )
                await self._serve_request(client, upstream, call, request)
            else:
                await refuse(client, 400, "This relay is a proxy, and needs a whole URL.")

    async def _connect(self, client: Downstream, upstream: Upstream, call: int, place: Place) -> None:
        await client.receive()  # the request's end
        client.writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        hello = await client.peek()
        scheme = "https" if hello.startswith(_TLS_HANDSHAKE) else "http"
        can_be_opened = self._believes_us.get(place, True) and not _ONLY_HTTP_2.search(hello)
        if place not in self._opened or not can_be_opened:
            self._exchanges.note_tunnel(max(call, self._routes.call_that_wrote(client.port)), place.host)
            await upstream.tunnel(scheme, place)
            await bridge(client, upstream.peer)
            return
        if scheme == "https":
            await self._stand_in_for(place, client)
        client.start_over()
        while head := await client.next_head():
            request = ProxiedRequest(
                head, scheme, place, head.target.decode(), await client.receive_content()
            )
            await self._serve_request(client, upstream, call, request)

    async def _stand_in_for(self, place: Place, client: Downstream) -> None:
        try:
            await client.writer.start_tls(self._certificates.standing_in_for(place.host))
        except OSError as error:
            # A client with authorities of its own says so or hangs up. It gets a tunnel when it tries again.
            if isinstance(error, ssl.SSLError) or place not in self._believes_us:
                self._believes_us[place] = False
                self._exchanges.note_distrust(place.host)
            raise
        self._believes_us.setdefault(place, True)

    async def _serve_request(
        self, client: Downstream, upstream: Upstream, call: int, request: ProxiedRequest
    ) -> None:
        call = max(call, self._routes.call_that_wrote(client.port))
        if request.place in self._opened:
            await answer(client, upstream, request, self._exchanges, call)
        else:
            self._exchanges.note_tunnel(call, request.place.host)
            await pass_on(client, upstream, request)
        if client.http.our_state is h11.SWITCHED_PROTOCOL:  # to a WebSocket
            self._exchanges.note_tunnel(call, request.place.host)
            await bridge(client, upstream.peer)
