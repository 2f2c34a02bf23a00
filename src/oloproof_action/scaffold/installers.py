"""The commands that install a project's dependencies, chosen by its lock file or its manifest.

Each function returns steps of `setup`, which start in the config's folder.
"""

import shlex
import shutil

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.scaffold.project import ROOT, File, Project, relative, upwards, words

UNKNOWN_MANIFESTS = ("environment.yml", "environment.yaml", "pdm.lock", "yarn.lock", "bun.lock")

_FOR_TESTS = ("dev", "develop", "development", "test", "tests", "testing", "eval", "evals", "evaluation")
_PNPM_FOR_FORMAT = {"5": "7", "6": "8"}
_USUAL_PNPM = "10"


def in_folder(project: Project, folder: File, commands: list[str]) -> list[str]:
    """Return the step that runs these commands in a folder, and leaves later steps where they were."""
    if folder == project.folder or not commands:
        return commands
    return [f"({project.run_in(folder, ' && '.join(commands))})"]


def for_python(project: Project, home: File, packages: list[str], is_for_evals: bool) -> list[str]:
    """Return how to install the nearest project's dependencies, and then `packages`.

    For evals, that includes the groups, extras and requirements files that are named for tests.
    """
    for folder in upwards(home):
        if commands := _PythonFolder(
            project, folder, packages, _FOR_TESTS if is_for_evals else ()
        ).commands():
            return in_folder(project, folder, commands)
    return in_folder(project, home, _adding("pip install", packages))


def for_node(project: Project, home: File, packages: list[str]) -> list[str]:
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
    declared: list[str] = []
    for folder in upwards(home):
        for key in ("dependencies", "devDependencies"):
            declared += project.setting(folder / "package.json", key) or []
    commands += _adding(add, [package for package in packages if package not in declared])
    return in_folder(project, manifest.parent if manifest else ROOT, commands)


class _PythonFolder(Struct):
    """A folder that may say how to install a Python project."""

    project: Project
    folder: File
    packages: list[str]
    groups: tuple[str, ...]  # the names of the optional groups, extras and files to install too

    def commands(self) -> list[str]:
        """Return the commands of the first installer whose files are in the folder, or none."""
        workspace = self._uv_workspace()
        if self._has("pyproject.toml") and (workspace or self._has("uv.lock")):
            return self._uv(workspace or self.folder, is_workspace_root=workspace == self.folder)
        if self._has("poetry.lock") or self._setting("tool.poetry") is not None:
            flags = self._flags("--with", "tool.poetry.group") + self._flags("--extras", "tool.poetry.extras")
            flags += self._flags("--extras", "project.optional-dependencies")
            return self._through_uv(f"poetry install --no-root --no-interaction{flags}")
        if self._has("Pipfile") and not self._has("requirements.txt"):
            return self._through_uv("pipenv install --dev" if self.groups else "pipenv install")

        files = list(filter(self._has, ["requirements.txt", "requirements/base.txt"]))
        for_tests = self._requirements_for_tests()
        requirements = "".join(f" -r {shlex.quote(file)}" for file in files + for_tests)
        dependencies = self._setting("project.dependencies")
        if files or (for_tests and not dependencies):
            return self._with_pip(f"pip install{requirements}")
        groups_and_extras = self._groups_and_extras()
        if dependencies or groups_and_extras:
            # pip cannot install a project's dependencies without building the project.
            install = f"uv pip install -r pyproject.toml{groups_and_extras}{requirements}"
            return ["pip install uv", " ".join([install, *self.packages])]
        if "setuptools" in self.project.text(self.folder / "setup.py"):
            return self._with_pip("pip install -e .")
        return []

    def _uv(self, root: File, is_workspace_root: bool) -> list[str]:
        commands = []
        uv = "uv"
        if not shutil.which("uv", path=self.project.host.environ.get("PATH")):
            # Not into the virtualenv, which uv replaces if the project pins another Python.
            commands.append("pip install --target .uv uv")
            uv = ".uv/bin/uv"
        sync = f"{uv} sync --no-install-project"
        if self.project.has(root / "uv.lock"):
            sync += " --frozen"
        if is_workspace_root:
            sync += " --all-packages"
        commands.append(sync + self._groups_and_extras())
        return commands + _adding(f"{uv} pip install", self.packages)

    def _through_uv(self, install: str) -> list[str]:
        """Return commands that keep an installer's own dependencies out of the virtualenv that it fills."""
        return ["pip install uv", f"uv tool run {install}", *_adding("uv pip install", self.packages)]

    def _with_pip(self, install: str) -> list[str]:
        return [install, *_adding("pip install", self.packages)]

    def _uv_workspace(self) -> File | None:
        """Return the root of the uv workspace that the folder belongs to."""
        for root in upwards(self.folder):
            members = self.project.setting(root / "pyproject.toml", "tool.uv.workspace.members")
            if members is None:
                continue
            if root == self.folder:
                return root
            for member in members:
                if self.folder.match(str(root / member)):
                    return root
        return None

    def _requirements_for_tests(self) -> list[str]:
        """Return files such as requirements-dev.txt, requirements/test.txt and evals/requirements.txt."""
        names = [{"requirements", group, "txt"} for group in self.groups]
        paths = []
        for file in self.project.within(self.folder):
            path = relative(file, self.folder)
            if path.endswith(".txt") and set(words(path)) in names:
                paths.append(path)
        return paths

    def _groups_and_extras(self) -> str:
        groups = self._flags("--group", "dependency-groups")
        return groups + self._flags("--extra", "project.optional-dependencies")

    def _flags(self, flag: str, key: str) -> str:
        """Return the flag for each wanted group that pyproject.toml has under a key."""
        declared = self._setting(key) or ()
        wanted = [name for name in declared if name in self.groups]
        return "".join(f" {flag}={name}" for name in wanted)

    def _has(self, name: str) -> bool:
        return self.project.has(self.folder / name)

    def _setting(self, key: str) -> Json:
        return self.project.setting(self.folder / "pyproject.toml", key)


def _adding(install: str, packages: list[str]) -> list[str]:
    return [" ".join([install, *packages])] if packages else []


def _pnpm_version(project: Project, lock: File) -> str:
    """Return the version that package.json names, or else one that reads the lock file."""
    manager = str(project.setting(lock.with_name("package.json"), "packageManager"))
    if manager.startswith("pnpm@"):
        return manager.removeprefix("pnpm@").partition("+")[0]
    after_the_key = project.text(lock).partition("lockfileVersion:")[2]
    lock_format = after_the_key.lstrip(" '\"").partition(".")[0]
    return _PNPM_FOR_FORMAT.get(lock_format, _USUAL_PNPM)
