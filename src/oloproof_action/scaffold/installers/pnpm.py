"""pnpm: a pnpm-lock.yaml in the package's folder or, in a workspace, above it."""

import re
import shlex
from collections.abc import Sequence

from oloproof_action.scaffold.installers.install import Install, absent_from_package
from oloproof_action.scaffold.project import File, Project

_LOCK_FORMAT = re.compile(r"^lockfileVersion: ['\"]?(\d+)", re.MULTILINE)
_VERSION_FOR_FORMAT = {"5": "7", "6": "8"}
_USUAL_VERSION = "10"


def recognise(project: Project, home: File, packages: Sequence[str]) -> Install | None:
    lock = project.nearest(home, "pnpm-lock.yaml", "package-lock.json")
    if lock is None or lock.name != "pnpm-lock.yaml":
        return None
    pnpm = ["npx", "--yes", f"pnpm@{_version(project, lock)}"]  # GitHub's runners have no pnpm
    commands = [shlex.join([*pnpm, "install", "--frozen-lockfile"])]
    if absent := absent_from_package(project, home, packages):
        commands.append(shlex.join([*pnpm, "add", "--ignore-workspace-root-check", *absent]))
    return Install("pnpm", [lock], lock.parent, commands)


def _version(project: Project, lock: File) -> str:
    """The version that package.json names, or else one that reads the lock file."""
    manager = project.setting(lock.with_name("package.json"), "packageManager")
    if named := re.match(r"pnpm@([\d.]+)", str(manager)):
        return named[1]
    if lock_format := _LOCK_FORMAT.search(project.text(lock)):
        return _VERSION_FOR_FORMAT.get(lock_format[1], _USUAL_VERSION)
    return _USUAL_VERSION
