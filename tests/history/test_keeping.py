"""Which runs the history keeps, and which of them are a branch's own."""

import pytest

from oloproof_action.base.values import to_plain
from oloproof_action.history import files
from oloproof_action.history.lineage import Lineage, runs_of
from support.past_runs import failing_first, past_run

RUNS = [past_run(n, failing_first(n, 10)) for n in range(5)]


def keep(store, runs, config="oloproof.yaml"):
    for run in runs:
        files.keep_run(store, config, run)


def kept(store):
    return to_plain(files.read_runs(store, "oloproof.yaml"))


def test_runs_come_back_whole_oldest_first_once_each_and_for_their_own_config(tmp_path):
    keep(tmp_path, [RUNS[2], RUNS[0], RUNS[2]])
    keep(tmp_path, [RUNS[1]], config="other/oloproof.yaml")
    assert kept(tmp_path) == to_plain([RUNS[0], RUNS[2]])


@pytest.mark.parametrize(("limit", "value", "left"), [("MOST_RUNS", 3, 3), ("MOST_BYTES", 1, 1)])
def test_the_oldest_runs_go_when_a_limit_is_reached(tmp_path, monkeypatch, limit, value, left):
    monkeypatch.setattr(files, limit, value)
    keep(tmp_path, RUNS)
    assert kept(tmp_path) == to_plain(RUNS[-left:])


@pytest.mark.parametrize("damage", [lambda content: content[:-30], lambda content: b"\0" + content[1:]])
def test_a_damaged_file_loses_only_its_run(tmp_path, damage):
    keep(tmp_path, RUNS[:2])
    first = min(tmp_path.glob("history/*/*"))
    first.write_bytes(damage(first.read_bytes()))
    assert kept(tmp_path) == to_plain([RUNS[1]])


def test_a_merge_keeps_the_runs_of_both_stores_and_the_limit(tmp_path, monkeypatch):
    keep(tmp_path / "own", RUNS[:3])
    keep(tmp_path / "main", RUNS[2:])
    monkeypatch.setattr(files, "MOST_RUNS", 4)
    files.copy_runs(tmp_path / "main", tmp_path / "own")
    assert kept(tmp_path / "own") == to_plain(RUNS[1:])


def test_a_store_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "history").write_text("in the way")
    keep(tmp_path, RUNS[:1])
    assert kept(tmp_path) == []


def test_only_a_branchs_own_commits_count_and_in_gits_order():
    ancestors = [RUNS[n].commit.id for n in (2, 0, 3)]
    lineage = Lineage("main", RUNS[3].commit, ancestors, shallow=False)
    assert runs_of(lineage, RUNS) == [RUNS[2], RUNS[0], RUNS[3]]


def test_a_shallow_clone_takes_the_earlier_runs_that_noted_its_branch():
    others = [past_run(1, [1.0], branch="feature"), past_run(2, [1.0], branch=None)]
    lineage = Lineage("main", RUNS[3].commit, [RUNS[3].commit.id], shallow=True)
    assert runs_of(lineage, [RUNS[0], *others, RUNS[3], RUNS[4]]) == [RUNS[0], RUNS[3]]
