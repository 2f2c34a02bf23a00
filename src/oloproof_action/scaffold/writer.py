"""Writes `init`'s files, and says so. It overwrites nothing."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from oloproof_action.errors import ConfigError


@dataclass(frozen=True)
class Writer:
    say: Callable[[str], None]

    def keeps(self, file: Path) -> bool:
        """Whether the file is there already."""
        if not os.path.lexists(file):
            return False
        self.say(f"Kept   {os.path.relpath(file)}, which was there already")
        return True

    def create(self, file: Path, text: str) -> bool:
        """Writes the file unless it is there already. Returns whether it did."""
        if self.keeps(file):
            return False
        _append(file, text)
        self.say(f"Wrote  {os.path.relpath(file)}")
        return True

    def ignore(self, gitignore: Path, entry: str) -> None:
        content = gitignore.read_bytes() if gitignore.is_file() else b""
        entries = [line.strip().strip(b"/") for line in content.splitlines()]
        if entry.strip("/").encode() in entries:
            return
        if content and not content.endswith(b"\n"):
            _append(gitignore, "\n")
        _append(gitignore, f"{entry}\n")
        self.say(f"Added  {entry} to {os.path.relpath(gitignore)}")


def _append(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as out:
            out.write(text)
    except OSError as error:
        raise ConfigError(f"cannot write {file}: {error.strerror}. Fix that and run init again.") from None
