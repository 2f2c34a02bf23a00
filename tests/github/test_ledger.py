"""What a commit's entries add up to."""

import pytest

from oloproof_action.github.checkout import is_recent_base
from oloproof_action.github.entries import Approved, Finished
from oloproof_action.github.ledger import is_retargeted
from support.ledgers import PULL, RUN_ID, approved, asked, finished, ledger, run, started, withdrawn

NO_RESULT = ("error", "RUN_ERROR: the last run on this commit reported no result.")


@pytest.mark.parametrize("other_pull", [PULL.number - 1, PULL.number + 1, None])
def test_another_pull_requests_entries_on_the_same_commit_count_for_nothing(other_pull):
    theirs = [finished("PASS", pull=other_pull), approved(pull=other_pull), asked(pull=other_pull)]
    read = ledger(finished("FAIL"), *theirs)
    assert read.current == [finished("FAIL")]
    assert read.runs == {run("FAIL")}


@pytest.mark.parametrize("other_base", ["feature", "release"])
def test_of_another_base_branch_only_the_runs_are_remembered(other_base):
    read = ledger(finished("FAIL", base=other_base), approved(base=other_base), started())
    assert (read.last(Finished), read.last(Approved), read.retargeted) == (None, None, True)
    assert read.runs == {run("FAIL")}


def test_a_ledger_of_one_base_branch_is_not_retargeted():
    assert not ledger(started(), finished()).retargeted


def test_the_last_entry_of_a_kind_is_the_newest():
    assert ledger(finished("PASS"), finished("FAIL"), asked()).last(Finished) == finished("FAIL")


def test_a_result_brings_the_runs_of_earlier_heads():
    earlier = run("FAIL", commit="c" * 40)
    assert ledger(finished("PASS", carried=[earlier])).runs == {earlier, run("PASS")}


@pytest.mark.parametrize(
    ("entries", "running"),
    [
        ([], False),
        ([started()], True),
        ([started(), finished()], False),
        ([finished(), started()], True),
        ([started(), approved(), asked()], True),
        ([started(base="release")], False),
    ],
)
def test_a_run_is_in_progress_from_its_start_to_its_result(entries, running):
    assert ledger(*entries).running == running


@pytest.mark.parametrize(
    ("run_id", "attempt", "results"),
    [(RUN_ID, 2, 1), (RUN_ID - 1, 2, 0), (RUN_ID + 1, 2, 0), (RUN_ID, 1, 0), (RUN_ID, 3, 0)],
)
def test_a_result_belongs_to_one_attempt_of_one_run(run_id, attempt, results):
    assert len(ledger(finished(run_attempt=2)).results_of(run_id, attempt)) == results


@pytest.mark.parametrize(
    ("entries", "present_base", "superseded"),
    [
        ([], "main", False),
        ([], "release", False),
        ([started()], "main", False),
        ([started(), started(run_id=8)], "main", True),
        ([started(), started(run_attempt=2)], "", True),
        ([started(run_id=5), started(run_id=6), started()], "main", False),
        ([started(run_id=6)], "main", False),  # our own start was never posted
        ([started()], "release", False),
        ([started()], "feature", False),
        ([started(), finished(), started(run_id=8, base="release")], "release", True),
        ([started(run_id=6, base="release"), started()], "release", False),
    ],
)
def test_the_last_run_to_start_on_the_present_base_owns_the_check(entries, present_base, superseded):
    assert ledger(*entries).supersedes(started(), present_base) == superseded


@pytest.mark.parametrize(
    ("run_base", "present_base", "retargeted"),
    [
        ("main", "refs/heads/main".removeprefix("refs/heads/"), False),
        ("main", "next", True),
        ("next", "main", True),
        ("", "a", False),
        ("a", "", False),
    ],
)
def test_a_change_of_base_needs_two_named_branches(run_base, present_base, retargeted):
    assert is_retargeted(run_base, present_base) == retargeted


@pytest.mark.parametrize(
    ("entries", "unserved", "reruns"),
    [
        ([], [], 0),
        ([asked(1)], [1], 1),
        ([asked(1), asked(1)], [1], 1),
        ([asked(1), finished()], [1], 1),
        ([asked(1), finished(served=[1]), finished()], [], 1),
        ([asked(1), finished(served=[1]), asked(2, reruns=2), asked(3, reruns=3)], [2, 3], 3),
        ([asked(1), asked(2, reruns=2), withdrawn(2)], [1], 1),
        ([withdrawn(1)], [], 0),
        ([asked(1), withdrawn(1), asked(1)], [1], 1),
        ([asked(1, reruns=3), asked(2, fresh=True, reruns=0)], [1, 2], 0),
        ([asked(1, base="release")], [], 0),
    ],
)
def test_a_request_for_a_rerun_waits_until_it_is_served_or_withdrawn(entries, unserved, reruns):
    read = ledger(*entries)
    assert [request.comment for request in read.unserved] == unserved
    assert read.reruns == reruns


@pytest.mark.parametrize(
    ("entries", "shown"),
    [
        ([], NO_RESULT),
        ([started(), finished("FAIL")], ("failure", "entry 1")),
        ([finished("FAIL"), finished("FAIL"), asked(), withdrawn()], ("failure", "entry 1")),
        ([finished(), approved()], ("success", "entry 1")),
        ([finished(), approved(), finished("RUN_ERROR")], ("error", "entry 2")),
        ([finished("PASS"), started()], NO_RESULT),
        ([finished("PASS", base="release")], NO_RESULT),
    ],
)
def test_the_check_shows_the_latest_result_or_approval_since_a_run_started(entries, shown):
    assert ledger(*entries).shown == shown


@pytest.mark.parametrize(
    ("entries", "standing"),
    [
        ([started(), finished("FAIL")], finished("FAIL")),
        ([finished(), approved()], finished()),
        ([finished("PASS", base="release"), started(), finished()], finished()),
        ([], None),
        ([finished(), started()], None),
        ([finished(), finished("CANCELLED")], None),
        ([finished(), asked()], None),
        ([started(), finished(), finished("PASS", base="release")], None),
        ([finished(), finished("PASS", base="feature")], None),
    ],
)
def test_a_decision_stands_until_anything_sets_it_aside(entries, standing):
    assert ledger(*entries).standing_decision == standing


@pytest.mark.parametrize(
    ("base", "recent"), [("a", False), ("ab", True), ("abc", True), ("abcd", True), ("abx", False)]
)
def test_a_forks_base_lies_between_the_fork_point_and_the_tip(base, recent):
    # A commit is spelled as its history, so that it starts with each of its ancestors.
    assert is_recent_base(base, fork_point="ab", tip="abcd", contains=str.startswith) == recent
