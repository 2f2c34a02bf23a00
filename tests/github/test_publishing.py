"""`mode: evaluate` and `mode: publish`: forks and shards."""

import json
import shutil

import pytest

from oloproof_action.evidence.bundle import seal
from support.pull_requests import FAILING, NEEDS_A_KEY, PASSING, POLICY, UNDECIDED, git

pytestmark = pytest.mark.heavy


def evaluate_fork(scene, files=None):
    if files is not None:
        scene.open(files, fork=True, author="visitor")
    scene.hub.read_only()
    job = scene.gate(mode="evaluate")
    scene.keep_artifact()
    return job


def test_a_forks_result_is_published_without_running_its_code(scene, hub):
    ran = scene.folder / "ran"
    job = evaluate_fork(scene, {"app.py": f"open({str(ran)!r}, 'w').close()\n" + UNDECIDED["app.py"]})
    assert (job.code, hub.writes) == (3, [])
    ran.unlink()
    scene.commit({"notes.md": "main moves on"})
    assert (scene.publisher().code, scene.shown()) == (3, ("failure", "INSUFFICIENT_EVIDENCE"))
    assert len(scene.reports) == 1 and not ran.exists()

    posted = hub.writes
    assert (scene.publisher().code, hub.writes) == (0, posted)  # the same attempt is published once

    scene.say("/oloproof rerun")
    assert hub.reruns == [scene.run_id] and scene.shown()[0] == "failure"
    assert evaluate_fork(scene).result["calls"]["system"] == 2 * 20 * 4
    assert scene.publisher().result["attempts"][-1]["asked_by"] == "maintainer"
    scene.say("/oloproof approve worth it")
    assert scene.shown() == ("success", "INSUFFICIENT_EVIDENCE")


def test_a_fork_without_secrets_says_so_and_can_be_let_through(scene, hub):
    scene.commit(NEEDS_A_KEY)
    job = evaluate_fork(scene, PASSING)
    assert job.code == 5 and "PROVIDER_KEY" in job.summary
    assert (scene.publisher().code, scene.shown()) == (5, ("error", "RUN_ERROR"))
    scene.say("/oloproof approve only a comment changed")
    assert scene.shown()[0] == "success" and "not evaluated" in hub.status(scene.head)["description"]
    assert scene.queue().code == 5  # the queue has secrets, so their absence there is a fault


def test_a_bundles_own_decision_policy_and_approval_count_for_nothing(scene):
    evaluate_fork(scene, FAILING)
    file = scene.folder / "artifacts/bundle/manifest.json"
    manifest = json.loads(file.read_text().replace('"margin": 0.3', '"margin": 1.0'))
    assert '"margin": 1.0' in json.dumps(manifest["policies"])
    approval = {"by": "admin", "reason": "trust me", "commit": scene.head}
    manifest |= {"decision": "PASS", "action": "ALLOW", "approval": approval}
    file.write_text(json.dumps(manifest | {"seal": seal(manifest)}))
    assert (scene.publisher().code, scene.shown()) == (1, ("failure", "FAIL"))
    assert "trust me" not in scene.reports[0]


def test_a_bundle_of_another_commit_is_refused(scene):
    assert evaluate_fork(scene, PASSING).code == 0
    scene.push(FAILING)
    assert (scene.publisher().code, scene.shown()) == (2, ("error", "CONFIG_ERROR"))
    assert "not about this pull request's head" in scene.reports[0]


def test_a_bundle_cannot_choose_its_base(scene):
    scene.open(FAILING, fork=True)
    broken = scene.head
    scene.push({"notes.md": "docs"})
    scene.event["pull_request"]["base"]["sha"] = broken
    scene.merge = scene.head
    assert evaluate_fork(scene).code == 0
    assert scene.publisher().code == 2 and "not a recent commit of main" in scene.reports[0]


def test_a_bundle_from_before_a_change_of_policy_is_refused(scene):
    evaluate_fork(scene, PASSING)
    scene.commit({"release.yaml": POLICY.replace("0.3", "0.01")})
    assert scene.publisher().code == 2 and "Update the branch" in scene.reports[0]


@pytest.mark.parametrize(("conclusion", "outcome"), [("failure", "RUN_ERROR"), ("cancelled", "CANCELLED")])
def test_a_run_that_left_no_bundle_is_an_error(scene, conclusion, outcome):
    scene.open(PASSING, fork=True)
    assert (scene.publisher(conclusion=conclusion).code, scene.shown()) == (5, ("error", outcome))


def test_the_publisher_skips_old_heads_and_other_events(scene, hub):
    scene.open(PASSING, fork=True)
    for run in ({"head_sha": git(scene.origin, "rev-parse", "main")}, {"event": "push"}):
        assert (scene.publisher(**run).code, hub.writes) == (0, [])


def test_shards_post_nothing_and_only_all_of_them_make_a_decision(scene, hub):
    scene.open(FAILING)
    for index in (1, 2):
        job = scene.gate(shard=f"{index}/2")
        assert (job.code, job.outputs["decision"], hub.writes) == (0, "", [])
        scene.keep_artifact(f"shard-{index}")
    scene.check_out(scene.merge)
    scene.download_artifacts()
    assert (scene.gate(check_out=False, mode="publish").code, scene.shown()) == (1, ("failure", "FAIL"))
    shutil.rmtree(scene.workspace / "oloproof-evidence/shard-2")
    assert (scene.gate(check_out=False, mode="publish").code, scene.shown()) == (5, ("error", "PARTIAL"))
