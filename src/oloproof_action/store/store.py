"""The SQLite store, which keeps every paid-for answer, verdict and model reply for the next run."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from oloproof_action.base.values import Json
from oloproof_action.store.store_file import FOLDER, checksum, make_folder, open_store_file

__all__ = ["FOLDER", "Store", "StoredRecording", "StoredReply", "default_folder", "make_folder"]

_DAY = 86_400
_NOTES_KEPT_DAYS = 30  # since their last use
_ROWS_A_STATEMENT = 100
_WRITE_EVERY_S = 0.05  # a killed run loses at most this much

_DAMAGED = (
    "Something in the store was damaged. It was dropped, and what this run needed of it was made again."
)


class StoredReply(NamedTuple):
    created_at: float
    final: bool  # it stands; otherwise the next run tries again
    tries: int  # that failed so far
    content: Json


class StoredRecording(NamedTuple):
    """One row of what replay keeps. Its content is opaque here."""

    kind: str
    key: str
    owner: str
    created_at: float
    content: bytes


class _Write(NamedTuple):
    table: str
    statement: str
    values: tuple[Any, ...]


def default_folder(config: Path) -> Path:
    if config.is_dir():
        return config / FOLDER
    return config.parent / FOLDER


class Store:
    """Safe to share between threads and between runs. Writes are batched on a thread of their own.

    Every row has a checksum. One that does not match is dropped with a notice, as if it had never been there.
    """

    def __init__(self, folder: Path, expire_days: float) -> None:
        self.notices: list[str] = []
        self._lifetime = expire_days * _DAY
        self._oldest = time.time() - self._lifetime
        self._lock = threading.Lock()
        self._unwritten: deque[_Write] = deque()
        self._unwritten_recordings: set[str] = set()  # their keys
        self._closing = threading.Event()
        self._db = open_store_file(folder, self.notices)
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def replies(self, fingerprint: str, repeat: int) -> dict[str, StoredReply]:
        """Returns them by input. Rows are only ever added; of two runs' final replies the first stands."""
        rows = self._read(
            "SELECT rowid, checksum, CAST(content AS BLOB), input, final, tries, created_at FROM replies"
            " WHERE fingerprint = ? AND repeat = ? AND created_at BETWEEN ? AND ? ORDER BY rowid",
            (fingerprint, repeat, *self._usable_times),
        )
        replies: dict[str, StoredReply] = {}
        for rowid, written, content, key, final, tries, created_at in rows:
            if written != checksum(content, key, final, tries):
                self._drop("replies", rowid)
            elif key not in replies or not replies[key].final:
                replies[key] = StoredReply(created_at, bool(final), tries, from_json(content))
        return replies

    def keep_reply(self, fingerprint: str, repeat: int, input_key: str, stored: StoredReply) -> None:
        content, final, tries = to_json(stored.content), int(stored.final), int(stored.tries)
        times = stored.created_at, stored.created_at + self._lifetime
        row = (fingerprint, repeat, input_key, *times, final, tries, content)
        self._queue("replies", "INSERT INTO replies VALUES", *row, checksum(content, input_key, final, tries))

    def discard_reply(self, fingerprint: str, repeat: int, input_key: str) -> None:
        statement = "DELETE FROM replies WHERE fingerprint = ? AND repeat = ? AND input = ?"
        self._queue("replies", statement, fingerprint, repeat, input_key)

    def discard_replies(self, fingerprint: str) -> None:
        self._queue("replies", "DELETE FROM replies WHERE fingerprint = ?", fingerprint)

    def verdicts(self, keys: Collection[str]) -> dict[str, Json]:
        return self.notes("verdict", keys)

    def keep_verdict(self, key: str, verdict: Json) -> None:
        self.keep_note("verdict", key, verdict)

    def notes(self, kind: str, keys: Iterable[str]) -> dict[str, Json]:
        """Returns those of these notes that exist, and keeps them for longer."""
        chosen = "kind = ? AND key IN (SELECT value FROM json_each(?))"
        arguments = (kind, to_json(list(keys)).decode())
        rows = self._read(
            f"SELECT rowid, checksum, CAST(value AS BLOB), key FROM notes WHERE {chosen}", arguments
        )
        renewal = f"UPDATE notes SET expires_at = ? WHERE {chosen}"
        self._queue("notes", renewal, self._note_expiry, *arguments)
        notes = {}
        for rowid, written, content, key in rows:
            if written == checksum(content, key):
                notes[key] = from_json(content)
            else:
                self._drop("notes", rowid)
        return notes

    def keep_note(self, kind: str, key: str, value: Json) -> None:
        content = to_json(value)
        row = (kind, key, self._note_expiry, content, checksum(content, key))
        self._queue("notes", "INSERT OR REPLACE INTO notes VALUES", *row)

    def recordings_by_key(self, config: str, kind: str, key: str) -> list[StoredRecording]:
        """Returns every owner's, newest first."""
        # The relay asks this for every request, so it is spared a write that could not change the answer.
        if key in self._unwritten_recordings:
            self._write()
        return self._recordings("key = ?", (config, kind, key))

    def recordings_by_owner(self, config: str, kind: str, owner: str) -> list[StoredRecording]:
        self._write()
        return self._recordings("owner = ?", (config, kind, owner))

    def recording_owners(self, config: str, kind: str, limit: int) -> list[str]:
        """Returns the owners that wrote last, the latest first."""
        rows = self._read(
            "SELECT owner FROM recordings WHERE config = ? AND kind = ?"
            " GROUP BY owner ORDER BY max(rowid) DESC LIMIT ?",
            (config, kind, limit),
        )
        return [owner for (owner,) in rows]

    def keep_recording(self, config: str, recording: StoredRecording) -> None:
        kind, key, owner, created_at, content = recording
        row = (config, kind, key, owner, created_at, created_at + self._lifetime, content)
        statement = "INSERT OR REPLACE INTO recordings VALUES"
        self._queue("recordings", statement, *row, checksum(content, key, owner))
        self._unwritten_recordings.add(key)

    def discard_recordings(self, config: str) -> None:
        self._queue("recordings", "DELETE FROM recordings WHERE config = ?", config)
        self._write()

    def close(self) -> None:
        self._closing.set()
        self._writer.join()
        self._write()
        self._db.close()

    @property
    def _note_expiry(self) -> float:
        return time.time() + max(self._lifetime, _NOTES_KEPT_DAYS * _DAY)

    @property
    def _usable_times(self) -> tuple[float, float]:
        """A row from the far future would never expire. A day allows for another machine's clock."""
        return self._oldest, time.time() + _DAY

    def _recordings(self, condition: str, arguments: tuple[str, str, str]) -> list[StoredRecording]:
        rows = self._read_written(
            "SELECT rowid, checksum, kind, key, owner, created_at, CAST(content AS BLOB) FROM recordings"
            f" WHERE config = ? AND kind = ? AND {condition} AND created_at BETWEEN ? AND ?",
            (*arguments, *self._usable_times),
        )
        recordings = []
        for rowid, written, *fields in sorted(rows, reverse=True):
            recording = StoredRecording(*fields)
            if written == checksum(recording.content, recording.key, recording.owner):
                recordings.append(recording)
            else:
                self._drop("recordings", rowid)
        return recordings

    def _drop(self, table: str, rowid: int) -> None:
        self._queue(table, f"DELETE FROM {table} WHERE rowid = ?", rowid)
        self._notify(_DAMAGED)

    def _notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _read(self, query: str, arguments: tuple[Any, ...]) -> list[Any]:
        self._write()
        return self._read_written(query, arguments)

    def _read_written(self, query: str, arguments: tuple[Any, ...]) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(query, arguments).fetchall()
            except sqlite3.DatabaseError as error:
                self._notify(f"Part of the store could not be read ({error}), so it was made again.")
                return []

    def _queue(self, table: str, statement: str, *values: Any) -> None:
        self._unwritten.append(_Write(table, statement, values))

    def _keep_writing(self) -> None:
        while not self._closing.wait(_WRITE_EVERY_S):
            self._write()

    def _write(self) -> None:
        with self._lock:
            self._unwritten_recordings.clear()
            batch = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            batch.sort(key=attrgetter("table"))  # order matters only within a table
            try:
                with self._db:
                    for statement, writes in groupby(batch, key=attrgetter("statement")):
                        _execute(self._db, statement, [write.values for write in writes])
            except sqlite3.Error as error:  # a full disk must not cost the run its decision
                self._notify(
                    f"Some answers could not be stored ({error}), so the next run will call them again."
                )


def _execute(db: sqlite3.Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
    if not statement.endswith("VALUES"):
        db.executemany(statement, rows)
        return
    # Row by row, SQLite would fight the calling threads for the interpreter's lock after every one.
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"{statement} {places}", [value for row in some for value in row])
