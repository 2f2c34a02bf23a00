"""A repository's files, as `init` reads them. Every path starts at the repository's root."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from oloproof_action.base.files import read_file
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.columns import plain_name

File = PurePosixPath
ROOT = File()

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
CODE = (".py", ".sh", *JAVASCRIPT)

_EVALS = {"eval", "evals", "evaluation", "evaluations"}
_TESTS = ("test", "tests", "__tests__")
_SETTINGS = (".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".example", "")
_LARGEST_SOURCE = 300_000  # in bytes; a larger file is data or a bundle
_WORD = re.compile(r"[a-z]+|\d+")
_INSTALLED = {"node_modules", "site-packages"}  # others' code, where nobody told git to ignore it


class Project:
    def __init__(self, root: Path, paths: Iterable[str], environ: Mapping[str, str]) -> None:
        self.root = root
        self.environ = environ
        self.files = [file for file in map(File, sorted(paths)) if _INSTALLED.isdisjoint(file.parts)]
        self.folders = {folder for file in self.files for folder in file.parents}
        self._files = set(self.files)

    def has(self, file: File) -> bool:
        return file in self._files

    def within(self, *paths: File) -> list[File]:
        """Return the files that are one of these paths, or lie below one."""
        wanted = set(paths)
        return [file for file in self.files if not wanted.isdisjoint(upwards(file))]

    def nearest(self, folder: File, *names: str) -> File | None:
        """Return the first file of one of these names, in the folder or above it."""
        for above in upwards(folder):
            for name in names:
                if self.has(above / name):
                    return above / name
        return None

    def size(self, file: File) -> int:
        on_disk = self.root / file
        return on_disk.stat().st_size if on_disk.is_file() else 0

    def text(self, file: File) -> str:
        """Return the file's text, which is empty if there is no such file."""
        on_disk = self.root / file
        if not on_disk.is_file():
            return ""
        return read_file(on_disk, str(file)).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def texts(self, files: Iterable[File]) -> str:
        """Return the code and the settings among these files as one text, to look names up in."""
        sources = []
        for file in files:
            is_source = file.suffix in (*CODE, *_SETTINGS) or file.match("*requirements*.txt")
            if is_source and "lock" not in words(file.name) and self.size(file) <= _LARGEST_SOURCE:
                sources.append(self.text(file))
        return "\n".join(sources)

    def setting(self, file: File, key: str) -> Any:
        """Return the value at a dotted key of a TOML or JSON file, or None."""
        parse = json.loads if file.suffix == ".json" else tomllib.loads
        text = self.text(file)
        try:
            value = parse(text) if text else None
        except ValueError as error:
            raise ConfigError(f"{error}. Fix that and run init again.", str(file)) from None
        for part in key.split("."):
            if not isinstance(value, dict):
                return None
            value = value.get(part)
        return value


def words(name: str) -> list[str]:
    """Return the words of a name in lower case: `runEvals.ts` has run, evals and ts."""
    return _WORD.findall(plain_name(name))


def is_named_as_evals(name: str) -> bool:
    return not _EVALS.isdisjoint(words(name))


def is_for_tests(folder: File) -> bool:
    return folder.name in _TESTS or is_named_as_evals(folder.name)


def upwards(path: File) -> list[File]:
    """Return the path and every folder above it, the nearest first."""
    return [path, *path.parents]


def resolve(folder: File, written: str) -> File:
    """Return where a relative path leads from a folder."""
    return File(posixpath.normpath(folder / written))


def relative(path: File, folder: File) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def run_in(folder: File, command: str, start: File) -> str:
    """Return a shell command that starts in `start`, and runs `command` in `folder`."""
    if folder == start:
        return command
    return f"cd {shlex.quote(relative(folder, start))} && {command}"
