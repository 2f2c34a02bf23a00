"""Where a side's code runs: its own checkout, virtualenv, environment and, in the container, user."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from oloproof_action.errors import CannotRun
from oloproof_action.git import SYMLINK, Entry, Tree
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.sandbox.checkout import check_out, path_in_tree
from oloproof_action.observe.sandbox.watchdog import Watchdog
from oloproof_action.records import Failure
from oloproof_action.suite.system import VARIABLE, SystemSpec

Process = subprocess.Popen[bytes]

# What any program needs to find its tools and reach the network. None of it should change an answer.
_MINIMAL = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH", "PYENV_ROOT", "PYENV_VERSION"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
_INSTALLER_SETTINGS = ("PIP_", "UV_", "NPM_CONFIG_", "npm_config_")
_INSTALL_ELSEWHERE = ("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON", "UV_SYSTEM_PYTHON")
_RUNNER_CREDENTIALS = ("INPUT_", "ACTIONS_", "GITHUB_TOKEN", "GH_TOKEN")
_SETUP_LIMIT_S = 1800
_LOG_TAIL_BYTES = 100_000


class Sandbox:
    def __init__(self, spec: SystemSpec, folder: str, resources: Resources) -> None:
        self.resources = resources
        self._spec = spec
        self._outside = {
            name: value
            for name, value in resources.host.environ.items()
            if not name.startswith(_RUNNER_CREDENTIALS)
        }
        self._user = resources.host.sandbox_user
        self._running: set[Process] = set()
        self.home = Path(tempfile.mkdtemp(dir=resources.scratch))
        self.checkout = self.home / "checkout"
        self.cwd = self.checkout / folder
        self.environ = self._environment()
        self._watchdog = Watchdog(self.home)

    def fill(self, *sources: tuple[Tree, Mapping[str, Entry]]) -> None:
        """Check the files out and run `setup`."""
        for tree, files in sources:
            check_out(tree, files, self.checkout)
        self.cwd.mkdir(parents=True, exist_ok=True)
        self._keep_out_of_working_trees(*sources[0])
        if self._user is not None:
            self.environ |= {"HOME": str(self.home), "TMPDIR": str(self.home), "USER": "sandbox"}
            for path in (self.home, *self.home.rglob("*")):
                os.chown(path, self._user, self._user, follow_symlinks=False)
        if self._spec.setup:
            self._set_up(self._spec.setup)

    @property
    def python(self) -> str:
        found = (shutil.which(name, path=self.environ.get("PATH")) for name in ("python", "python3"))
        if python := next(filter(None, found), None):
            return python
        raise CannotRun("There is no python or python3 on PATH. Install one, or activate its virtualenv.")

    def expand(self, text: str) -> str:
        if unset := [name for name in VARIABLE.findall(text) if name not in self._outside]:
            raise CannotRun(
                f"The system's config uses ${{{unset[0]}}}, which is not set here. Set it, or remove it."
            )
        return VARIABLE.sub(lambda match: self._outside[match[1]], text)

    def start(self, command: str | list[str], extra: Mapping[str, str] = {}, **streams: Any) -> Process:
        """A text goes to the shell. Each process leads a group, so that stopping it stops its children."""
        if isinstance(command, str):  # `PYTHONPATH=src python app.py` must not shed our sitecustomize
            command = ["/bin/sh", "-c", re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$OLOPROOF_BOOT:", command)]
        if self._user is not None:
            streams |= {"user": self._user, "group": self._user, "extra_groups": []}
        try:
            process = subprocess.Popen(
                command,
                cwd=self.cwd,
                env={**extra, **self.environ},
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, **streams},
            )
        except OSError as error:
            raise CannotRun(f"`{shown(command)}` could not be started: {error.strerror}.") from None
        self._running.add(process)
        self._watchdog.watch(self._running)
        return process

    def wait(
        self, process: Process, seconds: float, give_up: Callable[[], bool] = lambda: False
    ) -> int | None:
        """The exit code, or None if time ran out. Either way the process is gone afterwards."""
        deadline = time.monotonic() + seconds
        code = None
        while (
            code is None
            and time.monotonic() < deadline
            and not (self.resources.stopping.is_set() or give_up())
        ):
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(0.01)
        self.stop(process)
        return code

    def stop(self, process: Process) -> None:
        with suppress(KeyError, ProcessLookupError, PermissionError):
            self._running.remove(process)
            os.killpg(process.pid, signal.SIGKILL)
        self._watchdog.watch(self._running)
        process.wait()

    def run(
        self, command: str | list[str], seconds: float, extra: Mapping[str, str] = {}
    ) -> tuple[int | None, str]:
        """The exit code, and the end of what it printed."""
        with self.new_file() as log:
            code = self.wait(self.start(command, extra, stdout=log, stderr=log), seconds)
            return code, self.tail(log)

    def new_file(self) -> IO[bytes]:
        try:
            return tempfile.TemporaryFile(dir=self.resources.scratch)
        except OSError as error:
            advice = "Lower concurrency.system, raise `ulimit -n`, or free some disk space."
            raise CannotRun(f"A temporary file could not be made: {error.strerror}. {advice}") from None

    def tail(self, log: IO[bytes]) -> str:
        start = max(0, os.fstat(log.fileno()).st_size - _LOG_TAIL_BYTES)
        return self.clean(os.pread(log.fileno(), _LOG_TAIL_BYTES, start).decode(errors="replace"))[-3000:]

    def clean(self, text: str) -> str:
        """Without secrets, and with the user's paths in place of ours. Clip only afterwards."""
        return str(self.resources.redact(text)).replace(f"{self.checkout}/", "").strip()

    def clean_failure(self, failure: Failure) -> Failure:
        return replace(
            failure, message=self.clean(failure.message)[:500], detail=self.clean(failure.detail)[-3000:]
        )

    def close(self) -> None:
        for process in list(self._running):
            self.stop(process)
        self._watchdog.close()

    def _environment(self) -> dict[str, str]:
        if absent := [name for name in self._spec.secret_names if not self._outside.get(name)]:
            raise CannotRun(
                f"The system needs the secret {', '.join(absent)}, which is not set here. Export it, or "
                "pass it in the step's `env`. Forks and Dependabot do not get secrets.",
                reason="missing_secrets",
            )
        passed = {
            name: self._outside[name] for name in (*_MINIMAL, *self._spec.secrets) if name in self._outside
        }
        declared = {name: self.expand(value) for name, value in self._spec.env.items()}
        return {"PYTHONUTF8": "1", "PYTHONFAULTHANDLER": "1", **passed, **declared}

    def _keep_out_of_working_trees(self, tree: Tree, files: Mapping[str, Entry]) -> None:
        """A variable, a link or an installed package that led there would give both sides the same files."""
        roots = tree.working_trees()

        def twin(text: str) -> str:
            path = path_in_tree(text, tree, roots)
            return text if path is None else str(self.checkout / path) + "/" * text.endswith("/")

        for name in self.environ.keys() & {"PATH", "LD_LIBRARY_PATH", *self._spec.env}:
            self.environ[name] = os.pathsep.join(map(twin, self.environ[name].split(os.pathsep)))
        for link in (self.checkout / path for path, entry in files.items() if entry.mode == SYMLINK):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(twin(str(target)))
        boot = str(shutil.copytree(Path(__file__).with_name("boot"), self.home / "boot"))
        self.environ |= {
            "PYTHONPATH": os.pathsep.join(filter(None, [boot, self.environ.get("PYTHONPATH")])),
            "OLOPROOF_BOOT": boot,
            "OLOPROOF_WORKING_TREES": "\n".join(map(str, roots)),
            "OLOPROOF_CHECKOUT": str(self.checkout),
        }

    def _set_up(self, setup: str | list[str]) -> None:
        venv = self.home / "venv"
        create = [self.python, "-m", "venv", str(venv)]
        self.environ |= {
            "VIRTUAL_ENV": str(venv),
            "UV_PROJECT_ENVIRONMENT": str(venv),
            "PATH": f"{venv / 'bin'}{os.pathsep}{self.environ.get('PATH', os.defpath)}",
        }
        settings = {
            name: value
            for name, value in self._outside.items()
            if name.startswith(_INSTALLER_SETTINGS) and name not in _INSTALL_ELSEWHERE
        }
        for command, name in ((create, "Making the virtualenv"), (setup, f"system.setup (`{shown(setup)}`)")):
            code, printed = self.run(command, _SETUP_LIMIT_S, settings)
            if code != 0:
                raise CannotRun(f"{name} {ending(code)}. It sees only the files in system.paths.", printed)


def shown(command: str | list[str]) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def filled(command: str | list[str], placeholder: str, value: str) -> str | list[str]:
    if isinstance(command, str):
        return command.replace(placeholder, shlex.quote(value))
    return [part.replace(placeholder, value) for part in command]


def ending(code: int | None) -> str:
    if code is None:
        return "ran out of time"
    return f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
