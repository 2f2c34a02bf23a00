"""The pull request moves on while a run is under way."""

import pytest

from oloproof_action import pipeline
from support.pull_requests import FAILING, PASSING, UNDECIDED, git

pytestmark = pytest.mark.heavy


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen between the next run's evaluation and its report."""
    evaluate = pipeline.evaluate

    def arrange(event):
        def slow(request, host):
            monkeypatch.setattr(pipeline, "evaluate", evaluate)
            result = evaluate(request, host)
            event()
            return result

        monkeypatch.setattr(pipeline, "evaluate", slow)

    return arrange


def test_an_old_heads_result_does_not_overwrite_the_newer_comment(scene, meanwhile):
    old = scene.open(PASSING).head
    meanwhile(lambda: (scene.push(FAILING), scene.gate()))
    scene.gate()
    assert (scene.shown(commit=old), scene.shown()) == (("success", "PASS"), ("failure", "FAIL"))
    [report] = scene.reports
    assert "FAIL" in report.splitlines()[1]


def test_the_last_run_to_start_on_a_commit_owns_its_check(scene, hub, meanwhile):
    def newer_run():
        scene.run_id = hub.add_run(scene.head)
        scene.gate(check="sideways")

    meanwhile(newer_run)
    scene.open({}).gate()
    assert scene.shown() == ("error", "CONFIG_ERROR")


def stacked_on_a_branch_that_breaks_main(scene, files):
    git(scene.origin, "branch", "feature")
    scene.commit(files, "feature")
    scene.open({"notes.md": "docs"}, base="feature")


def test_a_retargeted_pull_request_is_compared_with_its_new_base(scene):
    stacked_on_a_branch_that_breaks_main(scene, FAILING)
    assert scene.gate().code == 0
    old_run = scene.event, scene.merge, scene.run_id
    scene.retarget("main")
    assert (scene.gate().code, scene.shown()) == (1, ("failure", "FAIL"))
    scene.event["action"] = "reopened"  # a later event, still with the old test merge
    assert scene.gate().code == 1

    scene.check_out(scene.merge)
    assert scene.job("pull_request", *old_run).code == 5
    assert scene.shown() == ("failure", "FAIL") and "FAIL" in scene.reports[0].splitlines()[1]


def test_a_run_that_is_retargeted_under_way_earns_no_pass(scene, hub, meanwhile):
    stacked_on_a_branch_that_breaks_main(scene, FAILING)
    meanwhile(lambda: scene.retarget("main"))
    assert (scene.gate().code, scene.shown()) == (5, ("error", "CANCELLED"))
    scene.say("/oloproof rerun")
    assert hub.reruns == [] and "Push a commit" in scene.replies[0]


def test_an_approval_holds_for_one_base_branch(scene):
    git(scene.origin, "branch", "release")
    scene.open(UNDECIDED, base="release").gate()
    scene.say("/oloproof approve fine for the release branch")
    assert scene.shown()[0] == "success"
    scene.retarget("main")
    assert (scene.gate().code, scene.shown()[0]) == (3, "failure")


def test_an_approval_given_during_a_run_is_not_lost(scene, hub, meanwhile):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof approve agreed")
    approval = hub.statuses[scene.head].pop()
    meanwhile(lambda: hub.statuses[scene.head].append(approval))
    assert scene.gate().code == 0


def test_an_edit_after_an_unseen_change_of_base_does_not_use_the_old_test_merge(scene):
    stacked_on_a_branch_that_breaks_main(scene, FAILING)
    scene.retarget("main")
    del scene.event["changes"]  # the edit of the title cancelled both earlier runs before their first status
    assert (scene.gate().code, scene.shown()) == (1, ("failure", "FAIL"))


def test_an_edit_keeps_a_test_merge_that_is_newer_than_the_events_base(scene):
    scene.open({"notes.md": "docs"})
    scene.commit(FAILING)
    scene.push()
    scene.event["action"] = "edited"
    assert scene.gate().result["commits"]["head"] == scene.merge


def test_an_approval_does_not_land_on_an_earlier_head_that_was_pushed_back(scene, hub):
    earlier = scene.open(UNDECIDED).head
    scene.gate()
    scene.push({"notes.md": "what the maintainer read"})
    scene.gate()
    event = hub.comment_event(1, "/oloproof approve looks fine")
    hub.push(1, earlier, force=True)
    scene.answer(event)
    assert scene.shown(commit=earlier)[0] == "failure" and scene.head[:7] in scene.replies[0]


def test_a_refused_rerun_does_not_bring_back_a_pass_that_a_later_run_set_aside(scene, hub):
    scene.open({}).gate()
    scene.gate()
    hub.statuses[scene.head].pop()  # its runner died
    hub.denied.add("actions: write")
    scene.say("/oloproof rerun")
    assert scene.shown() == ("error", "RUN_ERROR")
