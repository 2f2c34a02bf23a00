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

File = PurePosixPath
ROOT = File()

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
EVALS_FOLDER = re.compile(r"([\w-]+[_-])?(evals?|evaluations?)")
TESTS_FOLDER = re.compile(rf"tests?|__tests__|{EVALS_FOLDER.pattern}")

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
        """The files that are one of these paths, or lie below one."""
        wanted = set(paths)
        return [file for file in self.files if not wanted.isdisjoint(upwards(file))]

    def nearest(self, folder: File, *names: str) -> File | None:
        """The first file of one of these names, in the folder or above it."""
        for above in upwards(folder):
            for name in names:
                if self.has(above / name):
                    return above / name
        return None

    def size(self, file: File) -> int:
        on_disk = self.root / file
        return on_disk.stat().st_size if on_disk.is_file() else 0

    def text(self, file: File) -> str:
        """The file's text, which is empty if there is no such file."""
        on_disk = self.root / file
        if not on_disk.is_file():
            return ""
        return read_file(on_disk, str(file)).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def setting(self, file: File, key: str) -> Any:
        """The value at a dotted key of a TOML or JSON file, or None."""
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


def upwards(path: File) -> list[File]:
    """The path and every folder above it, the nearest first."""
    return [path, *path.parents]


def resolve(folder: File, written: str) -> File:
    """Where a relative path leads from a folder."""
    return File(posixpath.normpath(folder / written))


def relative(path: File, folder: File) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def run_in(folder: File, command: str, start: File) -> str:
    """A shell command that starts in `start`, and runs `command` in `folder`."""
    if folder == start:
        return command
    return f"(cd {shlex.quote(relative(folder, start))} && {command})"
