"""GitHub fails, loses replies, limits the rate or refuses the token."""

import time

import pytest

from oloproof_action.github.job import Cancellation
from support.pull_requests import FAILING, UNDECIDED

REAL_WAIT = Cancellation.wait
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


@pytest.mark.parametrize(("status", "applied"), [(502, False), (502, True), (None, True)])
def test_failed_and_lost_replies_double_nothing(scene, hub, status, applied):
    scene.open({})
    hub.fail("POST", "/comments$", status, times=1, applied=applied)
    hub.fail("POST", "/statuses/", status, times=3, applied=applied)
    assert (scene.gate().code, scene.shown(), len(scene.reports)) == (0, ("success", "PASS"), 1)

    hub.fail("POST", "/statuses/", status, applied=applied)
    hub.fail("POST", "/rerun$", status, applied=applied)
    assert scene.say("/oloproof rerun").code == 0
    assert (hub.reruns, scene.shown(), scene.replies) == ([scene.run_id], ("pending", "RUNNING"), [])
    assert [attempt["asked_by"] for attempt in scene.gate().result["attempts"]] == [None, "maintainer"]


@pytest.mark.parametrize("status", [502, 429])
def test_an_outage_that_ends_after_the_comment_leaves_nothing_pending(scene, hub, status):
    hub.before = lambda call: (
        hub.statuses[scene.head] and not hub.faults and hub.fail("POST", "/statuses/", status, times=4)
    )
    scene.open({}).gate()
    assert (hub.faults[0].times, scene.shown()) == (0, ("success", "PASS"))


def test_rate_limits_are_waited_out_as_github_asks(scene, hub, waits):
    scene.open({})
    exhausted = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 100}
    hub.fail("POST", "/statuses/", 403, message=SECONDARY, headers={"Retry-After": 7})
    hub.fail("POST", "/statuses/", 429)
    hub.fail("POST", "/statuses/", 403, message="API rate limit exceeded for installation", headers=exhausted)
    hub.fail("POST", "/comments$", 403, message=SECONDARY)
    assert (scene.gate().code, len(scene.reports)) == (0, 1)
    assert waits == [7, 60, pytest.approx(90, abs=12), 60]


def test_a_long_wait_is_not_waited_and_no_permission_is_blamed(scene, hub, waits, capsys):
    hub.fail("POST", "/comments$", 403, message=SECONDARY, headers={"Retry-After": 3600})
    assert (scene.open({}).gate().code, waits) == (0, [])
    log = capsys.readouterr().out
    assert "secondary rate limit" in log and "needs the permission" not in log


def test_a_cancelled_job_does_not_sit_out_a_rate_limit(monkeypatch):
    cancellation, slept = Cancellation(), []
    monkeypatch.setattr(time, "sleep", slept.append)
    cancellation.requested = True
    REAL_WAIT(cancellation, 60)
    assert slept == [0.1]


def test_a_comment_that_cannot_be_posted_changes_no_decision(scene, hub):
    hub.fail("POST", "/comments$", 500, times=99)
    assert (scene.open(UNDECIDED).gate().code, scene.shown()) == (3, ("failure", "INSUFFICIENT_EVIDENCE"))
    assert len([call for call in hub.writes if call.path.endswith("/comments")]) == 4


def test_a_read_only_token_leaves_the_summary_and_the_exit_code(scene, hub, capsys):
    hub.read_only()
    job = scene.open(FAILING, fork=True).gate()
    assert (job.code, scene.shown(), scene.reports) == (1, None, []) and "FAIL" in job.summary
    log = capsys.readouterr().out
    assert log.count("`statuses: write`") == log.count("`pull-requests: write`") == 1
    assert "forks-publish.yml" in log


def test_a_ledger_that_cannot_be_read_is_mentioned(scene, hub):
    hub.fail("GET", ".", 404, times=99)
    job = scene.open({}).gate()
    assert (job.code, scene.shown()) == (0, ("success", "PASS"))
    assert "Earlier attempts, reruns and approvals are unknown" in job.summary


def test_an_outage_that_hides_the_ledger_is_no_pass(scene, hub):
    scene.open({})
    hub.fail("GET", "/statuses", 502, times=4)
    job = scene.gate()
    assert (job.code, scene.shown()) == (5, ("error", "RUN_ERROR")) and "Re-run this job" in job.summary
    assert scene.gate().code == 0


def test_a_result_whose_link_is_refused_is_posted_without_it(scene, hub):
    hub.longest_link = 70
    scene.open({}).gate()
    assert [status["state"] for status in hub.statuses[scene.head]] == ["pending", "success"]
    assert scene.shown() == ("success", "PASS") and "#" not in hub.status(scene.head)["target_url"]
