"""Which variables a system is given."""

import re

import pytest
from pydantic import ValidationError

from oloproof_action.errors import CannotRun, Cause
from oloproof_action.sandbox.environment import system_environment
from oloproof_action.suite.system import SystemSpec
from oloproof_action.suite.variables import withheld

RUNNER_CREDENTIALS = [
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "INPUT_GITHUB_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_URL",
    "GITHUB_ENV",
]


def given(outside, **keys):
    return system_environment(SystemSpec(command="answer", **keys), outside, "head")


@pytest.mark.parametrize("name", ["INPUT_DIR", "ACTIONS_FILE", "GITHUB_SHA"])
def test_a_variable_that_only_resembles_the_runners_is_passed_on(name):
    assert given({name: "data"}, env={"FOLDER": f"${{{name}}}"})["FOLDER"] == "data"
    assert given({name: "data"}, secrets=[name])[name] == "data"


@pytest.mark.parametrize("name", RUNNER_CREDENTIALS)
def test_a_runners_credential_is_withheld_and_said_to_be(name):
    for keys in ({"secrets": [name]}, {"env": {"COPY": f"${{{name}}}"}}):
        with pytest.raises(CannotRun, match=f"{name} is withheld"):
            given({name: "credential"}, **keys)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${SET:-default}", "value"),
        ("${UNSET:-default}", "default"),
        ("${EMPTY:-default}", "default"),
        ("${EMPTY}", ""),
        ("${UNSET:-}", ""),
        ("${UNSET:-http://localhost:8000/v1}/chat", "http://localhost:8000/v1/chat"),
        ("${UNSET:-${SET}}-${SET}", "value-value"),
        ('${UNSET:-{"a": 1}}', '{"a": 1}'),
        ("${TEMPLATE}", "${SET}"),
        ("$SET/$EMPTY.", "value/."),
        ("${EMPTY-default}${UNSET-$SET}", "value"),
        ("${SET:?}${EMPTY?why}", "value"),
        ("${SET:+a}${EMPTY:+b}${EMPTY+c}${UNSET+d}", "ac"),
        ("$$SET costs $5, or $", "$SET costs $5, or $"),
    ],
)
def test_a_default_stands_in_as_it_does_in_a_shell(written, value):
    assert given({"SET": "value", "EMPTY": "", "TEMPLATE": "${SET}"}, env={"X": written})["X"] == value


@pytest.mark.parametrize(
    "written",
    ["$UNSET", "${EMPTY:?}", "${{ vars.SET }}", "$(whoami)", "${SET:=a}", "${SET%e}", "${#SET}", "${SET"],
)
def test_what_cannot_be_expanded_is_refused_by_name(written):
    with pytest.raises(CannotRun, match=re.escape(f"The config uses {written},")):
        given({"SET": "value", "EMPTY": ""}, env={"X": written})


def test_variables_with_a_default_are_part_of_the_fingerprint():
    spec = SystemSpec(command="answer", env={"X": "${A-$B} ${KEY:-} $$C"}, optional_secrets=["KEY", "A*"])
    assert spec.fingerprinted_variables == {"A", "B"}


def test_optional_secrets_are_passed_on_only_where_set_and_never_the_runners():
    outside = {
        "AWS_PROFILE": "dev",
        "AWS_EMPTY": "",
        "GITHUB_TOKEN": "token",
        "GITHUB_SHA": "1",
        "OTHER": "x",
    }
    environ = given(outside, optional_secrets=["AWS_*", "GITHUB_*", "UNSET"])
    assert environ.keys() - given({}).keys() == {"AWS_PROFILE", "GITHUB_SHA"}


def test_opt_outs_of_telemetry_are_passed_on_but_not_its_keys():
    opt_outs = {
        "DO_NOT_TRACK": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "DEEPEVAL_TELEMETRY_OPT_OUT": "YES",
        "ANONYMIZED_TELEMETRY": "False",
        "PROMPTFOO_DISABLE_UPDATE": "true",
        "SCARF_NO_ANALYTICS": "true",
    }
    assert given(opt_outs | {"TELEMETRY_API_KEY": "key", "USE_RERANKER": "1"}) == given({}) | opt_outs


@pytest.mark.parametrize(
    "keys", [{"env": {"X": "a\0"}}, {"setup": "a\0"}, {"setup": ["a", "\0"]}, {"paths": ["a\0"]}]
)
def test_a_nul_is_an_error_in_the_config(keys):
    with pytest.raises(ValidationError, match="NUL"):
        given({}, **keys)


@pytest.mark.parametrize("pattern", ["*", "AWS_KEY=abc", "${AWS_KEY}"])
def test_an_optional_secret_is_a_name_or_a_part_of_one(pattern):
    with pytest.raises(ValidationError, match="such as AWS_"):
        given({}, optional_secrets=[pattern])


def test_a_variable_that_is_only_handed_on_stays_unset():
    assert "URL" not in given({"URL": ""}, env={"URL": "${URL:-}"})
    assert given({"URL": "address"}, env={"URL": "${URL:-}"})["URL"] == "address"


def test_the_sides_name_fills_its_placeholder_but_no_variable():
    assert given({"side": "{side}"}, env={"X": "${UNSET:-db_{side}} ${side}"})["X"] == "db_head {side}"


GATEWAY = {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(
    ("system", "follows"),
    [
        ({"secrets": ["OPENAI_API_KEY"]}, True),
        ({"optional_secrets": ["*_API_KEY"]}, True),
        ({"env": {"OPENAI_API_KEY": "${OPENAI_API_KEY}"}}, True),
        ({"secrets": ["OPENAI_API_KEY"], "env": {"OPENAI_API_BASE": "${OPENAI_API_BASE:-}"}}, True),
        ({"optional_secrets": ["ANTHROPIC_API_KEY"]}, False),
        ({"env": {"OPENAI_API_KEY": "another"}}, False),
        ({"secrets": ["OPENAI_API_KEY"], "env": {"OPENAI_API_BASE": "http://127.0.0.1:8/v1"}}, False),
        ({"secrets": ["OPENAI_API_KEY"], "env": {"GATEWAY": "${OPENAI_BASE_URL}"}}, False),
    ],
)
def test_an_address_travels_with_its_key_unless_the_config_gives_one(system, follows):
    assert ("OPENAI_BASE_URL" in given(GATEWAY, **system)) is follows


@pytest.mark.parametrize(
    ("key", "address"),
    [
        ("OPENAI_API_KEY", "OPENAI_API_BASE_URL"),  # promptfoo
        ("GOOGLE_API_KEY", "GOOGLE_BASE_URL"),  # Inspect
        ("TOGETHERAI_API_KEY", "TOGETHER_AI_API_BASE"),  # LiteLLM
        ("CO_API_KEY", "CO_BASE_URL"),  # pydantic-ai
    ],
)
def test_a_tools_own_name_for_an_address_travels_too(key, address):
    assert given({key: "key", address: "http://127.0.0.1:9/v1"}, secrets=[key])[address]


def test_answers_from_one_address_are_not_reused_for_another(project):
    project.cases(1)
    project.config({"secrets": ["OPENAI_API_KEY"]})
    for address in ("http://127.0.0.1:9/v1", "http://127.0.0.1:9/v1", "http://127.0.0.1:8/v1"):
        project.environ |= GATEWAY | {"OPENAI_BASE_URL": address}
        project.run(warm=True)
    assert project.calls == [0, 0]


def test_nobody_is_advised_to_set_a_credential_that_is_withheld(project):
    project.environ["GH_TOKEN"] = "token"
    project.config({"secrets": ["GH_TOKEN"]})
    problem = project.run(warm=True).problem
    assert (problem.reason, problem.message) == (Cause.CANNOT_RUN, withheld("GH_TOKEN"))
