"""Where a side's code runs: its own checkout, virtualenv, environment and, in the container, user."""

import errno
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from oloproof_action.base.git import Entry, Tree
from oloproof_action.errors import CannotRun
from oloproof_action.records import Failure, Side
from oloproof_action.resources import Resources
from oloproof_action.sandbox.checkout import Sources, check_out
from oloproof_action.sandbox.environment import declared_variables, hash_seed, system_environment
from oloproof_action.sandbox.guard import SEARCH_PATHS, Guard, keeping_import_hooks
from oloproof_action.sandbox.hints import lacks_a_tool
from oloproof_action.sandbox.home import Caches, built_files, copy_private_files, make_own_folders
from oloproof_action.sandbox.outside_state import shared_addresses, split_installs
from oloproof_action.sandbox.processes import Log, Process, Processes, ending, shown
from oloproof_action.sandbox.virtualenv import activated, installer_settings, users_installer_settings
from oloproof_action.sandbox.working_trees import WorkingTrees
from oloproof_action.suite.system import SIDE, Command, SystemSpec
from oloproof_action.suite.variables import expand

_STEP_LIMIT_S = 1800
_MESSAGE_LENGTH = 500
_DETAIL_LENGTH = 3000


class Sandbox:
    def __init__(self, spec: SystemSpec, folder: str, resources: Resources, side: Side = "head") -> None:
        self.resources = resources
        self._spec = spec
        self._folder = folder
        self._side = side
        self._host = resources.host
        self.environ = system_environment(spec, self._host.environ, side)
        # Beside the run's scratch folder and not in it, so that the run need not wait for its removal.
        self.home = Path(tempfile.mkdtemp(prefix="oloproof-", dir=resources.scratch.parent))
        self.checkout = self.home / "checkout"
        self.cwd = self.checkout / folder
        self.processes = Processes(self.home, self._host.sandbox_user, resources.stopping)
        self._guard: Guard | None = None
        self._caches: Caches | None = None
        self._was_prepared = False
        self._setup_built_files = False

    def fill(self, *sources: tuple[Tree, Mapping[str, Entry]], other_side: Tree | None = None) -> None:
        """Check the files out and run `setup`. The first source is the side's own."""
        for tree, files in sources:
            check_out(tree, files, self.checkout)
        self.cwd.mkdir(parents=True, exist_ok=True)
        self._caches = Caches(self.home)
        own_folders = make_own_folders(self.home, self._host)
        for name, folder in own_folders.items():
            if name not in self._spec.env:
                self.environ[name] = folder
        if self._host.sandbox_user is not None:
            self.environ |= copy_private_files(self.home, self.environ, self._host)
        self._keep_out_of_working_trees(sources, other_side)
        if self._host.sandbox_user is not None:
            self._hand_over_to(self._host.sandbox_user)
        if self._spec.setup:
            self._set_up(self.for_side(self._spec.setup), sources)
            self._check_variables()  # again, since one may name the working tree's copy of what it built

    def set_up_again(self) -> bool:
        """Repeat what `setup` does after its installs, if that may load state. Return False if it fails."""
        spec = self._spec
        self.clear_caches()
        _, own_steps = split_installs(self.for_side(spec.setup or ""))
        is_said_to_load = spec.exclusive and not spec.prepare
        # A step that left nothing in the sandbox did its work outside.
        may_load = (
            is_said_to_load or not self._setup_built_files or shared_addresses(spec, self._host.environ)
        )
        try:
            if own_steps and may_load:
                self._run_setup(own_steps)
        except CannotRun:  # it may need a new checkout, as `mkdir` does
            return False
        return True

    def prepare(self) -> None:
        """Run `prepare`, if there is one."""
        if self._spec.prepare:
            command = self.for_side(self._spec.prepare)
            self._run_step(f"system.prepare (`{shown(command)}`)", command)
            self._check_variables()
        self._was_prepared = True
        if self._caches:
            self._caches.keep_what_is_there()

    def clear_caches(self) -> None:
        """Remove the files that calls have added to the sandbox, or those would answer their repeats."""
        if self._caches:
            self._caches.clear()

    def for_side(self, command: Command) -> Command:
        """Return the command with `base` or `head` in place of {side}."""
        if isinstance(command, str):
            return SIDE.sub(self._side, command)
        return [SIDE.sub(self._side, part) for part in command]

    @property
    def python(self) -> str:
        for name in ("python", "python3"):
            if python := shutil.which(name, path=self.environ.get("PATH")):
                return python
        raise CannotRun("There is no python or python3 on PATH. Install one, or activate its virtualenv.")

    def expand(self, text: str) -> str:
        return expand(text, self._host.environ)

    def start(
        self,
        command: Command,
        extra: Mapping[str, str] = {},
        overrides: Mapping[str, str] | None = None,
        **streams: Any,
    ) -> Process:
        """Start a command in the config's folder, with more variables. A text goes to the shell.

        The side's own variables win over `extra`, and `overrides` win over them.
        """
        if isinstance(command, str):
            command = ["/bin/sh", "-c", keeping_import_hooks(command)]
        for argument in command:
            self._check(argument, "A command")
        environ = {**hash_seed(), **extra, **self.environ, **(overrides or {})}
        return self.processes.start(command, self.cwd, environ, **streams)

    def stop_all(self) -> None:
        self.processes.stop_all()

    def run(self, command: Command, seconds: float, extra: Mapping[str, str] = {}) -> tuple[int | None, str]:
        """Run a command afresh, and return its exit code and the end of what it printed."""
        self.clear_caches()
        with closing(self.new_log()) as log:
            process = self.start(command, extra, stdout=log, stderr=log)
            return self.processes.wait(process, seconds, None), self.tail(log)

    def new_log(self) -> Log:
        try:
            return Log(self.resources.scratch)
        except OSError as error:
            advice = "Lower concurrency.system, raise `ulimit -n`, or free some disk space."
            raise CannotRun(f"A temporary file could not be made: {error.strerror}. {advice}") from None

    def tail(self, log: Log) -> str:
        """Return the end of a log, cleaned."""
        return self.clean(log.tail().decode(errors="replace"))[-_DETAIL_LENGTH:]

    def clean(self, text: str) -> str:
        """Return the text without secrets, and with the user's paths for ours. Clip only afterwards."""
        redacted = str(self.resources.redact(text))
        return redacted.replace(f"{self.checkout}/", "").strip()

    def clean_failure(self, failure: Failure) -> Failure:
        message = self.clean(failure.message)[:_MESSAGE_LENGTH]
        detail = self.clean(failure.detail)[-_DETAIL_LENGTH:]
        return replace(failure, message=message, detail=detail)

    def close(self) -> None:
        self.processes.close()

    def _keep_out_of_working_trees(self, sources: Sources, other_side: Tree | None) -> None:
        sides = [sources[0][0]]
        if other_side:
            sides.append(other_side)
        self._guard = Guard(WorkingTrees(sides), self.checkout, self.cwd)
        for _, files in sources:
            self._guard.check_links(files)
        self._check_variables()
        self.environ |= self._guard.own_search_paths(self.environ)
        self.environ |= self._guard.install_import_hooks(self.environ)

    def _check_variables(self) -> None:
        spec = self._spec
        declared = {*spec.env, *spec.secrets, *spec.optional_secrets_in(self._host.environ)}
        for name in sorted(declared & self.environ.keys() - SEARCH_PATHS):
            self._check(self.environ[name], name)

    def _check(self, text: str, where: str) -> None:
        if self._guard:
            self._guard.check(text, where)

    def _hand_over_to(self, user: int) -> None:
        for path in (self.home, *self.home.rglob("*")):
            os.chown(path, user, user, follow_symlinks=False)

    def _set_up(self, setup: Command, sources: Sources) -> None:
        from oloproof_action.sandbox.installation import Installation, snapshots_folder  # slow to load

        installation = Installation(setup, self.python, self.checkout, self._run_step, self._run_setup)
        self.environ |= activated(self.home / "venv", self.environ)
        snapshots = snapshots_folder(self._host)
        if snapshots is None or self.resources.fresh:
            installation.run()
            return
        declared = declared_variables(self._spec, self._host.environ, self._side)
        settings = [self._side, declared, users_installer_settings(self._host)]
        installation.run_with_snapshots(snapshots, settings, sources, self._folder)

    def _run_setup(self, command: Command) -> None:
        """Run `setup` or a part of it, and note whether its own steps build anything."""
        name = f"system.setup (`{shown(self.for_side(self._spec.setup or ''))}`)"
        installs, own_steps = split_installs(command)
        if installs:
            self._run_step(name, installs)
        if own_steps:
            before = built_files(self.home)
            self._run_step(name, own_steps)
            self._setup_built_files |= built_files(self.home) != before

    def _run_step(self, name: str, command: Command) -> str:
        """Run a step of `setup` or `prepare`, and return what it printed."""
        settings = installer_settings(self.home / "venv", self._host)
        for variable, value in users_installer_settings(self._host).items():
            self._check(value, variable)
        with closing(self.new_log()) as log:
            process = self.start(command, settings, stdout=log, stderr=log)
            code = self.processes.wait(process, _STEP_LIMIT_S, partial(self._log_progress, name, log))
            printed = self.tail(log)
        if code == 0:
            return printed
        if os.strerror(errno.ENOSPC) in printed:
            raise OSError(errno.ENOSPC, printed)  # which is no fault of this side's
        message = f"{name} {ending(code)}."
        if self._was_prepared:
            message += " It runs again at each of its side's turns, unless system.exclusive is false."
        elif self._spec.paths and not lacks_a_tool(printed):
            message += " It sees only the files in system.paths."
        raise CannotRun(message, printed)

    def _log_progress(self, name: str, log: Log, seconds: float) -> None:
        last_line = self.tail(log).rpartition("\n")[2][:100]
        progress = f"{self._side}: {name} has run for {seconds:.0f} s. {last_line}"
        self._host.log(self.clean(progress))
