"""Finds, in any text, the absolute paths that lead into one of the user's working trees."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct

from oloproof_action.base.git import SUBMODULE, SYMLINK, Entry, Tree
from oloproof_action.suite.paths import locate_in

_PATH_START = re.compile(
    r"""
    (?<![\w./~})-])/(?!/)                 # after a space, a quote, a colon or an equals sign
    | (?<=//)/(?!/)                       # file:///path, but not the host of http://host
    | (?<=/)(?<![\w:]/)/(?!/)             # //path
    | (?<=-[A-Za-z])(?<![\w/]-[A-Za-z])/  # -I/path
    | (?<=file://localhost)/
    """,
    re.VERBOSE,
)
# Any of these may also be part of a name, so the disk has the last word.
_PATH_END = re.compile(r"""[/\s:;,=?&#|<>()\[\]{}"'`\\]|$""")


class Reference(Struct, frozen=True):
    """A part of a text that names something in a working tree."""

    start: int
    end: int
    inside: str  # from the repository's root, which is "."
    is_compared: bool  # a side has it. Otherwise it is only on the disk, as ignored files are.


class WorkingTrees:
    def __init__(self, sides: Sequence[Tree]) -> None:
        self.sides = sides
        self.roots = sides[0].working_trees

    @cached_property
    def files(self) -> dict[str, Entry]:
        """Every file that either side has."""
        files: dict[str, Entry] = {}
        for tree in self.sides:
            files |= tree.files()
        return files

    def references(self, text: str) -> Iterator[Reference]:
        """Yield the text's paths into a working tree, each as far as it exists, less installed packages."""
        position = 0
        while match := _PATH_START.search(text, position):
            start = match.start()
            end = self._end_of_existing_path(text, start)
            position = max(end, start + 1)
            path = text[start:end]
            located = locate_in(self.roots, path) if path.startswith("/") else None
            if located is None:
                continue
            root, inside = located
            if not _is_among_installed_packages(root, inside):
                yield Reference(start, end, inside, self._is_compared(inside))

    def _end_of_existing_path(self, text: str, start: int) -> int:
        end = start
        for boundary in _PATH_END.finditer(text, start + 1):
            if os.path.lexists(text[start : boundary.start()]):
                end = boundary.start()
            elif boundary[0] == "/":
                break
        return start + len(text[start:end].rstrip("/"))

    def _is_compared(self, inside: str) -> bool:
        is_folder = inside == "." or any(path.startswith(f"{inside}/") for path in self.files)
        if is_folder or inside in self.files:
            return True
        for parent in PurePosixPath(inside).parents:
            entry = self.files.get(str(parent))
            if entry and entry.mode in (SUBMODULE, SYMLINK):
                return True
        return False


def _is_among_installed_packages(root: Path, inside: str) -> bool:
    """Return whether a path is in a Python environment or node_modules, which `boot/` watches."""
    folder = root
    for name in PurePosixPath(inside).parts:
        folder /= name
        if name == "node_modules" or (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
            return True
    return False
