"""HTTP from many threads. A request outlasts a rate limit or a blip, and each try has a real deadline."""

import json
import queue
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import httpx
from tenacity import RetryCallState, Retrying, retry_if_result

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import Json
from oloproof_action.providers.errors import can_never_fit
from oloproof_action.providers.rate_limits import RateLimits, asked_wait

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
        return received.is_server_error or (
            received.status_code in (408, 429) and not can_never_fit(received)
        )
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


@dataclass(frozen=True)
class JsonRequest:
    url: httpx.URL | str
    body: Json
    headers: Mapping[str, str] = field(default_factory=dict)
    method: str = "POST"
    read_body: Callable[[httpx.Response, Iterator[bytes]], bytes] = read_whole


@dataclass(frozen=True)
class Exchange:
    """How a request ended. Neither time includes the pauses for a rate limit."""

    received: ResponseOrError  # by the last try; a response has been read whole
    retries: int
    trying_s: float
    waiting_s: float  # between tries


class HttpClient:
    def __init__(
        self, timeout_s: float, stopping: threading.Event, rate_limits: RateLimits, use_proxy: bool = True
    ) -> None:
        self.timeout_s = timeout_s
        self.stopping = stopping
        self.rate_limits = rate_limits
        self._use_proxy = use_proxy
        self._ssl_context = httpx.create_ssl_context()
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
        return _Tries(self, request, may_retry, is_temporary).run()

    def send_once(self, request: JsonRequest, timeout_s: float) -> ResponseOrError:
        """Make one try. It gets a thread, since httpx limits only each read, and a server can trickle."""
        finished: queue.SimpleQueue[ResponseOrError | Exception] = queue.SimpleQueue()

        def fetch() -> None:
            try:
                finished.put(self._fetch(request, timeout_s))
            except Exception as error:
                finished.put(error)

        threading.Thread(target=fetch, daemon=True).start()
        try:
            received = finished.get(timeout=timeout_s)
        except queue.Empty:
            return _timeout(timeout_s)
        if isinstance(received, httpx.Response | httpx.RequestError):
            return received
        raise received

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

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
        with self._borrow() as client:
            built = client.build_request(
                request.method, request.url, content=content, headers=headers, timeout=timeout_s
            )
            with closing(client.send(built, stream=True)) as response:
                body = request.read_body(response, chunks(response))
        response.headers.pop("content-encoding", None)  # the body is unpacked already
        return httpx.Response(response.status_code, headers=response.headers, content=body, request=built)

    @contextmanager
    def _borrow(self) -> Iterator[httpx.Client]:
        """Lend each call a client of its own. A shared one rescans all its connections at every request."""
        with self._lock:
            if not self._idle:
                self._idle.append(httpx.Client(verify=self._ssl_context, trust_env=self._use_proxy))
            client = self._idle.pop()
        try:
            yield client
        finally:
            with self._lock:
                self._idle.append(client)
            if self._closed:  # the run ended while this call was in flight
                self.close()


class _Tries:
    """The tries of one request."""

    def __init__(
        self,
        client: HttpClient,
        request: JsonRequest,
        may_retry: Callable[[], bool],
        is_temporary: Callable[[ResponseOrError], bool],
    ) -> None:
        self._client = client
        self._request = request
        self._may_retry = may_retry
        self._is_temporary = is_temporary
        self._rate_limit = client.rate_limits.of(httpx.URL(request.url))
        self._received: ResponseOrError = httpx.RequestError("the run ended before this call")
        self._sent_at = 0.0
        self._retries = 0
        self._blips = 0  # failed tries, apart from those that met a rate limit
        self._trying_s = 0.0
        self._waiting_s = 0.0

    def run(self) -> Exchange:
        retrying = Retrying(
            retry=retry_if_result(self._is_temporary),
            wait=self._next_wait,
            stop=self._should_stop,
            sleep=self._sleep,
            retry_error_callback=lambda state: None,
        )
        retrying(self._try)
        return Exchange(self._received, self._retries, self._trying_s, self._waiting_s)

    def _try(self) -> ResponseOrError:
        self._rate_limit.wait(self._client.stopping)
        if self._client.stopping.is_set():
            return self._received
        self._sent_at = time.monotonic()
        self._received = self._client.send_once(self._request, self._client.timeout_s)
        self._trying_s += time.monotonic() - self._sent_at
        if not self._is_rate_limited():
            self._rate_limit.note_accepted(self._sent_at)
        return self._received

    def _next_wait(self, state: RetryCallState) -> float:
        if self._is_rate_limited():
            return 0  # the endpoint's pause does the waiting
        asked = self._asked_wait()
        if asked is not None:
            return asked
        return _FIRST_WAIT_S * 2.0**self._blips * random.uniform(0.75, 1)

    def _should_stop(self, state: RetryCallState) -> bool:
        if self._client.stopping.is_set():
            return True
        if self._is_rate_limited():
            worth_it = self._rate_limit.note_refused(self._sent_at, time.monotonic(), self._asked_wait())
        else:
            self._blips += 1
            worth_it = self._has_tries_left() and self._has_time_for(state.upcoming_sleep)
        return not (worth_it and self._may_retry())

    def _sleep(self, seconds: float) -> None:
        self._retries += 1
        self._waiting_s += seconds
        self._client.stopping.wait(seconds)

    def _has_tries_left(self) -> bool:
        if self._asked_wait() is None:
            return self._blips < _MOST_TRIES
        return self._blips < _MOST_TRIES_WHEN_ASKED

    def _has_time_for(self, wait_s: float) -> bool:
        return self._trying_s + self._waiting_s + wait_s < self._client.timeout_s

    def _is_rate_limited(self) -> bool:
        return isinstance(self._received, httpx.Response) and self._received.status_code == 429

    def _asked_wait(self) -> float | None:
        if isinstance(self._received, httpx.Response):
            return asked_wait(self._received)
        return None


def _timeout(seconds: float) -> httpx.ReadTimeout:
    return httpx.ReadTimeout(f"no reply in {seconds:g} s")
