"""Adds main's store to a pull request's own, so that the base is not paid for again when main moves."""

import sqlite3
from contextlib import closing
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.store.store import Store
from oloproof_action.store.store_file import open_store_file

# For each table: the columns that identify an entry, and which of main's rows may be taken.
TABLES = {
    "replies": ("fingerprint, repeat, input", "created_at > :last_fresh"),
    "recordings": ("config, kind, key, owner", "created_at > :last_fresh"),
    # Receipts and looks are about one store's own runs. A verdict has no date, so after `--fresh` any
    # of main's may be an older one.
    "notes": ("kind, key", "kind NOT IN ('receipt', 'looks') AND NOT (kind = 'verdict' AND :last_fresh > 0)"),
}


def merge_stores(own: Path, main: Path, last_fresh: float = 0) -> list[str]:
    """Copies the entries that the store in `own` lacks from the one in `main`. Returns any notices.

    `last_fresh` is when the pull request last ran with `--fresh`, or 0. Nothing older is copied, in this
    merge or a later one. A merge that fails changes nothing, and costs only the calls that it would save.
    """
    main_file = main / "store.sqlite"
    if not main_file.is_file() or main == own:
        return []
    last_fresh, notices = _remember_fresh(own, last_fresh)
    try:
        troubles: list[str] = []
        open_store_file(main, troubles).close()  # checks it, and brings it to today's format
        if troubles:
            return [*notices, "Main's store could not be read, so this run went on without it."]
        with closing(open_store_file(own, notices)) as db:
            db.execute("ATTACH ? AS theirs", (str(main_file),))
            with db:
                for table in TABLES:
                    _copy_new_entries(db, table, last_fresh)
    except (sqlite3.Error, ConfigError) as error:
        notices.append(f"Main's store could not be merged ({error}), so this run went on without it.")
    return notices


def _remember_fresh(own: Path, last_fresh: float) -> tuple[float, list[str]]:
    """Returns the later of `last_fresh` and the time noted in the store, and the store's notices."""
    with closing(Store(own, expire_days=0)) as store:
        noted = store.notes("fresh", ["last"]).get("last", 0)
        if last_fresh > noted:
            store.keep_note("fresh", "last", last_fresh)
    return max(last_fresh, noted), store.notices


def _copy_new_entries(db: sqlite3.Connection, table: str, last_fresh: float) -> None:
    identity, condition = TABLES[table]
    columns = ", ".join(name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)))
    # Readers take a higher rowid for a newer row. Main's go below ours, in their order, so that ours win.
    (our_first,) = db.execute(f"SELECT ifnull(min(rowid), 0) FROM {table}").fetchone()
    (their_last,) = db.execute(f"SELECT ifnull(max(rowid), 0) FROM theirs.{table}").fetchone()
    new_entries = f"SELECT {identity} FROM theirs.{table} EXCEPT SELECT {identity} FROM {table}"
    db.execute(
        f"INSERT INTO {table} (rowid, {columns}) SELECT rowid + :shift, {columns} FROM theirs.{table}"
        f" WHERE {condition} AND ({identity}) IN ({new_entries})",
        {"shift": our_first - their_last - 1, "last_fresh": last_fresh},
    )
