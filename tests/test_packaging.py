"""What the linters cannot see: that the actions, the workflows and the pins agree with each other."""

import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.tools import ROOT

CONTAINER = yaml.safe_load((ROOT / "action.yml").read_text())
RUNNER = yaml.safe_load((ROOT / ".github/actions/runner/action.yml").read_text())


def test_both_actions_have_the_same_interface():
    step = RUNNER["runs"]["steps"][-1]

    assert RUNNER["inputs"] == CONTAINER["inputs"]
    assert step["env"] == {f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in RUNNER["inputs"]}
    assert RUNNER["outputs"] == {
        name: output | {"value": f"${{{{ steps.{step['id']}.outputs.{name} }}}}"}
        for name, output in CONTAINER["outputs"].items()
    }


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/workflows/*.yml")), ids=lambda path: path.name)
def test_a_workflow_passes_known_inputs_and_never_gives_pull_requests_code_more_than_it_needs(path):
    for job in yaml.safe_load(path.read_text())["jobs"].values():
        steps = {step["uses"].split("@")[0]: step.get("with", {}) for step in job["steps"]}

        assert steps["OWNER/oloproof-action"].keys() <= CONTAINER["inputs"].keys()
        if "actions/checkout" in steps:
            assert steps["actions/checkout"]["persist-credentials"] is False
            assert job["permissions"].get("actions") != "write"
        if "actions/cache/save" in steps:
            saved, restored = steps["actions/cache/save"], steps["actions/cache/restore"]
            assert saved["path"] == restored["path"] == CONTAINER["inputs"]["store"]["default"]
            assert saved["key"].startswith(restored["restore-keys"])


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["embeddings"]):
        assert pins.get(canonicalize_name(needed.name), "0") in needed.specifier, f"{needed}: run `make pins`"
