"""What the linters cannot see: that the actions, the workflows and the pins agree with each other."""

import os
import re
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from oloproof_action.github.settings import Inputs
from oloproof_action.version import VERSION
from support.tools import ROOT, run

WORKFLOWS = sorted(ROOT.glob("examples/workflows/*.yml"))
CONTAINER = yaml.safe_load((ROOT / "action.yml").read_text())
RUNNER = yaml.safe_load((ROOT / ".github/actions/runner/action.yml").read_text())
GATE = yaml.safe_load((ROOT / "gate/action.yml").read_text())
PYTHON = """#!/bin/sh
[ "$2" = -c ] && exec {real} -c "import sys; sys.version_info = ({version}, 0); $3"
echo "the job's Python was used"
exit 1
"""


def test_both_actions_have_the_same_interface():
    step = RUNNER["runs"]["steps"][-1]

    assert RUNNER["inputs"] == CONTAINER["inputs"]
    assert step["env"] == {f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in RUNNER["inputs"]}
    assert RUNNER["outputs"] == {
        name: output | {"value": f"${{{{ steps.{step['id']}.outputs.{name} }}}}"}
        for name, output in CONTAINER["outputs"].items()
    }


def test_the_gate_hands_each_input_on_in_the_container_and_on_the_runner():
    steps = {step.get("id"): step for step in GATE["runs"]["steps"]}
    shared = GATE["inputs"].keys() & CONTAINER["inputs"].keys()
    handed_on = steps["container"]["with"]

    for name in shared:
        assert GATE["inputs"][name] == CONTAINER["inputs"][name]
        assert handed_on[name] == f"${{{{ inputs.{name} }}}}"
    assert steps["runner"]["env"] == {f"INPUT_{name.upper()}": value for name, value in handed_on.items()}


@pytest.mark.parametrize(("version", "is_used"), [("3, 10", False), ("3, 14", True), ("3, 15", False)])
def test_the_runner_installs_only_into_a_python_that_the_pins_suit(tmp_path, version, is_used):
    (tmp_path / "python3").write_text(PYTHON.format(real=sys.executable, version=version))
    (tmp_path / "python3").chmod(0o755)
    environ = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    log = run("bash", ROOT / ".github/actions/runner/install", "/dev/null/venv", env=environ, exits=1)

    assert ("the job's Python was used" in log) == is_used


def test_the_action_lists_the_inputs_and_defaults_that_the_code_reads():
    listed = {name: each.get("default", "") for name, each in CONTAINER["inputs"].items()}
    del listed["github_token"]

    assert listed.keys() == Inputs.model_fields.keys()
    assert Inputs(**listed).model_dump() == Inputs().model_dump()


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_passes_known_inputs_and_never_gives_pull_requests_code_more_than_it_needs(path):
    for job in yaml.safe_load(path.read_text())["jobs"].values():
        steps = {step["uses"].split("@")[0]: step.get("with", {}) for step in job["steps"] if "uses" in step}

        assert steps.get("OWNER/oloproof-action", {}).keys() <= CONTAINER["inputs"].keys()
        assert steps.get("OWNER/oloproof-action/gate", {}).keys() <= GATE["inputs"].keys()
        if "actions/checkout" in steps:
            assert steps["actions/checkout"]["persist-credentials"] is False
            assert job["permissions"].get("actions") != "write"
        assert not any("cache" in action or "artifact" in action for action in steps)


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_names_the_tag_that_this_version_releases(path):
    major = VERSION.partition(".")[0]

    assert set(re.findall(r"OWNER/oloproof-action\S*@(\S+)", path.read_text())) == {f"v{major}"}


def pinned(path):
    lines = (ROOT / path).read_text().splitlines()
    return dict(line.split()[0].split("==") for line in lines if not line.startswith("#"))


@pytest.mark.parametrize(
    ("path", "extras"),
    [("requirements.txt", ["embeddings"]), (".ci/pins/checks.txt", ["test", "lint", "heavy"])],
)
def test_every_dependency_is_pinned_within_its_range(path, extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = list(project["dependencies"])
    for extra in extras:
        wanted += project["optional-dependencies"][extra]

    for needed in map(Requirement, wanted):
        if needed.name != project["name"]:
            version = pinned(path).get(canonicalize_name(needed.name))
            assert version and version in needed.specifier, f"{needed}: run `make pins`"
