"""One child process that runs `boot/oloproof_worker.py`, seen from the gate."""

import json
import os
import select
import time
from contextlib import suppress
from enum import StrEnum

from msgspec import Struct

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import Json, to_json
from oloproof_action.errors import CannotRun
from oloproof_action.records import Failure
from oloproof_action.sandbox.environment import hash_seed
from oloproof_action.sandbox.processes import ending
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.systems.runners.runner import (
    CRASH,
    Call,
    CallResult,
    OverLimit,
    origin_of_structure,
    parse_json,
    unusable,
)

_PONG = -1
_IMPORT_LIMIT_S = 600  # importing may load a model
_PING_LIMIT_S = 1
_THREAD_ERRORS = ("in main thread", "from the main thread", "same thread", "event loop in thread")
_AT_ONCE = 8  # results handed on before their places are refilled, so that none stands idle for long


class Role(StrEnum):
    SYSTEM = "system"  # it is given a case's input
    GRADER = "grader"  # it is given a list of arguments


class SentCall(Struct, frozen=True):
    call: Call
    sent_at: float


class WorkerProcess:
    def __init__(self, sandbox: Sandbox, target: str, role: Role, threads: int, seed: int) -> None:
        self.in_flight: dict[int, SentCall] = {}  # by ticket, which no two calls to this process share
        self.is_shared = False  # the newest call had company, so a crash may be another call's doing
        self._sandbox = sandbox
        self._last_ticket = 0
        self._unsent = bytearray()
        self._lines: list[bytes] = []  # received, and not yet handed on
        self._partial_line: list[bytes] = []
        self._ping_deadline: float | None = None
        self._log = sandbox.new_log()
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        pipes = (their_requests, their_replies)
        import_first, import_last = _import_folders(sandbox, target)
        settings = {
            "target": target,
            "role": role,
            "threads": threads,
            "pipes": pipes,
            "home": str(sandbox.home),
            "import_first": import_first,
            "import_last": import_last,
            "max_bytes": MAX_OUTPUT_BYTES,
        }
        script = sandbox.home / "boot" / "oloproof_start.py"
        command = [sandbox.python, str(script), json.dumps(settings)]
        self._process = sandbox.start(
            command, hash_seed(seed), stdout=self._log, stderr=self._log, pass_fds=pipes
        )
        os.close(their_requests)
        os.close(their_replies)
        os.set_blocking(self._requests, False)
        self._await_import(target)

    def send(self, call: Call) -> None:
        self.is_shared = bool(self.in_flight)
        self._last_ticket += 1
        self.in_flight[self._last_ticket] = SentCall(call, time.monotonic())
        request = [self._last_ticket, call.relay_id, call.input]
        self._unsent += to_json(request) + b"\n"

    def sent_before(self, moment: float) -> list[int]:
        """Return the tickets of the calls that have been in flight since before then."""
        return [ticket for ticket, sent in self.in_flight.items() if sent.sent_at < moment]

    def ping(self) -> None:
        if self._ping_deadline is None:
            self._ping_deadline = time.monotonic() + _PING_LIMIT_S
            self._unsent += b"\n"

    @property
    def awaits_pong(self) -> bool:
        return self._ping_deadline is not None

    @property
    def is_frozen(self) -> bool:
        """Whether something holds the interpreter or its event loop, so that no call can finish."""
        return self._ping_deadline is not None and time.monotonic() > self._ping_deadline

    def receive(self, seconds: float) -> list[tuple[Call, CallResult]] | None:
        """Return the calls that finish within the time, or None once the process has died."""
        self._flush()
        if not self._lines:
            lines = self._read_lines(seconds)
            if lines is None:
                return None
            self._lines = lines
        finished = []
        for line in self._lines[:_AT_ONCE]:
            ticket, result = _decode(line)
            if ticket == _PONG:
                self._ping_deadline = None
            elif ticket in self.in_flight:  # otherwise it came too late
                finished.append((self.in_flight.pop(ticket).call, result))
        del self._lines[:_AT_ONCE]
        return finished

    def fail_all(self, failure: Failure) -> list[tuple[Call, CallResult]]:
        """Return the calls that were in flight when the process went down."""
        lost_process = self._process.pid if self.is_shared else None
        failed = []
        for sent in self.in_flight.values():
            latency_ms = (time.monotonic() - sent.sent_at) * 1000
            result = CallResult(None, failure, latency_ms, lost_process=lost_process)
            failed.append((sent.call, result))
        return failed

    def stop(self) -> Failure:
        """End the process, and return how it ended in case it crashed."""
        self._sandbox.processes.stop(self._process)
        printed = self._sandbox.tail(self._log)
        self._log.close()
        os.close(self._requests)
        os.close(self._replies)
        return Failure(CRASH, f"the process {ending(self._process.returncode)}", detail=printed)

    def _flush(self) -> None:
        if self._unsent:
            with suppress(BlockingIOError, BrokenPipeError):
                written = os.write(self._requests, self._unsent)
                del self._unsent[:written]

    def _read_lines(self, seconds: float) -> list[bytes] | None:
        """Return the lines that are completed within the time, or None once the process has died."""
        to_write = [self._requests] if self._unsent else []
        readable, _, _ = select.select([self._replies], to_write, [], seconds)
        if not readable:
            # A forked child can keep the pipe open after the worker's death.
            return [] if self._process.poll() is None else None
        received = os.read(self._replies, 1 << 16)
        if not received:
            return None
        self._partial_line.append(received)
        if b"\n" not in received:
            return []
        *lines, rest = b"".join(self._partial_line).split(b"\n")
        self._partial_line = [rest]
        return lines

    def _await_import(self, target: str) -> None:
        deadline = time.monotonic() + _IMPORT_LIMIT_S
        stopping = self._sandbox.resources.stopping
        lines: list[bytes] | None = []
        while lines == [] and time.monotonic() < deadline and not stopping.is_set():
            lines = self._read_lines(0.05)
        if not lines:
            crash = self.stop()
            raise self._import_error(target, crash.message, crash)
        _, result = _decode(lines[0])
        if result.failure:
            self.stop()
            raise self._import_error(target, result.failure.summary, result.failure)

    def _import_error(self, target: str, cause: str, failure: Failure) -> CannotRun:
        cause = self._sandbox.clean(cause)[:500].rstrip(".")
        message = f"{target} could not be imported: {cause}."
        if failure.kind == "ModuleNotFoundError":
            message += " A package belongs in system.setup, and a file of your own in system.paths."
        return CannotRun(message, self._sandbox.clean_failure(failure).detail)


def _import_folders(sandbox: Sandbox, target: str) -> tuple[list[str], list[str]]:
    """Return the folders that go before Python's own on the import path, and those that go after."""
    first, last = [], []
    for folder in (sandbox.cwd, sandbox.checkout):
        first.append(str(folder))
        source = folder / "src"
        # A `src` that is itself a package comes last, or its logging.py would hide the real one.
        if target.startswith("src.") or (source / "__init__.py").exists():
            last.append(str(source))
        else:
            first.append(str(source))
    return first, last


def _decode(line: bytes) -> tuple[int, CallResult]:
    ticket, milliseconds, kind, content = line.split(b" ", 3)
    try:
        value = parse_json(content)
    except OverLimit as over:
        return int(ticket), CallResult(failure=over.failure)
    if kind == b"raised":
        return int(ticket), CallResult(failure=_raised(**value))
    if kind == b"unusable":
        return int(ticket), CallResult(failure=unusable(value["kind"], value["message"]))
    return int(ticket), CallResult(value, latency_ms=float(milliseconds))


def _raised(name: str, structure: Json, message: str, traceback: str) -> Failure:
    if any(words in message for words in _THREAD_ERRORS):
        advice = "to be called on the main thread, set concurrency.system to 1 and run with --fresh"
        return Failure(name, f"{message.rstrip('.')}; {advice}", detail=traceback)
    return Failure(name, message, detail=traceback, origin=origin_of_structure(structure))
