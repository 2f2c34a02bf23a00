"""Keeps a side out of the user's working trees, which would give both sides the same files.

What an editable install or a workspace leads there is turned to the side's own checkout: search paths
here, and the imports of Python and Node by the hooks in `boot/`. Any other way there is refused.
"""

import json
import os
import re
import shlex
import shutil
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from oloproof_action.base.git import SYMLINK, Entry
from oloproof_action.errors import CannotRun
from oloproof_action.sandbox.working_trees import Reference, WorkingTrees
from oloproof_action.suite.manifests import NODE_MANIFESTS, PYTHON_MANIFESTS, own_packages

SEARCH_PATHS = {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH"}

# Only where a command begins. After `docker run -e`, our hook would be a file that Node cannot find.
_SETS_NODE_OPTIONS = re.compile(r"(^|[;&|(\n])\s*(export |env )?(\w+=[^\s\"']* +)*NODE_OPTIONS=")
_FOLLOWING_LINKS = threading.Lock()


class Guard:
    def __init__(self, working_trees: WorkingTrees, checkout: Path, cwd: Path) -> None:
        self._working_trees = working_trees
        self._checkout = checkout
        self._cwd = cwd
        self._home = checkout.parent

    def check(self, text: str, where: str) -> None:
        """Refuse a text with a path to the repository's files in a working tree, however it is encoded."""
        for spelling in {text, unquote(text).replace("\\/", "/")}:
            for reference in self._own_files_in(spelling):
                relative = os.path.relpath(self._checkout / reference.inside, self._cwd)
                raise CannotRun(
                    f"{where} leads into your working tree, so both sides would read the same files. "
                    f"Write the path relative to the config's folder: {relative}"
                )

    def check_links(self, files: Mapping[str, Entry]) -> None:
        """Refuse a committed link that leads to the repository's files in a working tree."""
        for path, entry in files.items():
            link = self._checkout / path
            if entry.mode != SYMLINK or not link.is_symlink():
                continue
            target = os.path.normpath(link.parent / link.readlink())
            if self._twin(target) != target:
                raise CannotRun(
                    f"The link {path} leads into your working tree, so both sides would read the same files. "
                    "Make it a relative link."
                )

    def own_search_paths(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Return the search paths with the checkout's folders in place of a working tree's."""
        turned = {}
        for name in SEARCH_PATHS & environ.keys():
            folders = [self._twin(folder) for folder in environ[name].split(os.pathsep)]
            if name == "PATH":
                folders = self._with_stand_ins(folders)
            turned[name] = os.pathsep.join(folders)
        return turned

    def install_import_hooks(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Copy `boot/` beside the checkout, and return the variables that make Python and Node load it."""
        boot = self._home / "boot"
        shutil.copytree(Path(__file__).with_name("boot"), boot)
        for language, manifests in (("python", PYTHON_MANIFESTS), ("node", NODE_MANIFESTS)):
            packages = own_packages(self._working_trees.sides, manifests)
            rows = "".join(f"{name}\t{folder}\n" for name, folder in packages.items())
            (boot / f"{language}-packages.tsv").write_bytes(os.fsencode(rows))
        python_path = [str(boot), environ.get("PYTHONPATH")]
        quoted_path = json.dumps(str(boot / "node_hook.cjs"), ensure_ascii=False)
        node_hook = f"--require {quoted_path}"
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
            "NODE_OPTIONS": f"{node_hook} {environ.get('NODE_OPTIONS', '')}".strip(),
            "OLOPROOF_BOOT": str(boot),
            "OLOPROOF_NODE_HOOK": node_hook,
            "OLOPROOF_WORKING_TREES": "\n".join(map(str, self._working_trees.roots)),
            "OLOPROOF_CHECKOUT": str(self._checkout),
        }

    def _twin(self, path: str) -> str:
        """Return the checkout's copy of one of the repository's files, and any other path unchanged."""
        for reference in self._own_files_in(path):
            return f"{self._checkout / reference.inside}{path[reference.end :]}"
        return path

    def _own_files_in(self, text: str) -> list[Reference]:
        """Return the text's paths to the repository's files, and to ignored ones that this side has built."""
        references = []
        for reference in self._working_trees.references(text):
            if text.startswith(str(self._home), reference.start):
                continue  # the temporary folder may be inside a working tree
            if reference.is_compared or (self._checkout / reference.inside).exists():
                references.append(reference)
        return references

    def _with_stand_ins(self, folders: list[str]) -> list[str]:
        """Return PATH's folders with a stand-in before each link into a working tree, as a workspace has."""
        roots = tuple(f"{root}/" for root in self._working_trees.roots)
        search_path = []
        for number, folder in enumerate(folders):
            stand_ins = self._home / "linked" / str(number)
            for name, target in _link_targets(folder).items():
                if not target.startswith(roots):
                    continue
                twin = self._twin(target)
                if twin == target:
                    continue
                with suppress(FileNotFoundError):
                    Path(twin).chmod(0o755)  # an installer did that to the working tree's copy
                write_script(stand_ins / name, f'exec {shlex.quote(twin)} "$@"')
            if stand_ins.exists():
                search_path.append(str(stand_ins))
            search_path.append(folder)
        return search_path


def _link_targets(folder: str) -> dict[str, str]:
    """Return the real path behind each link in a folder, by the link's name."""
    try:
        with _FOLLOWING_LINKS:  # both sides ask at once, and one answer serves both
            return _follow_links(os.path.realpath(folder), Path(folder).stat().st_mtime_ns)
    except OSError:
        return {}  # PATH may name folders that do not exist


@cache  # there are hundreds, and every sandbox asks
def _follow_links(folder: str, modified_at: int) -> dict[str, str]:
    links = [entry for entry in os.scandir(folder) if entry.is_symlink()]
    return {link.name: os.path.realpath(link) for link in links}


def keeping_import_hooks(shell_command: str) -> str:
    """Return a command such as `PYTHONPATH=src python app.py`, rewritten so that it still loads our hooks."""
    with_python = re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$OLOPROOF_BOOT:", shell_command)
    return _SETS_NODE_OPTIONS.sub(r'\g<0>"$OLOPROOF_NODE_HOOK "', with_python)


def write_script(path: Path, body: str) -> None:
    """Write a shell script that stands in for a program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{body}\n"))
    path.chmod(0o755)
