"""From `init` to a FAIL on a planted regression, with no edit by hand, in the stacks that teams have.

Each `setup` really installs its tools, so these tests need PyPI and npm. The model is a loopback mock.
"""

import json
import os
import re

import pytest
import yaml

from oloproof_action.scaffold.workflows import WORKFLOW
from support.provider import Provider, chat
from support.recipes import Recipe
from support.tools import ROOT, TOOLS, need, require, run
from support.wrapped import bare, result_of

pytestmark = pytest.mark.heavy

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "UV_PYTHON_DOWNLOADS": "never",
}
PINS = str(ROOT / ".ci/pins/projects.txt")
VITEST, TSX, PNPM = "5.1.2", "4.23.18", "pnpm@10.34.11"
REACHES_A_REGISTRY = re.compile(
    "^(HOME$|PIP_|UV_|NPM_CONFIG_)|SSL_CERT|CA_BUNDLE|CA_CERTS|_PROXY$", re.IGNORECASE
)

BOT = """
import json, os, urllib.request
import six

PROMPT = "Be helpful."

def answer(question):
    body = {"model": "small", "messages": [{"role": "user", "content": f"{PROMPT} {question}"}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    return six.ensure_str(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""
PYTEST = """
import pytest
from bot import answer

@pytest.mark.parametrize("n", range(20))
def test_answer(n):
    assert answer(n) == "yes"
"""
TYPESCRIPT_BOT = """
const PROMPT: string = "Be helpful.";

export async function answer(question: unknown): Promise<string> {
  const messages = [{ role: "user", content: `${PROMPT} ${JSON.stringify(question)}` }];
  const body = JSON.stringify({ model: "small", messages });
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  return (await reply.json()).choices[0].message.content;
}
"""
UNIT_TEST = "def test_unrelated():\n    raise SystemExit('a unit test was run')\n"
UNLOCKED = '[project]\nname = "bot"\nversion = "1"\ndependencies = ["six"]\n'
BUILT_BY_HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


def model(call):
    """Says yes while the prompt asks for help, and otherwise nothing."""
    reply = chat("yes" if "Be helpful." in json.dumps(call.body) else " ")
    reply.body |= {"id": "1", "object": "chat.completion", "created": 0, "model": "small"}
    reply.body["choices"][0]["index"] = 0
    reply.body["usage"]["total_tokens"] = 110
    reply.headers["content-type"] = "application/json"
    return reply


@pytest.fixture
def provider():
    with Provider(model) as provider:
        yield provider


@pytest.fixture
def team(tmp_path, provider):
    """A repository of these files, on a machine that has Node.js and a gateway's key and address."""

    def start(files):
        project = bare(tmp_path / "project", {"README.md": "Ours", ".gitignore": "node_modules\n", **files})
        require((TOOLS / "node/bin/node").exists(), "Node.js")
        project.environ["PATH"] = f"{TOOLS / 'node/bin'}{os.pathsep}{project.environ['PATH']}"
        project.environ |= {
            name: value for name, value in os.environ.items() if REACHES_A_REGISTRY.search(name)
        }
        project.environ |= NO_TELEMETRY | {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "gateway-key"}
        project.environ["PIP_COMPILE"] = "0"  # most of what is installed is never imported
        project.environ |= dict.fromkeys(["PIP_CONSTRAINT", "UV_CONSTRAINT", "UV_BUILD_CONSTRAINT"], PINS)
        return project

    return start


def shell(project, *command):
    return run(*command, cwd=project.root, env=project.environ)


def init(project, *options):
    done = project.cli("init", *options)
    print(done.stdout, done.stderr)
    assert done.returncode == 0 and "own verdict" not in " ".join(done.stdout.split())
    project.commit("Add the gate")
    run(need("actionlint"), project.root / WORKFLOW)
    return (project.root / WORKFLOW).read_text()


def spoil_the_prompt(project, path):
    file = project.root / path
    file.write_text(file.read_text().replace("Be helpful.", "Be brief."))


def assert_that_every_case_broke(project, *options):
    code, result = result_of(project, "compare", "--base", "main", *options)
    assert (code, result["decision"]) == (1, "FAIL")
    metric = result["metrics"].get("pass") or result["metrics"]["correct"]
    assert (metric["base"]["estimate"], metric["head"]["estimate"], len(metric["regressed"])) == (1, 0, 20)


def test_pip_and_the_openai_sdk_behind_a_gateway(team, provider):
    bot = """
    import openai

    def answer(question):
        messages = [{"role": "user", "content": f"Be helpful. {question}"}]
        reply = openai.OpenAI().chat.completions.create(model="small", messages=messages)
        return reply.choices[0].message.content
    """
    cases = "question,answer\n" + "".join(f"q{n},yes\n" for n in range(20))
    project = team({"bot.py": bot, "requirements.txt": "openai", "cases.csv": cases})
    assert "/runner@" not in init(project, "--system", "bot:answer", "--cases", "cases.csv")
    spoil_the_prompt(project, "bot.py")
    assert_that_every_case_broke(project)
    assert {call.headers["authorization"] for call in provider.calls} == {"Bearer gateway-key"}


def test_a_uv_workspace_on_another_python(team):
    python = TOOLS / "python3.9/bin"
    require(python.exists(), "Python 3.9")
    project = team(
        {
            "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = "==3.9.*"\n'
            'dependencies = ["bot"]\n[tool.uv.workspace]\nmembers = ["libs/*"]\n'
            "[tool.uv.sources]\nbot = {workspace = true}\n",
            "libs/bot/pyproject.toml": '[project]\nname = "bot"\nversion = "1"\nreadme = "README.md"\n'
            f'dependencies = ["six"]\n{BUILT_BY_HATCH}',
            "libs/bot/README.md": "The bot",
            "libs/bot/src/bot/__init__.py": f"{BOT}\nimport sys\nassert sys.version_info[:2] == (3, 9)\n",
            "evals/test_answers.py": PYTEST,
            "tests/test_unit.py": UNIT_TEST,
        }
    )
    project.environ["PATH"] += f"{os.pathsep}{python}"
    pins = project.root.with_name("pins.txt")
    pins.write_text("pytest==8.4.2\nsix==1.17.0\nhatchling==1.27.0\n")  # the last for this Python
    project.environ |= dict.fromkeys(["UV_CONSTRAINT", "UV_BUILD_CONSTRAINT"], str(pins))
    shell(project, "uv", "lock", "--quiet")
    assert 'python-version: "3.9"' in init(project)
    spoil_the_prompt(project, "libs/bot/src/bot/__init__.py")
    assert_that_every_case_broke(project)


def test_poetry(team):
    manifest = (
        '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.10"\nsix = "^1.16"\n'
    )
    project = team({"pyproject.toml": manifest, "bot.py": BOT, "tests/test_evals.py": PYTEST})
    shell(project, "env", "POETRY_VIRTUALENVS_CREATE=false", "uv", "tool", "run", "poetry", "lock")
    init(project)
    spoil_the_prompt(project, "bot.py")
    assert_that_every_case_broke(project)


@pytest.mark.parametrize(
    "lock",
    [["npm", "install", "--package-lock-only"], ["npx", "--yes", PNPM, "install", "--lockfile-only"]],
    ids=["npm", "pnpm"],
)
def test_vitest(team, lock):
    evals = """
    import { expect, test } from "vitest";
    import { answer } from "../src/bot";

    test.each([...Array(20).keys()])("question %i", async (n) => expect(await answer(n)).toBe("yes"));
    """
    manager = {"packageManager": PNPM} if PNPM in lock else {}
    project = team(
        {
            "package.json": json.dumps({"type": "module", "devDependencies": {"vitest": VITEST}} | manager),
            "src/bot.ts": TYPESCRIPT_BOT,
            "src/evals.helper.test.ts": 'import { test } from "vitest"; test("unit", () => {});',
            "evals/answers.test.ts": evals,
        }
    )
    shell(project, *lock)
    assert "actions/setup-node" in init(project)
    spoil_the_prompt(project, "src/bot.ts")
    assert_that_every_case_broke(project)


def test_promptfoo_in_a_subfolder_with_its_prompt_inline(team):
    config = {
        "prompts": ["Be helpful. {{question}}"],
        "providers": ["openai:chat:small"],
        "defaultTest": {"assert": [{"type": "equals", "value": "yes"}]},
        "tests": [{"vars": {"question": f"q{n}"}} for n in range(20)],
    }
    pinned = {file.name: file.read_text() for file in (ROOT / ".ci/pins/promptfoo").glob("package*.json")}
    project = team({"evals/promptfooconfig.yaml": yaml.safe_dump(config), **pinned})
    init(project)
    spoil_the_prompt(project, "evals/promptfooconfig.yaml")
    assert_that_every_case_broke(project)


def test_inspect_with_its_prompt_inline(team):
    task = """
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate, system_message

    @task
    def support():
        samples = [Sample(input=f"q{n}", target="yes") for n in range(20)]
        model = get_model("openai/small", responses_api=False)
        solver = [system_message("Be helpful."), generate()]
        return Task(samples, solver=solver, scorer=includes(), model=model)
    """
    project = team({"evals/task.py": task, "pyproject.toml": UNLOCKED})
    init(project)
    spoil_the_prompt(project, "evals/task.py")
    assert_that_every_case_broke(project)


def test_deepeval(team):
    recipe = Recipe("DeepEval")
    files = {"bot.py": BOT, "pyproject.toml": UNLOCKED, "tests/test_unit.py": UNIT_TEST}
    questions = json.dumps([{"question": f"q{n}", "expected": "yes"} for n in range(20)])
    project = team(files | {"evals/test_answers.py": recipe.block("python"), "evals/golden.json": questions})
    init(project)
    assert_that_init_wrote(project, recipe)
    spoil_the_prompt(project, "bot.py")
    assert_that_every_case_broke(project)


def test_pydantic_evals(team):
    recipe = Recipe("pydantic-evals")
    cases = {"name": "bot", "cases": [{"inputs": f"q{n}", "expected_output": "yes"} for n in range(20)]}
    files = {"bot.py": BOT, "requirements.txt": "six", "evals/cases.yaml": yaml.safe_dump(cases)}
    project = team(files | {"evals/answers.py": recipe.block("python")})
    init(project)
    assert_that_init_wrote(project, recipe)
    spoil_the_prompt(project, "bot.py")
    assert_that_every_case_broke(project)


def assert_that_init_wrote(project, recipe):
    written = yaml.safe_load((project.root / "oloproof.yaml").read_text())
    assert written["suite_paths"] == recipe.config["suite_paths"]
    assert written["system"]["setup"] == recipe.config["system"]["setup"]
    assert written["system"]["results"]["command"] == recipe.config["system"]["results"]["command"]


def test_a_monorepo_of_two(team):
    services = ("search", "support")
    files = {"bot.py": BOT, "requirements.txt": "six", "evals/test_answers.py": PYTEST}
    project = team({f"services/{name}/{path}": files[path] for name in services for path in files})
    for name in services:
        workflow = init(project, "--config", f"services/{name}", "--action", "acme/gate")
    assert all(f"services/{name}/oloproof.yaml" in workflow for name in services)

    spoil_the_prompt(project, "services/support/bot.py")

    assert_that_every_case_broke(project, "--config", "services/support")
    code, result = result_of(project, "compare", "--base", "main", "--config", "services/search")
    assert (code, result["calls"]["system"]) == (0, 0)


def test_the_recipe_for_a_typescript_app(team):
    recipe = Recipe("A TypeScript app")
    manifest = json.dumps({"type": "module", "devDependencies": {"tsx": TSX}})
    project = team({"package.json": manifest, "src/bot.ts": TYPESCRIPT_BOT, "answer.ts": recipe.block("ts")})
    shell(project, "npm", "install", "--package-lock-only")
    project.cases(20, lambda n: {"expected": "yes"})
    evaluators = [{"type": "exact_match", "criterion": "correct"}]
    config = {"dataset": "cases.jsonl", "evaluators": evaluators, **recipe.config}
    project.write("oloproof.yaml", yaml.safe_dump(config))

    steps = yaml.safe_load(init(project))["jobs"]["evaluate"]["steps"]
    assert {step["uses"] for step in recipe.job["steps"]} <= {step.get("uses") for step in steps}
    spoil_the_prompt(project, "src/bot.ts")
    assert_that_every_case_broke(project)
