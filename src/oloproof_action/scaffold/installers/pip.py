"""pip: requirements files, or dependencies in a pyproject.toml or setup.py that nothing locks."""

import re
import shlex
from collections.abc import Sequence

from oloproof_action.scaffold.installers.install import Install, for_tests
from oloproof_action.scaffold.project import File, Project, relative

_LOCAL_PACKAGE = re.compile(r"^(-e +|--editable[ =])?(\.|file:)", re.MULTILINE)


def recognise(project: Project, folder: File, packages: Sequence[str]) -> Install | None:
    return (
        _from_requirements(project, folder, packages)
        or _from_pyproject(project, folder, packages)
        or _from_setup_script(project, folder, packages)
    )


def only(packages: Sequence[str], folder: File) -> Install | None:
    """For a project that declares no dependencies."""
    if not packages:
        return None
    return Install("pip", [], folder, _adding(packages))


def _from_requirements(project: Project, folder: File, packages: Sequence[str]) -> Install | None:
    names = ["requirements.txt", "requirements/base.txt"]
    files = [folder / name for name in names if project.has(folder / name)]
    if not files:
        return None
    if packages:
        files += _requirements_for_tests(project, folder)
    install = ["pip", "install"]
    for file in files:
        install += ["-r", relative(file, folder)]
    builds = any(_LOCAL_PACKAGE.search(project.text(file)) for file in files)
    return Install("pip", files, folder, [shlex.join(install), *_adding(packages)], builds)


def _requirements_for_tests(project: Project, folder: File) -> list[File]:
    """Files such as requirements-dev.txt, requirements/test.txt and evals/requirements.txt."""
    files = []
    for file in project.within(folder):
        words = re.split("[-_./]", relative(file, folder))
        if len(words) == 3 and file.suffix == ".txt" and "requirements" in words and for_tests(words):
            files.append(file)
    return files


def _from_pyproject(project: Project, folder: File, packages: Sequence[str]) -> Install | None:
    manifest = folder / "pyproject.toml"
    options = []
    if packages:
        extras = project.setting(manifest, "project.optional-dependencies")
        options += [f"--extra={name}" for name in for_tests(extras)]
        options += [f"--group={name}" for name in for_tests(project.setting(manifest, "dependency-groups"))]
    if not options and not project.setting(manifest, "project.dependencies"):
        return None
    # pip cannot install a project's dependencies without building the project.
    install = shlex.join(["uv", "pip", "install", "-r", "pyproject.toml", *options, *packages])
    builds = project.setting(manifest, "tool.uv.sources") is not None
    return Install("pip", [manifest], folder, ["pip install uv", install], builds)


def _from_setup_script(project: Project, folder: File, packages: Sequence[str]) -> Install | None:
    script = folder / "setup.py"
    if "setuptools" not in project.text(script):
        return None
    return Install("pip", [script], folder, ["pip install -e .", *_adding(packages)], builds=True)


def _adding(packages: Sequence[str]) -> list[str]:
    if not packages:
        return []
    return [shlex.join(["pip", "install", *packages])]
