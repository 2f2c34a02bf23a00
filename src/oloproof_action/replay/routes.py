"""The way into a relay: who may use it, and which call a request belongs to."""

import base64
import secrets
from contextlib import suppress
from pathlib import Path

from oloproof_action.sandbox.boot.oloproof_calls import UNKNOWN

HOST = "127.0.0.1"


class Routes:
    """The proxy's login is the call's number and a random password, which only our children are given."""

    def __init__(self, port: int, log: Path) -> None:
        self._port = port
        self._password = secrets.token_hex(16)
        self._log = log.open("rb", buffering=0)
        self._unread = b""
        self._calls: dict[int, int] = {}  # by the port that a connection comes from

    def variables(self, call: int = UNKNOWN) -> dict[str, str]:
        """Return the variables that lead a process to the relay, in the name of a call."""
        proxy = f"http://{call}:{self._password}@{HOST}:{self._port}"
        return dict.fromkeys(("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"), proxy)

    def call_of_login(self, proxy_authorization: bytes) -> int | None:
        """Return the call that a login names, or None if the login is not ours."""
        with suppress(ValueError):
            encoded = proxy_authorization.rpartition(b" ")[2]
            call, _, password = base64.b64decode(encoded).partition(b":")
            if secrets.compare_digest(password, self._password.encode()):
                return int(call)
        return None

    def call_behind(self, from_port: int, logged_in: int) -> int:
        """Return the call that a function's worker last noted for a connection, or else that of its login."""
        *lines, self._unread = (self._unread + self._log.read()).split(b"\n")
        for line in lines:
            port, call = line.split()
            self._calls[int(port)] = int(call)
        return max(logged_in, self._calls.pop(from_port, UNKNOWN))

    def close(self) -> None:
        self._log.close()
