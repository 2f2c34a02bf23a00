"""Every example workflow, unedited, played by act."""

import re

import pytest

from support.act import Act
from support.pull_requests import FAILING, NEEDS_A_KEY, PASSING, SUITE, UNDECIDED, Scene, git
from support.tools import ROOT

pytestmark = pytest.mark.heavy

EXAMPLES = ROOT / "examples/workflows"
BASIC = EXAMPLES / "basic.yml"
RELEASED = ROOT / "tests/released/workflows"
EDIT = {"action": "edited", "changes": {"title": {"from": "Draft"}}}
WITH_HELPER = {"oloproof.yaml": SUITE["oloproof.yaml"].replace("[app.py]", "[app.py, helper.py]")}


@pytest.fixture
def scene(tmp_path, hub):
    return Scene(tmp_path, hub, SUITE | WITH_HELPER | {"helper.py": ""})


@pytest.fixture
def act(tmp_path, hub):
    return Act(tmp_path / "act", hub)


def check_out(scene, commit, depth=2):
    scene.check_out(commit, depth)
    git(scene.workspace, "branch", "checked-out")  # act copies no empty folder, and git needs .git/refs


def push_to_main(act, scene, workflow):
    check_out(scene, "main")
    act.play(workflow, "push", {"ref": "refs/heads/main"}, scene.workspace, scene.hub.add_run("main"))


def pull_request(act, scene, workflow, exits=0):
    check_out(scene, scene.merge)
    return act.play(workflow, "pull_request", scene.event, scene.workspace, scene.run_id, exits)


def comment(act, scene, workflow, body):
    event = scene.hub.comment_event(scene.number, body)
    act.play(workflow, "issue_comment", event, scene.origin, scene.hub.add_run("main"))


def assert_an_edit_starts_no_job(act, scene, workflow):
    calls = len(scene.hub.calls)
    event = scene.event | EDIT
    log = act.play(workflow, "pull_request", event, scene.workspace, scene.hub.add_run(scene.head))
    assert "Run Main" not in log and len(scene.hub.calls) == calls


def test_basic_pays_for_no_base_even_after_main_has_moved(act, scene):
    push_to_main(act, scene, BASIC)
    pull_request(act, scene.open(PASSING), BASIC)
    assert act.result(scene.number)["calls"]["system"] == 20

    scene.commit({"helper.py": "# main moves"})
    push_to_main(act, scene, BASIC)
    scene.push()
    pull_request(act, scene, BASIC)
    assert (scene.shown(), act.result(scene.number)["calls"]["system"]) == (("success", "PASS"), 20)


def test_basic_ignores_an_edit_of_the_title_but_not_of_the_base(act, scene):
    git(scene.origin, "branch", "feature")
    scene.commit(FAILING, "feature")
    scene.open({"notes.md": "docs"}, base="feature")
    assert_an_edit_starts_no_job(act, scene, BASIC)
    scene.retarget("main")
    pull_request(act, scene, BASIC, exits=1)
    assert scene.shown() == ("failure", "FAIL")


@pytest.mark.parametrize(
    ("workflow", "later"),
    [(RELEASED / "basic.yml", RELEASED / "basic.yml"), (RELEASED / "basic_with_two_stores.yml", BASIC)],
)
def test_a_released_workflow_still_decides_and_its_store_is_reused(act, scene, workflow, later):
    pull_request(act, scene.open(FAILING), workflow, exits=1)
    scene.push()
    pull_request(act, scene, later, exits=1)
    assert (scene.shown(), act.result(scene.number)["calls"]["system"]) == (("failure", "FAIL"), 0)


def test_the_steps_env_reaches_the_system_and_its_report_is_uploaded(act, scene, tmp_path):
    workflow = tmp_path / "workflow.yml"
    workflow.write_text(re.sub("# env: .*", "env: {PROVIDER_KEY: made-up-key-0001}", BASIC.read_text()))
    scene.commit(NEEDS_A_KEY)
    pull_request(act, scene.open(FAILING), workflow, exits=1)

    assert scene.shown() == ("failure", "FAIL")
    [report] = (act.folder / "artifacts" / str(scene.run_id)).iterdir()
    assert report.name == "oloproof.report.html" and "case-7" in report.read_text()
    assert f"/actions/runs/{scene.run_id}#artifacts" in scene.reports[0]


def test_forks_leaves_a_bundle_that_forks_publish_posts(act, scene, hub):
    hub.read_only()
    pull_request(act, scene.open(FAILING, fork=True), EXAMPLES / "forks.yml", exits=1)
    assert scene.shown() is None
    assert_an_edit_starts_no_job(act, scene, EXAMPLES / "forks.yml")

    hub.denied.clear()
    check_out(scene, "main", depth=1)
    fork = {"head_branch": "change", "head_repository": scene.pull["head"]["repo"]}
    event = {"action": "completed", "workflow_run": hub.runs[scene.run_id] | fork}
    act.play(EXAMPLES / "forks-publish.yml", "workflow_run", event, scene.workspace, hub.add_run("main"), 1)
    assert (scene.shown(), len(scene.reports)) == (("failure", "FAIL"), 1)


def test_merge_queue_honours_an_approval(act, scene, hub):
    workflow = EXAMPLES / "merge-queue.yml"
    pull_request(act, scene.open(UNDECIDED), workflow, exits=1)
    assert_an_edit_starts_no_job(act, scene, workflow)
    comment(act, scene, workflow, "/oloproof approve agreed")
    event = scene.enqueue()
    check_out(scene, scene.group, depth=1)
    act.play(workflow, "merge_group", event, scene.workspace, hub.add_run(scene.group))
    assert scene.shown(commit=scene.group) == ("success", "INSUFFICIENT_EVIDENCE")


def test_monorepo_gives_each_suite_its_status_and_each_the_command(act, scene):
    workflow = EXAMPLES / "monorepo.yml"
    for suite in ("search", "support"):
        scene.commit({f"services/{suite}/{name}": content for name, content in SUITE.items()})
    pull_request(act, scene.open({"services/search/app.py": FAILING["app.py"]}), workflow, exits=1)
    assert scene.shown("oloproof-search") == ("failure", "FAIL")
    assert scene.shown("oloproof-support") == ("success", "PASS")
    assert_an_edit_starts_no_job(act, scene, workflow)
    comment(act, scene, workflow, "/oloproof help")
    assert len(scene.replies) == 2


def test_shards_are_published_as_one_decision(act, scene):
    workflow = EXAMPLES / "shards.yml"
    pull_request(act, scene.open(FAILING), workflow, exits=1)
    assert (scene.shown(), len(scene.reports)) == (("failure", "FAIL"), 1)
    assert_an_edit_starts_no_job(act, scene, workflow)
