"""The proxy on loopback through which one side's system reaches its providers."""

import os
import socket
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from oloproof_action.replay.addresses import OpenedPlaces
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.network import Network
from oloproof_action.replay.routes import HOST, Routes
from oloproof_action.resources import Resources
from oloproof_action.suite.system import SystemSpec


class Relay:
    """Serves from when it is made until it is closed. Make it once the system's files are checked out."""

    def __init__(
        self,
        exchanges: Exchanges,
        spec: SystemSpec,
        environ: Mapping[str, str],
        cwd: Path,
        resources: Resources,
    ) -> None:
        # Their libraries are slow to import, and a run without replay has no use for them.
        from oloproof_action.replay.certificates import Certificates
        from oloproof_action.replay.server import Server

        opened, network = OpenedPlaces(spec, environ), Network(environ)
        with ExitStack() as stack:
            # Beside the scratch folder, which the sandbox's user cannot enter.
            temporary = tempfile.TemporaryDirectory(prefix="oloproof-", dir=resources.scratch.parent)
            folder = Path(stack.enter_context(temporary))
            folder.chmod(0o711)
            log = _new_log(folder, resources.host.sandbox_user)
            listener = stack.enter_context(socket.create_server((HOST, 0), backlog=socket.SOMAXCONN))
            port = listener.getsockname()[1]
            certificates = Certificates(environ, cwd, folder)
            self._routes = stack.enter_context(closing(Routes(port, log)))
            self._server = Server(listener, self._routes, opened, exchanges, network, certificates)
            stack.callback(self._server.close)
            self._cleanup = stack.pop_all()
        no_proxy = _no_proxy(network, opened)
        self.settings = {  # all that the system's environment needs
            **self._routes.variables(),
            **certificates.variables,
            "NO_PROXY": no_proxy,
            "no_proxy": no_proxy,
            "NODE_USE_ENV_PROXY": "1",
            "OLOPROOF_CONNECTIONS": f"{port}:{log}",
            "OLOPROOF_OPENED": " ".join(opened.patterns()),
        }

    def variables(self, call: int) -> dict[str, str]:
        """Return the settings that differ for a process which makes only this call."""
        return self._routes.variables(call)

    def check(self) -> None:
        """Raise whatever went wrong in the server, of which the system saw only a closed connection."""
        if self._server.failure:
            raise self._server.failure

    def close(self) -> None:
        self._cleanup.close()


def _new_log(folder: Path, user: int | None) -> Path:
    log = folder / "connections"
    log.touch(0o600)
    if user is not None:
        os.chown(log, user, user)
    return log


def _no_proxy(network: Network, opened: OpenedPlaces) -> str:
    """Return what the system reaches without the relay: what it did without a proxy, and its own machine."""
    entries = dict.fromkeys([*network.not_proxied, "localhost", HOST])
    return ",".join(entry for entry in entries if not opened.are_hidden_by(entry))
