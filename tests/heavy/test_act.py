"""The basic workflow with the runner action, played by act: a pull request, `/oloproof rerun`, its re-run."""

import json
import os

import pytest
import yaml

from oloproof_action.cli.bundled import example
from support.fake_github import WORKFLOW
from support.origin import Origin, suite_files, this_project
from support.tools import TOOLS, need, require, run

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
    """basic.yml with the runner action. Copying stands in for actions/cache, which needs GitHub."""
    text = example("workflows/basic.yml").read_text()
    document = yaml.safe_load(text.replace("-action@v1", "-action/.github/actions/runner@v1"))
    document["on"] = document.pop(True)  # PyYAML reads the key `on` as true
    job = document["jobs"]["evaluate"]
    checkout, restore, action, save = job["steps"]
    store = restore["with"]["path"]
    job["steps"] = [
        checkout,
        {"run": f"cp -a {folder}/cache/. {store}; ({SNAPSHOT}) > {folder}/before"},
        action | {"id": "gate"},
        {"if": save["if"], "run": f"cp -a {store}/. {folder}/cache; ({SNAPSHOT}) > {folder}/after"},
        {"if": "always()", "run": f"echo '${{{{ toJSON(steps.gate.outputs) }}}}' > {folder}/outputs.json"},
    ]
    return yaml.dump(document)


@pytest.fixture
def act(hub, tmp_path):
    require((TOOLS / "wheels").exists(), "the pinned wheels")
    project = this_project(tmp_path / "action")

    def play(event_name, event, workspace, exits, **variables):
        (tmp_path / "event.json").write_text(json.dumps(event))
        variables |= {"GITHUB_API_URL": hub.url, "GITHUB_SERVER_URL": hub.server_url}
        variables |= {"GITHUB_REPOSITORY": hub.repository, "PIP_NO_INDEX": 1, "UV_OFFLINE": 1}
        variables |= dict.fromkeys(["PIP_FIND_LINKS", "UV_FIND_LINKS"], TOOLS / "wheels")
        options = [
            f"--eventpath={tmp_path}/event.json",
            f"--local-repository=OWNER/oloproof-action@v1={project}",
            f"--secret=GITHUB_TOKEN={hub.token}",
            *(f"--env={name}={value}" for name, value in variables.items()),
            *("--platform=ubuntu-latest=-self-hosted", "--action-offline-mode", "--pull=false"),
            *("--no-cache-server", "--artifact-server-addr=127.0.0.1", "--container-daemon-socket=-"),
        ]
        environ = {"PATH": os.environ["PATH"], "HOME": tmp_path / "home", "ACT_DISABLE_VERSION_CHECK": "1"}
        environ["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
        run(need("act"), event_name, *options, cwd=workspace, env=environ, exits=exits)

    return play


def test_a_rerun_asked_for_in_a_comment_settles_a_noisy_change(act, hub, tmp_path):
    for name in ("cache", "memory", "home"):
        (tmp_path / name).mkdir()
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

    act("pull_request", hub.pull_event(number), workspace, exits=1, GITHUB_RUN_ID=run_id)
    assert hub.status(head)["state"] == "failure"
    assert (outputs()["decision"], outputs()["action"]) == ("INSUFFICIENT_EVIDENCE", "BLOCK")
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text()

    act("issue_comment", hub.comment_event(number, "/oloproof rerun"), origin.folder, exits=0)
    assert (hub.reruns, hub.status(head)["state"]) == ([run_id], "pending")

    act(
        "pull_request", hub.pull_event(number), workspace, exits=0, GITHUB_RUN_ID=run_id, GITHUB_RUN_ATTEMPT=2
    )
    assert (hub.status(head)["state"], outputs()["decision"]) == ("success", "PASS")
    result = json.loads((tmp_path / "cache" / outputs()["result"].split("/")[-1]).read_text())
    assert result["calls"]["system"] == 2 * 200 * 3  # three more repeats a side; the first is reused
    [report] = [comment["body"] for comment in hub.comments[number] if comment["user"]["login"] == hub.login]
    assert "maintainer" in report
