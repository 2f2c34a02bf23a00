"""`/oloproof rerun`, and what a pull request cannot get by simply running again."""

import pytest

from support.fake_github import now
from support.pull_requests import SUITE, UNDECIDED


def calls(job):
    return job.result["calls"]["system"]


@pytest.mark.heavy
def test_each_request_draws_repeats_once_and_the_button_draws_none(scene, hub):
    assert calls(scene.open(UNDECIDED).gate()) == 40
    assert calls(scene.gate()) == 0

    event = hub.comment_event(1, "/oloproof rerun")
    assert scene.answer(event).code == 0
    assert (scene.shown(), hub.reruns) == (("pending", "RUNNING"), [scene.run_id])
    assert calls(scene.gate()) == 2 * 20 * 3
    assert "rerun asked for by `maintainer`" in scene.reports[0]

    scene.answer(event)  # the comment's own job, re-run
    assert len(hub.reruns) == 1 and calls(scene.gate()) == 0

    scene.push()
    assert calls(scene.gate()) == 0
    scene.say("/oloproof rerun", by="admin")
    job = scene.gate()
    assert calls(job) == 2 * 20 * 3
    askers = [attempt["asked_by"] for attempt in job.result["attempts"]]
    assert askers == [None, None, "maintainer", None, None, "admin"]


@pytest.mark.heavy
def test_fresh_discards_the_evidence_exactly_once(scene):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof rerun --fresh")
    job = scene.gate()
    assert calls(job) == 40 and job.result["attempts"][-1]["fresh"]
    assert calls(scene.gate()) == 0


@pytest.mark.heavy
def test_mains_store_spares_the_base_until_a_fresh_rerun_discards_it(scene):
    scene.check_out("main")
    scene.job("push", {})
    mains = (scene.workspace / ".oloproof-action").rename(scene.folder / "main-store")
    # Before it blocks, the stored base is asked twice more on each of the four cases that scored worse.
    assert calls(scene.open(UNDECIDED).gate(main_store=str(mains))) == 20 + 4 * 2
    scene.say("/oloproof rerun --fresh")
    assert calls(scene.gate(main_store=str(mains))) == 40
    scene.lose_store()
    assert calls(scene.gate(main_store=str(mains))) == 40


@pytest.mark.heavy
@pytest.mark.parametrize("route", ["fresh", "empty commit", "two rebases", "deleted comment"])
def test_new_evidence_does_not_turn_a_block_into_a_pass(scene, hub, route):
    mood = scene.folder / "mood"
    moody = {"app.py": f"def answer(n):\n    return open({str(mood)!r}).read()\n"}
    mood.write_text("no")
    assert scene.open(moody).gate().code == 1
    mood.write_text("yes")
    scene.lose_store()
    if route == "fresh":
        scene.say("/oloproof rerun --fresh")
    for _ in range({"fresh": 0, "empty commit": 1}.get(route, 2)):  # only the last push gets a run
        scene.push(moody, force=route == "two rebases")
    if route == "deleted comment":
        hub.comments.clear()
    job = scene.gate()
    assert job.code == 4 and "evidence_replaced" in [rule["reason"] for rule in job.result["rules"]]


def test_a_rerun_that_cannot_start_leaves_the_earlier_status(scene, hub):
    scene.open(UNDECIDED).gate()
    earlier, run = hub.status(scene.head), hub.runs[scene.run_id]
    for record, change, said in [
        (run, {"status": "in_progress"}, "in progress"),
        (run, {"created_at": now(-31 * 86_400)}, "30 days"),
        (run, {"run_attempt": 51}, "50 times"),
        (scene.pull, {"mergeable": False}, "conflicts"),
    ]:
        usual = dict(record)
        record.update(change)
        scene.say("/oloproof rerun")
        record.update(usual)
        assert said in scene.replies[-1] and hub.status(scene.head) is earlier

    hub.denied.add("actions: write")
    assert scene.say("/oloproof rerun --fresh").code == 5
    assert "`actions: write`" in scene.replies[-1]
    assert [hub.status(scene.head)[key] for key in ("state", "description")] == [
        "failure",
        earlier["description"],
    ]
    assert hub.reruns == [] and calls(scene.gate()) == 0


def test_a_run_that_died_before_our_step_can_be_rerun(scene, hub):
    scene.open({})
    hub.add_run(scene.head, path=".github/workflows/lint.yml")
    hub.add_run(scene.head, conclusion="skipped")  # an edit of the title
    scene.say("/oloproof rerun")
    assert hub.reruns == [scene.run_id]


def test_suites_that_share_a_run_restart_it_once(scene, hub):
    scene.commit({f"b/{name}": content for name, content in SUITE.items()})
    scene.open({}).gate()
    scene.gate(check_out=False, name="b", config="b/oloproof.yaml")
    event = hub.comment_event(1, "/oloproof rerun")
    scene.answer(event)
    scene.answer(event, name="b", config="b/oloproof.yaml")
    assert (hub.reruns, scene.replies) == ([scene.run_id], [])
    assert scene.shown() == scene.shown("b") == ("pending", "RUNNING")
