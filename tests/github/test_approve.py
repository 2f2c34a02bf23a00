"""`/oloproof approve REASON`."""

import hashlib
import json

import pytest

from support.fake_github import now
from support.pull_requests import FAILING, PASSING, POLICY, SUITE, UNDECIDED, Scene


def test_an_approval_survives_a_rerun_and_ends_with_the_next_push(scene, hub):
    scene.open(UNDECIDED).gate()
    reason = "Agreed 🎉 with @support, " + "at length, " * 30
    assert scene.say(f"/oloproof approve {reason}").code == 0
    assert (scene.shown(), hub.reruns) == (("success", "INSUFFICIENT_EVIDENCE"), [])
    assert f"approved by maintainer for {scene.head[:7]}: Agreed" in hub.status(scene.head)["description"]
    [report] = scene.reports
    assert (
        "INSUFFICIENT_EVIDENCE" in report
        and "· merge allowed by approval" in report
        and "`@support`" in report
    )
    scene.say("/oloproof approve again")
    assert "nothing to approve" in scene.replies[-1]

    job = scene.gate()
    assert (job.code, job.outputs["decision"], job.outputs["action"]) == (0, "INSUFFICIENT_EVIDENCE", "ALLOW")
    assert scene.shown() == ("success", "INSUFFICIENT_EVIDENCE")
    assert job.result["approval"]["reason"] == reason.strip()
    bundle = b"".join(path.read_bytes() for path in (scene.workspace / "oloproof-evidence").glob("*.json"))
    assert b"at length" in bundle

    scene.push()
    assert (scene.gate().code, scene.shown()[0]) == (3, "failure")


def test_the_bases_policy_says_which_decisions_can_be_lifted(scene, hub):
    lenient = POLICY + "approvals: {lift: [FAIL, MANUAL_REVIEW], allow_author: true}\n"
    scene.open(FAILING | {"release.yaml": lenient}).gate()
    scene.say("/oloproof approve ship it")
    assert "`no-regression` is FAIL" in scene.replies[-1] and scene.shown() == ("failure", "FAIL")
    hub.fail("GET", "/contents/", 500, times=4)
    assert scene.say("/oloproof approve ship it").code == 5 and scene.shown() == ("failure", "FAIL")
    scene.commit({"release.yaml": lenient})
    scene.say("/oloproof approve ship it")
    assert scene.shown() == ("success", "FAIL")


def test_a_command_job_without_the_gates_config_does_not_use_another_suites_policy(scene):
    strict = SUITE | {"release.yaml": POLICY + "approvals: {lift: []}\n"}
    scene.commit({f"search/{name}": content for name, content in strict.items()})
    scene.open({"search/app.py": UNDECIDED["app.py"]}).gate(config="search")
    scene.say("/oloproof approve please")
    assert scene.shown()[0] == "failure" and "allows nothing" in scene.replies[0]


def test_an_admin_may_approve_their_own_pull_request_and_the_report_says_so(scene, hub):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof approve I work alone", by="author")
    assert scene.shown()[0] == "failure" and "allow_author" in scene.replies[-1]
    hub.people["author"] = "admin"
    scene.say("/oloproof approve I work alone", by="author")
    assert scene.shown()[0] == "success" and "its author" in scene.reports[0]


def test_an_approval_is_for_a_result_that_its_writer_could_see(scene, hub):
    scene.open(UNDECIDED).gate()
    event = hub.comment_event(1, "/oloproof approve looks fine")
    event["comment"]["created_at"] = now(-5)
    scene.push()
    scene.answer(event)
    assert "no result yet" in scene.replies[-1] and scene.shown() is None
    scene.gate()
    scene.answer(event)
    assert "came after your comment" in scene.replies[-1] and scene.shown()[0] == "failure"
    scene.say("/oloproof rerun")
    scene.say("/oloproof approve looks fine")
    assert "in progress" in scene.replies[-1] and scene.shown()[0] == "pending"


@pytest.mark.heavy
def test_an_approval_does_not_cover_a_worse_result_on_the_same_commit(scene):
    mood = scene.folder / "mood"
    mood.write_text("4")
    scene.open(
        {"app.py": f"def answer(n):\n    return 'no' if n < int(open({str(mood)!r}).read()) else 'yes'\n"}
    )
    scene.gate()
    scene.say("/oloproof approve close enough")
    for answer, code, state in [("19", 1, "failure"), ("garbage", 5, "error")]:
        mood.write_text(answer)
        scene.lose_store()
        assert (scene.gate().code, scene.shown()[0]) == (code, state)


@pytest.mark.parametrize("main", [{"README.md": ""}, SUITE | {"release.yaml": "rules: ["}])
def test_adding_or_mending_the_policy_has_a_way_to_merge(tmp_path, hub, main):
    scene = Scene(tmp_path, hub, main).open(SUITE | PASSING)
    assert scene.gate().code == 4
    scene.say("/oloproof approve sets up the suite")
    assert scene.shown() == ("success", "MANUAL_REVIEW") and scene.gate().code == 0


@pytest.mark.heavy
def test_any_number_of_blocking_rules_fits_in_the_ledger(scene, hub):
    names = [hashlib.sha256(bytes([n])).hexdigest() for n in range(60)]
    rules = [{"id": name, "metric": "correct", "min": 0.99} for name in names]
    scene.commit({"release.yaml": json.dumps({"rules": rules})})
    assert scene.open(PASSING).gate().code == 3
    scene.say("/oloproof approve all sixty")
    assert (scene.gate().code, list(hub.checks_list(scene.head))) == (0, ["oloproof"])


@pytest.mark.heavy
@pytest.mark.parametrize("forger", ["author", "other-app[bot]"])
def test_entries_count_only_from_the_identity_that_we_run_as(scene, hub, forger):
    scene.open(UNDECIDED).gate()
    scene.say("/oloproof approve agreed")
    hub.status(scene.head)["creator"]["login"] = forger
    assert scene.gate().code == 3
