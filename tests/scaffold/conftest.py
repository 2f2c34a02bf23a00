import os
import sys

import pytest

from oloproof_action.cli.init import Options, init
from oloproof_action.cli.options import DEFAULT_CONFIG
from oloproof_action.scaffold.ci_jobs import steps_that_run_evals
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import Drafter
from oloproof_action.scaffold.files.config import config_text
from oloproof_action.scaffold.from_command import find_command, with_any_file
from oloproof_action.scaffold.function import find_function
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.tools import read_command
from oloproof_action.suite.formats.documents import read_config
from support.wrapped import bare

CASES = {"dataset": "cases.jsonl", "evaluators": [{"type": "contains", "criterion": "right"}]}


@pytest.fixture
def dialogue():
    return Dialogue(lambda text: None)


@pytest.fixture
def drafted(tmp_path, dialogue):
    """The draft for a folder of these files, without git and before anything is run. uv is on its PATH."""

    def draft(files, folder=".", system=None, command=None, tests=(), environ={}):  # noqa: B006
        for path, text in {**files, "../bin/uv": ""}.items():
            file = (tmp_path / "project" / path).resolve()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        (tmp_path / "bin/uv").chmod(0o755)
        project = Project(tmp_path / "project", files, {"PATH": str(tmp_path / "bin"), **environ})
        folder, tests = File(folder), list(map(File, tests))
        drafter = Drafter(project, folder, None, dialogue)
        if system:
            return drafter.for_function(find_function(project, folder, system))
        steps = steps_that_run_evals(project, folder)
        command = command or find_command(project, folder, steps, tests, [], dialogue)
        step = next((step for step in steps if step.command == command), None)
        return with_any_file(drafter.for_evals(read_command(project, folder, command), step, tests, None))

    return draft


@pytest.fixture
def config_for(drafted):
    def config(*args, **options):
        settings = drafted(*args, **options).settings
        if "callable" in settings["system"]:
            settings |= CASES
        return read_config(config_text(settings).encode(), "new").value

    return config


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Runs `init` in a repository of these files, with this test's Python in place of an install."""

    def start(files, config=DEFAULT_CONFIG, setup="", environ={}, **options):  # noqa: B006
        project = start.project = bare(tmp_path / "project", {"README.md": "Hello", **files})
        project.environ |= environ
        monkeypatch.chdir(project.root)
        monkeypatch.setattr(os, "environ", project.environ)
        monkeypatch.setattr(sys.stdin, "isatty", lambda: False)
        init(Options(config, setup=setup, **options))
        return project

    return start
