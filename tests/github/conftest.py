import json
import os
from pathlib import Path

import pytest

from oloproof_action.github.job import Cancellation
from support.fake_github import FakeGitHub
from support.pull_requests import Scene


@pytest.fixture
def hub():
    with FakeGitHub() as hub:
        yield hub
    assert [call for call in hub.calls if call.template is None] == []
    if log := os.environ.get("FAKE_GITHUB_CALLS"):  # see test_api_description.py
        with Path(log).open("a") as stream:
            stream.writelines(json.dumps(vars(call)) + "\n" for call in hub.calls)


@pytest.fixture
def scene(tmp_path, hub):
    return Scene(tmp_path, hub)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that retries asked to wait, which no test spends."""
    asked = []
    monkeypatch.setattr(Cancellation, "wait", lambda self, seconds: asked.append(seconds))
    return asked
