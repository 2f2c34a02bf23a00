"""Stores of formats 1 and 2 are carried into today's, less only what is damaged."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from oloproof_action.evidence.receipts import Receipt
from oloproof_action.providers.prices import cost_of
from oloproof_action.providers.usage import Usage
from oloproof_action.store.shelves import answers_shelf
from oloproof_action.store.store import Store
from support.released import RELEASED

FORMAT_1, FORMAT_2 = RELEASED / "stores/shop", RELEASED / "1dc86d0/stores/desk"


def opened(folder):
    return closing(Store(folder, expire_days=365_000))


def sql(folder, statement, *values):
    with closing(sqlite3.connect(folder / "store.sqlite")) as db, db:
        return db.execute(statement, values).fetchall()


def count(folder, rows):
    return sql(folder, f"SELECT count(*) FROM {rows}")[0][0]


@pytest.fixture
def early(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        db.executescript((RELEASED / "early_store.sql").read_text())
    return tmp_path


def test_the_earliest_answers_keep_every_field(early):
    with opened(early) as store:
        answers = store.get(answers_shelf("fingerprint", 0))
        [receipt] = store.notes("receipt", ["systems"]).values()
        assert (Receipt.unpacked(receipt).rerun, store.notices) == (2, [])
    answered, failed = answers["answered"].value, answers["failed"].value
    assert (answered["output"], answered["latency_ms"]) == ({"label": "yes"}, 412.5)
    assert answered["usage"] == {"input_tokens": 10, "output_tokens": 2, "cost_usd": 0.001}
    assert (answered["failed_attempts"], failed["failed_attempts"]) == (1, 0)
    assert (failed["failure"]["kind"], failed["failure"]["message"]) == ("timeout", "no answer")


def test_tokens_whose_cache_was_not_counted_get_no_price(early):
    content = '["yes",null,1,1000,10,null,"claude-haiku-4-5"]'
    sql(early, "INSERT INTO replies VALUES ('fingerprint', 0, 'relayed', 1798200001, 5e9, 1, 0, ?)", content)
    with opened(early) as store:
        usage = Usage(**store.get(answers_shelf("fingerprint", 0))["relayed"].value["usage"])
    assert (usage.total_tokens, cost_of(usage, [])) == (1010, None)


def test_of_several_rows_for_one_answer_the_first_final_one_stands(early):
    later = '["later",null,1,null,null,null]'
    for key in ("answered", "failed"):
        sql(early, "INSERT INTO replies VALUES ('fingerprint', 0, ?, 1798200001, 5e9, 1, 0, ?)", key, later)
    with opened(early) as store:
        answers = store.get(answers_shelf("fingerprint", 0))
    assert [answers[key].value["output"] for key in ("answered", "failed")] == [{"label": "yes"}, "later"]


@pytest.mark.parametrize(
    ("released", "old", "new", "lost"),
    [
        (FORMAT_1, b"", b"", 0),
        (FORMAT_1, b'"score"', b'"scorE"', 1),
        (FORMAT_2, b"", b"", 0),
        (FORMAT_2, b'"label":"yes"', b'"label":"yez"', 1),
    ],
)
def test_every_sound_row_is_carried_and_no_other(tmp_path, released, old, new, lost):
    folder = shutil.copytree(released, tmp_path / "store")
    file = folder / "store.sqlite"
    file.write_bytes(file.read_bytes().replace(old, new, 1))
    tables = ["(SELECT DISTINCT fingerprint, repeat, input FROM replies)", "notes"]
    if released == FORMAT_2:
        tables.append("recordings WHERE kind IN ('reply', 'request', 'template')")
    before = sum(count(folder, table) for table in tables)
    with opened(folder) as store:
        assert len(store.notices) == lost
    derived = ("%/trace/%", "%/head/", "%/released/")
    carried = " AND ".join(f"shelf NOT LIKE '{shelf}'" for shelf in derived)
    assert count(folder, f"entries WHERE {carried}") == before - lost
    requests = "SELECT key FROM entries WHERE shelf LIKE '%/{}/' ORDER BY key"
    assert sql(folder, requests.format("released")) == sql(folder, requests.format("request"))
    assert sql(folder, "SELECT name FROM sqlite_master WHERE type = 'table'") == [("entries",)]
    assert sql(folder, "PRAGMA user_version") == [(3,)]


@pytest.mark.parametrize(("criterion", "left"), [("score", 2), ("pass", 0), ("toxicity", 0)])
def test_a_run_that_a_release_may_have_misread_has_expired(tmp_path, criterion, left):
    folder = shutil.copytree(RELEASED / "stores/tool", tmp_path / "store")
    sql(folder, "UPDATE replies SET content = replace(content, ?, ?)", ':"score"', f':"{criterion}"')
    with opened(folder) as store:
        assert store.notices == []
    assert sql(folder, "SELECT count(DISTINCT shelf) FROM entries WHERE shelf LIKE 'answers/%'") == [(left,)]
