"""One child process that runs `boot/oloproof_worker.py`, seen from the gate."""

import json
import os
import select
import time
from contextlib import suppress
from typing import NamedTuple

from pydantic_core import to_json

from oloproof_action.errors import CannotRun
from oloproof_action.observe.runners.replies import TOO_DEEP, Reply, TooDeep, parse
from oloproof_action.observe.sandbox.sandbox import Sandbox, ending
from oloproof_action.records import Failure
from oloproof_action.suite.limits import MAX_OUTPUT_BYTES
from oloproof_action.values import Json

_READY, _PONG = 0, -1
_IMPORT_LIMIT_S = 600  # importing may load a model
_PING_LIMIT_S = 1
_AT_ONCE = 8  # replies handed on before their places are refilled, so that none stands idle for long


class Call(NamedTuple):
    key: int
    arguments: list[Json]
    deadline: float


class Worker:
    def __init__(self, sandbox: Sandbox, target: str, width: int) -> None:
        self.calls: dict[int, Call] = {}  # in flight, oldest first
        self.shared = False  # the newest call had company, so a crash may be another call's doing
        self._sandbox = sandbox
        self._sent = 0
        self._unsent = bytearray()
        self._lines: list[bytes] = []  # received, and not yet handed on
        self._unread: list[bytes] = []
        self._ping_deadline: float | None = None
        self._log = sandbox.new_file()
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        # A `src` that is itself a package comes last, or its logging.py would hide the real one.
        sources = [sandbox.cwd / "src", sandbox.checkout / "src"]
        packages = [src for src in sources if target.startswith("src.") or (src / "__init__.py").exists()]
        folders = [sandbox.cwd, sources[0], sandbox.checkout, sources[1]]
        settings = {
            "target": target,
            "width": width,
            "pipes": (their_requests, their_replies),
            "home": str(sandbox.home),
            "import_from": [str(folder) for folder in folders if folder not in packages],
            "import_last": list(map(str, packages)),
            "max_bytes": MAX_OUTPUT_BYTES,
        }
        command = [sandbox.python, str(sandbox.home / "boot" / "oloproof_worker.py"), json.dumps(settings)]
        self._process = sandbox.start(command, stdout=self._log, stderr=self._log, pass_fds=settings["pipes"])
        os.close(their_requests)
        os.close(their_replies)
        os.set_blocking(self._requests, False)
        self._await_import(target)

    def send(self, call: Call) -> None:
        self.shared = bool(self.calls)
        self._sent += 1
        self.calls[self._sent] = call
        self._unsent += to_json([self._sent, call.arguments]) + b"\n"

    def ping(self) -> None:
        if self._ping_deadline is None:
            self._ping_deadline = time.monotonic() + _PING_LIMIT_S
            self._unsent += b"\n"

    @property
    def awaits_pong(self) -> bool:
        return self._ping_deadline is not None

    @property
    def wedged(self) -> bool:
        """Something holds the interpreter or its event loop, so no call in it can finish."""
        return self._ping_deadline is not None and time.monotonic() > self._ping_deadline

    def receive(self, seconds: float) -> list[tuple[int, Reply]] | None:
        """The replies that arrive within the time, or None once the process has died."""
        if self._lines:
            self._flush()
        elif (lines := self._exchange(seconds)) is None:
            return None
        else:
            self._lines = lines
        replies = []
        lines, self._lines = self._lines[:_AT_ONCE], self._lines[_AT_ONCE:]
        for line in lines:
            number, reply = self._decode(line)
            if number == _PONG:
                self._ping_deadline = None
            elif call := self.calls.pop(number, None):  # otherwise it came too late
                replies.append((call.key, reply))
        return replies

    def stop(self) -> Failure:
        """End the process, and say how it ended in case it crashed."""
        self._sandbox.stop(self._process)
        printed = self._sandbox.tail(self._log)
        self._log.close()
        os.close(self._requests)
        os.close(self._replies)
        return Failure("crash", f"the process {ending(self._process.returncode)}", detail=printed)

    def _flush(self) -> None:
        if self._unsent:
            with suppress(BlockingIOError, BrokenPipeError):
                del self._unsent[: os.write(self._requests, self._unsent)]

    def _exchange(self, seconds: float) -> list[bytes] | None:
        self._flush()
        readable, _, _ = select.select([self._replies], [self._requests] if self._unsent else [], [], seconds)
        if not readable:
            # A forked child can keep the pipe open after the worker's death.
            return [] if self._process.poll() is None else None
        if not (received := os.read(self._replies, 1 << 16)):
            return None
        self._unread.append(received)
        if b"\n" not in received:
            return []
        *lines, rest = b"".join(self._unread).split(b"\n")
        self._unread = [rest]
        return lines

    def _decode(self, line: bytes) -> tuple[int, Reply]:
        number, milliseconds, kind, content = line.split(b" ", 3)
        try:
            value = parse(content)
        except TooDeep:
            return int(number), Reply(failure=TOO_DEEP)
        if kind == b"failure":
            return int(number), Reply(failure=Failure(*value))
        return int(number), Reply(value, None, float(milliseconds))

    def _await_import(self, target: str) -> None:
        deadline = time.monotonic() + _IMPORT_LIMIT_S
        lines: list[bytes] | None = []
        while lines == [] and time.monotonic() < deadline and not self._sandbox.resources.stopping.is_set():
            lines = self._exchange(0.05)
        failure = self._decode(lines[0])[1].failure if lines else None
        if lines and not failure:
            return
        crash = self.stop()
        why = f"{failure.kind}: {failure.message}" if failure else crash.message
        advice = ""
        if failure and failure.kind == "ModuleNotFoundError":
            advice = " A package belongs in system.setup, and a file of your own in system.paths."
        message = f"{target} could not be imported: {self._sandbox.clean(why)[:500].rstrip('.')}.{advice}"
        raise CannotRun(message, self._sandbox.clean((failure or crash).detail)[-3000:])
