"""What a job tells its runner: the log, annotations, step outputs and the job summary."""

import secrets
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from oloproof_action.github.settings import without_token

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class JobOutput:
    def __init__(self, environ: Mapping[str, str], token: str = "") -> None:
        self._outputs = environ.get("GITHUB_OUTPUT")
        self._summary = environ.get("GITHUB_STEP_SUMMARY")
        self._token = token
        self._lock = threading.Lock()
        self._annotations: set[str] = set()
        self._tenths: dict[str, int] = {}

    def log(self, text: str) -> None:
        """Prints text, and has the runner ignore anything in it that could be a command.

        The runner echoes each `stop-commands` into the log, so plain text goes without one.
        """
        if "::" in text or "##[" in text:
            resume = secrets.token_hex(16)
            text = f"::stop-commands::{resume}\n{text}\n::{resume}::"
        self._print(text)

    def progress(self, task: str, done: int, total: int) -> None:
        """Logs each tenth of a task."""
        tenth = 10 * done // max(total, 1)
        if tenth != self._tenths.get(task, 0):
            self._tenths[task] = tenth
            self.log(f"{task}: {done} of {total}")

    def annotate(self, level: str, message: str, **place: str | int | None) -> None:
        """Adds an annotation, unless the same one is there already."""
        properties = (f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in place.items() if value)
        command = f"{level} {','.join(properties)}".rstrip()
        # `##[` starts an older form of command, anywhere in a line.
        line = f"::{command}::{message.translate(_IN_MESSAGE)}".replace("##[", "## [")
        if line not in self._annotations:
            self._annotations.add(line)
            self._print(line)

    def set_outputs(self, **outputs: str) -> None:
        """Sets the step's outputs. None holds a line break: each is a fixed word or a one-line path."""
        self._append(self._outputs, "".join(f"{name}={value}\n" for name, value in outputs.items()))

    def summarise(self, markdown: str) -> None:
        self._append(self._summary, f"{markdown}\n")

    def _append(self, file: str | None, text: str) -> None:
        if file:
            with Path(file).open("a", encoding="utf-8", errors="replace") as stream:
                stream.write(without_token(text, self._token))

    def _print(self, text: str) -> None:
        with self._lock:
            sys.stdout.buffer.write(f"{without_token(text, self._token)}\n".encode(errors="replace"))
            sys.stdout.buffer.flush()
