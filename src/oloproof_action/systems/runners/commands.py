"""A `command` system: any program, started once for each case."""

import ast
import json
import os
import selectors
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.failures.origins import OUTAGE_EXIT_CODE
from oloproof_action.failures.printed import last_error
from oloproof_action.providers.parallel import each
from oloproof_action.records import Failure, Origin
from oloproof_action.sandbox.boot.oloproof_errors import STRUCTURE_MARK
from oloproof_action.sandbox.environment import hash_seed
from oloproof_action.sandbox.processes import Process, ending
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.systems.runners.runner import (
    CRASH,
    TOO_LARGE,
    Call,
    CallResult,
    OverLimit,
    as_printed,
    origin_of_structure,
    parse_json,
    timed_out,
)

_STDERR_KEPT_BYTES = 100_000
_CHUNK_BYTES = 1 << 16
_CHECK_EVERY_S = 0.01
_SHELL_SIGNAL_CODES = range(129, 160)  # how a shell reports that its child was killed
_ASK_FOR_STRUCTURE = {"OLOPROOF_PRINT_STRUCTURE": "1"}  # see boot/oloproof_errors.py


class CommandRunner:
    def __init__(self, sandbox: Sandbox, command: str | list[str], timeout_s: float, parses: bool) -> None:
        self._sandbox = sandbox
        self._command = command
        self._timeout_s = timeout_s
        self._parses = parses  # what it prints is JSON if it parses, and otherwise text
        self._stopping = sandbox.resources.stopping

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        return each(calls, self._call, width, self._stopping)

    def close(self) -> None:
        self._sandbox.stop_all()

    def _call(self, call: Call) -> CallResult:
        started = time.monotonic()
        pipe = subprocess.PIPE
        variables = _ASK_FOR_STRUCTURE | hash_seed(call.repeat)
        with self._sandbox.start(
            self._command, variables, overrides=call.variables, stdin=pipe, stdout=pipe, stderr=pipe
        ) as process:
            streams = _Streams(process, json.dumps(call.input, ensure_ascii=False).encode() + b"\n")
            try:
                code = self._serve(process, streams, started + self._timeout_s)
            finally:
                self._sandbox.processes.stop(process)
                streams.close()
        latency_ms = (time.monotonic() - started) * 1000
        if len(streams.stdout) > MAX_OUTPUT_BYTES:
            return CallResult(failure=TOO_LARGE)
        if code is None:
            return CallResult(failure=timed_out(self._timeout_s))
        if code != 0:
            printed = self._sandbox.clean(streams.stderr.decode(errors="replace"))
            return CallResult(failure=failure_of_exit(code, printed))
        if not self._parses:
            return CallResult(as_printed(bytes(streams.stdout)), latency_ms=latency_ms)
        return _answer(bytes(streams.stdout), latency_ms)

    def _serve(self, process: Process, streams: "_Streams", deadline: float) -> int | None:
        """Feed and read the program until it exits. Return its exit code, or None if we gave up first."""
        while time.monotonic() < deadline and len(streams.stdout) <= MAX_OUTPUT_BYTES:
            if self._stopping.is_set():
                return None
            if process.poll() is not None:
                self._sandbox.processes.stop(process)  # a child that it left behind may still be writing
                streams.drain()
                return process.returncode
            if streams.are_open:
                streams.transfer(_CHECK_EVERY_S)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_CHECK_EVERY_S)
        return None


class _Streams:
    """A program's three pipes, which never block us.

    Files would be simpler, but a full disk cuts an answer short in silence, and endless logging fills it.
    """

    def __init__(self, process: Process, stdin: bytes) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdout = bytearray()
        self.stderr = bytearray()  # only its end
        self._stdin = process.stdin
        self._unsent = memoryview(stdin)
        os.set_blocking(process.stdin.fileno(), False)
        self._selector = selectors.PollSelector()
        self._selector.register(process.stdin, selectors.EVENT_WRITE)
        self._selector.register(process.stdout, selectors.EVENT_READ, self.stdout)
        self._selector.register(process.stderr, selectors.EVENT_READ, self.stderr)

    @property
    def are_open(self) -> bool:
        return bool(self._selector.get_map())

    def transfer(self, seconds: float) -> bool:
        """Write and read what is ready within the time, and return whether anything was ready."""
        ready = self._selector.select(seconds)
        for pipe, _ in ready:
            if pipe.fileobj is self._stdin:
                self._write()
            else:
                self._read(pipe)
        return bool(ready)

    def drain(self) -> None:
        """Read what is left in the pipes, which hold a megabyte at most."""
        for _ in range(2**20 // _CHUNK_BYTES + 1):
            if not self.transfer(0):
                return

    def close(self) -> None:
        self._selector.close()

    def _write(self) -> None:
        try:
            written = os.write(self._stdin.fileno(), self._unsent)
        except BrokenPipeError:  # a program need not read its input
            written = len(self._unsent)
        self._unsent = self._unsent[written:]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            self._stdin.close()

    def _read(self, pipe: selectors.SelectorKey) -> None:
        chunk = os.read(pipe.fd, _CHUNK_BYTES)
        if not chunk:
            self._selector.unregister(pipe.fileobj)
        pipe.data.extend(chunk)
        del self.stderr[:-_STDERR_KEPT_BYTES]


def _answer(printed: bytes, latency_ms: float) -> CallResult:
    try:
        output = parse_json(printed)
    except OverLimit as over:
        return CallResult(failure=over.failure)
    except ValueError:
        output = as_printed(printed)
    return CallResult(output, latency_ms=latency_ms)


def failure_of_exit(code: int, printed: str) -> Failure:
    """Return the failure of a program that exited with this code. An exception counts as in a function."""
    lines = []
    uncaught = ""
    for line in printed.split("\n"):
        if line.startswith(STRUCTURE_MARK) and line.endswith("}"):
            uncaught = line.removeprefix(STRUCTURE_MARK)
        else:
            lines.append(line)
    printed = "\n".join(lines)
    message = f"the command {ending(code)}"
    if printed:
        last_line = printed[-3000:].rpartition("\n")[2]
        message += f": {last_line}"
    if code == OUTAGE_EXIT_CODE:
        return Failure("outage", message, detail=printed, origin=Origin.PROVIDER)
    if code < 0 or code in _SHELL_SIGNAL_CODES or not printed:
        return Failure(CRASH, message, detail=printed)
    error = last_error(printed)
    if uncaught:
        name, structure = uncaught.split(" ", 1)
        origin = origin_of_structure(ast.literal_eval(structure))
        return Failure(name, error.message if error else "", detail=printed, origin=origin)
    if error:
        return Failure(error.name, error.message, detail=printed, origin=error.origin)
    return Failure(f"exit {code}", message, detail=printed)
