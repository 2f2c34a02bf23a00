"""The addresses that lead to a relay, and which provider and call a request to one of them is for."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from oloproof_action.sandbox.boot.oloproof_calls import UNKNOWN

HOST = "127.0.0.1"


class Routes:
    """Only a path that holds their random token leads anywhere."""

    def __init__(self, addresses: Mapping[str, str], port: int, connections: Path) -> None:
        self._addresses = {name: urlsplit(address) for name, address in addresses.items()}
        self.origins = [f"{parts.scheme}://{parts.netloc}" for parts in self._addresses.values()]
        self._port = port
        self._token = secrets.token_hex(12)
        self._connections = _ConnectionLog(connections)

    def addresses(self, call: int = UNKNOWN) -> dict[str, str]:
        """Return the variables that lead to the relay. Each keeps its real path, which some clients read."""
        variables = {}
        for index, (name, real) in enumerate(self._addresses.items()):
            path = f"/{self._token}_{index}_{call}{real.path}"
            variables[name] = real._replace(scheme="http", netloc=f"{HOST}:{self._port}", path=path).geturl()
        return variables

    def settings(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Return all that a side's environment needs. A proxy could not reach our loopback."""
        bypassed = environ.get("no_proxy") or environ.get("NO_PROXY")
        no_proxy = "*" if bypassed == "*" else ",".join(filter(None, [bypassed, HOST]))
        connections = f"{self._port}:{self._connections.path}"
        return self.addresses() | {
            "NO_PROXY": no_proxy,
            "no_proxy": no_proxy,
            "OLOPROOF_CONNECTIONS": connections,
        }

    def follow(self, raw_path: str, from_port: int) -> tuple[str, int] | None:
        """Return the real URL and the call, for a path that we gave out."""
        first, separator, rest = raw_path.removeprefix("/").partition("?")
        mark, slash, path = first.partition("/")
        with suppress(ValueError, IndexError):
            token, index, call = mark.split("_")
            if secrets.compare_digest(token.encode(), self._token.encode()):
                url = self.origins[int(index)] + slash + path + separator + rest
                return url, max(int(call), self._connections.call_from(from_port))
        return None

    def close(self) -> None:
        self._connections.close()


def redirected(location: str, real_url: str, raw_path: str) -> str:
    """Return where a redirect should send the system: back to the relay, if it stays with the provider."""
    origin, target = urlsplit(real_url), urlsplit(urljoin(real_url, location))
    if (target.scheme, target.netloc.rpartition("@")[2]) != (origin.scheme, origin.netloc.rpartition("@")[2]):
        return location
    mark = raw_path.partition("?")[0].split("/")[1]
    return target._replace(scheme="", netloc="", path=f"/{mark}{target.path}").geturl()


class _ConnectionLog:
    """The file in which a function's worker notes the call behind each connection, before it connects."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("rb", buffering=0)
        self._unread = b""
        self._calls: dict[int, int] = {}  # by port

    def call_from(self, from_port: int) -> int:
        *lines, self._unread = (self._unread + self._file.read()).split(b"\n")
        for line in lines:
            port, call = line.split()
            self._calls[int(port)] = int(call)
        return self._calls.pop(from_port, UNKNOWN)

    def close(self) -> None:
        self._file.close()
