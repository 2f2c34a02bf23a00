"""The commands that install a project's dependencies, chosen by its lock file or its manifest."""

import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oloproof_action.scaffold.project import ROOT, File, Project, relative, upwards, words

UNKNOWN_MANIFESTS = ("environment.yml", "environment.yaml", "pdm.lock", "yarn.lock", "bun.lock")

_FOR_TESTS = {"dev", "develop", "development", "test", "tests", "testing", "eval", "evals", "evaluation"}
_LOCK_FORMAT = re.compile(r"^lockfileVersion: ['\"]?(\d+)", re.MULTILINE)
_PNPM_FOR_FORMAT = {"5": "7", "6": "8"}
_USUAL_PNPM = "10"


@dataclass(frozen=True)
class Install:
    folder: File  # where the commands run
    commands: list[str]


def for_python(project: Project, home: File, packages: Sequence[str], is_for_evals: bool) -> list[Install]:
    """Return how to install the nearest project's dependencies, and then `packages`.

    For evals, that includes the groups, extras and requirements files that are named for tests.
    """
    for folder in upwards(home):
        for recognise in (_uv, _poetry, _pipenv, _requirements, _pyproject, _setup_script):
            if commands := recognise(project, folder, packages, is_for_evals):
                return [Install(folder, commands)]
    if packages:
        return [Install(home, _adding("pip", packages))]
    return []


def for_node(project: Project, home: File, packages: Sequence[str]) -> list[Install]:
    """Return how to install the nearest package's dependencies, and those of `packages` that it lacks."""
    lock = project.nearest(home, "pnpm-lock.yaml", "package-lock.json")
    manifest = lock or project.nearest(home, "package.json")
    # Scripts are left on, since promptfoo up to 0.121.12 needs one to build its database driver.
    add = "npm install --no-save"
    commands = []
    if lock and lock.name == "pnpm-lock.yaml":
        pnpm = f"npx --yes pnpm@{_pnpm_version(project, lock)}"  # GitHub's runners have no pnpm
        commands.append(f"{pnpm} install --frozen-lockfile")
        add = f"{pnpm} add --ignore-workspace-root-check"
    elif manifest:
        commands.append("npm ci" if lock else "npm install")
    if absent := _absent_from_package(project, home, packages):
        commands.append(f"{add} {shlex.join(absent)}")
    if not commands:
        return []
    return [Install(manifest.parent if manifest else ROOT, commands)]


def uv_workspace(project: Project, folder: File) -> File | None:
    """Return the root of the uv workspace that the folder belongs to."""
    for root in upwards(folder):
        members = project.setting(root / "pyproject.toml", "tool.uv.workspace.members")
        if members is None:
            continue
        if root == folder or any(folder.match(str(root / member)) for member in members):
            return root
    return None


def _uv(project: Project, folder: File, packages: Sequence[str], is_for_evals: bool) -> list[str]:
    manifest = folder / "pyproject.toml"
    workspace = uv_workspace(project, folder)
    is_locked = project.has((workspace or folder) / "uv.lock")
    if not project.has(manifest) or not (is_locked or workspace):
        return []
    commands = []
    uv = "uv"
    if not shutil.which("uv", path=project.environ.get("PATH")):
        # Not into the virtualenv, which uv replaces if the project pins another Python.
        commands.append("pip install --target .uv uv")
        uv = ".uv/bin/uv"
    sync = [uv, "sync", "--no-install-project"]
    if is_locked:
        sync.append("--frozen")
    if workspace == folder:
        sync.append("--all-packages")
    if is_for_evals:
        sync += _groups_and_extras(project, manifest)
    return [*commands, shlex.join(sync), *_adding(f"{uv} pip", packages)]


def _poetry(project: Project, folder: File, packages: Sequence[str], is_for_evals: bool) -> list[str]:
    manifest = folder / "pyproject.toml"
    if not project.has(folder / "poetry.lock") and project.setting(manifest, "tool.poetry") is None:
        return []
    # `uv tool run` keeps Poetry's own dependencies out of the virtualenv that it fills.
    install = ["uv", "tool", "run", "poetry", "install", "--no-root", "--no-interaction"]
    if is_for_evals:
        install += _options("--with", project.setting(manifest, "tool.poetry.group"))
        install += _options("--extras", project.setting(manifest, "tool.poetry.extras"))
        install += _options("--extras", project.setting(manifest, "project.optional-dependencies"))
    return ["pip install uv", shlex.join(install), *_adding("uv pip", packages)]


def _pipenv(project: Project, folder: File, packages: Sequence[str], is_for_evals: bool) -> list[str]:
    if not project.has(folder / "Pipfile") or project.has(folder / "requirements.txt"):
        return []
    install = "uv tool run pipenv install --dev" if is_for_evals else "uv tool run pipenv install"
    return ["pip install uv", install, *_adding("uv pip", packages)]


def _requirements(project: Project, folder: File, packages: Sequence[str], is_for_evals: bool) -> list[str]:
    names = ["requirements.txt", "requirements/base.txt"]
    files = [name for name in names if project.has(folder / name)]
    if is_for_evals and (files or not _declares_dependencies(project, folder)):
        files += _requirements_for_tests(project, folder)
    if not files:
        return []
    install = ["pip", "install"]
    for file in files:
        install += ["-r", file]
    return [shlex.join(install), *_adding("pip", packages)]


def _requirements_for_tests(project: Project, folder: File) -> list[str]:
    """Return files such as requirements-dev.txt, requirements/test.txt and evals/requirements.txt."""
    files = []
    for file in project.within(folder):
        path = relative(file, folder)
        rest = set(words(path)) - {"requirements", "txt"}
        if file.suffix == ".txt" and "requirements" in path and len(rest) == 1 and rest <= _FOR_TESTS:
            files.append(path)
    return files


def _pyproject(project: Project, folder: File, packages: Sequence[str], is_for_evals: bool) -> list[str]:
    options = []
    if is_for_evals:
        options += _groups_and_extras(project, folder / "pyproject.toml")
        options += [f"--requirement={file}" for file in _requirements_for_tests(project, folder)]
    if not options and not _declares_dependencies(project, folder):
        return []
    # pip cannot install a project's dependencies without building the project.
    return [
        "pip install uv",
        shlex.join(["uv", "pip", "install", "-r", "pyproject.toml", *options, *packages]),
    ]


def _setup_script(project: Project, folder: File, packages: Sequence[str], is_for_evals: bool) -> list[str]:
    if "setuptools" not in project.text(folder / "setup.py"):
        return []
    return ["pip install -e .", *_adding("pip", packages)]


def _declares_dependencies(project: Project, folder: File) -> bool:
    return bool(project.setting(folder / "pyproject.toml", "project.dependencies"))


def _groups_and_extras(project: Project, manifest: File) -> list[str]:
    groups = _options("--group", project.setting(manifest, "dependency-groups"))
    return groups + _options("--extra", project.setting(manifest, "project.optional-dependencies"))


def _options(flag: str, names: Iterable[str] | None) -> list[str]:
    """Return the flag for each of these groups or extras that tests are likely to need."""
    return [f"{flag}={name}" for name in names or () if name in _FOR_TESTS]


def _adding(pip: str, packages: Sequence[str]) -> list[str]:
    if not packages:
        return []
    return [f"{pip} install {shlex.join(packages)}"]


def _absent_from_package(project: Project, home: File, packages: Sequence[str]) -> list[str]:
    """Return the packages that no package.json in or above `home` depends on."""
    declared: set[str] = set()
    for folder in upwards(home):
        for key in ("dependencies", "devDependencies"):
            declared.update(project.setting(folder / "package.json", key) or ())
    return [package for package in packages if package not in declared]


def _pnpm_version(project: Project, lock: File) -> str:
    """Return the version that package.json names, or else one that reads the lock file."""
    manager = str(project.setting(lock.with_name("package.json"), "packageManager"))
    if manager.startswith("pnpm@"):
        return manager.removeprefix("pnpm@").partition("+")[0]
    if lock_format := _LOCK_FORMAT.search(project.text(lock)):
        return _PNPM_FOR_FORMAT.get(lock_format[1], _USUAL_PNPM)
    return _USUAL_PNPM
