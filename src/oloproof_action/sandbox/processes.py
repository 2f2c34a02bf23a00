"""Starts a side's processes, and makes sure that none outlives its sandbox."""

import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from oloproof_action.errors import CannotRun
from oloproof_action.sandbox.watchdog import Watchdog

Process = subprocess.Popen[bytes]

_FIRST_REPORT_S = 4.0
_REPORT_EVERY_S = 30


class Processes:
    """The running processes of one sandbox. Each leads a group, so that stopping it stops its children."""

    def __init__(self, home: Path, user: int | None, stopping: threading.Event) -> None:
        self._user = user
        self._stopping = stopping
        self._running: set[Process] = set()
        self._watchdog = Watchdog(home)

    def start(self, arguments: list[str], cwd: Path, environ: Mapping[str, str], **streams: Any) -> Process:
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, **streams}
        if self._user is not None:
            options |= {"user": self._user, "group": self._user, "extra_groups": []}
        try:
            process = subprocess.Popen(arguments, cwd=cwd, env=environ, start_new_session=True, **options)
        except OSError as error:
            raise CannotRun(f"`{shown(arguments)}` could not be started: {error.strerror}.") from None
        self._running.add(process)
        self._watchdog.watch(self._running)
        return process

    def wait(self, process: Process, seconds: float, give_up: Callable[[], bool]) -> int | None:
        """Returns the exit code, or None if time ran out. Either way the process is gone afterwards."""
        deadline = time.monotonic() + seconds
        code = None
        while code is None and time.monotonic() < deadline:
            if self._stopping.is_set() or give_up():
                break
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(0.01)
        self.stop(process)
        return code

    def wait_aloud(self, process: Process, seconds: float, report: Callable[[float], None]) -> int | None:
        """Like `wait`, and reports the time that has passed: soon at first, and then twice a minute."""
        started = time.monotonic()
        next_report = _FIRST_REPORT_S

        def report_if_due() -> bool:
            nonlocal next_report
            elapsed = time.monotonic() - started
            if elapsed >= next_report:
                report(elapsed)
                next_report += min(next_report, _REPORT_EVERY_S)
            return False

        return self.wait(process, seconds, report_if_due)

    def stop(self, process: Process) -> None:
        # A process that was stopped before is not signalled again: its id may be another's by now.
        with suppress(KeyError, ProcessLookupError, PermissionError):
            self._running.remove(process)
            os.killpg(process.pid, signal.SIGKILL)
        self._watchdog.watch(self._running)
        process.wait()

    def stop_all(self) -> None:
        for process in list(self._running):
            self.stop(process)

    def close(self) -> None:
        self.stop_all()
        self._watchdog.close()


def shown(command: str | list[str]) -> str:
    """Returns a command as one would type it."""
    if isinstance(command, str):
        return command
    return shlex.join(command)


def filled(command: str | list[str], placeholder: str, value: str) -> str | list[str]:
    """Returns the command with a value in place of a placeholder such as {port}."""
    if isinstance(command, str):
        return command.replace(placeholder, shlex.quote(value))
    return [part.replace(placeholder, value) for part in command]


def ending(code: int | None) -> str:
    """Says how a process ended, given its exit code."""
    if code is None:
        return "ran out of time"
    if code < 0:
        return f"was killed ({signal.strsignal(-code)})"
    return f"exited with code {code}"
