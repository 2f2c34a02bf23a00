"""The SQLite store, which keeps every paid-for answer and verdict for the next run."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Collection, Iterable
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from oloproof_action.errors import ConfigError
from oloproof_action.values import Json

FORMAT = 1
FOLDER = ".oloproof-action"

_DAY = 86_400
_NOTES_KEPT_DAYS = 30  # since their last use
_ROWS_A_STATEMENT = 100
_WRITE_EVERY_S = 0.05  # a killed run loses at most this much

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS replies (
    fingerprint TEXT, repeat INTEGER, input TEXT, created_at REAL, expires_at REAL,
    final INTEGER, tries INTEGER, content BLOB);
CREATE INDEX IF NOT EXISTS replies_by_system ON replies (fingerprint, repeat);
CREATE TABLE IF NOT EXISTS notes (kind TEXT, key TEXT, expires_at REAL, value BLOB, UNIQUE (kind, key));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class StoredReply(NamedTuple):
    created_at: float
    final: bool  # it stands; otherwise the next run tries again
    tries: int  # that failed so far
    content: Json


def default_folder(config: Path) -> Path:
    return (config if config.is_dir() else config.parent) / FOLDER


def make_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if folder.name == FOLDER or not any(folder.iterdir()):
        (folder / ".gitignore").write_text("*\n")
    elif not any((folder / name).exists() for name in (".gitignore", ".git")):
        # Unignored, the store would enter the fingerprint, and no answer would ever be reused.
        (folder / ".gitignore").write_text("/.gitignore\n/store*.sqlite*\n/last-result/\n")


class _Unusable(Exception):
    pass


class Store:
    """Safe to share between threads and between runs. Writes are batched on a thread of their own."""

    def __init__(self, folder: Path, expire_days: float) -> None:
        self.notices: list[str] = []
        self._lifetime = expire_days * _DAY
        self._oldest = time.time() - self._lifetime
        self._lock = threading.Lock()
        self._unwritten: deque[tuple[str, tuple[Any, ...]]] = deque()
        self._closing = threading.Event()
        try:
            make_folder(folder)
            self._db = self._open_or_set_aside(folder / "store.sqlite")
        except (OSError, sqlite3.OperationalError) as error:
            raise ConfigError(
                f"the store cannot be opened ({error}). Choose another --store.", str(folder)
            ) from None
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def replies(self, fingerprint: str, repeat: int) -> dict[str, StoredReply]:
        """By input. Rows are only ever added, and of two runs' final replies the first stands."""
        rows = self._read(
            "SELECT input, created_at, final, tries, content FROM replies"
            " WHERE fingerprint = ? AND repeat = ? AND created_at >= ? ORDER BY rowid",
            (fingerprint, repeat, self._oldest),
        )
        found: dict[str, StoredReply] = {}
        for key, created_at, final, tries, content in rows:
            if key not in found or not found[key].final:
                found[key] = StoredReply(created_at, bool(final), tries, from_json(content))
        return found

    def keep_reply(self, fingerprint: str, repeat: int, input_key: str, stored: StoredReply) -> None:
        made, final, tries, content = stored
        row = (fingerprint, repeat, input_key, made, made + self._lifetime, final, tries, to_json(content))
        self._unwritten.append(("INSERT INTO replies VALUES", row))

    def discard_replies(self, fingerprint: str) -> None:
        self._unwritten.append(("DELETE FROM replies WHERE fingerprint = ?", (fingerprint,)))

    def verdicts(self, keys: Collection[str]) -> dict[str, Json]:
        return self.notes("verdict", keys)

    def keep_verdict(self, key: str, verdict: Json) -> None:
        self.keep_note("verdict", key, verdict)

    def notes(self, kind: str, keys: Iterable[str]) -> dict[str, Json]:
        chosen = "kind = ? AND key IN (SELECT value FROM json_each(?))"
        arguments = (kind, to_json(list(keys)).decode())
        rows = self._read(f"SELECT key, value FROM notes WHERE {chosen}", arguments)
        self._unwritten.append(
            (f"UPDATE notes SET expires_at = ? WHERE {chosen}", (self._note_expiry, *arguments))
        )
        return {key: from_json(value) for key, value in rows}

    def keep_note(self, kind: str, key: str, value: Json) -> None:
        row = (kind, key, self._note_expiry, to_json(value))
        self._unwritten.append(("INSERT OR REPLACE INTO notes VALUES", row))

    def close(self) -> None:
        self._closing.set()
        self._writer.join()
        self._write()
        self._db.close()

    @property
    def _note_expiry(self) -> float:
        return time.time() + max(self._lifetime, _NOTES_KEPT_DAYS * _DAY)

    def _open_or_set_aside(self, file: Path) -> sqlite3.Connection:
        try:
            return _open(file)
        except _Unusable as why:
            aside = file.with_name(f"store.set-aside-{time.time_ns()}.sqlite")
            for suffix in ("", "-journal"):
                if (part := Path(f"{file}{suffix}")).exists():
                    part.rename(f"{aside}{suffix}")
            self.notices.append(f"The store {why}, so it was set aside as {aside.name} and a new one begun.")
            return _open(file)

    def _read(self, query: str, arguments: tuple[Any, ...]) -> list[Any]:
        self._write()
        with self._lock:
            return self._db.execute(query, arguments).fetchall()

    def _keep_writing(self) -> None:
        while not self._closing.wait(_WRITE_EVERY_S):
            self._write()

    def _write(self) -> None:
        with self._lock:
            batch = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            try:
                with self._db:
                    for statement, rows in groupby(batch, key=lambda write: write[0]):
                        _execute(self._db, statement, [row for _, row in rows])
            except sqlite3.Error as error:  # a full disk must not cost the run its decision
                notice = f"Some answers could not be stored ({error}), so the next run will call them again."
                if notice not in self.notices:
                    self.notices.append(notice)


def _execute(db: sqlite3.Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
    if not statement.endswith("VALUES"):
        db.executemany(statement, rows)
        return
    # Row by row, SQLite would fight the calling threads for the interpreter's lock after every one.
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"{statement} {places}", [value for row in some for value in row])


def _open(file: Path) -> sqlite3.Connection:
    """Open the store, check it, and prune what has expired."""
    db = sqlite3.connect(file, timeout=60, check_same_thread=False, isolation_level="IMMEDIATE")
    try:
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise _Unusable(f"has format {found}, from a newer release")
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _Unusable("is corrupt")
        # A killed process loses nothing without fsync, and after a power cut the check above stands guard.
        db.executescript(f"PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL; {_SCHEMA}")
        with db:
            for table in ("replies", "notes"):
                db.execute(f"DELETE FROM {table} WHERE expires_at < ?", (time.time(),))
    except (sqlite3.DatabaseError, _Unusable) as error:
        db.close()
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.OperationalError):
            raise _Unusable("is corrupt") from None
        raise
    return db
