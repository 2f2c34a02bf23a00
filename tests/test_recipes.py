"""The recipes work as printed. Those that need a heavy tool are tested beside it."""

import json

import pytest

from oloproof_action import Decision
from support.answers import FLOOR, outputs
from support.provider import Provider, chat
from support.recipes import Recipe

ASKS_A_MODEL = """
import json, os, urllib.request

def answer(case):
    body = json.dumps({"messages": [{"role": "user", "content": open("prompt.txt").read()}]}).encode()
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    return {"label": json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]}
"""


def repeats_or_judges(call):
    prompt = call.body["messages"][-1]["content"]
    if "model" in call.body:
        return chat({"rationale": "As the rubric says.", "pass": "yes" in call.part("output")})
    return chat(prompt)


@pytest.fixture
def model():
    with Provider(repeats_or_judges) as provider:
        yield provider


def break_the_prompt(project, recipe, metric, **policy):
    project.cases(3)
    project.policy({"id": "none-break", "metric": metric, "max_regressions": 0}, **policy)
    project.write("app.py", ASKS_A_MODEL)
    project.write("prompt.txt", "yes")
    recipe.configure(project)
    project.commit()
    project.write("prompt.txt", "no")


@pytest.mark.heavy
def test_a_key_from_dotenv_reaches_its_gateway(project, model):
    recipe = Recipe("`.env` and a gateway")
    variables = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "gateway-key"}
    project.write(".gitignore", ".env")
    project.write(".env", "".join(f"{name}={variables[name]}\n" for name in recipe.step_env))
    break_the_prompt(project, recipe, "label")
    done = recipe.run_shell(project)
    assert done.returncode == 1 and "wrong host" not in done.stdout
    assert {call.headers["authorization"] for call in model.calls} == {"Bearer gateway-key"}


@pytest.mark.parametrize(
    ("outside", "seen"),
    [
        ({"AWS_PROFILE": "dev"}, {"AWS_PROFILE": "dev", "AWS_REGION": "us-east-1"}),
        (
            {"AWS_SESSION_TOKEN": "temporary", "AWS_REGION": "eu", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job"},
            {"AWS_SESSION_TOKEN": "[redacted:AWS_SESSION_TOKEN]", "AWS_REGION": "eu"},
        ),
    ],
    ids=["laptop", "job"],
)
def test_one_config_takes_cloud_credentials_from_a_laptop_or_a_job(project, outside, seen):
    project.cases(1)
    project.policy(FLOOR)
    project.write("app.py", "import os\nanswer = lambda case: dict(os.environ)")
    Recipe("Cloud credentials by OIDC").configure(project)
    project.environ |= outside
    [environ] = outputs(project.run())
    assert {name: value for name, value in environ.items() if name.startswith(("AWS", "ACTIONS"))} == seen


def test_one_variable_leads_the_system_and_the_judge_to_a_local_model(project, model):
    recipe = Recipe("A local model")
    project.environ |= dict.fromkeys(recipe.step_env, model.url)
    break_the_prompt(project, recipe, "helpful", require_validated_evaluators=False)
    assert project.compare().decision is Decision.FAIL
    assert "qwen3:4b" in json.dumps([call.body for call in model.calls])
