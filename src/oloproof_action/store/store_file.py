"""The store's SQLite file, and how it is opened whatever state it is in."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from oloproof_action.base.files import LACK_OF_SPACE
from oloproof_action.errors import ConfigError
from oloproof_action.store.migration import migrate
from oloproof_action.store.table import COLUMNS, CREATE_TABLE, DAMAGED, FORMAT

FOLDER = ".oloproof-action"
FILE = "store.sqlite"


class _Unusable(Exception):
    """The file is corrupt, or of a later format."""


def make_folder(folder: Path) -> None:
    """Make the store's folder, and have git ignore the store."""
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
    """Open the store in today's format. What had to be done about its state is added to `notices`."""
    file = folder / FILE
    try:
        make_folder(folder)
        try:
            return _prepare(_connect(file), notices)
        except _Unusable as why:
            aside = _set_aside(file)
            notices.append(f"The store {why}, so it was set aside as {aside.name} and a new one begun.")
            return _prepare(_connect(file), notices)
    except (OSError, sqlite3.OperationalError) as error:
        if not _is_lack_of_space(error):
            message = f"the store cannot be opened ({error}). Choose another --store."
            raise ConfigError(message, str(folder)) from None
    notices.append(
        "The store's disk is full or failing, so this run went on without a store. "
        "Free some space, or the next run will pay for the same calls again."
    )
    return _copy_in_memory(file, notices)


def _is_lack_of_space(error: OSError | sqlite3.OperationalError) -> bool:
    if isinstance(error, OSError):
        return error.errno in LACK_OF_SPACE
    # SQLite reports a quota, or a limit on a file's size, as an I/O error.
    return error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))


def _set_aside(file: Path) -> Path:
    aside = file.with_name(f"store.set-aside-{time.time_ns()}.sqlite")
    for suffix in ("", "-journal"):
        part = Path(f"{file}{suffix}")
        if part.exists():
            part.rename(f"{aside}{suffix}")
    return aside


def _copy_in_memory(file: Path, notices: list[str]) -> sqlite3.Connection:
    """Return a store that lasts for this run, with all that the file holds if it can still be read."""
    with suppress(sqlite3.Error, _Unusable):
        memory = _connect(":memory:")
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as on_disk:
            on_disk.backup(memory)
        return _prepare(memory, notices)
    return _prepare(_connect(":memory:"), notices)


def _connect(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=60, check_same_thread=False, isolation_level="IMMEDIATE")
    db.text_factory = lambda text: text.decode(errors="replace")  # damage is for the checksum to find
    return db


def _prepare(db: sqlite3.Connection, notices: list[str]) -> sqlite3.Connection:
    """Check the store, migrate it, and prune what has expired. It is closed if any of that fails."""
    try:
        _check(db)
        # A killed process loses nothing without fsync, and after a power cut the check stands guard.
        db.executescript("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL")
        with db:
            db.execute("BEGIN IMMEDIATE")  # so that of two runs, one migrates and the other waits
            _bring_up_to_date(db, notices)
            db.execute(f"SELECT {COLUMNS}, joining FROM entries LIMIT 0")
            db.execute("DELETE FROM entries WHERE expires_at < ?", (time.time(),))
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


def _bring_up_to_date(db: sqlite3.Connection, notices: list[str]) -> None:
    old_format = _format_of(db)
    if old_format == FORMAT:
        return
    db.execute(CREATE_TABLE)
    if old_format and migrate(db, old_format):
        notices.append(DAMAGED)
    db.execute(f"PRAGMA user_version = {FORMAT}")
