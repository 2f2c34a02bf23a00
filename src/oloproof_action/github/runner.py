"""What a job tells its runner: the log, annotations, step outputs and the job summary."""

import secrets
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from oloproof_action.github.settings import without_token

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class Runner:
    def __init__(self, environ: Mapping[str, str], token: str = "") -> None:
        self._outputs = environ.get("GITHUB_OUTPUT")
        self._summary = environ.get("GITHUB_STEP_SUMMARY")
        self._token = token
        self._lock = threading.Lock()
        self._annotations: set[str] = set()
        self._tenths: dict[str, int] = {}

    def log(self, text: str) -> None:
        """The runner obeys commands that it finds in a log, so it is told to ignore this text."""
        resume = secrets.token_hex(16)
        self._print(f"::stop-commands::{resume}\n{text}\n::{resume}::")

    def progress(self, task: str, done: int, total: int) -> None:
        tenth = 10 * done // max(total, 1)
        if tenth != self._tenths.get(task, 0):
            self._tenths[task] = tenth
            self.log(f"{task}: {done} of {total}")

    def annotate(self, level: str, message: str, **place: str | int | None) -> None:
        properties = (f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in place.items() if value)
        command = f"{level} {','.join(properties)}".rstrip()
        # `##[` starts an older form of command, anywhere in a line.
        line = f"::{command}::{message.translate(_IN_MESSAGE)}".replace("##[", "## [")
        if line not in self._annotations:
            self._annotations.add(line)
            self._print(line)

    def set_outputs(self, **outputs: str) -> None:
        """No output can hold a line break: they are fixed words, and a path made of one-line inputs."""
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
