"""Main's store, merged into a pull request's own."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from oloproof_action.store.joining import merge_stores
from oloproof_action.store.shelves import answers_shelf, notes_shelf, replay_shelf
from oloproof_action.store.store import Store

NOW = time.time()
EARLIER, LATER = NOW - 600, NOW - 60
BETWEEN = NOW - 300


@pytest.fixture
def own(tmp_path):
    return tmp_path / "own"


@pytest.fixture
def main(tmp_path):
    return tmp_path / "main"


def opened(folder):
    return closing(Store(folder, expire_days=7))


def keep(folder, key, text, at=EARLIER, final=True, owner="system"):
    """An answer, a verdict and a recording under one key."""
    with opened(folder) as store:
        store.put(answers_shelf("system", 0), key, text.encode(), at, final)
        store.put(notes_shelf("verdict"), key, text.encode(), at)
        store.put(replay_shelf("suite", "reply", key), owner, text.encode(), at)


def read(folder, key):
    """The answer, the verdict and the recording that a run would use."""
    with opened(folder) as store:
        answers = store.get(answers_shelf("system", 0), [key])
        verdicts = store.get(notes_shelf("verdict"), [key])
        recordings = store.get(replay_shelf("suite", "reply", key))
    found = (answers, verdicts, recordings)
    return tuple(next((stored.content.decode() for stored in each.values()), None) for each in found)


def rows(folder, table="entries WHERE shelf NOT LIKE 'notes/%'"):
    with closing(sqlite3.connect(folder / "store.sqlite")) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_everything_is_merged_and_merging_again_adds_nothing(own, main):
    keep(main, "a", "main's")
    for _ in range(2):
        assert merge_stores(own, main) == []
        assert rows(own, "entries") == rows(main, "entries") == 3
    assert read(own, "a") == ("main's",) * 3


@pytest.mark.parametrize("final", [True, False])
@pytest.mark.parametrize("mains_owner", ["system", "another system"])
def test_its_own_entries_win_even_over_newer_ones(own, main, final, mains_owner):
    keep(own, "shared", "ours", final=final)
    keep(main, "shared", "main's", at=LATER, owner=mains_owner)
    keep(main, "new", "main's")
    merge_stores(own, main)
    assert read(own, "shared") == ("ours",) * 3
    assert read(own, "new") == ("main's",) * 3


def test_mains_rows_keep_their_order(own, main):
    keep(own, "other", "ours")
    keep(main, "a", "first")
    keep(main, "a", "second", at=LATER, owner="another system")
    merge_stores(own, main)
    assert read(own, "a") == read(main, "a") == ("first", "second", "second")


def test_receipts_and_looks_stay_its_own_and_other_notes_are_taken(own, main):
    with opened(own) as ours, opened(main) as theirs:
        for kind in ("receipt", "looks", "another kind"):
            ours.keep_note(kind, "shared", "ours")
            theirs.keep_note(kind, "shared", "main's")
            theirs.keep_note(kind, "new", "main's")
    merge_stores(own, main)
    with opened(own) as store:
        assert store.notes("receipt", ["shared", "new"]) == {"shared": "ours"}
        assert store.notes("looks", ["shared", "new"]) == {"shared": "ours"}
        assert store.notes("another kind", ["shared", "new"]) == {"shared": "ours", "new": "main's"}


def test_nothing_older_than_the_last_fresh_comes_back_even_once_the_ledger_forgets_it(own, main):
    keep(main, "old", "garbage", at=EARLIER)
    keep(main, "new", "sound", at=LATER)
    for last_fresh in (BETWEEN, 0):
        merge_stores(own, main, last_fresh)
        assert read(own, "old") == (None, None, None)
        assert read(own, "new") == ("sound",) * 3


def test_a_store_of_the_first_release_is_merged_whole(own, main):
    shutil.copytree(Path(__file__).parents[1] / "released/stores/shop", main)
    with closing(sqlite3.connect(main / "store.sqlite")) as db, db:
        db.execute("UPDATE replies SET expires_at = ?", (NOW + 600,))
    released = rows(main, "replies")
    assert merge_stores(own, main) == []
    assert rows(own) == released > 0


def test_a_corrupt_store_of_main_costs_only_a_notice(own, main):
    keep(own, "a", "ours")
    main.mkdir()
    (main / "store.sqlite").write_bytes(b"not a database" * 100)
    assert merge_stores(own, main) == ["Main's store could not be read, so this run went on without it."]
    assert read(own, "a") == ("ours",) * 3


def test_without_a_store_of_main_nothing_is_written(own, main):
    assert merge_stores(own, main) == []
    assert not own.exists() and not main.exists()
