"""A repository's files, as `init` reads them. Every path starts at the repository's root."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from oloproof_action.base.files import read_file
from oloproof_action.base.git import Tree
from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.suite.formats.columns import plain_name

File = PurePosixPath
ROOT = File()

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
CODE = (".py", ".sh", *JAVASCRIPT)

_EVALS = {"eval", "evals", "evaluation", "evaluations"}
_SOURCES = (*CODE, ".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".example", "")
_LARGEST_SOURCE = 300_000  # in bytes; a larger file is data or a bundle
_WORD = re.compile(r"[a-z]+|\d+")
_INSTALLED = {"node_modules", "site-packages"}  # others' code, where nobody told git to ignore it


class Project:
    def __init__(self, root: Path, tree: Tree, config: str, host: Host) -> None:
        self.root = root
        self.tree = tree
        self.host = host
        self.config = config
        self.folder = File(config).parent  # where the config's commands and paths start
        files = map(File, sorted(tree.files()))
        self.files = [file for file in files if _INSTALLED.isdisjoint(file.parts)]
        self._paths = {path for file in self.files for path in upwards(file)}

    def has(self, path: File) -> bool:
        """Return whether git sees a file or a folder at the path."""
        return path in self._paths

    def named(self, path: Path, flag: str) -> File:
        """Return the file or folder that an option names."""
        if not path.exists():
            path = path.with_name(path.name.partition("@")[0])  # Inspect's task.py@name
        file = File(posixpath.relpath(path.resolve(), self.root))
        if not self.has(file):
            raise ConfigError(f"{flag} names {path}, which is not in this repository, or which git ignores.")
        return file

    def within(self, *paths: File) -> list[File]:
        """Return the files that are one of these paths, or lie below one."""
        return [file for file in self.files if lies_in(file, paths)]

    def nearest(self, folder: File, *names: str) -> File | None:
        """Return the first file of one of these names, in the folder or above it."""
        for above in upwards(folder):
            for name in names:
                if self.has(above / name):
                    return above / name
        return None

    def read(self, file: File) -> bytes:
        """Return the file's content, which is empty if there is no such file."""
        on_disk = self.root / file
        return read_file(on_disk, str(file)) if on_disk.is_file() else b""

    def text(self, file: File) -> str:
        return self.read(file).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def texts(self, files: Iterable[File]) -> str:
        """Return the code and the settings among these files as one text, to look names up in."""
        sources = []
        for file in files:
            on_disk = self.root / file
            is_source = file.suffix in _SOURCES or file.match("*requirements*.txt")
            if not is_source or "lock" in words(file.name):
                continue
            if on_disk.is_file() and on_disk.stat().st_size <= _LARGEST_SOURCE:
                sources.append(self.text(file))
        return "\n".join(sources)

    def setting(self, file: File, key: str) -> Json:
        """Return the value at a dotted key of a TOML or JSON file, or None."""
        parse = json.loads if file.suffix == ".json" else tomllib.loads
        text = self.text(file)
        try:
            value = dig(parse(text), key) if text else None
        except ValueError as error:
            raise ConfigError(f"{error}. Fix that and run init again.", str(file)) from None
        return None if value is ABSENT else value

    def from_config(self, paths: Iterable[File]) -> list[str]:
        """Return the paths as the config writes them."""
        return [relative(path, self.folder) for path in paths]

    def run_in(self, folder: File, command: str) -> str:
        """Return a shell command that starts in the config's folder, and runs `command` in `folder`."""
        if folder == self.folder:
            return command
        return f"cd {shlex.quote(relative(folder, self.folder))} && {command}"


def words(name: str) -> list[str]:
    """Return the words of a name in lower case: `runEvals.ts` has run, evals and ts."""
    return _WORD.findall(plain_name(name))


def has_word(name: str, wanted: Iterable[str]) -> bool:
    return not set(wanted).isdisjoint(words(name))


def is_named_as_evals(name: str) -> bool:
    return has_word(name, _EVALS)


def is_for_tests(folder: File) -> bool:
    return folder.name in ("test", "tests", "__tests__") or is_named_as_evals(folder.name)


def upwards(path: File) -> list[File]:
    """Return the path and every folder above it, the nearest first."""
    return [path, *path.parents]


def lies_in(path: File, places: Iterable[File]) -> bool:
    """Return whether the path is one of these places, or lies below one."""
    return not set(places).isdisjoint(upwards(path))


def resolve(folder: File, written: str) -> File:
    """Return where a relative path leads from a folder."""
    return File(posixpath.normpath(folder / written))


def relative(path: File, folder: File) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")
