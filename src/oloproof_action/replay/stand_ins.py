"""Whether the relay can take a host's place in a client's TLS, and with which certificate."""

import asyncio
import ssl

from oloproof_action.replay.addresses import Place
from oloproof_action.replay.certificates import Certificates, Roots
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.network import Network
from oloproof_action.replay.peers import BROKEN, Downstream, Upstream

_LONGEST_CHECK_S = 3  # of a host's certificate, while a client waits to connect


class StandIns:
    def __init__(self, certificates: Certificates, network: Network, exchanges: Exchanges) -> None:
        self._certificates = certificates
        self._network = network
        self._exchanges = exchanges
        self._contexts: dict[Place, asyncio.Task[ssl.SSLContext | None]] = {}
        self._accepting: dict[Place, list[Roots]] = {}  # the roots that accept each host that was checked
        self._is_believed: dict[Place, bool] = {}  # whether the system took our certificate for the place

    async def context_for(self, place: Place) -> ssl.SSLContext | None:
        """Return the TLS with which the relay opens a place, or None if only the host's own will do."""
        if not self._is_believed.get(place, True):
            return None
        if place not in self._contexts:
            self._contexts[place] = asyncio.create_task(self._new_context(place))
        return await self._contexts[place]

    def is_checked(self, place: Place) -> bool:
        return place in self._accepting

    async def check_late(self, place: Place) -> None:
        """Raise ConnectionError unless every client trusts a host that was opened to all, unchecked."""
        if await self._check(place) != self._certificates.clients_roots:
            self._contexts.pop(place, None)  # so the next connection tells this client from the others
            raise ConnectionError("the system may not trust its certificate")

    async def shake_hands(self, client: Downstream, context: ssl.SSLContext, place: Place, call: int) -> None:
        """Open a connection. A client with roots of its own refuses, and gets a tunnel from then on."""
        is_believed = self._is_believed.get(place)
        # The logs are marked beforehand, since a call may end before we have heard of its refusal.
        logs = [] if is_believed else self._exchanges.logs_behind(call)
        for log in logs:
            log.unfinished_handshakes += 1
        try:
            await client.writer.start_tls(context)
        except OSError as error:
            if isinstance(error, ssl.SSLError) or not is_believed:
                self._is_believed[place] = False
                self._exchanges.note_distrust(place.host)
            raise
        for log in logs:
            log.unfinished_handshakes -= 1
        self._is_believed.setdefault(place, True)

    async def _new_context(self, place: Place) -> ssl.SSLContext | None:
        try:
            async with asyncio.timeout(_LONGEST_CHECK_S):
                accepting = await self._check(place)
        except BROKEN:  # recordings are of use without the host, and `check_late` guards any request to it
            accepting = self._certificates.clients_roots
        if not accepting:
            self._exchanges.note_distrust(place.host)
            return None
        return self._certificates.standing_in_for(place.host, accepting)

    async def _check(self, place: Place) -> list[Roots]:
        """Return the clients' roots that accept the host's certificate."""
        if place not in self._accepting:
            accepting: list[Roots] = []
            for roots in self._certificates.clients_roots:
                if any(map(roots.issuperset, accepting)) or await self._would_accept(roots, place):
                    accepting.append(roots)
            self._accepting[place] = accepting
        return self._accepting[place]

    async def _would_accept(self, roots: Roots, place: Place) -> bool:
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
