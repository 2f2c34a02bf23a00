"""HTTP from many threads. A request outlasts a rate limit or a blip, and each try has a real deadline."""

import json
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing
from typing import NamedTuple

import httpx
from msgspec import Struct

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import Json
from oloproof_action.providers.errors import asked_wait, can_never_fit
from oloproof_action.providers.rate_limits import RateLimits

_MOST_TRIES = 5
_MOST_TRIES_WHEN_ASKED = 20  # a server that says when to come back gets more than one that merely fails
_FIRST_WAIT_S = 0.25

ResponseOrError = httpx.Response | httpx.RequestError


class ResponseTooLarge(httpx.RequestError):
    def __init__(self) -> None:
        super().__init__(f"the response is over the limit of {MAX_OUTPUT_BYTES:,} bytes")


def is_temporary(received: ResponseOrError) -> bool:
    """Return whether the same request may well succeed in a moment."""
    if isinstance(received, httpx.Response):
        asks_for_patience = received.status_code in (408, 429) and not can_never_fit(received)
        return received.is_server_error or asks_for_patience
    # Not a read timeout: the server may still be working, and would be paid twice.
    return isinstance(received, httpx.NetworkError | httpx.ConnectTimeout | httpx.RemoteProtocolError)


def read_whole(response: httpx.Response, chunks: Iterator[bytes]) -> bytes:
    """Return the body, unless it is over the limit."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_OUTPUT_BYTES:
            raise ResponseTooLarge
    return bytes(body)


class JsonRequest(NamedTuple):
    url: httpx.URL | str
    body: Json
    headers: Mapping[str, str] = {}
    method: str = "POST"
    read_body: Callable[[httpx.Response, Iterator[bytes]], bytes] = read_whole


class Exchange(Struct):
    """How a request has fared. Neither time includes the pauses for a rate limit."""

    received: ResponseOrError  # by the last try; a response has been read whole
    retries: int = 0
    blips: int = 0  # failed tries, apart from those that met a rate limit
    trying_s: float = 0
    waiting_s: float = 0  # between tries


class HttpClient:
    def __init__(
        self, timeout_s: float, stopping: threading.Event, rate_limits: RateLimits, use_proxy: bool = True
    ) -> None:
        self._timeout_s = timeout_s
        self._stopping = stopping
        self._rate_limits = rate_limits
        self._use_proxy = use_proxy
        self._ssl_context = httpx.create_ssl_context()
        # Each call borrows a client of its own. A shared one rescans all its connections at every request.
        self._idle: list[httpx.Client] = []
        self._lock = threading.Lock()
        self._closed = False

    def send(
        self,
        request: JsonRequest,
        may_retry: Callable[[], bool],
        is_temporary: Callable[[ResponseOrError], bool] = is_temporary,
    ) -> Exchange:
        """Send the request until what comes back is not temporary, or tries or time run out.

        `may_retry` is asked before each further try, so that the budget can count it or refuse it.
        """
        rate_limit = self._rate_limits.of(str(request.url))
        exchange = Exchange(httpx.RequestError("the run ended before this call"))
        while rate_limit.wait_for_turn(self._stopping):
            sent_at = time.monotonic()
            received = exchange.received = self.send_once(request, self._timeout_s)
            exchange.trying_s += time.monotonic() - sent_at
            is_limited = isinstance(received, httpx.Response) and received.status_code == 429
            if not is_limited:
                rate_limit.note_accepted(sent_at)
            if self._stopping.is_set() or not is_temporary(received):
                break
            asked_s = asked_wait(received) if isinstance(received, httpx.Response) else None
            wait_s: float | None = 0  # under a rate limit, the endpoint's pause does the waiting
            if not is_limited:
                wait_s = self._wait_after_blip(exchange, asked_s)
            elif not rate_limit.note_refused(sent_at, time.monotonic(), asked_s):
                break
            if wait_s is None or not may_retry():
                break
            exchange.retries += 1
            exchange.waiting_s += wait_s
            self._stopping.wait(wait_s)
        return exchange

    def send_once(self, request: JsonRequest, timeout_s: float) -> ResponseOrError:
        """Make one try. It gets a thread, since httpx limits only each read, and a server can trickle."""
        response: Future[httpx.Response] = Future()

        def fetch() -> None:
            try:
                response.set_result(self._fetch(request, timeout_s))
            except Exception as error:
                response.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        try:
            return response.result(timeout_s)
        except TimeoutError:
            return _timeout(timeout_s)
        except httpx.RequestError as error:
            return error

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _wait_after_blip(self, exchange: Exchange, asked_s: float | None) -> float | None:
        """Count a failed try. Return the seconds until the next, or None if tries or time have run out."""
        wait_s, most_tries = asked_s, _MOST_TRIES_WHEN_ASKED
        if wait_s is None:
            wait_s = _FIRST_WAIT_S * 2.0**exchange.blips * random.uniform(0.75, 1)
            most_tries = _MOST_TRIES
        exchange.blips += 1
        has_time = exchange.trying_s + exchange.waiting_s + wait_s < self._timeout_s
        return wait_s if has_time and exchange.blips < most_tries else None

    def _fetch(self, request: JsonRequest, timeout_s: float) -> httpx.Response:
        deadline = time.monotonic() + timeout_s

        def chunks(response: httpx.Response) -> Iterator[bytes]:
            for chunk in response.iter_bytes():
                if time.monotonic() > deadline:
                    raise _timeout(timeout_s)
                yield chunk

        headers = httpx.Headers({"content-type": "application/json"})
        headers.update(request.headers)
        # Half a surrogate pair has no UTF-8, so it is written as JSON's escape for it.
        content = json.dumps(request.body, ensure_ascii=False).encode(errors="backslashreplace")
        client = self._borrow_client()
        try:
            built = client.build_request(
                request.method, request.url, content=content, headers=headers, timeout=timeout_s
            )
            with closing(client.send(built, stream=True)) as response:
                body = request.read_body(response, chunks(response))
        finally:
            self._idle.append(client)
            if self._closed:  # the run ended while this call was in flight
                self.close()
        response.headers.pop("content-encoding", None)  # the body is unpacked already
        return httpx.Response(response.status_code, headers=response.headers, content=body, request=built)

    def _borrow_client(self) -> httpx.Client:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            return httpx.Client(verify=self._ssl_context, trust_env=self._use_proxy)


def _timeout(seconds: float) -> httpx.ReadTimeout:
    return httpx.ReadTimeout(f"no reply in {seconds:g} s")
