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

import httpx

from oloproof_action.calls.http import Clients, send
from oloproof_action.calls.parallel import each
from oloproof_action.errors import CannotRun
from oloproof_action.observe.runners.replies import TOO_DEEP, TOO_LARGE, Reply, TooDeep, parse, timed_out
from oloproof_action.observe.sandbox.sandbox import Process, Sandbox, ending, filled, shown
from oloproof_action.records import Failure
from oloproof_action.suite.limits import MAX_OUTPUT_BYTES
from oloproof_action.suite.system import HttpSpec
from oloproof_action.values import ABSENT, Json, dig

_START_LIMIT_S = 120
_STOP_LIMIT_S = 1
_PING_LIMIT_S = 1

_ports_given: set[int] = set()
_port_lock = threading.Lock()


@dataclass
class _Address:
    url: httpx.URL
    process: Process | None = None  # if we started it
    loading_until: float = 0  # many a server listens at once, and answers 503 until its model is loaded
    frozen: bool = False

    @property
    def down(self) -> bool:
        return self.frozen or (self.process is not None and self.process.poll() is not None)


def _free_port() -> str:
    """Never one that was given out before, or one side could find the other's server on it."""
    with _port_lock:
        while True:
            with socket.create_server(("127.0.0.1", 0)) as reserved:
                if (port := reserved.getsockname()[1]) not in _ports_given:
                    _ports_given.add(port)
                    return str(port)


def _is_frozen(client: httpx.Client, url: httpx.URL) -> bool:
    """One hung call stops a server that has one thread or a blocked event loop. Any reaction shows life."""
    try:
        client.options(url.join("/"), timeout=_PING_LIMIT_S)
    except httpx.RequestError as error:
        return isinstance(error, httpx.TimeoutException)
    return False


class Server:
    """If our server dies or freezes, it is started again and each call in flight is made again, alone."""

    def __init__(self, sandbox: Sandbox, spec: HttpSpec, width: int, timeout_s: float) -> None:
        if spec.start and "{port}" not in spec.url:
            raise CannotRun("http.url needs {port}, or both sides would call the same server.")
        self._sandbox, self._spec, self._width, self._timeout_s = sandbox, spec, width, timeout_s
        self._stopping = sandbox.resources.stopping
        self._headers = {name: sandbox.expand(value) for name, value in spec.headers.items()}
        self._clients = Clients(timeout_s, use_proxy=not spec.start)  # a proxy cannot reach our loopback
        self._log = sandbox.new_file()
        self._starting = threading.Lock()
        self._address: _Address | None = None

    def run(self, inputs: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Reply]]:
        self._running()
        suspects = []
        for numbered, (reply, went_down) in each(inputs, self._call, self._width, self._stopping):
            if went_down and self._width > 1:
                suspects.append(numbered)
            else:
                yield numbered[0], reply
        allowed = (numbered for numbered in suspects if self._sandbox.resources.budget.allow("system"))
        yield from ((key, reply) for (key, _), (reply, _) in each(allowed, self._call, 1, self._stopping))

    def close(self) -> None:
        if self._address and (process := self._address.process) and process.poll() is None:
            # It may have containers or files of its own to clear away.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_STOP_LIMIT_S)
        self._sandbox.close()
        self._log.close()
        self._clients.close()

    def _running(self) -> _Address:
        with self._starting:
            if self._address is None or self._address.down:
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
                return _Address(url, process, time.monotonic() + self._timeout_s)
        message = f"http.start (`{shown(self._spec.start)}`) {ending(process.poll())} and never listened."
        raise CannotRun(message, self._sandbox.tail(self._log))

    def _call(self, numbered: tuple[int, Json]) -> tuple[Reply, bool]:
        """The reply, and whether it failed because the server went down."""
        address = self._running()
        with self._clients.borrow() as client:
            try:
                return self._ask_once_loaded(client, address, numbered[1]), False
            except httpx.TimeoutException:
                if address.process and _is_frozen(client, address.url):
                    address.frozen = True
                    self._sandbox.stop(address.process)
                return timed_out(self._timeout_s), address.down
            except httpx.RequestError as error:
                if address.process and address.down:
                    why = f"the server {ending(address.process.wait())}"
                    return Reply(failure=Failure("crash", why, detail=self._sandbox.tail(self._log))), True
                return Reply(failure=Failure("connection", str(error))), False

    def _ask_once_loaded(self, client: httpx.Client, address: _Address, value: Json) -> Reply:
        while True:
            reply = self._ask(client, address, value)
            if not (reply.failure and reply.failure.kind == "HTTP 503"):
                address.loading_until = 0
            if time.monotonic() > address.loading_until or self._stopping.wait(0.25):
                return reply

    def _ask(self, client: httpx.Client, address: _Address, value: Json) -> Reply:
        request = client.build_request(self._spec.method, address.url, json=value, headers=self._headers)
        body = bytearray()
        response = send(
            client, request, self._timeout_s, self._stopping, stream=True, gone=lambda: address.down
        )
        with closing(response):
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
            whole = parse(bytes(body))
        except TooDeep:
            return Reply(failure=TOO_DEEP)
        except ValueError as error:
            return Reply(failure=Failure("not JSON", f"the response is not JSON: {error}"))
        if (output := dig(whole, self._spec.output_path)) is ABSENT:
            return Reply(
                failure=Failure("no output", f"the response has nothing at {self._spec.output_path}")
            )
        return Reply(output, None, response.elapsed.total_seconds() * 1000, whole)
