"""Starts a side's processes, keeps the end of what they print, and lets none outlive its sandbox."""

import fcntl
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from oloproof_action.errors import CannotRun

Process = subprocess.Popen[bytes]

_FIRST_REPORT_S = 4.0
_REPORT_EVERY_S = 30

_TAIL_BYTES = 100_000
_LARGEST_BYTES = 1_000_000
_TRIM_EVERY_S = 0.02

# Each line names the process groups that are running. The pipe ends when the sandbox or the gate does.
_WATCHDOG_SCRIPT = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
command -p rm -rf "$0" || { command -p chmod -R u+rwX "$0"; command -p rm -rf "$0"; }
"""
_REMOVAL_WAIT_S = 1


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

    def wait(self, process: Process, seconds: float, report: Callable[[float], None] | None) -> int | None:
        """Return the exit code, or None if time ran out. Either way the process is gone afterwards.

        `report` is told the time that has passed: soon at first, and then twice a minute.
        """
        started = time.monotonic()
        next_report = _FIRST_REPORT_S
        code = None
        while code is None and not self._stopping.is_set():
            elapsed = time.monotonic() - started
            if elapsed >= seconds:
                break
            if report and elapsed >= next_report:
                report(elapsed)
                next_report += min(next_report, _REPORT_EVERY_S)
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(0.01)
        self.stop(process)
        return code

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


class Watchdog:
    """Clears a sandbox away, even if the gate is killed, so that no server stays up or goes on paying."""

    def __init__(self, home: Path) -> None:
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT, home],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )

    def watch(self, leaders: Set[Process]) -> None:
        """Tell the watchdog which process groups are running now."""
        assert self._process.stdin
        with self._lock, suppress(BrokenPipeError, ValueError):  # a cancelled call may end after `close`
            groups = " ".join(str(leader.pid) for leader in list(leaders))
            self._process.stdin.write(f"{groups}\n".encode())

    def close(self) -> None:
        """Have the sandbox removed. The verdict does not wait for a large one, such as node_modules."""
        assert self._process.stdin
        with self._lock:
            if self._process.stdin.closed:
                return
            self._process.stdin.close()
        removal = threading.Thread(target=self._process.wait, daemon=True)
        removal.start()
        removal.join(_REMOVAL_WAIT_S)


class Log:
    """A temporary file that is cut back as it grows, so that endless logging cannot fill the disk.

    What is written during a cut is lost. A pipe would lose nothing, but a database that `prepare` leaves
    running would die once we closed our end.
    """

    def __init__(self, folder: Path) -> None:
        # In append mode a child writes at the new end after a cut.
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)
        self._before_cut = b""
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._trimmer = threading.Thread(target=self._keep_short, daemon=True)
        self._trimmer.start()

    def fileno(self) -> int:
        return self._file.fileno()

    def tail(self) -> bytes:
        with self._lock:
            return (self._before_cut + self._end_of_file())[-_TAIL_BYTES:]

    def close(self) -> None:
        self._closing.set()
        self._trimmer.join()
        self._file.close()

    def _end_of_file(self) -> bytes:
        start = max(0, self._size() - _TAIL_BYTES)
        return os.pread(self.fileno(), _TAIL_BYTES, start)

    def _size(self) -> int:
        return os.fstat(self.fileno()).st_size

    def _keep_short(self) -> None:
        while not self._closing.wait(_TRIM_EVERY_S):
            if self._size() > _LARGEST_BYTES:
                with self._lock:
                    self._before_cut = self._end_of_file()
                    self._file.truncate(0)


def shown(command: str | list[str]) -> str:
    """Return a command as one would type it."""
    if isinstance(command, str):
        return command
    return shlex.join(command)


def filled(command: str | list[str], placeholder: str, value: str) -> str | list[str]:
    """Return the command with a value in place of a placeholder such as {port}."""
    if isinstance(command, str):
        return command.replace(placeholder, shlex.quote(value))
    return [part.replace(placeholder, value) for part in command]


def ending(code: int | None) -> str:
    """Return how a process ended, in words."""
    if code is None:
        return "ran out of time"
    if code < 0:
        return f"was killed ({signal.strsignal(-code)})"
    return f"exited with code {code}"
