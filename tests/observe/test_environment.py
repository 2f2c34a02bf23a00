"""Which variables a system is given."""

import pytest

from oloproof_action.errors import CannotRun
from oloproof_action.observe.sandbox.environment import system_environment
from oloproof_action.suite.system import SystemSpec

RUNNER_CREDENTIALS = [
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "INPUT_GITHUB_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_URL",
    "GITHUB_ENV",
]


def given(outside, **keys):
    return system_environment(SystemSpec(command="answer", **keys), outside)


@pytest.mark.parametrize("name", ["INPUT_DIR", "ACTIONS_FILE", "GITHUB_SHA"])
def test_a_variable_that_only_resembles_the_runners_is_passed_on(name):
    assert given({name: "data"}, env={"FOLDER": f"${{{name}}}"})["FOLDER"] == "data"
    assert given({name: "data"}, secrets=[name])[name] == "data"


@pytest.mark.parametrize("name", RUNNER_CREDENTIALS)
def test_a_runners_credential_is_withheld_and_said_to_be(name):
    for keys in ({"secrets": [name]}, {"env": {"COPY": f"${{{name}}}"}}):
        with pytest.raises(CannotRun, match=f"{name} is withheld"):
            given({name: "credential"}, **keys)
