"""The basic workflow with the runner action, played by act: a pull request, `/oloproof rerun`, its re-run."""

import json

import pytest
import yaml

from oloproof_action.cli.bundled import example
from support.act import Act, released_gate
from support.fake_github import WORKFLOW
from support.origin import Origin, suite_files, this_project
from support.tools import TOOLS, require

pytestmark = pytest.mark.heavy

# Six of 200 cases go wrong the first time that they are asked, which only more repeats can settle.
SYSTEM = """
import os, pathlib
STUMBLES = {stumbles}
def answer(case_id):
    asked = pathlib.Path(os.environ["MEMORY"], case_id)
    if int(case_id) < STUMBLES and not asked.exists():
        asked.touch()
        return "wrong"
    return "right"
"""
SNAPSHOT = 'echo "$PATH"; python3 -c "import sys; print(sys.prefix)"; python3 -m pip freeze --all'


def workflow(folder):
    """basic.yml without the container, and steps that note what it leaves behind."""
    text = example("workflows/basic.yml").read_text()
    document = yaml.safe_load(text.replace("-action@v1", "-action/.github/actions/runner@v1"))
    document["on"] = document.pop(True)  # PyYAML reads the key `on` as true
    job = document["jobs"]["evaluate"]
    *preparation, action = job["steps"]
    job["steps"] = [
        *preparation,
        {"run": f"({SNAPSHOT}) > {folder}/before"},
        action | {"id": "gate", "with": {"container": False}},
        {"if": "always()", "run": f"({SNAPSHOT}) > {folder}/after"},
        {"if": "always()", "run": f"echo '${{{{ toJSON(steps.gate.outputs) }}}}' > {folder}/outputs.json"},
    ]
    return yaml.dump(document)


@pytest.fixture
def act(hub, tmp_path):
    require((TOOLS / "wheels").exists(), "the pinned wheels")
    act = Act(tmp_path / "act", hub)
    whole = this_project(tmp_path / "action")
    (whole / "gate/action.yml").write_text(released_gate()["gate/action.yml"])
    act.repositories["OWNER/oloproof-action@v1"] = whole
    return act


def test_a_rerun_asked_for_in_a_comment_settles_a_noisy_change(act, hub, tmp_path):
    (tmp_path / "memory").mkdir()
    system = {"callable": "app:answer", "env": {"MEMORY": str(tmp_path / "memory")}}
    files = suite_files(dict.fromkeys(map(str, range(200)), "right"), system, {"margin": 0.05})
    files |= {"app.py": SYSTEM.format(stumbles=0), WORKFLOW: workflow(tmp_path)}
    origin, workspace = Origin(tmp_path / "origin", files), tmp_path / "workspace"
    head = origin.propose("change", {"app.py": SYSTEM.format(stumbles=6)})
    origin.check_out_merge("change", workspace)
    number, run_id = hub.open_pull(head, origin.main), hub.add_run(head)
    hub.files["main", "release.yaml"] = files["release.yaml"]

    def outputs():
        return json.loads((tmp_path / "outputs.json").read_text())

    act.play(WORKFLOW, "pull_request", hub.pull_event(number), workspace, run_id, exits=1)
    assert hub.status(head)["state"] == "failure"
    assert (outputs()["decision"], outputs()["action"]) == ("INSUFFICIENT_EVIDENCE", "BLOCK")
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text()

    act.play(WORKFLOW, "issue_comment", hub.comment_event(number, "/oloproof rerun"), origin.folder, run_id=1)
    assert (hub.reruns, hub.status(head)["state"]) == ([run_id], "pending")

    act.play(WORKFLOW, "pull_request", hub.pull_event(number), workspace, run_id, GITHUB_RUN_ATTEMPT=2)
    assert (hub.status(head)["state"], outputs()["decision"]) == ("success", "PASS")
    result = act.result(number)
    assert result["calls"]["system"] == 2 * 194 * 3  # three more a side, which the six in doubt have
    [report] = [comment["body"] for comment in hub.comments[number] if comment["user"]["login"] == hub.login]
    assert "maintainer" in report
