"""Runs a side's `setup` in a new virtualenv, starting from an earlier run's packages where that is safe.

Only other people's packages are reused, and only by the same side. `setup` itself always runs, so
whatever it builds from the side's own files is new. The exception is a leading `npm ci`, which would
delete them again, and is left out if it runs none of the side's code.

A virtualenv that is simply kept would be as quick, but pip would find the side's own package of an earlier
commit "already installed" there.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib.metadata import Distribution, distributions
from pathlib import Path

from msgspec import Struct

from oloproof_action.base.git import Entry
from oloproof_action.base.values import Json, digest
from oloproof_action.errors import CannotRun
from oloproof_action.host import Host
from oloproof_action.sandbox.checkout import Sources
from oloproof_action.sandbox.downloads import DOWNLOADS_VARIABLE
from oloproof_action.sandbox.processes import shown
from oloproof_action.sandbox.snapshots import Snapshot
from oloproof_action.suite.manifests import PYTHON_MANIFESTS, install_files, own_packages
from oloproof_action.suite.system import Command

_ASK_PYTHON = "import sys; print(sys.executable, sys.version)"

_NPM = r"npm (ci|install|i|rebuild)( (?!-g\b|--global|--prefix)[\w@-][\w@=^~./-]*)*"
_NPM_STEPS = rf"{_NPM}( && {_NPM})*"
_STARTS_WITH_NPM = re.compile(rf"(?P<npm>{_NPM_STEPS}|\(cd [\w./-]+ && {_NPM_STEPS}\))( && (?P<rest>.+))?")
_RUN_ON_INSTALL = (
    "preinstall",
    "install",
    "postinstall",
    "prepublish",
    "preprepare",
    "prepare",
    "postprepare",
)


def snapshots_folder(host: Host) -> Path | None:
    """Return where snapshots are kept. None in a job, whose machine is new each time."""
    is_in_a_job = host.sandbox_user is not None or host.environ.get(DOWNLOADS_VARIABLE)
    if is_in_a_job or "HOME" not in host.environ:
        return None
    caches = host.environ.get("XDG_CACHE_HOME") or Path(host.environ["HOME"], ".cache")
    return Path(caches, "oloproof-action", "installs")


class Installation(Struct, frozen=True):
    setup: Command
    python: str
    checkout: Path
    # Runs a command under a name, and returns what it printed. If it fails, it raises CannotRun.
    run_step: Callable[[str, Command], str]
    run_setup: Callable[[Command], None]  # the same, for `setup` or a part of it

    @property
    def _venv(self) -> Path:
        return self.checkout.with_name("venv")

    def run(self) -> None:
        self._make_virtualenv()
        self.run_setup(self.setup)

    def run_with_snapshots(self, snapshots: Path, settings: Json, sources: Sources, folder: str) -> None:
        """Run `setup` with the packages of an earlier run under the same settings and manifests."""
        interpreter = self.run_step("Starting Python", [self.python, "-c", _ASK_PYTHON])
        files: dict[str, Entry] = {}
        manifests: dict[str, Entry] = {}
        for tree, chosen in sources:
            files |= chosen
            for path in install_files(self.setup, tree, folder) & chosen.keys():
                manifests[path] = chosen[path]
        key = digest([self.setup, settings, folder, interpreter, manifests])
        snapshot = Snapshot(snapshots / f"python-{key}")
        python = self._venv / "bin" / "python"
        is_restored = snapshot.restore(self.checkout.parent, [self._venv]) and python.exists()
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
            if paths := reusable_python_files(self._venv, own_names):
                snapshot.save(self.checkout.parent, paths)

    def _run_setup_with_node_modules(self, snapshots: Path, key: str, files: Mapping[str, Entry]) -> None:
        parts = split_npm_install(shown(self.setup), self.checkout, files)
        if parts is None:
            self.run_setup(self.setup)
            return
        npm_install, rest = parts
        node = self.run_step("Starting Node", "node --version")  # add-ons are built for one version
        snapshot = Snapshot(snapshots / f"node-{digest([key, node])}")
        if not snapshot.restore(self.checkout.parent, self.checkout.glob("**/node_modules")):
            self.run_setup(npm_install)
            snapshot.save(self.checkout.parent, node_modules_files(self.checkout))
        if rest:
            self.run_setup(rest)

    def _make_virtualenv(self) -> None:
        self.run_step("Making the virtualenv", [self.python, "-m", "venv", str(self._venv)])


def split_npm_install(setup: str, checkout: Path, files: Mapping[str, Entry]) -> tuple[str, str] | None:
    """Return the npm install that `setup` begins with, and the rest, if none of the side's code is in it."""
    match = _STARTS_WITH_NPM.fullmatch(setup.strip())
    if match is None or "||" in setup:
        return None
    manifests = [checkout / path for path in files if posixpath.basename(path) == "package.json"]
    content = "".join(file.read_text(errors="replace") for file in manifests if file.is_file())
    if '"file:' in content:
        return None
    npm_steps = [step for step in match["npm"].split("&&") if "npm " in step]
    runs_scripts = any("--ignore-scripts" not in step for step in npm_steps)
    builds_addon = any(path.endswith("binding.gyp") for path in files)
    has_scripts = any(f'"{script}"' in content for script in _RUN_ON_INSTALL)
    if runs_scripts and (builds_addon or has_scripts):
        return None
    return match["npm"], match["rest"] or ""


def node_modules_files(checkout: Path) -> Iterator[str]:
    """Yield the files and links in every node_modules, from the sandbox's home."""
    for folder, subfolders, names in os.walk(checkout):
        inside = Path(folder).relative_to(checkout.parent)
        if "node_modules" in inside.parts:
            links = [name for name in subfolders if Path(folder, name).is_symlink()]
            yield from (f"{inside}/{name}" for name in [*names, *links])


def reusable_python_files(venv: Path, own_names: Collection[str]) -> list[str]:
    """Return the bare virtualenv and the untouched packages from a registry, from the sandbox's home."""
    own_names = {_normal_name(name) for name in own_names}
    files: list[Path] = []
    sites = [str(site) for site in venv.glob("lib/*/site-packages")]
    for package in distributions(path=sites):
        is_local = package.read_text("direct_url.json") or _normal_name(package.name or "") in own_names
        if not is_local:
            files += _files_as_installed(package)
    if not files:
        return []
    files += [venv / "pyvenv.cfg", *venv.glob("bin/python*"), *venv.glob("bin/activate*")]
    files += [link for link in venv.glob("lib64") if link.is_symlink()]
    return [os.path.relpath(file, venv.parent) for file in files]


def _files_as_installed(package: Distribution) -> list[Path]:
    """Return a package's files, or none if one was edited after its installation."""
    files = [Path(listed.locate()) for listed in package.files or ()]
    records = [file for file in files if file.match("site-packages/*.dist-info/RECORD")]
    if not records:
        return []
    installed_at = records[0].stat().st_mtime_ns  # an installer writes it last
    for file in files:
        if file.suffix == ".pyc":
            continue
        if not file.exists() or file.stat().st_mtime_ns > installed_at:
            return []
    return [file for file in files if file.exists()]


def _normal_name(name: str) -> str:
    return name.lower().replace("_", "-").replace(".", "-")
