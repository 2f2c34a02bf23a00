"""Writes a file in one step, so that an interruption or a full disk leaves the old one whole."""

import shutil
import tempfile
from pathlib import Path


def replace_file(file: Path, content: bytes) -> None:
    """Give a file this content, and keep any permissions that it has. Raises OSError."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".oloproof-") as folder:
        draft = Path(folder) / file.name
        draft.write_bytes(content)
        if file.exists() and not file.is_symlink():
            shutil.copymode(file, draft)
        draft.replace(file)
