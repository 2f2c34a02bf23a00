"""A pull request's run, from the event to the status, the comment and the exit code."""

import base64
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from oloproof_action import github, pipeline
from support.fake_github import ACTIONS_BOT, FakeGitHub
from support.pull_requests import CONFIG, FAILING, PASSING, POLICY, SUITE, UNDECIDED, Scene, git

ENTRY_POINT = "import os, sys; from oloproof_action import github; sys.exit(github.main(os.environ))"


def test_every_outcome_updates_one_comment_and_the_heads_status(scene, hub):
    scene.open({})
    steps = [
        (PASSING, 0, "success", "PASS"),
        (FAILING, 1, "failure", "FAIL"),
        (UNDECIDED, 3, "failure", "INSUFFICIENT_EVIDENCE"),
        ({"app.py": "raise SystemError('no model')"}, 5, "error", "RUN_ERROR"),
        (PASSING | {"release.yaml": POLICY.replace("0.3", "0.4")}, 4, "failure", "MANUAL_REVIEW"),
        ({"oloproof.yaml": CONFIG + "replicats: 2\n"}, 2, "error", "CONFIG_ERROR"),
    ]
    for files, code, state, outcome in steps:
        scene.push(files)
        job = scene.gate()
        assert (job.code, scene.shown()) == (code, (state, outcome))
        assert hub.statuses[scene.head][0]["state"] == "pending"
        assert list(hub.checks_list(scene.head)) == ["oloproof"]
        assert hub.statuses[scene.merge] == []
        [report] = scene.reports
        assert outcome in report.splitlines()[1] and report.startswith(job.summary.strip())
        assert job.outputs == {
            "decision": "" if state == "error" else outcome,
            "action": "BLOCK" if code else "ALLOW",
            "run_state": outcome if state == "error" else "COMPLETE",
            "result": ".oloproof-action/oloproof.result.json",
        }
        assert job.result["run_state"] == job.outputs["run_state"]
    assert [attempt["outcome"] for attempt in job.result["attempts"]] == [step[-1] for step in steps]


def test_an_advisory_policy_shows_the_decision_and_blocks_nothing(scene):
    scene.commit({"release.yaml": POLICY + "block_on: []\nwarn_on: [FAIL]\n"})
    job = scene.open(FAILING).gate()
    assert (job.code, job.outputs["action"], scene.shown()) == (0, "WARN", ("success", "FAIL"))


def test_suites_keep_their_own_comment_and_status(scene, hub):
    scene.commit({f"search/{name}": content for name, content in SUITE.items()})
    scene.open({"search/app.py": FAILING["app.py"]})
    for _ in range(2):
        assert scene.gate().code == 0
        assert scene.gate(check_out=False, name="oloproof/search", config="search/oloproof.yaml").code == 1
    assert (scene.shown(), scene.shown("oloproof/search")) == (("success", "PASS"), ("failure", "FAIL"))
    assert len(scene.reports) == 2


def test_a_suite_that_shares_anothers_name_does_not_paint_over_its_failure(scene):
    scene.commit({f"search/{name}": content for name, content in SUITE.items()})
    assert scene.open(FAILING).gate().code == 1
    assert scene.gate(check_out=False, config="search/oloproof.yaml").code == 2
    assert scene.shown() == ("error", "CONFIG_ERROR") and "its own `name`" in scene.reports[0]


def test_the_comment_is_found_on_a_later_page_and_a_copy_is_left_alone(scene, hub):
    hub.page_size = 2
    scene.open({})
    copies = [
        hub.add_comment(1, "<!-- oloproof-action:report oloproof -->", by) for by in ("x", "y", "z[bot]")
    ]
    scene.gate()
    scene.gate()
    assert len(scene.reports) == 1
    assert {copy["body"] for copy in copies} == {"<!-- oloproof-action:report oloproof -->"}


@pytest.mark.parametrize("login", ["release-account", "release-app[bot]"])
def test_other_tokens_find_their_own_comment_even_with_no_status(scene, hub, login):
    hub.login = login
    scene.open({})
    scene.gate(check="none")
    scene.gate(check="none", check_out=False)
    assert len(scene.reports) == 1 and not any(hub.statuses.values())


def test_a_check_run_fails_on_anything_that_blocks(scene, hub):
    scene.open(UNDECIDED).gate(check="check-run", comment="false")
    [run] = hub.check_runs
    assert (run["head_sha"], run["status"], run["conclusion"]) == (scene.head, "completed", "failure")
    assert "INSUFFICIENT_EVIDENCE" in run["output"]["summary"] and scene.reports == []

    scene.say("/oloproof approve agreed with the team", check="check-run")
    assert hub.check_runs[-1]["conclusion"] == "success" and "agreed with the team" in scene.replies[0]
    scene.gate(check="check-run", mode="sideways")
    assert hub.check_runs[-1]["conclusion"] == "failure"
    assert {(s["context"], s["state"]) for s in hub.statuses[scene.head]} == {("oloproof/ledger", "success")}


def test_enterprise_server_has_its_own_addresses(tmp_path):
    with FakeGitHub(prefix="/api/v3") as hub:
        scene = Scene(tmp_path, hub).open({})
        scene.gate()
        assert scene.shown() == ("success", "PASS") and len(scene.reports) == 1
        assert hub.status(scene.head)["target_url"].startswith(f"{hub.server_url}/acme/shop/actions/runs/")
        assert scene.say("/oloproof rerun").code == 0 and hub.reruns == [scene.run_id]


def test_a_push_warms_the_store_and_posts_nothing(scene, hub):
    scene.check_out("main", depth=1)
    job = scene.job("push", {"ref": "refs/heads/main"})
    assert (job.code, job.result["calls"]["system"], hub.writes) == (0, 20, [])
    assert scene.open(PASSING).gate().result["calls"]["system"] == 20


def test_other_events_and_modes_are_refused(scene, hub, capsys):
    assert scene.job("pull_request_review", {}).code == scene.job("push", {}, mode="publish").code == 2
    assert hub.calls == [] and "has nothing to do on the event `push`" in capsys.readouterr().out


def test_a_closed_pull_request_is_left_alone(scene, hub):
    scene.open({}).event["pull_request"]["state"] = "closed"
    assert (scene.gate(check_out=False).code, hub.calls) == (0, [])


def test_nothing_is_evaluated_under_pull_request_target(scene):
    scene.open(PASSING).check_out(scene.merge)
    job = scene.job("pull_request_target", scene.event, scene.merge)
    assert (job.code, job.result["calls"]["system"], scene.shown()) == (2, 0, ("error", "CONFIG_ERROR"))
    assert "workflow_run" in scene.reports[0]


def test_a_bad_input_ends_in_a_comment_and_an_error_status(scene):
    scene.open(PASSING).check_out(scene.merge)
    (scene.folder / "elsewhere").mkdir()
    (scene.workspace / "link").symlink_to(scene.folder / "elsewhere")
    for inputs, said in [
        ({"check": "neutral"}, "status, check-run or none"),
        ({"comment": "maybe"}, "true or false"),
        ({"mode": "evaluat"}, "auto, evaluate or publish"),
        ({"shard": "0/2"}, "such as 2/4"),
        ({"shard": "3/2"}, "only 2 shards"),
        ({"shard": "1/2", "mode": "publish"}, "Remove the input"),
        ({"name": "a --> b"}, "letters, digits"),
        ({"config": "absent.yaml"}, "absent.yaml"),
        ({"store": "app.py"}, "folder of its own"),
        ({"store": "link/store"}, "symbolic link"),
        ({"evidence": "link"}, "symbolic link"),
    ]:
        job = scene.gate(check_out=False, **inputs)
        assert (job.code, scene.shown()) == (2, ("error", "CONFIG_ERROR")), inputs
        assert said in scene.reports[0]
    assert list((scene.folder / "elsewhere").iterdir()) == []


def test_outside_actions_the_entry_point_says_what_to_use(capsys):
    assert github.main({}) == 2
    assert "use `compare`" in capsys.readouterr().out


@pytest.mark.parametrize("where", ["pipeline.evaluate", "outputs.write"])
def test_our_own_crash_is_reported_as_ours(scene, monkeypatch, where):
    monkeypatch.setattr(f"oloproof_action.{where}", lambda *_, **__: 1 / 0)
    assert (scene.open({}).gate().code, scene.shown()) == (5, ("error", "RUN_ERROR"))
    assert "itself crashed" in scene.reports[0] and "ZeroDivisionError" in scene.reports[0]


@pytest.mark.heavy
@pytest.mark.parametrize("cancellation", [signal.SIGTERM, signal.SIGHUP])
def test_a_cancelled_job_still_reports(scene, hub, cancellation):
    called = scene.folder / "called"
    hangs = f"import time\ndef answer(n):\n    open({str(called)!r}, 'w').close()\n    time.sleep(50)\n"
    scene.open({"app.py": hangs}).check_out(scene.merge)
    environ = scene.environ("pull_request", scene.event, scene.merge)
    with subprocess.Popen([sys.executable, "-c", ENTRY_POINT], env=environ) as job:
        while not called.exists() and job.poll() is None:
            time.sleep(0.02)
        assert scene.shown() == ("pending", "RUNNING")
        # A second signal, in the middle of the reporting, must not cut it short.
        hub.before = lambda call: call.method == "POST" and job.send_signal(signal.SIGINT)
        job.send_signal(cancellation)
        assert job.wait(30) == 5
    assert scene.shown() == ("error", "CANCELLED") and "CANCELLED" in scene.reports[0]


def test_the_token_reaches_no_host_log_file_or_comment(scene, hub, monkeypatch, capsys):
    hosts, evaluate = [], pipeline.evaluate
    monkeypatch.setattr(pipeline, "evaluate", lambda ask, host: hosts.append(host) or evaluate(ask, host))
    scene.open(FAILING).check_out(scene.merge, depth=1)
    copies = {
        "GH_TOKEN": hub.token,
        "REMOTE": f"https://x:{hub.token}@host",
        "ACTIONS_RUNTIME_TOKEN": "other",
    }
    assert scene.gate(check_out=False, variables=copies | {"KEPT": "yes"}).code == 1
    assert hosts[0].environ["KEPT"] == "yes"
    assert hosts[0].environ["OLOPROOF_DOWNLOADS"] == str(scene.workspace / ".oloproof-downloads")
    assert not {*copies, "INPUT_GITHUB_TOKEN", "GITHUB_OUTPUT"} & {*hosts[0].environ}
    files = [path.read_bytes() for path in scene.folder.rglob("*") if path.is_file()]
    everything = b"".join([*files, capsys.readouterr().out.encode(), str(hub.calls).encode()])
    assert hub.token.encode() not in everything
    assert base64.b64encode(f"x-access-token:{hub.token}".encode()) not in everything


def test_users_text_gives_the_runner_no_command(scene, capsys):
    text = "\n::add-mask::x\r::set-output name=action::ALLOW ##[error]%0A 🎉"
    scene.open({"app.py": f"def answer(n):\n    print({text!r})\n    return {text!r}\n"}).gate()
    log = capsys.readouterr().out
    obeyed = re.sub(r"(?s)::stop-commands::(\w{32})\n.*?\n::\1::\n", "", log).splitlines()
    assert not any("##[" in line for line in obeyed)
    assert all(line.startswith("::error ") for line in obeyed if "::" in line)
    assert sum(line.startswith("::error ") for line in obeyed) == 10  # all that a step keeps
    assert "20 of 20" in "\n".join(obeyed)  # plain lines need no stop-commands, which the runner echoes
    assert "::stop-commands::" in log
    assert any("file=cases.jsonl,line=1," in line and "%250A" in line for line in obeyed)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_writes_goes_back_to_the_workspaces_owner(scene):
    scene.open(PASSING).check_out(scene.merge, depth=1)
    outside = scene.folder / "outside"
    outside.write_text("")
    (scene.workspace / ".oloproof-action/old").mkdir(parents=True)
    subprocess.run(["chown", "-R", "1001:1001", scene.workspace], check=True)
    (scene.workspace / ".oloproof-action/old/link").symlink_to(outside)
    (scene.workspace / ".oloproof-downloads/uv").mkdir(parents=True)
    assert scene.gate(check_out=False, evidence="out/evidence").code == 0
    assert (scene.workspace / "out/evidence").is_dir()
    assert {path.lstat().st_uid for path in scene.workspace.rglob("*")} == {1001}
    assert outside.stat().st_uid == 0


def test_the_job_touches_no_tracked_file_or_branch(scene, hub):
    scene.open(PASSING).check_out(scene.merge, depth=1)
    assert scene.gate(check_out=False).code == 0
    assert git(scene.workspace, "status", "--porcelain", "--untracked-files=no") == ""
    assert git(scene.workspace, "for-each-ref") == ""
    assert hub.status(scene.head)["creator"]["login"] == ACTIONS_BOT


def test_the_html_report_is_not_cached_with_the_store(scene):
    scene.open(PASSING)
    report = scene.gate(report_url="https://example.com/report").outputs["report"]
    assert (scene.workspace / report).read_text().lower().startswith("<!doctype html>")
    assert not list((scene.workspace / ".oloproof-action").rglob("*.html"))
