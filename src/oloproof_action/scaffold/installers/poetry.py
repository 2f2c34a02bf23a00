"""Poetry: a poetry.lock, or a `tool.poetry` table."""

import shlex
from collections.abc import Sequence

from oloproof_action.scaffold.installers.install import Install, for_tests
from oloproof_action.scaffold.project import File, Project


def recognise(project: Project, folder: File, packages: Sequence[str]) -> Install | None:
    manifest = folder / "pyproject.toml"
    if not project.has(folder / "poetry.lock") and project.setting(manifest, "tool.poetry") is None:
        return None

    # `uv tool run` keeps Poetry's own dependencies out of the virtualenv that it fills.
    install = ["uv", "tool", "run", "poetry", "install", "--no-root", "--no-interaction"]
    if packages:
        install += [f"--with={name}" for name in for_tests(project.setting(manifest, "tool.poetry.group"))]
        for key in ("tool.poetry.extras", "project.optional-dependencies"):
            install += [f"--extras={name}" for name in for_tests(project.setting(manifest, key))]
    commands = ["pip install uv", shlex.join(install)]
    if packages:
        commands.append(shlex.join(["uv", "pip", "install", *packages]))
    dependencies = project.setting(manifest, "tool.poetry.dependencies") or {}
    builds = any(isinstance(source, dict) and "path" in source for source in dependencies.values())
    return Install("Poetry", [manifest], folder, commands, builds)
