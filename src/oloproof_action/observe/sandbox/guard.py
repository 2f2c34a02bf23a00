"""Keeps a side out of the user's working trees, which would give both sides the same files.

Variables and links are dealt with here, and Python's imports in `boot/sitecustomize.py`.
"""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from oloproof_action.git import SYMLINK, Entry, Tree


class Guard:
    def __init__(self, tree: Tree, checkout: Path) -> None:
        self._tree = tree
        self._checkout = checkout
        self._working_trees = tree.working_trees()

    def redirect_variables(self, environ: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
        """Returns the named variables, with each path into a working tree turned to the checkout."""
        redirected = {}
        for name in environ.keys() & set(names):
            paths = environ[name].split(os.pathsep)
            redirected[name] = os.pathsep.join(map(self._in_checkout, paths))
        return redirected

    def redirect_links(self, files: Mapping[str, Entry]) -> None:
        """Turns each absolute link into a working tree to the checkout."""
        for path, entry in files.items():
            link = self._checkout / path
            if entry.mode != SYMLINK or not link.is_symlink():
                continue
            target = link.readlink()
            if target.is_absolute():
                link.unlink()
                link.symlink_to(self._in_checkout(str(target)))

    def install_import_hook(self, boot: Path, environ: Mapping[str, str]) -> dict[str, str]:
        """Copies our start-up code to `boot`, and returns the variables that make Python load it."""
        shutil.copytree(Path(__file__).with_name("boot"), boot)
        python_path = [str(boot), environ.get("PYTHONPATH")]
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
            "OLOPROOF_BOOT": str(boot),
            "OLOPROOF_WORKING_TREES": "\n".join(map(str, self._working_trees)),
            "OLOPROOF_CHECKOUT": str(self._checkout),
        }

    def _in_checkout(self, text: str) -> str:
        inside = self._path_in_tree(text)
        if inside is None:
            return text
        if text.endswith("/"):
            return f"{self._checkout / inside}/"
        return str(self._checkout / inside)

    def _path_in_tree(self, text: str) -> Path | None:
        """Returns the path from the root, if the text is an absolute path to the tree's own files."""
        if not text.startswith("/") or text.startswith("//"):  # the second is the rest of a URL
            return None
        path = Path(os.path.normpath(text))
        for folder in (path, *path.parents):
            if Path(os.path.realpath(folder)) not in self._working_trees:
                continue
            inside = path.relative_to(folder)
            if self._has(inside) and not self._has(inside.parent / "pyvenv.cfg"):
                return inside
            return None
        return None

    def _has(self, path: Path) -> bool:
        return bool(self._tree.files([f":(literal){path}"]))


def keeping_import_hook(shell_command: str) -> str:
    """Rewrites `PYTHONPATH=src python app.py` so that it still loads our start-up code."""
    return re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$OLOPROOF_BOOT:", shell_command)
