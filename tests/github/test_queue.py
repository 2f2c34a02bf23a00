"""The merge queue."""

import pytest

from support.pull_requests import CASES, PASSING, POLICY, UNDECIDED

ONE_MORE_CASE = {"cases.jsonl": CASES + '{"id": "new", "input": 99, "expected": "yes"}\n'}


def test_an_unchanged_question_inherits_the_outcome_and_no_comment_is_attempted(scene, hub):
    scene.open(PASSING).gate()
    scene.commit({"notes.md": "main moves on"})
    earlier = len(hub.writes)
    job = scene.queue()
    assert (job.code, job.result["calls"]["system"]) == (0, 0) and scene.head[:7] in job.summary
    assert scene.shown(commit=scene.group) == ("success", "PASS")
    assert {call.path for call in hub.writes[earlier:]} == {f"/repos/acme/shop/statuses/{scene.group}"}


@pytest.mark.heavy
def test_a_block_is_inherited_too_until_it_is_approved(scene):
    scene.open(UNDECIDED).gate()
    assert scene.queue().code == 3
    scene.say("/oloproof approve agreed")
    job = scene.queue()
    assert (job.code, job.result["calls"]["system"], job.result["approval"]["by"]) == (0, 0, "maintainer")
    assert scene.shown(commit=scene.group) == ("success", "INSUFFICIENT_EVIDENCE")


@pytest.mark.heavy
def test_a_new_question_is_evaluated_with_two_reruns_and_the_same_approval(scene):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof approve agreed")
    scene.commit(ONE_MORE_CASE)
    job = scene.queue()
    assert (job.code, job.result["calls"]["system"]) == (0, 2 * 21 * (1 + 3 + 3))

    scene.commit({"release.yaml": POLICY.replace("}]", "}, {id: floor, metric: correct, min: 0.9}]")})
    assert (scene.queue().code, scene.shown(commit=scene.group)[0]) == (3, "failure")
