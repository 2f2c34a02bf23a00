"""The loopback address that a system takes for its provider, and the server behind it."""

import socket
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.network import Network
from oloproof_action.replay.routes import HOST, Routes

if TYPE_CHECKING:
    from oloproof_action.replay.server import Server


class _Listener(socket.socket):
    """Keeps a long queue, whatever asyncio asks for: it has one number for that and for how many it takes."""

    def listen(self, backlog: int = 0, /) -> None:
        super().listen(socket.SOMAXCONN)


class Relay:
    """Serves one side. Its server starts while the system does, and a request that is early waits for it."""

    def __init__(
        self,
        exchanges: Exchanges,
        addresses: Mapping[str, str],
        network: Network,
        connections: Path,
    ) -> None:
        self.network = network
        self._listener = _Listener()
        self._listener.bind((HOST, 0))
        self._listener.listen()
        self.routes = Routes(addresses, self._listener.getsockname()[1], connections)
        self._starter = ThreadPoolExecutor(1)
        self._starting = self._starter.submit(self._start_server, exchanges, network)

    def wait_until_serving(self) -> None:
        """Wait for the server, and raise whatever kept it from starting."""
        self._starting.result()

    def close(self) -> None:
        self._starter.shutdown()
        if not self._starting.exception():
            self._starting.result().close()
        self.routes.close()

    def _start_server(self, exchanges: Exchanges, network: Network) -> "Server":
        try:
            # The server library is slow to import, and a run without replay has no use for it.
            from oloproof_action.replay.server import Server

            return Server(self._listener, self.routes, exchanges, network)
        except BaseException:
            self._listener.close()  # or a request at start-up would wait for ever
            raise
