"""Writes `init`'s files, and says so. It overwrites nothing."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from oloproof_action.errors import ConfigError


class Writer(Struct, frozen=True):
    say: Callable[[str], None]

    def keeps(self, file: Path) -> bool:
        """Return whether the file is there already."""
        if not os.path.lexists(file):
            return False
        self.say(f"Kept   {os.path.relpath(file)}, which was there already")
        return True

    def create(self, file: Path, text: str) -> None:
        if not self.keeps(file):
            _append(file, text)
            self.say(f"Wrote  {os.path.relpath(file)}")

    def extend(self, file: Path, lines: str, what: str) -> None:
        """Add lines at the end of a file, with that file's own line endings."""
        content = file.read_bytes() if file.is_file() else b""
        if content and not content.endswith(b"\n"):
            lines = f"\n{lines}"
        if b"\r\n" in content:
            lines = lines.replace("\n", "\r\n")
        _append(file, lines)
        self.say(f"Added  {what} to {os.path.relpath(file)}")


def quoted(value: object) -> str:
    """Return a value as YAML, which never reads it as another type."""
    return json.dumps(value, ensure_ascii=False)


def _append(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as out:
            out.write(text)
    except OSError as error:
        raise ConfigError(f"cannot write {file}: {error.strerror}. Fix that and run init again.") from None
