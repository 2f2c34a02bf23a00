"""Keeps a side out of the user's working trees, which would give both sides the same files.

What leads there is turned to the side's own checkout, or refused. Variables, commands and links are
dealt with here, and the imports of Python and Node by the hooks in `boot/`.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from oloproof_action.base.git import SYMLINK, Entry
from oloproof_action.errors import CannotRun
from oloproof_action.sandbox.working_trees import Reference, WorkingTrees
from oloproof_action.suite.manifests import NODE_MANIFESTS, PYTHON_MANIFESTS, own_packages

# Only where a command begins. After `docker run -e`, our hook would be a file that Node cannot find.
_SETS_NODE_OPTIONS = re.compile(r"(^|[;&|(\n])\s*(export |env )?(\w+=[^\s\"']* +)*NODE_OPTIONS=")


class Guard:
    def __init__(self, working_trees: WorkingTrees, checkout: Path) -> None:
        self._working_trees = working_trees
        self._checkout = checkout
        self._home = checkout.parent

    def redirect(self, text: str, where: str) -> str:
        """Return the text with each path into a working tree turned to the checkout."""
        for reference in reversed(self._to_turn(text)):
            twin = self._checkout / reference.inside
            text = f"{text[: reference.start]}{twin}{text[reference.end :]}"
        decoded = unquote(text).replace("\\/", "/")
        if decoded != text and self._to_turn(decoded):
            raise CannotRun(
                f"{where} holds an encoded path into your working tree, so both sides would read the same "
                "files. Write the path plainly, or relative to the config's folder."
            )
        return text

    def redirect_links(self, files: Mapping[str, Entry]) -> None:
        """Turn each of the checkout's links that leads into a working tree."""
        for path, entry in files.items():
            link = self._checkout / path
            if entry.mode != SYMLINK or not link.is_symlink():
                continue
            target = os.path.normpath(link.parent / link.readlink())
            twin = self.redirect(target, path)
            if twin != target:
                link.unlink()
                link.symlink_to(twin)

    def redirect_programs(self, search_path: str) -> str:
        """Return PATH with a stand-in before each link into a working tree, as `npm link` makes them."""
        folders = []
        for number, folder in enumerate(search_path.split(os.pathsep)):
            stand_ins = self._home / "linked" / str(number)
            for name, twin in self._linked_programs(_link_targets(folder)).items():
                if twin.is_file():
                    twin.chmod(0o755)  # an installer did that to the working tree's copy
                write_script(stand_ins / name, f'exec {shlex.quote(str(twin))} "$@"')
            if stand_ins.exists():
                folders.append(str(stand_ins))
            folders.append(folder)
        return os.pathsep.join(folders)

    def install_import_hooks(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Copy `boot/` beside the checkout, and returns the variables that make Python and Node load it."""
        boot = self._home / "boot"
        shutil.copytree(Path(__file__).with_name("boot"), boot)
        for language, manifests in (("python", PYTHON_MANIFESTS), ("node", NODE_MANIFESTS)):
            packages = own_packages(self._working_trees.sides, manifests)
            rows = "".join(f"{name}\t{folder}\n" for name, folder in packages.items())
            (boot / f"{language}-packages.tsv").write_bytes(os.fsencode(rows))
        python_path = [str(boot), environ.get("PYTHONPATH")]
        node_hook = f"--require {json.dumps(str(boot / 'node_hook.cjs'), ensure_ascii=False)}"
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
            "NODE_OPTIONS": f"{node_hook} {environ.get('NODE_OPTIONS', '')}".strip(),
            "OLOPROOF_BOOT": str(boot),
            "OLOPROOF_NODE_HOOK": node_hook,
            "OLOPROOF_WORKING_TREES": "\n".join(map(str, self._working_trees.roots)),
            "OLOPROOF_CHECKOUT": str(self._checkout),
        }

    def _to_turn(self, text: str) -> list[Reference]:
        """Return the paths to the repository's files, and to ignored ones that this side has built."""
        references = []
        for reference in self._working_trees.references(text):
            if text.startswith(str(self._home), reference.start):
                continue  # the temporary folder may be inside a working tree
            if reference.is_compared or (self._checkout / reference.inside).exists():
                references.append(reference)
        return references

    def _linked_programs(self, targets: Mapping[str, str]) -> dict[str, Path]:
        """Return the name and the twin of each of these links that leads to the repository's files."""
        roots = tuple(f"{root}/" for root in self._working_trees.roots)
        twins = {}
        for name, target in targets.items():
            if not target.startswith(roots):
                continue
            twin = self.redirect(target, "PATH")
            if twin != target:
                twins[name] = Path(twin)
        return twins


def _link_targets(folder: str) -> dict[str, str]:
    """Return the real path behind each link in a folder, by the link's name."""
    try:
        return _follow_links(os.path.realpath(folder), Path(folder).stat().st_mtime_ns)
    except OSError:
        return {}  # PATH may name folders that do not exist


@cache  # there are hundreds, and every sandbox asks
def _follow_links(folder: str, modified_at: int) -> dict[str, str]:
    return {entry.name: os.path.realpath(entry) for entry in os.scandir(folder) if entry.is_symlink()}


def keeping_import_hooks(shell_command: str) -> str:
    """Rewrite a command such as `PYTHONPATH=src python app.py` so that it still loads our hooks."""
    with_python = re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$OLOPROOF_BOOT:", shell_command)
    return _SETS_NODE_OPTIONS.sub(r'\g<0>"$OLOPROOF_NODE_HOOK "', with_python)


def write_script(path: Path, body: str) -> None:
    """Write a shell script that stands in for a program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{body}\n"))
    path.chmod(0o755)
