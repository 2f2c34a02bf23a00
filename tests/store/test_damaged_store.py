"""A damaged row costs only itself, and a full disk costs only the store."""

import random
import shutil
from contextlib import closing

import pytest

from oloproof_action.records import Decision
from oloproof_action.store import store_file
from oloproof_action.store.shelves import answers_shelf, replay_shelf
from oloproof_action.store.store import Store
from support.answers import FLOOR
from support.released import RELEASED, change_of

VERDICT = {"score": 1.0, "reason": "a verdict", "input_tokens": 0, "output_tokens": 0}


def opened(folder):
    return closing(Store(folder, expire_days=365_000))


def fill(folder):
    with opened(folder) as store:
        store.put(answers_shelf("system", 0), "input-a", b'["an answer"]', final=True)
        store.put(answers_shelf("system", 0), "input-b", b'["another"]', final=True)
        store.keep_note("verdict", "question", VERDICT)
        store.keep_note("receipt", "change", "a receipt")
        store.put(replay_shelf("config", "reply", "request"), "system", b"a reply")


def contents(store):
    return [
        *sorted(stored.value for stored in store.get(answers_shelf("system", 0)).values()),
        *store.notes("verdict", ["question"]).values(),
        *store.notes("receipt", ["change"]).values(),
        *(stored.content for stored in store.get(replay_shelf("config", "reply", "request")).values()),
    ]


def damage(folder, old, new, count=1):
    file = folder / "store.sqlite"
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new, count))


WHOLE = [["an answer"], ["another"], VERDICT, "a receipt", b"a reply"]


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        (b'["an answer', b'{"an answer', ["an answer"]),
        (b"an answer", b"an answeR", ["an answer"]),  # still JSON
        (b"input-a", b"input-\xff", ["an answer"]),
        (b'"score"', b'"scorE"', VERDICT),
        (b"a receipt", b"a rec\x00ipt", "a receipt"),
        (b"a reply", b"a repLy", b"a reply"),
    ],
)
def test_a_damaged_row_is_dropped_with_one_notice(tmp_path, old, new, lost):
    fill(tmp_path)
    damage(tmp_path, old, new, count=2)  # a key is in the index too
    for notices in (1, 0):
        with opened(tmp_path) as store:
            assert contents(store) == [each for each in WHOLE if each != lost]
            assert len(store.notices) == notices


@pytest.mark.heavy
def test_no_damaged_byte_crashes_a_run_or_changes_what_it_reads(tmp_path):
    fill(tmp_path / "whole")
    whole = (tmp_path / "whole" / "store.sqlite").read_bytes()
    rng = random.Random(1)
    for place in rng.sample([place for place, byte in enumerate(whole) if byte], 150):
        folder = tmp_path / str(place)
        folder.mkdir()
        (folder / "store.sqlite").write_bytes(whole[:place] + rng.randbytes(1) + whole[place + 1 :])
        with opened(folder) as store:
            assert all(each in WHOLE for each in contents(store))


def test_a_damaged_answer_is_drawn_again(project):
    project.policy(FLOOR)
    project.cases(10)
    project.run()
    damage(project.root / ".oloproof-action", b'{"label":"yes"}', b'{"label":"yez"}')
    result = project.run()
    assert (result.decision, result.evidence.spending.system_calls) == (Decision.PASS, 1)
    assert any("damaged" in notice for notice in result.notices)


@pytest.mark.parametrize("damaged", [b'{"cases"!', b'{"casez":'])
def test_a_tools_file_that_was_damaged_before_it_had_a_checksum_is_made_again(tmp_path, damaged):
    tool = change_of("tool", tmp_path / "tool")
    damage(shutil.copytree(RELEASED / "stores/tool", tool.root / ".oloproof-action"), b'{"cases":', damaged)
    result = tool.compare("HEAD~", head="HEAD")
    assert (result.problem, result.evidence.spending.system_calls) == (None, 1)


@pytest.fixture
def full_disk(monkeypatch):
    """SQLite itself refuses to let a file grow, with the error that a full disk gives."""
    connect = store_file._connect

    def connect_without_room(file):
        db = connect(file)
        if file != ":memory:":
            db.execute("PRAGMA max_page_count = 1")
        return db

    monkeypatch.setattr(store_file, "_connect", connect_without_room)


def test_a_run_goes_on_without_a_store_when_its_disk_is_full(project, full_disk):
    project.policy(FLOOR)
    project.cases(10)
    result = project.run()
    assert result.decision is Decision.PASS
    assert any("disk is full" in notice for notice in result.notices)


def test_what_a_store_on_a_full_disk_holds_is_still_reused(tmp_path, full_disk):
    tool = change_of("tool", tmp_path / "tool")
    shutil.copytree(RELEASED / "stores/tool", tool.root / ".oloproof-action")
    result = tool.compare("HEAD~", head="HEAD")
    assert result.evidence.spending.system_calls == 0
    assert any("disk is full" in notice for notice in result.notices)
