"""An `http` system: a server that we start from the side's checkout, or one that is already up."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

import httpx

from oloproof_action.errors import CannotRun
from oloproof_action.observe.parallel import each
from oloproof_action.observe.replies import TOO_DEEP, TOO_LARGE, Reply, TooDeep, parse, timed_out
from oloproof_action.observe.retry import send
from oloproof_action.observe.sandbox import Process, Sandbox, ending, filled, shown
from oloproof_action.records import Failure
from oloproof_action.suite.limits import MAX_OUTPUT_BYTES
from oloproof_action.suite.system import HttpSpec
from oloproof_action.values import ABSENT, Json, dig

_START_LIMIT_S = 120
_STOP_LIMIT_S = 1

_ports_given: set[int] = set()
_port_lock = threading.Lock()


@dataclass(frozen=True)
class _Address:
    url: httpx.URL
    process: Process | None = None


def _free_port() -> str:
    """Never one that was given out before, or one side could find the other's server on it."""
    with _port_lock:
        while True:
            with socket.create_server(("127.0.0.1", 0)) as reserved:
                if (port := reserved.getsockname()[1]) not in _ports_given:
                    _ports_given.add(port)
                    return str(port)


class Server:
    """If a server that we started dies, it is started again and its calls in flight are made again, alone."""

    def __init__(self, sandbox: Sandbox, spec: HttpSpec, width: int, timeout_s: float) -> None:
        if spec.start and "{port}" not in spec.url:
            raise CannotRun("http.url needs {port}, or both sides would call the same server.")
        self._sandbox, self._spec, self._width, self._timeout_s = sandbox, spec, width, timeout_s
        self._stopping = sandbox.resources.stopping
        self._headers = {name: sandbox.expand(value) for name, value in spec.headers.items()}
        self._tls = httpx.create_ssl_context()
        self._idle: SimpleQueue[httpx.Client] = SimpleQueue()  # one client's pool is slow under many threads
        self._log = sandbox.new_file()
        self._starting = threading.Lock()
        self._address: _Address | None = None

    def run(self, inputs: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Reply]]:
        self._running()
        suspects = []
        for numbered, reply in each(inputs, self._call, self._width, self._stopping):
            if reply.failure and reply.failure.kind == "crash" and self._width > 1:
                suspects.append(numbered)
            else:
                yield numbered[0], reply
        allowed = (numbered for numbered in suspects if self._sandbox.resources.budget.allow("system"))
        yield from ((key, reply) for (key, _), reply in each(allowed, self._call, 1, self._stopping))

    def close(self) -> None:
        if self._address and (process := self._address.process) and process.poll() is None:
            # It may have containers or files of its own to clear away.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_STOP_LIMIT_S)
        self._sandbox.close()
        self._log.close()
        while not self._idle.empty():
            self._idle.get().close()

    def _running(self) -> _Address:
        with self._starting:
            if self._address is None or (self._address.process and self._address.process.poll() is not None):
                self._address = self._start()
            return self._address

    def _start(self) -> _Address:
        port = _free_port()
        try:
            url = httpx.URL(self._sandbox.expand(self._spec.url).replace("{port}", port))
        except httpx.InvalidURL as error:
            raise CannotRun(f"http.url is not a valid address: {self._sandbox.clean(str(error))}") from None
        if not self._spec.start:
            return _Address(url)
        process = self._sandbox.start(
            filled(self._spec.start, "{port}", port), stdout=self._log, stderr=self._log
        )
        deadline = time.monotonic() + _START_LIMIT_S
        while process.poll() is None and time.monotonic() < deadline and not self._stopping.wait(0.02):
            with suppress(OSError), socket.create_connection((url.host, int(port)), timeout=1):
                return _Address(url, process)
        message = f"http.start (`{shown(self._spec.start)}`) {ending(process.poll())} and never listened."
        raise CannotRun(message, self._sandbox.tail(self._log))

    def _call(self, numbered: tuple[int, Json]) -> Reply:
        address = self._running()
        try:
            client = self._idle.get_nowait()
        except Empty:
            # A proxy cannot reach a server on our own loopback.
            client = httpx.Client(
                verify=self._tls, timeout=self._timeout_s, trust_env=address.process is None
            )
        try:
            return self._ask(client, address.url, numbered[1])
        except httpx.TimeoutException:
            return timed_out(self._timeout_s)
        except httpx.RequestError as error:
            if address.process and (code := address.process.poll()) is not None:
                return Reply(
                    failure=Failure(
                        "crash", f"the server {ending(code)}", detail=self._sandbox.tail(self._log)
                    )
                )
            return Reply(failure=Failure("connection", str(error)))
        finally:
            self._idle.put(client)

    def _ask(self, client: httpx.Client, url: httpx.URL, value: Json) -> Reply:
        request = client.build_request(self._spec.method, url, json=value, headers=self._headers)
        body = b""
        with closing(send(client, request, self._timeout_s, self._stopping, stream=True)) as response:
            deadline = time.monotonic() + self._timeout_s
            for part in response.iter_bytes():
                body += part
                if len(body) > MAX_OUTPUT_BYTES:
                    return Reply(failure=TOO_LARGE)
                if time.monotonic() > deadline:
                    return timed_out(self._timeout_s)
        if not response.is_success:
            failure = Failure(f"HTTP {response.status_code}", body.decode(errors="replace"))
            return Reply(failure=failure)
        try:
            whole = parse(body)
        except TooDeep:
            return Reply(failure=TOO_DEEP)
        except ValueError as error:
            return Reply(failure=Failure("not JSON", f"the response is not JSON: {error}"))
        if (output := dig(whole, self._spec.output_path)) is ABSENT:
            return Reply(
                failure=Failure("no output", f"the response has nothing at {self._spec.output_path}")
            )
        return Reply(output, None, response.elapsed.total_seconds() * 1000, whole)
