"""An `http` system: a server that we start from the side's checkout, or one that is already up."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import httpx
from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import ABSENT, dig
from oloproof_action.errors import CannotRun
from oloproof_action.failures.origins import origin_of_own_status, origin_of_status
from oloproof_action.providers.http import (
    Exchange,
    HttpClient,
    JsonRequest,
    ResponseOrError,
    ResponseTooLarge,
    is_temporary,
    read_whole,
)
from oloproof_action.providers.parallel import each
from oloproof_action.providers.streams import read_events
from oloproof_action.records import Failure, Origin
from oloproof_action.sandbox.environment import hash_seed
from oloproof_action.sandbox.processes import Process, ending, filled, shown
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.suite.system import HttpSpec
from oloproof_action.systems.runners.event_streams import is_event_stream, join_events
from oloproof_action.systems.runners.runner import (
    CRASH,
    DROPPED,
    TOO_LARGE,
    Call,
    CallResult,
    OverLimit,
    as_printed,
    parse_json,
    timed_out,
)

_START_LIMIT_S = 120
_STOP_LIMIT_S = 1
_PING_LIMIT_S = 1
_DYING_LIMIT_S = 0.5  # its connections close a moment before its exit can be seen
_DYING_AT_ONCE_S = 0.05  # all that every answer in plain text can be kept waiting
_LOADING_WAIT_S = 0.25

_ports_given: set[int] = set()
_port_lock = threading.Lock()


class _Server(Struct):
    url: httpx.URL
    process: Process | None = None  # if we started it
    loading_until: float = 0  # many a server listens at once, and answers 503 until its model is loaded
    is_frozen: bool = False
    has_failed_a_call: bool = False  # by going down

    @property
    def is_loading(self) -> bool:
        return time.monotonic() < self.loading_until

    @property
    def is_down(self) -> bool:
        has_exited = self.process is not None and self.process.poll() is not None
        return self.is_frozen or has_exited

    def wait_if_dying(self, seconds: float = _DYING_LIMIT_S) -> None:
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(seconds)

    def is_worth_retrying(self, received: ResponseOrError) -> bool:
        if self.process is None:
            return is_temporary(received)
        if isinstance(received, httpx.NetworkError | httpx.RemoteProtocolError):
            self.wait_if_dying()
            if self.is_down:
                return False
        if isinstance(received, httpx.Response):
            return self.origin_of(received) is Origin.PROVIDER
        return isinstance(received, httpx.NetworkError | httpx.ConnectTimeout)  # as when its backlog is full

    def origin_of(self, received: ResponseOrError) -> Origin:
        """Return the origin of a failed request. Somebody else's server is a provider, and ours is not."""
        if isinstance(received, httpx.Response):
            origin_of = origin_of_own_status if self.process else origin_of_status
            return origin_of(received.status_code)
        if self.process is None and is_temporary(received):
            return Origin.PROVIDER
        return Origin.UNKNOWN


class _BodyReader:
    """Reads one call's responses. An event stream is joined as it comes, and only its answer is kept."""

    def __init__(self, output_path: str | None) -> None:
        self.streamed: CallResult | None = None
        self.has_length = False
        self._output_path = output_path

    def read(self, response: httpx.Response, chunks: Iterator[bytes]) -> bytes:
        self.has_length = "content-length" in response.headers or "transfer-encoding" in response.headers
        if not is_event_stream(response):
            return read_whole(response, chunks)
        self.streamed = join_events(read_events(chunks), self._output_path)
        return b""


class ServerRunner:
    """If our server dies or freezes, it is started again. For the calls in flight, see culprits.py."""

    def __init__(
        self, sandbox: Sandbox, spec: HttpSpec, timeout_s: float, output: str | None, seed: int
    ) -> None:
        if spec.start and "{port}" not in spec.url:
            raise CannotRun("http.url needs {port}, or both sides would call the same server.")
        resources = sandbox.resources
        self._sandbox = sandbox
        self._spec = spec
        self._timeout_s = timeout_s
        self._output = output  # the setting `system.output`
        self._hash_seed = hash_seed(seed)
        self._stopping = resources.stopping
        self._budget = resources.budget
        self._headers = {name: sandbox.expand(value) for name, value in spec.headers.items()}
        if spec.start:
            # An idle connection that the server closes would look like a request that it dropped.
            self._headers["connection"] = "close"
        use_proxy = not spec.start  # a proxy cannot reach our loopback
        self._client = HttpClient(timeout_s, resources.stopping, resources.rate_limits, use_proxy)
        self._log = sandbox.new_log()
        self._starting = threading.Lock()
        self._server: _Server | None = None

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        self._running_server()
        for call, result in each(calls, self._call, width, self._stopping):
            if width == 1:
                result = replace(result, lost_process=None)
            yield call, result

    def close(self) -> None:
        if self._server and self._server.process and not self._server.is_down:
            # It may have containers or files of its own to clear away.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self._server.process.pid, signal.SIGTERM)
                self._server.process.wait(_STOP_LIMIT_S)
        self._sandbox.stop_all()
        self._log.close()
        self._client.close()

    def _running_server(self) -> _Server:
        with self._starting:
            # One that died between calls fails the next, or a restart would hide its crash.
            if self._server is None or self._server.has_failed_a_call:
                self._server = self._start()
            return self._server

    def _start(self) -> _Server:
        port = _free_port()
        address = self._sandbox.expand(self._spec.url).replace("{port}", port)
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL as error:
            raise CannotRun(f"http.url is not a valid address: {self._sandbox.clean(str(error))}") from None
        if not self._spec.start:
            return _Server(url)
        command = filled(self._sandbox.for_side(self._spec.start), "{port}", port)
        process = self._sandbox.start(command, self._hash_seed, stdout=self._log, stderr=self._log)
        deadline = time.monotonic() + _START_LIMIT_S
        while process.poll() is None and time.monotonic() < deadline:
            if self._stopping.wait(0.02):
                break
            with suppress(OSError), socket.create_connection((url.host, int(port)), timeout=1):
                return _Server(url, process, loading_until=time.monotonic() + self._timeout_s)
        how_it_ended = ending(process.poll())
        message = f"http.start (`{shown(self._spec.start)}`) {how_it_ended} and never listened."
        raise CannotRun(message, self._sandbox.tail(self._log))

    def _call(self, call: Call) -> CallResult:
        server = self._running_server()
        was_loading = server.is_loading
        reader = _BodyReader(self._spec.output_path)
        request = JsonRequest(server.url, call.input, self._headers, self._spec.method, reader.read)
        exchange = self._send_once_loaded(server, request)
        if isinstance(exchange.received, httpx.RequestError):
            result = self._explain(server, exchange.received)
        elif reader.streamed:
            if reader.streamed.failure:
                server.wait_if_dying()
            result = self._blame_if_down(server, reader.streamed)
        elif reader.has_length:
            result = self._read(server, exchange.received)
        else:
            result = self._read_unless_cut_short(server, exchange.received)
        seconds = exchange.trying_s
        if not was_loading:
            seconds += exchange.waiting_s
        return replace(result, latency_ms=seconds * 1000, retries=exchange.retries)

    def _send_once_loaded(self, server: _Server, request: JsonRequest) -> Exchange:
        while True:
            exchange = self._client.send(request, self._may_retry, server.is_worth_retrying)
            if _kind_of(exchange.received) != "HTTP 503":
                server.loading_until = 0
            if not server.is_loading or self._stopping.wait(_LOADING_WAIT_S):
                return exchange
            self._budget.refund("system", exchange.retries)  # waiting for a server to start is not calling it

    def _may_retry(self) -> bool:
        return self._budget.allow("system")

    def _read_unless_cut_short(self, server: _Server, response: httpx.Response) -> CallResult:
        """Without a length, a reply that a crash has cut short ends as a whole one does."""
        result = self._read(server, response)
        if result.envelope is not None or not response.is_success:
            return result
        server.wait_if_dying(_DYING_LIMIT_S if result.failure else _DYING_AT_ONCE_S)
        if not server.is_down:
            return result
        return self._blame_if_down(server, CallResult(failure=Failure(DROPPED)))

    def _read(self, server: _Server, response: httpx.Response) -> CallResult:
        if not response.is_success:
            body = response.content.decode(errors="replace")
            return CallResult(failure=Failure(_kind_of(response), body, origin=server.origin_of(response)))
        is_json = "json" in response.headers.get("content-type", "")
        may_be_text = self._output and not self._spec.output_path
        if may_be_text and not is_json:
            return CallResult(as_printed(response.content))
        try:
            envelope = parse_json(response.content)
        except OverLimit as over:
            return CallResult(failure=over.failure)
        except ValueError as error:
            if may_be_text:
                return CallResult(as_printed(response.content))
            message = f"the response is not JSON: {error}. For plain text, set system.output to text"
            return CallResult(failure=Failure("not JSON", message))
        output = dig(envelope, self._spec.output_path)
        if output is ABSENT:
            failure = Failure("no output", f"the response has nothing at {self._spec.output_path}")
            return CallResult(failure=failure, envelope=envelope)
        return CallResult(output, envelope=envelope)

    def _explain(self, server: _Server, error: httpx.RequestError) -> CallResult:
        """Return the failure of a call that got no response."""
        if isinstance(error, ResponseTooLarge):
            return CallResult(failure=TOO_LARGE)
        if isinstance(error, httpx.TimeoutException):
            self._stop_if_frozen(server)
            failure = timed_out(self._timeout_s)
        else:
            printed = self._sandbox.tail(self._log)
            origin = server.origin_of(error)
            failure = Failure(_kind_of(error), str(error), detail=printed, origin=origin)
        return self._blame_if_down(server, CallResult(failure=failure))

    def _blame_if_down(self, server: _Server, result: CallResult) -> CallResult:
        """Return the result or, if it failed because our server went down, one that says so."""
        if result.failure is None or server.process is None or not server.is_down:
            return result
        server.has_failed_a_call = True
        failure = timed_out(self._timeout_s)
        if not server.is_frozen:
            message = f"the server {ending(server.process.wait())}"
            failure = Failure(CRASH, message, detail=self._sandbox.tail(self._log))
        return CallResult(failure=failure, lost_process=server.process.pid)

    def _stop_if_frozen(self, server: _Server) -> None:
        """Stop our server if it does not react. One hung call blocks a single thread or an event loop."""
        if server.process is None:
            return
        ping = JsonRequest(server.url.join("/"), None, {"connection": "close"}, "OPTIONS")
        if isinstance(self._client.send_once(ping, _PING_LIMIT_S), httpx.TimeoutException):
            server.is_frozen = True
            self._sandbox.processes.stop(server.process)


def _kind_of(received: ResponseOrError) -> str:
    if isinstance(received, httpx.Response):
        return f"HTTP {received.status_code}"
    if isinstance(received, httpx.RemoteProtocolError):
        return DROPPED
    return "connection"


def _free_port() -> str:
    """Return a port that was never given out before, or one side could find the other's server on it."""
    with _port_lock:
        while True:
            with socket.create_server(("127.0.0.1", 0)) as reserved:
                port = reserved.getsockname()[1]
            if port not in _ports_given:
                _ports_given.add(port)
                return str(port)
