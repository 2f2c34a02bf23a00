"""npm: a package.json. In a workspace, the lock file is above it."""

import shlex
from collections.abc import Sequence

from oloproof_action.scaffold.installers.install import Install, absent_from_package
from oloproof_action.scaffold.project import File, Project


def recognise(project: Project, home: File, packages: Sequence[str]) -> Install | None:
    manifest = project.nearest(home, "package-lock.json") or project.nearest(home, "package.json")
    commands = []
    if manifest and manifest.name == "package-lock.json":
        commands.append("npm ci")
    elif manifest:
        commands.append("npm install")
    if absent := absent_from_package(project, home, packages):
        # With its scripts, since promptfoo up to 0.121.12 needs one to build its database driver.
        commands.append(shlex.join(["npm", "install", "--no-save", *absent]))
    if manifest:
        return Install("npm", [manifest], manifest.parent, commands)
    if commands:
        return Install("npm", [], home, commands)
    return None
