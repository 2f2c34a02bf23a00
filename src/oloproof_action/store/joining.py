"""Adds main's store to a pull request's own, so that the base is not paid for again when main moves."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.store.shelves import notes_shelf
from oloproof_action.store.store import Store
from oloproof_action.store.store_file import FILE, open_store_file
from oloproof_action.store.table import COLUMNS, DAMAGED

_ABOUT_OWN_RUNS = (notes_shelf("receipt"), notes_shelf("looks"))
_COPY = f"""INSERT OR IGNORE INTO entries ({COLUMNS}, joining)
    SELECT {COLUMNS}, (SELECT ifnull(max(joining), 0) + 1 FROM entries) FROM theirs.entries
    WHERE created_at >= ? AND shelf NOT IN (SELECT value FROM json_each(?))"""


def merge_stores(own: Path, main: Path, last_fresh: float = 0) -> list[str]:
    """Copy the entries that the store in `own` lacks from the one in `main`. Return any notices.

    `last_fresh` is when the pull request last ran with `--fresh`, or 0. Nothing older is copied, in this
    merge or a later one. A merge that fails changes nothing, and costs only the calls that it would save.
    """
    main_file = main / FILE
    if not main_file.is_file() or main == own:
        return []
    last_fresh, notices = _remember_fresh(own, last_fresh)
    try:
        troubles: list[str] = []
        open_store_file(main, troubles).close()  # checks it, and brings it to today's format
        if set(troubles) - {DAMAGED}:
            return [*notices, "Main's store could not be read, so this run went on without it."]
        with closing(open_store_file(own, notices)) as db:
            db.execute("ATTACH ? AS theirs", (str(main_file),))
            with db:
                db.execute(_COPY, (last_fresh, json.dumps(_ABOUT_OWN_RUNS)))
    except (sqlite3.Error, ConfigError) as error:
        notices.append(f"Main's store could not be merged ({error}), so this run went on without it.")
    return notices


def _remember_fresh(own: Path, last_fresh: float) -> tuple[float, list[str]]:
    """Return the later of `last_fresh` and the time noted in the store, and the store's notices."""
    with closing(Store(own, expire_days=0)) as store:
        noted = store.notes("fresh", ["last"]).get("last", 0)
        if last_fresh > noted:
            store.keep_note("fresh", "last", last_fresh)
    return max(last_fresh, noted), store.notices
