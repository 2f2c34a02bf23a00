"""Files that are read within a limit, so that none fills the memory, and written in one step."""

import errno
import io
import shutil
import tempfile
from pathlib import Path

from oloproof_action.errors import ConfigError

LACK_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MAX_FILE_BYTES = 1_000_000_000  # a dataset, a labels file or another tool's results, once unpacked

_CHUNK_BYTES = 1 << 20


def check_file_size(size: int, name: str, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise ConfigError(f"this file is over the limit of {limit // 10**6:,} MB: split or shorten it", name)


def read_file(file: Path, name: str = "", limit: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's content. An error calls it `name`, or else by its path."""
    name = name or str(file)
    content = io.BytesIO()
    try:
        check_file_size(file.stat().st_size, name, limit)
        with file.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):  # a pipe has no size to ask for
                content.write(chunk)
                check_file_size(content.tell(), name, limit)
    except OSError as error:
        raise ConfigError(f"this file cannot be read: {error.strerror}.", name) from None
    return content.getvalue()


def replace_file(file: Path, content: bytes) -> None:
    """Give a file this content, and keep its permissions. Raise OSError, and leave the old file whole."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".oloproof-") as folder:
        draft = Path(folder) / file.name
        draft.write_bytes(content)
        if file.exists() and not file.is_symlink():
            shutil.copymode(file, draft)
        draft.replace(file)
