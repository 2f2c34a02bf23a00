"""The store, which keeps every paid-for answer, verdict and model reply for the next run."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from oloproof_action.base.values import Json, to_json
from oloproof_action.store.shelves import Shelf, holds_notes, notes_shelf
from oloproof_action.store.store_file import FOLDER, open_store_file
from oloproof_action.store.table import COLUMNS, DAMAGED, checksum, new_row

_DAY = 86_400
_NOTES_KEPT_DAYS = 30  # since their last use
_ROWS_A_STATEMENT = 100
_WRITE_EVERY_S = 0.05  # a killed run loses at most this much

_PUT = f"""INSERT INTO entries ({COLUMNS}) VALUES {{rows}} ON CONFLICT DO UPDATE
    SET (created_at, expires_at, final, content, checksum, joining) = (
        excluded.created_at, excluded.expires_at, excluded.final, excluded.content, excluded.checksum, 0)
    WHERE NOT (final AND created_at BETWEEN ? AND ?)"""


class Stored(NamedTuple):
    created_at: float
    content: bytes

    @property
    def value(self) -> Json:
        """The content, where that is JSON."""
        return from_json(self.content)


def default_folder(config: Path) -> Path:
    return (config if config.is_dir() else config.parent) / FOLDER


class Store:
    """Entries by shelf and key. Safe to share between threads and between runs.

    Writes are batched on a thread of their own, since a transaction takes longer than a fast system's call.
    An entry that does not match its checksum is dropped with a notice, as if it had never been there.
    """

    def __init__(self, folder: Path, expire_days: float) -> None:
        self.notices: list[str] = []
        self._lifetime = expire_days * _DAY
        self._oldest = time.time() - self._lifetime
        self._lock = threading.Lock()
        self._unwritten: deque[tuple[str, tuple[Any, ...]]] = deque()  # statements, with their values
        self._unwritten_shelves: set[Shelf] = set()
        self._closing = threading.Event()
        self._db = open_store_file(folder, self.notices)
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def get(self, shelf: Shelf, keys: Iterable[str] | None = None) -> dict[str, Stored]:
        """Return the entries of a shelf by key, or those of them that have one of `keys`.

        The newest comes first, but all of this store's own come before any that were taken from main's.
        """
        condition = "shelf = ?"
        arguments: tuple[Any, ...] = (shelf,)
        if keys is not None:
            condition += " AND key IN (SELECT value FROM json_each(?))"
            arguments += (to_json(list(keys)).decode(),)
        if not holds_notes(shelf):
            condition += " AND created_at BETWEEN ? AND ?"
            arguments += self._usable_times
        query = (
            "SELECT rowid, key, created_at, CAST(content AS BLOB), checksum FROM entries"
            f" WHERE {condition} ORDER BY joining, created_at DESC"
        )
        entries = {}
        for rowid, key, created_at, content, written in self._read(shelf, query, arguments):
            if written == checksum(content, shelf, key):
                entries[key] = Stored(created_at, content)
            else:
                self._queue(shelf, "DELETE FROM entries WHERE rowid = ?", (rowid,))
                self._notify(DAMAGED)
        if holds_notes(shelf):
            renewal = f"UPDATE entries SET expires_at = ? WHERE {condition}"
            self._queue(shelf, renewal, (self._note_expiry, *arguments))
        return entries

    def put(
        self, shelf: Shelf, key: str, content: bytes, created_at: float | None = None, final: bool = False
    ) -> None:
        """Keep an entry in the place of any other of that key, unless the other is final and in date.

        So if two runs pay for the same answer at once, the first answer stands.
        """
        created_at = created_at or time.time()
        expires_at = self._note_expiry if holds_notes(shelf) else created_at + self._lifetime
        self._queue(shelf, _PUT, new_row(shelf, key, content, created_at, expires_at, final))

    def discard(self, shelf: Shelf, key: str | None = None) -> None:
        """Discard one entry, or else the whole shelf and all shelves below it."""
        if key is not None:
            self._queue(shelf, "DELETE FROM entries WHERE shelf = ? AND key = ?", (shelf, key))
            return
        self._queue(shelf, "DELETE FROM entries WHERE instr(shelf, ?) = 1", (shelf,))
        self._write()

    def discard_older(self, shelf: Shelf, before: float) -> None:
        """Discard the entries from before a time, on a shelf and all shelves below it."""
        self._queue(
            shelf, "DELETE FROM entries WHERE instr(shelf, ?) = 1 AND created_at < ?", (shelf, before)
        )
        self._write()

    def notes(self, kind: str, keys: Iterable[str]) -> dict[str, Json]:
        """Return the values of those of these notes that exist."""
        found = self.get(notes_shelf(kind), keys)
        return {key: stored.value for key, stored in found.items()}

    def keep_note(self, kind: str, key: str, value: Json) -> None:
        self.put(notes_shelf(kind), key, to_json(value))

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
        """An entry from the far future would never expire. A day allows for another machine's clock."""
        return self._oldest, time.time() + _DAY

    def _notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _read(self, shelf: Shelf, query: str, arguments: tuple[Any, ...]) -> list[Any]:
        # The relay reads for every request, so it is spared a write that could not change what it finds.
        if shelf in self._unwritten_shelves:
            self._write()
        with self._lock:
            try:
                return self._db.execute(query, arguments).fetchall()
            except sqlite3.DatabaseError as error:
                self._notify(f"Part of the store could not be read ({error}), so it was made again.")
                return []

    def _queue(self, shelf: Shelf, statement: str, values: tuple[Any, ...]) -> None:
        self._unwritten.append((statement, values))
        self._unwritten_shelves.add(shelf)

    def _keep_writing(self) -> None:
        while not self._closing.wait(_WRITE_EVERY_S):
            self._write()

    def _write(self) -> None:
        with self._lock:
            self._unwritten_shelves.clear()
            batch = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            try:
                with self._db:
                    for statement, writes in groupby(batch, key=itemgetter(0)):
                        self._execute(statement, [values for _, values in writes])
            except sqlite3.Error as error:  # a full disk must not cost the run its decision
                self._notify(
                    f"Some answers could not be stored ({error}), so the next run will call them again."
                )

    def _execute(self, statement: str, rows: list[tuple[Any, ...]]) -> None:
        if statement != _PUT:
            self._db.executemany(statement, rows)
            return
        # Row by row, SQLite would fight the calling threads for the interpreter's lock after every one.
        places = f"({', '.join('?' * len(rows[0]))})"
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            values = [value for row in some for value in row]
            put = _PUT.format(rows=", ".join([places] * len(some)))
            self._db.execute(put, [*values, *self._usable_times])
