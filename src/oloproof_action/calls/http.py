"""HTTP from many threads, with requests that outlast a rate limit or a blip, within a time limit."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import partial

import httpx

_ATTEMPTS = 5
_FIRST_WAIT_S = 0.25


class Clients:
    """One client for each call in flight: a shared one rescans all its connections at every request."""

    def __init__(self, timeout_s: float, use_proxy: bool = True) -> None:
        self._new = partial(
            httpx.Client, verify=httpx.create_ssl_context(), timeout=timeout_s, trust_env=use_proxy
        )
        self._idle: list[httpx.Client] = []
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def borrow(self) -> Iterator[httpx.Client]:
        with self._lock:
            client = self._idle.pop() if self._idle else self._new()
        try:
            yield client
        finally:
            with self._lock:
                self._idle.append(client)
            if self._closed:  # the run ended while this call was in flight
                self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()


def send(
    client: httpx.Client,
    request: httpx.Request,
    seconds: float,
    stopping: threading.Event,
    hopeless: Callable[[httpx.Response], bool] = lambda response: False,
    stream: bool = False,
    gone: Callable[[], bool] = lambda: False,
) -> httpx.Response:
    """The first response that is not worth retrying, or the last one that time allows."""
    deadline = time.monotonic() + seconds

    def waited(attempt: int, asked: float | None = None) -> bool:
        wait = _FIRST_WAIT_S * 2**attempt * random.uniform(0.75, 1) if asked is None else asked
        # A server that says when to come back gets more tries than one that merely fails.
        in_time = attempt + 1 < (_ATTEMPTS if asked is None else 4 * _ATTEMPTS)
        return in_time and time.monotonic() + wait < deadline and not stopping.wait(wait)

    attempt = 0
    while True:
        try:
            response = client.send(request, stream=stream)
        except (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError):
            # Not a read timeout: the server may still be working, and would be paid twice.
            if not waited(attempt) or gone():
                raise
        else:
            transient = response.status_code in (408, 429) or response.status_code >= 500
            if not transient or hopeless(response) or not waited(attempt, asked_wait(response)):
                return response
            response.close()
        attempt += 1


def asked_wait(response: httpx.Response) -> float | None:
    """How many seconds the server asks us to wait."""
    value = response.headers.get("retry-after", "")
    try:
        if "retry-after-ms" in response.headers:
            return max(0, float(response.headers["retry-after-ms"]) / 1000)
        is_date = ":" in value
        return max(0, parsedate_to_datetime(value).timestamp() - time.time() if is_date else float(value))
    except ValueError:
        return None
