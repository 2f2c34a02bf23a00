import os
import sys
from types import SimpleNamespace

import pytest

from oloproof_action.cli.init import Options, init
from oloproof_action.cli.options import DEFAULT_CONFIG
from oloproof_action.host import Host
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import config_text, for_function
from oloproof_action.scaffold.from_command import draft_of_evals
from oloproof_action.scaffold.project import Project
from oloproof_action.suite.formats.documents import read_config
from support.wrapped import bare

CASES = {"dataset": "cases.jsonl", "evaluators": [{"type": "contains", "criterion": "right"}]}


@pytest.fixture
def dialogue():
    return Dialogue(Options(DEFAULT_CONFIG), lambda text: None)


@pytest.fixture
def project_of(tmp_path):
    """A folder of these files as `init` reads it, without git. uv is on its PATH."""

    def make(files, folder=".", environ={}):  # noqa: B006
        for path, text in {**files, "../bin/uv": ""}.items():
            file = (tmp_path / "project" / path).resolve()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        (tmp_path / "bin/uv").chmod(0o755)
        host = Host({"PATH": str(tmp_path / "bin"), **environ})
        tree = SimpleNamespace(files=lambda: files)
        return Project(tmp_path / "project", tree, f"{folder}/oloproof.yaml", host)

    return make


@pytest.fixture
def drafted(project_of, dialogue):
    """The draft for a folder of these files, before anything is run."""

    def draft(files, folder=".", system=None, command=None, tests=(), environ={}):  # noqa: B006
        project = project_of(files, folder, environ)
        dialogue.options = Options(DEFAULT_CONFIG, command, [project.root / path for path in tests])
        if system:
            return for_function(project, system, project.folder / "app.py", dialogue)
        return draft_of_evals(project, dialogue)[0]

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
