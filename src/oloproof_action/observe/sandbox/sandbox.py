"""Where a side's code runs: its own checkout, virtualenv, environment and, in the container, user."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from oloproof_action.errors import CannotRun
from oloproof_action.git import Entry, Tree
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.sandbox.checkout import check_out
from oloproof_action.observe.sandbox.environment import system_environment
from oloproof_action.observe.sandbox.guard import Guard, keeping_import_hook
from oloproof_action.observe.sandbox.processes import Process, Processes, ending, filled, shown
from oloproof_action.observe.sandbox.virtualenv import activated, installer_settings
from oloproof_action.records import Failure
from oloproof_action.suite.system import SystemSpec
from oloproof_action.suite.variables import expand

__all__ = ["Process", "Sandbox", "ending", "filled", "shown"]

_SETUP_LIMIT_S = 1800
_LOG_TAIL_BYTES = 100_000
_MESSAGE_LENGTH = 500
_DETAIL_LENGTH = 3000


class Sandbox:
    def __init__(self, spec: SystemSpec, folder: str, resources: Resources) -> None:
        self.resources = resources
        self._spec = spec
        self._host = resources.host
        self.home = Path(tempfile.mkdtemp(dir=resources.scratch))
        self.checkout = self.home / "checkout"
        self.cwd = self.checkout / folder
        self.environ = system_environment(spec, self._host.environ)
        self._processes = Processes(self.home, self._host.sandbox_user, resources.stopping)

    def fill(self, *sources: tuple[Tree, Mapping[str, Entry]]) -> None:
        """Checks the files out and runs `setup`. The first source is the side's own."""
        for tree, files in sources:
            check_out(tree, files, self.checkout)
        self.cwd.mkdir(parents=True, exist_ok=True)
        self._keep_out_of_working_trees(*sources[0])
        if self._host.sandbox_user is not None:
            self._hand_over_to(self._host.sandbox_user)
        if self._spec.setup:
            self._set_up(self._spec.setup)

    @property
    def python(self) -> str:
        for name in ("python", "python3"):
            if python := shutil.which(name, path=self.environ.get("PATH")):
                return python
        raise CannotRun("There is no python or python3 on PATH. Install one, or activate its virtualenv.")

    def expand(self, text: str) -> str:
        return expand(text, self._host.environ)

    def start(self, command: str | list[str], extra: Mapping[str, str] = {}, **streams: Any) -> Process:
        """Starts a command in the config's folder, with `extra` variables. A text goes to the shell."""
        if isinstance(command, str):
            command = ["/bin/sh", "-c", keeping_import_hook(command)]
        return self._processes.start(command, self.cwd, {**extra, **self.environ}, **streams)

    def wait(
        self, process: Process, seconds: float, give_up: Callable[[], bool] = lambda: False
    ) -> int | None:
        """Returns the exit code, or None if time ran out. Either way the process is gone afterwards."""
        return self._processes.wait(process, seconds, give_up)

    def stop(self, process: Process) -> None:
        self._processes.stop(process)

    def run(
        self, command: str | list[str], seconds: float, extra: Mapping[str, str] = {}
    ) -> tuple[int | None, str]:
        """Runs a command, and returns its exit code and the end of what it printed."""
        with self.new_file() as log:
            process = self.start(command, extra, stdout=log, stderr=log)
            code = self.wait(process, seconds)
            return code, self.tail(log)

    def new_file(self) -> IO[bytes]:
        try:
            return tempfile.TemporaryFile(dir=self.resources.scratch)
        except OSError as error:
            advice = "Lower concurrency.system, raise `ulimit -n`, or free some disk space."
            raise CannotRun(f"A temporary file could not be made: {error.strerror}. {advice}") from None

    def tail(self, log: IO[bytes]) -> str:
        """Returns the end of a log, cleaned."""
        size = os.fstat(log.fileno()).st_size
        end = os.pread(log.fileno(), _LOG_TAIL_BYTES, max(0, size - _LOG_TAIL_BYTES))
        return self.clean(end.decode(errors="replace"))[-_DETAIL_LENGTH:]

    def clean(self, text: str) -> str:
        """Returns the text without secrets, and with the user's paths for ours. Clip only afterwards."""
        redacted = str(self.resources.redact(text))
        return redacted.replace(f"{self.checkout}/", "").strip()

    def clean_failure(self, failure: Failure) -> Failure:
        message = self.clean(failure.message)[:_MESSAGE_LENGTH]
        detail = self.clean(failure.detail)[-_DETAIL_LENGTH:]
        return replace(failure, message=message, detail=detail)

    def close(self) -> None:
        self._processes.close()

    def _keep_out_of_working_trees(self, tree: Tree, files: Mapping[str, Entry]) -> None:
        guard = Guard(tree, self.checkout)
        guard.redirect_links(files)
        self.environ |= guard.redirect_variables(self.environ, ["PATH", "LD_LIBRARY_PATH", *self._spec.env])
        self.environ |= guard.install_import_hook(self.home / "boot", self.environ)

    def _hand_over_to(self, user: int) -> None:
        self.environ |= {"HOME": str(self.home), "TMPDIR": str(self.home), "USER": "sandbox"}
        for path in (self.home, *self.home.rglob("*")):
            os.chown(path, user, user, follow_symlinks=False)

    def _set_up(self, setup: str | list[str]) -> None:
        venv = self.home / "venv"
        make_venv = [self.python, "-m", "venv", str(venv)]
        self.environ |= activated(venv, self.environ)
        self._run_setup_step("Making the virtualenv", make_venv)
        self._run_setup_step(f"system.setup (`{shown(setup)}`)", setup)

    def _run_setup_step(self, name: str, command: str | list[str]) -> None:
        code, printed = self.run(command, _SETUP_LIMIT_S, installer_settings(self._host.environ))
        if code != 0:
            raise CannotRun(f"{name} {ending(code)}. It sees only the files in system.paths.", printed)
