"""An edit of the title or description, under a workflow that starts a job for it."""

import shutil

from support.fake_github import WORKFLOW
from support.pull_requests import FAILING, UNDECIDED
from support.tools import ROOT


def edit(scene):
    scene.event = scene.hub.pull_event(scene.number, "edited", changes={"title": {"from": "Draft"}})
    scene.run_id = scene.hub.add_run(scene.head)


def test_an_edit_posts_nothing_and_its_job_ends_as_the_decision_stands(scene, hub):
    decided = scene.open(UNDECIDED).gate()
    scene.lose_store()
    writes = hub.writes
    edit(scene)
    for inputs in ({}, {"mode": "publish"}):
        job = scene.gate(check_out=False, **inputs)
        assert (job.code, job.outputs, job.result["calls"]["system"]) == (3, decided.outputs, 0)
    assert scene.gate(check_out=False, shard="1/2").outputs == {}
    assert hub.writes == writes

    scene.say("/oloproof approve agreed")
    assert scene.gate(check_out=False).code == 0


def test_an_edit_takes_over_from_the_run_that_it_cancelled(scene, hub):
    scene.open(FAILING).gate()
    hub.statuses[scene.head].pop()  # only its start is on record
    edit(scene)
    assert (scene.gate(check_out=False).code, scene.shown()) == (1, ("failure", "FAIL"))


def test_a_forks_edit_leaves_no_bundle_and_the_publisher_keeps_the_decision(scene, hub):
    scene.open({}, fork=True).gate(mode="evaluate")
    scene.keep_artifact()
    scene.publisher()
    shutil.rmtree(scene.folder / "artifacts")
    edit(scene)
    assert (scene.publisher().code, scene.shown()) == (0, ("success", "PASS"))
    assert (scene.publisher(run_attempt=2).code, scene.shown()) == (5, ("error", "RUN_ERROR"))


def test_a_job_that_is_itself_the_check_is_refused_if_an_edit_could_skip_it(scene):
    scene.commit({WORKFLOW: (ROOT / "examples/workflows/basic.yml").read_text()})
    edit(scene.open(FAILING))
    job = scene.gate(check="none")
    assert job.code == 2 and "counts a skipped job as passed" in job.summary
