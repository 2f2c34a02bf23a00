"""The relay's server: it opens connections to providers, and passes all others on untouched."""

import asyncio
import re
import socket
import ssl
import threading

import h11

from oloproof_action.replay.addresses import OpenedPlaces, Place
from oloproof_action.replay.answering import answer, pass_on, refuse
from oloproof_action.replay.certificates import Certificates, Roots
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.network import Network
from oloproof_action.replay.peers import BROKEN, Downstream, ProxiedRequest, Upstream, bridge
from oloproof_action.replay.routes import Routes

_URL = re.compile(r"(https?)://[^/?]+")
_TLS_HANDSHAKE = b"\x16"
_LONGEST_CHECK_S = 3  # of a host's certificate, while a client waits to connect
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
        self._stand_ins: dict[Place, asyncio.Task[ssl.SSLContext | None]] = {}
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
            self._trusted = self._certificates.trusting(self._certificates.all_roots)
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
        opener = max(call, self._routes.call_that_wrote(client.port))
        async with client.peeking() as hello:
            scheme = "https" if hello.startswith(_TLS_HANDSHAKE) else "http"
            is_opened = place in self._opened and not _ONLY_HTTP_2.search(hello)
            stand_in = await self._stand_in_for(place) if is_opened and scheme == "https" else None
        if stand_in:
            await self._shake_hands(client, stand_in, opener, place)
        elif scheme == "https" or not is_opened:
            if place not in self._opened or self._exchanges.may_tunnel(opener, place.host):
                self._exchanges.note_tunnel(place.host)
                await upstream.tunnel(scheme, place)
                await bridge(client, upstream.peer)
            return
        client.start_over()
        while head := await client.next_head():
            request = ProxiedRequest(
                head, scheme, place, head.target.decode(), await client.receive_content()
            )
            await self._serve_request(client, upstream, call, request)

    async def _stand_in_for(self, place: Place) -> ssl.SSLContext | None:
        """Return the TLS with which the relay opens a place, or None if only the host's own will do."""
        if not self._believes_us.get(place, True):
            return None
        if place not in self._stand_ins:
            self._stand_ins[place] = asyncio.create_task(self._new_stand_in(place))
        return await self._stand_ins[place]

    async def _new_stand_in(self, place: Place) -> ssl.SSLContext | None:
        accepting: list[Roots] = []
        try:
            async with asyncio.timeout(_LONGEST_CHECK_S):
                for roots in self._certificates.clients_roots:
                    if any(fewer <= roots for fewer in accepting) or await self._accepts(roots, place):
                        accepting.append(roots)
        except BROKEN:  # recordings are of use without the host, and a request to it will name the cause
            accepting = self._certificates.clients_roots
        if not accepting:
            self._exchanges.note_distrust(place.host)
            return None
        return self._certificates.standing_in_for(place.host, accepting)

    async def _accepts(self, roots: Roots, place: Place) -> bool:
        """Return whether a client with these roots would accept the host's certificate."""
        if self._exchanges.is_shut_off:
            return True
        upstream = Upstream(self._network, self._certificates.trusting(roots))
        try:
            await upstream.secure(place)
        except ssl.SSLCertVerificationError:
            return False
        finally:
            upstream.abort()
        return True

    async def _shake_hands(
        self, client: Downstream, stand_in: ssl.SSLContext, call: int, place: Place
    ) -> None:
        """Open a connection. A client with roots of its own refuses, and gets a tunnel from then on."""
        is_believed = self._believes_us.get(place)
        # They are marked beforehand, since a call may end before we have heard of its refusal.
        logs = [] if is_believed else self._exchanges.logs_behind(call)
        for log in logs:
            log.unfinished_handshakes += 1
        try:
            await client.writer.start_tls(stand_in)
        except OSError as error:
            if isinstance(error, ssl.SSLError) or not is_believed:
                self._believes_us[place] = False
                self._exchanges.note_distrust(place.host)
            raise
        for log in logs:
            log.unfinished_handshakes -= 1
        self._believes_us.setdefault(place, True)

    async def _serve_request(
        self, client: Downstream, upstream: Upstream, call: int, request: ProxiedRequest
    ) -> None:
        call = max(call, self._routes.call_that_wrote(client.port))
        if request.place in self._opened:
            await answer(
                client, upstream, request, self._exchanges, call, self._opened.named.get(request.place, "")
            )
        else:
            self._exchanges.note_tunnel(request.place.host)
            await pass_on(client, upstream, request)
        if client.http.our_state is h11.SWITCHED_PROTOCOL:  # to a WebSocket
            self._exchanges.note_tunnel(request.place.host)
            await bridge(client, upstream.peer)
