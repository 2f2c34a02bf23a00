"""uv: a pyproject.toml with a uv.lock beside it or, in a workspace, above it."""

import shlex
import shutil
from collections.abc import Sequence

from oloproof_action.scaffold.installers.install import Install, for_tests
from oloproof_action.scaffold.project import File, Project, upwards


def recognise(project: Project, folder: File, packages: Sequence[str]) -> Install | None:
    manifest = folder / "pyproject.toml"
    workspace = _workspace(project, folder)
    lock = (workspace or folder) / "uv.lock"
    if not project.has(manifest) or not (project.has(lock) or workspace):
        return None

    commands = []
    uv = "uv"
    has_uv = shutil.which("uv", path=project.environ.get("PATH")) is not None
    if not has_uv:
        # Not into the virtualenv, which uv replaces if the project pins another Python.
        commands.append("pip install --target .uv uv")
        uv = ".uv/bin/uv"
    sync = [uv, "sync", "--no-install-project"]
    if project.has(lock):
        sync.append("--frozen")
    if workspace == folder:
        sync.append("--all-packages")
    if packages:
        sync += [f"--group={name}" for name in for_tests(project.setting(manifest, "dependency-groups"))]
        extras = project.setting(manifest, "project.optional-dependencies")
        sync += [f"--extra={name}" for name in for_tests(extras)]
    commands.append(shlex.join(sync))
    if packages:
        commands.append(shlex.join([uv, "pip", "install", *packages]))
    builds = bool(workspace or project.setting(manifest, "tool.uv.sources"))
    return Install("uv", [lock if project.has(lock) else manifest], folder, commands, builds, has_uv)


def _workspace(project: Project, folder: File) -> File | None:
    """The root of the workspace that the folder belongs to."""
    for root in upwards(folder):
        members = project.setting(root / "pyproject.toml", "tool.uv.workspace.members")
        if members is None:
            continue
        if root == folder or any(folder.match(str(root / member)) for member in members):
            return root
    return None
