"""The files that cases name under `files`, such as attachments. They belong to the case, not the system."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import PurePosixPath

from msgspec.structs import replace

from oloproof_action.base.git import SUBMODULE, SYMLINK, Tree
from oloproof_action.base.limits import MAX_CASE_FILE_BYTES
from oloproof_action.base.text import some
from oloproof_action.base.values import Json
from oloproof_action.records import Case, CaseFile
from oloproof_action.suite.paths import files_in_paths


def as_named(written: Json) -> tuple[CaseFile, ...]:
    """Return the files under a case's `files` key, not yet looked up. Other shapes are mere metadata."""
    if isinstance(written, str) and written.lstrip().startswith("["):
        with suppress(ValueError):  # a list in a spreadsheet's cell
            written = json.loads(written)
    names = [written] if isinstance(written, str) else written
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return ()
    return tuple(CaseFile(name) for name in names if name.strip())


def with_files(cases: tuple[Case, ...], tree: Tree, folder: str) -> tuple[tuple[Case, ...], list[str]]:
    """Return the cases with their files looked up in the tree, and a notice if some are not there."""
    names = {file.path for case in cases for file in case.files}
    if not names:
        return cases, []
    finder = _Finder(tree, folder)
    paths_of = {name: finder.find(name) for name in names}
    entries = {path: finder.everything[path] for path in chain(*paths_of.values())}
    sizes = tree.sizes(entries)
    files = {}
    for path, entry in entries.items():
        files[path] = CaseFile(path, entry.object_id, sizes.get(path, 0))
    looked_up = []
    for case in cases:
        paths = dict.fromkeys(path for named in case.files for path in paths_of[named.path])
        own_files = tuple(files[path] for path in paths)
        looked_up.append(replace(case, files=own_files))
    notices = []
    absent = sorted(name for name in names if not paths_of[name])
    if absent:
        notices.append(
            f"Cases name {some(absent)} under `files`, which git does not have. Paths are relative to the "
            "config's folder. If this is not a list of attachments, move it under `metadata`."
        )
    return tuple(looked_up), notices


def paths_of_files(cases: Iterable[Case]) -> set[str]:
    return {file.path for case in cases for file in case.files}


def is_too_large(file: CaseFile) -> bool:
    return file.size > MAX_CASE_FILE_BYTES


def undeclared_files(cases: Sequence[Case], paths: Iterable[str], folder: str) -> list[str]:
    """Return the paths that some case's input spells out."""
    texts = {text for case in cases for text in _texts(case.input)}
    return [path for path in paths if posixpath.relpath(path, folder or ".") in texts]


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removeprefix("./")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


class _Finder:
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        self._folder = folder
        self.everything = tree.files()
        self._folders: set[str] = set()
        self._passages: set[str] = set()
        for path, entry in self.everything.items():
            self._folders.update(map(str, PurePosixPath(path).parents))
            if entry.mode in (SYMLINK, SUBMODULE):
                self._passages.add(path)

    def find(self, name: str) -> list[str]:
        """Return the files that a name stands for. A spreadsheet's cell may hold several names."""
        if paths := self._find_one(name):
            return paths
        for part in name.replace(";", ",").replace("\n", ",").split(","):
            if part.strip():
                found = self._find_one(part)
                if not found:
                    return []
                paths += found
        return paths

    def _find_one(self, name: str) -> list[str]:
        relative = name.strip().replace("\\", "/")
        path = posixpath.normpath(posixpath.join(self._folder, relative))
        if path == (self._folder or "."):
            return []  # which would be the whole system
        on_the_way = {path, *map(str, PurePosixPath(path).parents)}
        if path in self._folders or on_the_way & self._passages:
            return sorted(files_in_paths(self._tree, [f":(literal){path}"], ""))
        return [path] if path in self.everything else []
