"""A `command` system: any program, started once for each case."""

import builtins
import json
import os
import re
import time
from collections.abc import Iterable, Iterator

from oloproof_action.calls.parallel import each
from oloproof_action.observe.runners.replies import TOO_DEEP, TOO_LARGE, Reply, TooDeep, parse, timed_out
from oloproof_action.observe.sandbox.boot.oloproof_worker import CODE_ERRORS
from oloproof_action.observe.sandbox.sandbox import Sandbox, ending
from oloproof_action.records import Failure
from oloproof_action.suite.limits import MAX_OUTPUT_BYTES
from oloproof_action.values import Json


class Command:
    def __init__(self, sandbox: Sandbox, command: str | list[str], width: int, timeout_s: float) -> None:
        self._sandbox, self._command, self._width, self._timeout_s = sandbox, command, width, timeout_s

    def run(self, inputs: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Reply]]:
        calls = each(
            inputs, lambda numbered: self._call(numbered[1]), self._width, self._sandbox.resources.stopping
        )
        return ((key, reply) for (key, _), reply in calls)

    def close(self) -> None:
        self._sandbox.close()

    def _call(self, value: Json) -> Reply:
        sandbox = self._sandbox
        # Files, not pipes: a program that reads nothing, or leaves a child behind, cannot block us.
        with sandbox.new_file() as stdin, sandbox.new_file() as stdout, sandbox.new_file() as stderr:
            stdin.write(json.dumps(value, ensure_ascii=False).encode() + b"\n")
            stdin.seek(0)
            started = time.perf_counter()
            process = sandbox.start(self._command, stdin=stdin, stdout=stdout, stderr=stderr)
            code = sandbox.wait(process, self._timeout_s, lambda: _size(stdout.fileno()) > MAX_OUTPUT_BYTES)
            latency_ms = (time.perf_counter() - started) * 1000
            if _size(stdout.fileno()) > MAX_OUTPUT_BYTES:
                return Reply(failure=TOO_LARGE)
            if code is None:
                return timed_out(self._timeout_s)
            if code:
                return Reply(failure=_failure(code, sandbox.tail(stderr)))
            printed = os.pread(stdout.fileno(), MAX_OUTPUT_BYTES, 0)
        try:
            return Reply(parse(printed), None, latency_ms)
        except TooDeep:
            return Reply(failure=TOO_DEEP)
        except ValueError:
            return Reply(printed.decode(errors="replace").rstrip("\r\n"), None, latency_ms)


def _size(file: int) -> int:
    return os.fstat(file).st_size


def _failure(code: int, printed: str) -> Failure:
    """A Python program's exception counts as it would for a callable."""
    raised = re.findall(r"^([\w.]+(?:Error|Exception))(?:: (.*))?$", printed, re.MULTILINE)
    if raised and "Traceback (most recent call last)" in printed:
        name, message = raised[-1]
        return Failure(name, message, issubclass(getattr(builtins, name, Exception), CODE_ERRORS), printed)
    last_line = printed.rpartition("\n")[2]
    message = f"the command {ending(code)}" + (f": {last_line}" if last_line else "")
    return Failure(f"exit {code}" if code > 0 else "crash", message, detail=printed)
