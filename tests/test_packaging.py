"""What the linters cannot see: that the actions, the workflows and the pins agree with each other."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from oloproof_action.github.inputs import Inputs
from oloproof_action.version import VERSION
from support.tools import ROOT

WORKFLOWS = sorted(ROOT.glob("examples/workflows/*.yml"))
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


def test_the_action_lists_the_inputs_and_defaults_that_the_code_reads():
    listed = {name: each.get("default", "") for name, each in CONTAINER["inputs"].items()}
    del listed["github_token"]

    assert listed.keys() == Inputs.model_fields.keys()
    assert Inputs(**listed).model_dump() == Inputs().model_dump()


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_passes_known_inputs_and_never_gives_pull_requests_code_more_than_it_needs(path):
    for job in yaml.safe_load(path.read_text())["jobs"].values():
        steps = {step["uses"].split("@")[0]: step.get("with", {}) for step in job["steps"] if "uses" in step}

        assert steps["OWNER/oloproof-action"].keys() <= CONTAINER["inputs"].keys()
        if "actions/checkout" in steps:
            assert steps["actions/checkout"]["persist-credentials"] is False
            assert job["permissions"].get("actions") != "write"
        if "actions/cache/save" in steps:
            saved, restored = steps["actions/cache/save"], steps["actions/cache/restore"]
            assert saved["path"] == restored["path"] == CONTAINER["inputs"]["store"]["default"]
            assert saved["key"].startswith(restored["restore-keys"])


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_names_the_tag_that_this_version_releases(path):
    major = VERSION.partition(".")[0]

    assert set(re.findall(r"OWNER/oloproof-action@(\S+)", path.read_text())) == {f"v{major}"}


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
