"""One folder for what installers download, which a workflow keeps between its runs."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from oloproof_action.host import Host

DOWNLOADS_VARIABLE = "OLOPROOF_DOWNLOADS"

_SUBFOLDERS = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_CACHE_DIR": "uv-python",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "npm_config_store_dir": "pnpm",  # pnpm reads npm's variables up to version 10, and its own since
    "pnpm_config_store_dir": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
}


def download_caches(host: Host) -> dict[str, str]:
    """Open the folder to the installers, and return the variables that lead them there."""
    if not host.environ.get(DOWNLOADS_VARIABLE):
        return {}
    folder = Path(host.environ[DOWNLOADS_VARIABLE])
    if folder.is_symlink():
        return {}  # a pull request may have committed it, and we may be root
    try:
        folder.mkdir(exist_ok=True)
        _hide_from_git(folder)
        if host.sandbox_user is not None:
            is_reachable = all(parent.stat().st_mode & stat.S_IXOTH for parent in folder.parents)
            if not is_reachable:
                return {}
            _give_to(host.sandbox_user, folder)
    except OSError:
        return {}  # it only saves time
    return {name: str(folder / subfolder) for name, subfolder in _SUBFOLDERS.items()}


def _hide_from_git(folder: Path) -> None:
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write("*\n")


def _give_to(user: int, folder: Path) -> None:
    """Change the owner of a folder and all in it. It follows no link, even one that appears meanwhile."""
    for _, _, names, descriptor in os.fwalk(folder):
        os.fchown(descriptor, user, user)
        for name in names:
            with suppress(FileNotFoundError):  # the other side's installer is at work
                os.chown(name, user, user, dir_fd=descriptor, follow_symlinks=False)
