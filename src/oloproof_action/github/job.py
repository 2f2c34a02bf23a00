"""What every part of one job shares: its settings, its output to the runner, the API and its cancellation."""

import secrets
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from oloproof_action.github.client import Client
from oloproof_action.github.retries import ApiError
from oloproof_action.github.settings import Settings, without_token

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class JobOutput:
    """What a job tells its runner: the log, annotations, step outputs and the job summary."""

    def __init__(self, environ: Mapping[str, str], token: str = "") -> None:
        self._outputs = environ.get("GITHUB_OUTPUT")
        self._summary = environ.get("GITHUB_STEP_SUMMARY")
        self._token = token
        self._lock = threading.Lock()
        self._annotations: set[str] = set()
        self._tenths: dict[str, int] = {}

    def log(self, text: str) -> None:
        """Print text, and has the runner ignore anything in it that could be a command.

        The runner echoes each `stop-commands` into the log, so plain text goes without one.
        """
        if "::" in text or "##[" in text:
            resume = secrets.token_hex(16)
            text = f"::stop-commands::{resume}\n{text}\n::{resume}::"
        self._print(text)

    def progress(self, task: str, done: int, total: int) -> None:
        """Log each tenth of a task."""
        tenth = 10 * done // max(total, 1)
        if tenth != self._tenths.get(task, 0):
            self._tenths[task] = tenth
            self.log(f"{task}: {done} of {total}")

    def annotate(self, level: str, message: str, **place: str | int | None) -> None:
        """Add an annotation, unless the same one is there already."""
        properties = []
        for key, value in place.items():
            if value:
                escaped = str(value).translate(_IN_PROPERTY)
                properties.append(f"{key}={escaped}")
        command = f"{level} {','.join(properties)}".rstrip()
        # `##[` starts an older form of command, anywhere in a line.
        line = f"::{command}::{message.translate(_IN_MESSAGE)}".replace("##[", "## [")
        if line not in self._annotations:
            self._annotations.add(line)
            self._print(line)

    def set_outputs(self, **outputs: str) -> None:
        """Set the step's outputs. None holds a line break: each is a fixed word or a one-line path."""
        lines = [f"{name}={value}\n" for name, value in outputs.items()]
        self._append(self._outputs, "".join(lines))

    def summarise(self, markdown: str) -> None:
        self._append(self._summary, f"{markdown}\n")

    def _append(self, file: str | None, text: str) -> None:
        if file:
            with Path(file).open("a", encoding="utf-8", errors="replace") as stream:
                stream.write(without_token(text, self._token))

    def _print(self, text: str) -> None:
        line = f"{without_token(text, self._token)}\n"
        with self._lock:
            sys.stdout.buffer.write(line.encode(errors="replace"))
            sys.stdout.buffer.flush()


class Cancellation:
    """Lets a cancelled job report: signals interrupt the work, but never the reporting of it.

    There is little time for that: SIGINT, SIGTERM 7.5 s later, and then 2.5 s more.
    """

    def __init__(self) -> None:
        self.requested = False
        self._interruptible = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        earlier = {number: signal.signal(number, self._hear) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        self._interruptible = True
        try:
            if self.requested:
                raise KeyboardInterrupt
            yield
        finally:
            self._interruptible = False

    def wait(self, seconds: float) -> None:
        """Sleep, but only for a moment once the job is cancelled."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.1)
            if self.requested:
                return

    def _hear(self, *_: object) -> None:
        self.requested = True
        if self._interruptible:
            raise KeyboardInterrupt


class Job(Struct, frozen=True):
    settings: Settings
    output: JobOutput
    client: Client
    cancellation: Cancellation

    @contextmanager
    def best_effort(self) -> Iterator[None]:
        """For API calls that the job can do without: a refusal is a warning, and changes no decision."""
        try:
            yield
        except ApiError as error:
            self.output.annotate("warning", str(error))
