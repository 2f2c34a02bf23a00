"""The merge queue."""

import pytest

from oloproof_action.github import queue
from oloproof_action.github.job import Cancellation
from support.pull_requests import CASES, FAILING, PASSING, POLICY, UNDECIDED, git

pytestmark = pytest.mark.heavy

NOTE = {"notes.md": "a note"}
ONE_MORE_CASE = {"cases.jsonl": CASES + '{"id": "new", "input": 99, "expected": "yes"}\n'}


def test_an_unchanged_question_inherits_the_outcome_and_no_comment_is_attempted(scene, hub):
    scene.open(PASSING).gate()
    scene.commit({"notes.md": "main moves on"})
    earlier = len(hub.writes)
    job = scene.queue()
    assert (job.code, job.result["calls"]["system"]) == (0, 0) and scene.head[:7] in job.summary
    assert scene.shown(commit=scene.group) == ("success", "PASS")
    assert {call.path for call in hub.writes[earlier:]} == {f"/repos/acme/shop/statuses/{scene.group}"}


def test_a_block_is_inherited_too_until_it_is_approved(scene):
    scene.open(UNDECIDED).gate()
    assert scene.queue().code == 3
    scene.say("/oloproof approve agreed")
    job = scene.queue()
    assert (job.code, job.result["calls"]["system"], job.result["approval"]["by"]) == (0, 0, "maintainer")
    assert scene.shown(commit=scene.group) == ("success", "INSUFFICIENT_EVIDENCE")


def test_a_new_question_is_evaluated_with_two_reruns_and_the_same_approval(scene):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof approve agreed")
    scene.commit(ONE_MORE_CASE)
    job = scene.queue()
    assert (job.code, job.result["calls"]["system"]) == (0, 2 * 21 * (1 + 3 + 3))

    scene.commit({"release.yaml": POLICY.replace("}]", "}, {id: floor, metric: correct, min: 0.9}]")})
    assert (scene.queue().code, scene.shown(commit=scene.group)[0]) == (3, "failure")


def open_another(scene, files=NOTE):
    git(scene.origin, "branch", "--move", "change", "first")
    scene.open(files)


@pytest.mark.parametrize(("check", "exit_code"), [("status", 4), ("check-run", 4), ("none", 1)])
def test_no_entry_passes_on_top_of_one_that_failed(scene, check, exit_code):
    assert scene.open(FAILING).queue(check=check).code == 1
    failed = scene.group
    open_another(scene)
    assert scene.queue(below=failed, check=check).code == exit_code


def test_an_approved_entry_does_not_block_the_next_which_pays_nothing(scene):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof approve agreed")
    assert scene.queue().code == 0
    approved = scene.group
    open_another(scene)
    job = scene.queue(below=approved)
    assert (job.code, job.result["calls"]["system"]) == (0, 0)


def test_an_entry_waits_for_the_one_below_and_blocks_if_that_never_ends(scene, hub, monkeypatch):
    scene.open(PASSING).queue()
    below = scene.group
    outcome = hub.statuses[below].pop()
    open_another(scene, ONE_MORE_CASE)
    monkeypatch.setattr(queue, "_POLLS", 2)

    monkeypatch.setattr(Cancellation, "wait", lambda *_: None)
    job = scene.queue(below=below)
    assert scene.shown(commit=scene.group) == ("failure", "MANUAL_REVIEW") and below[:7] in job.summary

    monkeypatch.setattr(Cancellation, "wait", lambda *_: hub.statuses[below].append(outcome))
    assert scene.queue(below=below).code == 0


def test_an_entry_below_that_is_merged_already_needs_no_status(scene):
    below = scene.commit({"notes.md": "merged"})
    scene.open(PASSING)
    scene.commit({"notes.md": "main moves on"})
    assert scene.queue(below=below).code == 0
