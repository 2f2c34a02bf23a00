"""The store's SQLite file: its formats, and how it is opened whatever state it is in."""

import errno
import sqlite3
import time
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.records import Case, Criterion, Execution, Judgment

FORMAT = 2
FOLDER = ".oloproof-action"

_COLUMNS = {
    "replies": "fingerprint, repeat, input, created_at, expires_at, final, tries, content, checksum",
    "notes": "kind, key, expires_at, value, checksum",
    "recordings": "config, kind, key, owner, created_at, expires_at, content, checksum",
}

# Step n takes a store from format n to format n + 1. A new store takes them all.
_MIGRATIONS = (
    (
        """CREATE TABLE IF NOT EXISTS replies (
            fingerprint TEXT, repeat INTEGER, input TEXT, created_at REAL, expires_at REAL,
            final INTEGER, tries INTEGER, content BLOB)""",
        "CREATE INDEX IF NOT EXISTS replies_by_system ON replies (fingerprint, repeat)",
        """CREATE TABLE IF NOT EXISTS notes (
            kind TEXT, key TEXT, expires_at REAL, value BLOB, UNIQUE (kind, key))""",
    ),
    (
        "ALTER TABLE replies ADD COLUMN checksum INTEGER",
        "ALTER TABLE notes ADD COLUMN checksum INTEGER",
        """UPDATE replies SET checksum = checksum(CAST(content AS BLOB), input, final, tries)
            WHERE is_sound(iif(input = 'results', 'results', 'answer'), CAST(content AS BLOB))""",
        """UPDATE notes SET checksum = checksum(CAST(value AS BLOB), key)
            WHERE is_sound(kind, CAST(value AS BLOB))""",
        """CREATE TABLE recordings (
            config TEXT, kind TEXT, key TEXT, owner TEXT, created_at REAL, expires_at REAL,
            content BLOB, checksum INTEGER, UNIQUE (config, kind, key, owner))""",
        "CREATE INDEX recordings_by_owner ON recordings (config, kind, owner)",
    ),
)


@dataclass
class _Verdict:
    score: float | None
    reason: str
    input_tokens: int
    output_tokens: int


@dataclass
class _ToolFile:
    name: str
    cases: list[Case]
    criteria: list[Criterion]
    judgments: list[Judgment]
    executions: tuple[Execution, ...] = ()


# Format 1 had no checksums, so its rows get one only if they still have the shape that they were given.
_FORMAT_1_SHAPES: dict[str, Json] = {
    "answer": Annotated[list[Json], Field(min_length=6, max_length=7)],
    "results": _ToolFile,
    "verdict": _Verdict,
    "looks": int,
    "receipt": str,
}


class _Unusable(Exception):
    """The file is corrupt, or of a later format."""


def checksum(content: bytes | None, *keys: object) -> int:
    """Returns a number that changes if a byte of a row's content or of its keys does."""
    return zlib.crc32(content or b"", zlib.crc32(repr(keys).encode()))


def make_folder(folder: Path) -> None:
    """Makes the store's folder, and has git ignore the store."""
    folder.mkdir(parents=True, exist_ok=True)
    ignore_file = folder / ".gitignore"
    if ignore_file.exists() and ignore_file.stat().st_size:
        return
    if folder.name == FOLDER or not any(folder.iterdir()):
        ignore_file.write_text("*\n")
    elif not (folder / ".git").exists():
        # Unignored, the store would enter the fingerprint, and no answer would ever be reused.
        ignore_file.write_text("/.gitignore\n/store*.sqlite*\n/last-result/\n")


def open_store_file(folder: Path, notices: list[str]) -> sqlite3.Connection:
    """Opens the store in today's format. What had to be done about its state is added to `notices`."""
    file = folder / "store.sqlite"
    try:
        make_folder(folder)
        try:
            return _open(file)
        except _Unusable as why:
            aside = _set_aside(file)
            notices.append(f"The store {why}, so it was set aside as {aside.name} and a new one begun.")
            return _open(file)
    except (OSError, sqlite3.OperationalError) as error:
        if not _is_lack_of_space(error):
            message = f"the store cannot be opened ({error}). Choose another --store."
            raise ConfigError(message, str(folder)) from None
    notices.append(
        "The store's disk is full or failing, so this run went on without a store. "
        "Free some space, or the next run will pay for the same calls again."
    )
    return _copy_in_memory(file)


def _is_lack_of_space(error: OSError | sqlite3.OperationalError) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    # SQLite reports a quota, or a limit on a file's size, as an I/O error.
    return error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))


def _set_aside(file: Path) -> Path:
    aside = file.with_name(f"store.set-aside-{time.time_ns()}.sqlite")
    for suffix in ("", "-journal"):
        part = Path(f"{file}{suffix}")
        if part.exists():
            part.rename(f"{aside}{suffix}")
    return aside


def _copy_in_memory(file: Path) -> sqlite3.Connection:
    """Returns a store that lasts for this run, with all that the file holds if it can still be read."""
    with suppress(sqlite3.Error, _Unusable):
        memory = _connect(":memory:")
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as on_disk:
            on_disk.backup(memory)
        return _prepare(memory)
    return _prepare(_connect(":memory:"))


def _open(file: Path) -> sqlite3.Connection:
    return _prepare(_connect(file))


def _connect(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=60, check_same_thread=False, isolation_level="IMMEDIATE")
    db.text_factory = lambda text: text.decode(errors="replace")  # damage is for the checksum to find
    return db


def _prepare(db: sqlite3.Connection) -> sqlite3.Connection:
    """Checks the store, migrates it, and prunes what has expired. It is closed if any of that fails."""
    try:
        _check(db)
        # A killed process loses nothing without fsync, and after a power cut the check stands guard.
        db.executescript("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL")
        with db:
            db.execute("BEGIN IMMEDIATE")  # so that of two runs, one migrates and the other waits
            _migrate(db)
            for table, columns in _COLUMNS.items():
                db.execute(f"SELECT {columns} FROM {table} LIMIT 0")
                db.execute(f"DELETE FROM {table} WHERE expires_at < ?", (time.time(),))
    except (sqlite3.DatabaseError, UnicodeDecodeError, _Unusable) as error:
        db.close()
        if _is_corruption(error):
            raise _Unusable("is corrupt") from None
        raise
    return db


def _is_corruption(error: Exception) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorname == "SQLITE_ERROR"  # a table or a column has lost its name
    return not isinstance(error, _Unusable)


def _format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _check(db: sqlite3.Connection) -> None:
    if _format_of(db) > FORMAT:
        raise _Unusable(f"has format {_format_of(db)}, from a newer release")
    if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise _Unusable("is corrupt")


def _migrate(db: sqlite3.Connection) -> None:
    steps = _MIGRATIONS[_format_of(db) :]
    if not steps:
        return

    @cache
    def shape_of(kind: str) -> TypeAdapter[Json]:
        return TypeAdapter(_FORMAT_1_SHAPES[kind])

    def is_sound(kind: str, content: bytes) -> bool:
        try:
            shape_of(kind).validate_json(content)
        except (KeyError, ValidationError):
            return False
        return True

    db.create_function("checksum", -1, checksum)
    db.create_function("is_sound", 2, is_sound)
    for step in steps:
        for statement in step:
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")
