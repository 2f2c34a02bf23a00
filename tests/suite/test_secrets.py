import pytest

from oloproof_action.base.credentials import credentials_in, is_credential_name, may_hold_credential
from oloproof_action.providers.redaction import redactor
from oloproof_action.suite.secrets import find_secrets
from oloproof_action.suite.system import SystemSpec
from support.grading import Grader
from support.provider import Provider

KEY = "7f3a9c1e55d24b08"
QUOTES_ITS_SETTING = """
import os

def answer(case):
    open(os.environ["CALLS"], "a").write(f"{case['n']}\\n")
    if case["n"] == 1:
        raise ValueError("refused: " + os.environ["SEARCH"])
    return {"label": "yes", "note": os.environ["SEARCH"]}
"""


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.mark.parametrize(
    "name",
    [
        "Authorization",
        "x-api-key",
        "apikey",
        "x-password",
        "Set-Cookie",
        "X-Amz-Signature",
        "sig",
        "Helicone-Auth",
        "PGPASSWORD",
        "AWS_ACCESS_KEY_ID",
        "HF_TOKEN",
        "clientSecret",
        "OPENAI_API_KEY_2",
        "SLACK_WEBHOOK_URL",
        "npm_config__authToken",
    ],
)
def test_names_of_credentials(name):
    assert is_credential_name(name) and may_hold_credential(name, "")


@pytest.mark.parametrize(
    "name",
    [
        "MAX_TOKENS",
        "TOKENIZER",
        "TOKEN_LIMIT",
        "AUTHOR",
        "KEYWORDS",
        "AUTH_MODE",
        "API_KEY_HEADER",
        "DESIGN",
        "x-portkey-provider",
        "x-ratelimit-remaining-tokens",
        "SECRETARY",
        "PASSAGE_COUNT",
        "OPENAI_BASE_URL",
    ],
)
def test_names_of_settings(name):
    assert not is_credential_name(name) and not may_hold_credential(name, "plain")


@pytest.mark.parametrize(
    ("name", "value", "credential"),
    [
        ("SEARCH_KEY", KEY, KEY),
        ("SEARCH_API_KEY", "first-one", "first-one"),
        ("Authorization", f"Bearer {KEY}", KEY),
        ("HEADERS", f"x-trace: Bearer {KEY}", KEY),
        ("LLM", f"sk-proj-{KEY}", f"sk-proj-{KEY}"),
        ("DATABASE_URL", f"postgres://app:{KEY}@db/shop", KEY),
        ("DATABASE_URL", "postgres://app:p%40ss9w0rd@db/shop", "p@ss9w0rd"),
        ("DATABASE_URL", "postgres://postgres:postgres@db/shop", "postgres:postgres"),
        ("TRACKER", f"https://{KEY}@errors.example/1", KEY),
        ("SEARCH_URL", f"https://search.example/?q=a&key={KEY}&n=3", KEY),
        ("STORAGE", f"AccountName=shop;AccountKey={KEY}==;Suffix=net", f"{KEY}=="),
        ("OPTIONS", f'{{"model": "small", "apiKey": "{KEY}"}}', KEY),
        ("command", f"serve --port 80 --api-key {KEY}", KEY),
    ],
)
def test_a_credential_is_found_by_its_name_or_its_form(name, value, credential):
    assert (credential, False) in credentials_in(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SORT_KEY", "price"),
        ("PARTITION_KEY", "customer_id"),
        ("CACHE_KEY", "2026-01-15"),
        ("EOS_TOKEN", "<|endoftext|>"),
        ("USE_API_KEY", "false"),
        ("PWD", "/home/runner/work/shop4ever"),
        ("ASSISTANT", f"asst_{KEY}"),
        ("REPOSITORY", "ssh://git@example.com/shop"),
        ("STYLE", "Key: be brief. Use sk-learn-style-answers."),
    ],
)
def test_a_setting_is_no_credential(name, value):
    assert credentials_in(name, value) == []


@pytest.mark.parametrize(
    "system",
    [
        {"command": "run", "env": {"SEARCH_API_KEY": "${PLAIN}"}},
        {"command": "run", "env": {"SEARCH_API_KEY": f"${{UNSET:-{KEY}}}"}},
        {"command": "run", "env": {"SEARCH": "https://app:${PLAIN}@search.example"}},
        {"command": ["run", "--token", KEY]},
        {"http": {"url": "https://app.example/?api_key=${PLAIN}"}},
        {"http": {"url": "https://app.example", "headers": {"x-password": "${PLAIN}"}}},
        {"http": {"url": "https://app.example", "headers": {"x-api-key": KEY}}},
    ],
)
def test_a_credential_is_a_secret_wherever_it_was_declared(system):
    assert KEY in find_secrets([SystemSpec(**system)], [], {"PLAIN": KEY}).certain.values()


def test_a_credential_that_no_config_names_is_hidden_and_given_to_nobody():
    secrets = find_secrets([SystemSpec(command="run")], [], {"HTTPS_PROXY": f"http://me:{KEY}@proxy"})
    assert (secrets.unused, secrets.certain) == ({"HTTPS_PROXY": KEY}, {})


def test_a_plain_word_is_hidden_only_if_it_comes_from_outside_and_stands_alone():
    system = SystemSpec(command="run", env={"API_KEY": "ollama", "DB_PASSWORD": "${DB_PASSWORD}"})
    secrets = find_secrets([system], [], {"DB_PASSWORD": "test"})
    redact = redactor(secrets.certain, secrets.doubtful)
    assert redact("ollama test_refund test") == "ollama test_refund [redacted:DB_PASSWORD]"


def left_behind(project, done, bundle):
    files = [*bundle.rglob("*"), *(project.root / ".oloproof-action").rglob("*")]
    return [(done.stdout + done.stderr).encode(), *(file.read_bytes() for file in files if file.is_file())]


def test_a_key_that_a_change_writes_into_the_config_is_not_repeated(project, provider, tmp_path):
    model = {"provider": "openai_compatible", "base_url": provider.url, "model": "small"}
    judge = {"type": "rubric_judge", "criterion": "label", "rubric_text": "Is it right?", **model}
    project.cases(3)
    project.write("app.py", QUOTES_ITS_SETTING)
    env = {"CALLS": str(project.calls_file), "SEARCH": "none"}
    project.config({"env": env}, evaluators=[judge])
    project.commit()
    judge["headers"] = {"x-api-key": f"judge{KEY}"}
    project.config({"env": env | {"SEARCH": f"sk-{KEY}"}}, evaluators=[judge])
    done = project.cli("compare", "--base", "main", "--evidence", tmp_path / "bundle")
    assert provider.calls
    assert [
        content for content in left_behind(project, done, tmp_path / "bundle") if KEY.encode() in content
    ] == []


def test_a_key_in_env_is_in_nothing_that_a_run_leaves_and_may_rotate(project, tmp_path):
    project.cases(4)
    project.policy({"id": "floor", "metric": "label", "min": 0.1})
    project.write("app.py", QUOTES_ITS_SETTING)
    project.config({"env": {"CALLS": str(project.calls_file), "SEARCH": "${SEARCH}"}})
    project.commit()
    project.environ["SEARCH"] = f"https://one.example/?api_key={KEY}"
    done = project.cli("run", "--evidence", tmp_path / "bundle")
    left = left_behind(project, done, tmp_path / "bundle")
    assert any(b"api_key=[redacted:SEARCH]" in content for content in left)
    assert not any(KEY.encode() in content for content in left)

    project.environ["SEARCH"] = f"https://one.example/?api_key={KEY[::-1]}"
    project.run()
    assert len(project.calls) == 4
    project.environ["SEARCH"] = f"https://other.example/?api_key={KEY}"
    project.run()
    assert len(project.calls) == 8


def test_a_word_that_may_be_a_password_moves_no_grade(tmp_path, provider):
    grader = Grader(tmp_path)
    grader.environ |= {"DB_PASSWORD": "postgres", "SEARCH_KEY": KEY}
    system = {"command": "run", "env": {"DB_PASSWORD": "${DB_PASSWORD}", "SEARCH_KEY": "${SEARCH_KEY}"}}
    stored = {"[redacted:DB_PASSWORD]": "[redacted:DB_PASSWORD] [redacted:SEARCH_KEY]"}
    evaluator = {"type": "exact_match", "field": "postgres"}
    assert grader.set_up(evaluator, [f"postgres {KEY}"], system=system).scores([stored]) == [1]

    model = {"provider": "openai_compatible", "base_url": provider.url, "model": "small"}
    judge = {"type": "rubric_judge", "rubric_text": "Is it right?", "field": "postgres", **model}
    grader.set_up(judge, system=system).scores([stored])
    assert provider.calls[0].part("output") == "postgres [redacted:SEARCH_KEY]"


def test_a_credential_cannot_be_tried_out_on_the_command_line(project):
    project.commit()
    problem = project.compare(head_env={"SEARCH_KEY": KEY}).problem
    assert "--env would put the secret SEARCH_KEY in the report" in problem.message
