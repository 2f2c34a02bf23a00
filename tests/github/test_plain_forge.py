"""A forge that says less than GitHub: bare events, bare replies, absent endpoints and unset variables."""

import subprocess
import sys

import pytest

from support.fake_github import now
from support.pull_requests import PASSING, POLICY, UNDECIDED

pytestmark = pytest.mark.heavy

OPTIONAL = ("SERVER_URL", "SHA", "RUN_ID", "RUN_ATTEMPT", "WORKFLOW_REF", "OUTPUT", "STEP_SUMMARY")


def test_the_first_status_and_comment_need_only_the_two_posts(scene, hub):
    scene.open(PASSING).check_out(scene.merge)
    hub.fail("GET", ".", 404, times=99)
    hub.reshape = lambda reply: None
    event = {"number": 1, "pull_request": {"head": {"sha": scene.head}}}
    environ = scene.environ("pull_request", event, variables={f"GITHUB_{name}": "" for name in OPTIONAL})
    job = subprocess.run(
        [sys.executable, "-m", "oloproof_action", "github"], env=environ, capture_output=True
    )
    assert (job.returncode, scene.shown(), len(scene.reports)) == (0, ("success", "PASS"), 1)
    assert hub.status(scene.head)["target_url"].startswith("https://")


def test_commands_and_one_comment_need_no_optional_field(scene, hub):
    scene.open(UNDECIDED)
    hub.omit("creator", "user", "repo", "url", "path", "run_attempt", "run_started_at", "created_at")
    hub.add_status(scene.head, "someone", context="oloproof", state="success")
    hub.add_comment(1, None, "someone")
    hub.comments[1][0]["user"] = None
    hub.people["maintainer"] = "maintain"
    unset = {"GITHUB_RUN_ID": "", "GITHUB_WORKFLOW_REF": ""}

    def say(body, number):
        comment = {"id": number, "body": body, "user": {"login": "maintainer"}}
        event = {"issue": {"number": 1, "pull_request": {}}, "comment": comment}
        return scene.job("issue_comment", event, variables=unset).code

    assert scene.gate(variables=unset).code == 3
    assert (say("/oloproof rerun", 1), hub.reruns, scene.shown()[0]) == (0, [scene.run_id], "pending")
    assert scene.gate(variables=unset).code == 3
    assert (say("/oloproof approve agreed", 2), scene.shown()[0]) == (0, "success")
    assert len(hub.comments[1]) == 2 and "agreed" in hub.comments[1][1]["body"]


def test_a_policy_that_the_api_does_not_show_still_binds_an_approval(scene, hub):
    scene.commit({"release.yaml": POLICY + "approvals: {lift: []}\n"})
    scene.open(UNDECIDED).gate()
    hub.files.clear()
    scene.say("/oloproof approve please")
    assert scene.shown()[0] == "failure" and "allows nothing" in scene.replies[0]


def test_short_links_and_finer_clocks_do_not_stop_an_approval(scene, hub):
    hub.longest_link, second = 255, now()
    scene.open(UNDECIDED).gate()
    hub.status(scene.head)["created_at"] = second.replace("Z", ".250Z")
    event = hub.comment_event(1, "/oloproof approve agreed")
    event["comment"]["created_at"] = second
    scene.answer(event)
    assert scene.shown()[0] == "success" and scene.gate().code == 0


def test_bare_queue_and_publisher_events_get_a_status(scene, hub):
    scene.open({}).check_out(scene.merge)
    assert scene.job("merge_group", {"merge_group": {"head_sha": scene.merge}}).code == 0
    assert scene.shown(commit=scene.merge) == ("success", "PASS")
    scene.check_out("main")
    run = {"id": 7, "event": "pull_request", "head_sha": scene.head}
    assert (scene.job("workflow_run", {"workflow_run": run}).code, scene.shown()) == (
        5,
        ("error", "RUN_ERROR"),
    )


@pytest.mark.parametrize("event", ["pull_request", "merge_group", "workflow_run", "issue_comment"])
def test_an_event_that_names_nothing_is_refused_in_words(scene, event, capsys):
    assert scene.job(event, {}).code == 2
    assert f"The `{event}` event has no" in capsys.readouterr().out
