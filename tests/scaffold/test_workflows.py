import json

import pytest
import yaml

from oloproof_action.cli.bundled import example
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.toolchain import Toolchain
from oloproof_action.scaffold.workflows import (
    PLACEHOLDER_ACTION,
    WORKFLOW,
    Jobs,
    add_to_workflow,
    find_action,
    installed_from,
    jobs_text,
)
from oloproof_action.scaffold.writer import Writer

TEMPLATE = example("workflows/basic.yml").read_text()
SEARCH = Jobs("services/search/oloproof.yaml", "acme/gate@v1")
SUPPORT = SEARCH._replace(config="services/support/oloproof.yaml", action=PLACEHOLDER_ACTION)


def add(root, jobs):
    return add_to_workflow(Writer(lambda text: None), root, TEMPLATE, jobs)


def jobs_of(jobs):
    return yaml.safe_load(jobs_text(TEMPLATE, jobs))


def test_another_python_runs_on_the_runner_with_its_tools():
    toolchain = Toolchain("3.10", "22", uv=True)
    jobs = jobs_of(SEARCH._replace(toolchain=toolchain))
    assert jobs["evaluate"]["steps"][1:] == [
        {"uses": "actions/setup-python@v7", "with": {"python-version": "3.10"}},
        {"uses": "actions/setup-node@v7", "with": {"node-version": "22"}},
        {"run": "pip install uv"},
        {"uses": "acme/gate/gate@v1", "with": {"config": SEARCH.config, "container": False}},
    ]
    assert jobs["command"]["steps"][0]["uses"] == "acme/gate@v1"


def test_a_gateways_key_goes_nowhere_while_its_address_is_unset(started):
    config = "system: {results: {command: 'x {output}'}, env: {OPENAI_BASE_URL: '${OPENAI_BASE_URL}'}}"
    project = started({"oloproof.yaml": f"{config}\nsuite_paths: [evals]"})
    jobs = yaml.safe_load((project.root / WORKFLOW).read_text())["jobs"]
    assert jobs["evaluate"]["steps"][-1]["env"]["OPENAI_BASE_URL"].endswith(".invalid' }}")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_second_suite_gets_its_own_jobs_and_the_first_keeps_every_byte(tmp_path, line_end):
    add(tmp_path, SEARCH)
    file = tmp_path / WORKFLOW
    before = (file.read_text() + "# ours").replace("\n", line_end).encode()
    file.write_bytes(before)

    assert add(tmp_path, SUPPORT)[1].name == add(tmp_path, SUPPORT)[1].name == "oloproof-support"

    assert file.read_bytes().startswith(before)
    jobs = yaml.safe_load(file.read_text())["jobs"]
    assert list(jobs) == ["evaluate", "command", "evaluate-support", "command-support"]
    inputs = {"name": "oloproof-support", "config": SUPPORT.config}
    assert jobs["evaluate-support"]["steps"][-1] == {"uses": "acme/gate/gate@v1", "with": inputs}
    assert jobs["command-support"]["steps"] == [{"uses": "acme/gate@v1", "with": inputs}]


def test_two_suites_never_cancel_each_other():
    first = jobs_of(SEARCH)["evaluate"]
    second = jobs_of(SUPPORT._replace(name="oloproof-support"))["evaluate-support"]
    assert first["concurrency"]["group"] != second["concurrency"]["group"]


@pytest.mark.parametrize("keys", [2, 3, 4, 12])
def test_a_workflow_with_both_languages_and_many_keys_fits_on_a_screen(tmp_path, keys):
    env = {f"KEY_{n}": f"${{{{ secrets.KEY_{n} }}}}" for n in range(keys)}
    jobs = SEARCH._replace(toolchain=Toolchain("3.10", ">=20 <23", uv=True), env=env)
    add(tmp_path, jobs)
    assert len((tmp_path / WORKFLOW).read_text().splitlines()) <= 30
    assert jobs_of(jobs)["evaluate"]["steps"][-1]["env"] == env


def test_suites_in_folders_of_one_name_get_different_names(tmp_path):
    names = [add(tmp_path, SEARCH._replace(config=f"{app}/evals/oloproof.yaml"))[1].name for app in "abc"]
    assert names == ["oloproof", "oloproof-evals", "oloproof-c-evals"]


def test_a_rearranged_workflow_is_left_alone_and_gets_a_neighbour(tmp_path):
    add(tmp_path, SEARCH)
    rearranged = (tmp_path / WORKFLOW).read_text() + "env:\n  A: b\n"
    (tmp_path / WORKFLOW).write_text(rearranged)

    workflow, _ = add(tmp_path, SUPPORT)

    assert (tmp_path / WORKFLOW).read_text() == rearranged
    assert SUPPORT.config in (tmp_path / workflow).read_text()


def test_a_workflow_with_a_matrix_is_left_to_its_owner(tmp_path):
    (tmp_path / WORKFLOW).parent.mkdir(parents=True)
    (tmp_path / WORKFLOW).write_text(example("workflows/monorepo.yml").read_text())
    assert add(tmp_path, SUPPORT) == (WORKFLOW, None)


@pytest.mark.parametrize(("given", "action"), [("acme/gate", "acme/gate@v1"), ("a/b.c@v1.2", "a/b.c@v1.2")])
def test_the_action_can_be_named(given, action):
    assert find_action(given) == action


@pytest.mark.parametrize("given", ["", "acme", "https://github.com/a/b", "a/b.git", "a/b\n", "a/b: c"])
def test_anything_else_as_the_action_is_refused(given):
    with pytest.raises(ConfigError, match="OWNER/REPO"):
        find_action(given)


@pytest.mark.parametrize(
    ("url", "action"),
    [
        ("https://github.com/acme/gate", "acme/gate@v1"),
        ("https://me:token@git.example.com/acme/gate.git", "acme/gate@v1"),
        ("ssh://git@github.com/acme/gate.git", "acme/gate@v1"),
        ("file:///clones/gate", PLACEHOLDER_ACTION),
    ],
)
def test_the_action_is_where_the_package_came_from(url, action):
    assert installed_from(json.dumps({"url": url, "vcs_info": {"vcs": "git"}})) == action
    assert installed_from(json.dumps({"url": url, "archive_info": {}})) == PLACEHOLDER_ACTION
