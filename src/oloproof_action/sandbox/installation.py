"""Runs a side's `setup` in a new virtualenv, starting from an earlier run's packages where that is safe.

Only other people's packages are reused, and only by the same side. `setup` itself always runs, so
whatever it builds from the side's own files is new. The exception is a leading `npm ci`, which would
delete them again, and is left out if it runs none of the side's code.
"""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from oloproof_action.base.git import Entry
from oloproof_action.base.values import Json, digest
from oloproof_action.errors import CannotRun
from oloproof_action.sandbox import dependencies
from oloproof_action.sandbox.checkout import Sources
from oloproof_action.sandbox.packages import PYTHON_MANIFESTS, own_packages
from oloproof_action.sandbox.processes import shown
from oloproof_action.sandbox.snapshots import Snapshot

_ASK_PYTHON = "import sys; print(sys.executable, sys.version)"


@dataclass(frozen=True)
class Installation:
    setup: str | list[str]
    python: str
    checkout: Path
    # Runs a command under a name, and returns what it printed. If it fails, it raises CannotRun.
    run_step: Callable[[str, str | list[str]], str]

    @property
    def _home(self) -> Path:
        return self.checkout.parent

    @property
    def _venv(self) -> Path:
        return self._home / "venv"

    def run(self) -> None:
        self._make_virtualenv()
        self._run_setup(self.setup)

    def run_with_snapshots(self, snapshots: Path, settings: Json, sources: Sources, folder: str) -> None:
        """Like `run`, with the packages of an earlier run under the same settings and manifests."""
        files = {path: entry for _, chosen in sources for path, entry in chosen.items()}
        interpreter = self.run_step("Starting Python", [self.python, "-c", _ASK_PYTHON])
        manifests = dependencies.deciding_files(shown(self.setup), self.checkout, files, folder)
        key = digest([self.setup, settings, folder, interpreter, manifests])
        snapshot = Snapshot(snapshots / f"python-{key}")
        is_restored = snapshot.restore(self._home, [self._venv]) and (self._venv / "bin" / "python").exists()
        if not is_restored:
            shutil.rmtree(self._venv, ignore_errors=True)
            self._make_virtualenv()
        try:
            self._run_setup_with_node_modules(snapshots, key, files)
        except CannotRun:
            snapshot.discard()  # it may be the cause
            raise
        if not is_restored:
            own_names = own_packages([tree for tree, _ in sources], PYTHON_MANIFESTS)
            if paths := dependencies.reusable_python_files(self._venv, self.checkout, own_names):
                snapshot.save(self._home, paths)

    def _run_setup_with_node_modules(self, snapshots: Path, key: str, files: Mapping[str, Entry]) -> None:
        parts = dependencies.split_npm_install(shown(self.setup), self.checkout, files)
        if parts is None:
            self._run_setup(self.setup)
            return
        npm_install, rest = parts
        node = self.run_step("Starting Node", "node --version")  # add-ons are built for one version
        snapshot = Snapshot(snapshots / f"node-{digest([key, node])}")
        if not snapshot.restore(self._home, self.checkout.glob("**/node_modules")):
            self._run_setup(npm_install)
            snapshot.save(self._home, dependencies.node_modules_files(self.checkout))
        if rest:
            self._run_setup(rest)

    def _make_virtualenv(self) -> None:
        self.run_step("Making the virtualenv", [self.python, "-m", "venv", str(self._venv)])

    def _run_setup(self, command: str | list[str]) -> None:
        self.run_step(f"system.setup (`{shown(self.setup)}`)", command)
