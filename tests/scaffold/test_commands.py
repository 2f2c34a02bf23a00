"""Which command plain `init` takes, how it is made to write results, and which files grade."""

import pytest

from oloproof_action.errors import ConfigError

TEST = "import bot\ndef test_it(): ...\n"
BOT = {"bot.py": ""}
PROMPTFOO = """
prompts: [file://prompt.txt]
providers: [openai:gpt-5]
defaultTest: {assert: [{type: python, value: "file://checks.py:polite"}]}
tests: file://tests.csv
"""
PROMPTFOOS = {"promptfooconfig.yaml": PROMPTFOO, "prompt.txt": "", "checks.py": "", "tests.csv": ""}
TASK = "from inspect_ai import task\n\n@task\ndef support():\n    return json_dataset('data.jsonl')\n"
DEEPEVAL = "import bot\nfrom deepeval import assert_test\ndef test_it(): assert_test(case, [])\n"
DATASET = "from pydantic_evals import Dataset\ndataset = Dataset.from_file('cases.yaml')\n"
VITEST = 'import { test } from "vitest"\nimport { answer } from "../src/bot.js"\n'
ROWS = '[{"question": "a"}]'


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


# The files; a part of the command; suite_paths; own_copy.
SUITES = {
    "promptfoo among other files": (
        inside("qa", PROMPTFOOS),
        "npx promptfoo eval --config qa/promptfooconfig.yaml --no-cache",
        ["qa/promptfooconfig.yaml", "qa/checks.py", "qa/tests.csv"],
        ["qa/promptfooconfig.yaml"],
    ),
    "promptfoo in a folder of evals, where its prompt needs no review and any judge does": (
        inside("evals", PROMPTFOOS | {"kit/judge.py": ""}),
        "--config evals/promptfooconfig.yaml",
        ["evals", ":(exclude)evals/prompt.txt"],
        ["evals/promptfooconfig.yaml"],
    ),
    "promptfoo with one file for its provider and its assertion": (
        {"promptfooconfig.yaml": PROMPTFOO.replace("openai:gpt-5", "file://checks.py"), "checks.py": ""},
        "promptfoo eval",
        ["promptfooconfig.yaml", "checks.py"],
        ["promptfooconfig.yaml", "checks.py"],
    ),
    "Inspect": (
        {"evals/task.py": TASK, "evals/data.jsonl": ""},
        "inspect eval evals/task.py@support --no-fail-on-error",
        ["evals"],
        ["evals/task.py"],
    ),
    "pytest in a folder of evals": (
        BOT | {"evals/test_bot.py": TEST, "tests/test_unit.py": TEST, "conftest.py": ""},
        "pytest evals --junitxml",
        ["evals", "conftest.py"],
        [],
    ),
    "pytest among unit tests": (
        BOT
        | {"tests/test_evals.py": f"import helpers\nDATA = HERE / 'golden'\n{TEST}", "tests/helpers.py": ""}
        | {"tests/golden/a.txt": "", "tests/test_billing.py": TEST, "tests/invoice.json": ""},
        "pytest tests/test_evals.py --junitxml",
        ["tests/test_evals.py", "tests/golden/a.txt", "tests/helpers.py"],
        [],
    ),
    "pytest with cases and graders elsewhere, and a scoreboard": (
        BOT
        | {"test_bot.py": f"import checkout, grading\nX = 'golden.json', 'board.json'\n{TEST}"}
        | {"checkout.py": "", "grading.py": "", "data/golden.json": ROWS, "data/board.json": '{"passed": 1}'},
        "pytest test_bot.py --junitxml",
        ["test_bot.py", "data/golden.json", "grading.py"],
        [],
    ),
    "pytest with the system in its folder": (
        {"evals/test_bot.py": TEST, "evals/bot.py": "import openai", "evals/judge.py": "import openai"}
        | {"evals/prompt.txt": "", "evals/prompts.jsonl": ""},
        "pytest evals --junitxml",
        ["evals"],
        ["evals/bot.py", "evals/prompt.txt"],
    ),
    "pytest with its prompt inline": (
        {"test_evals.py": "SYSTEM_PROMPT = 'Be kind'\ndef test_it(): ..."},
        "pytest test_evals.py",
        ["test_evals.py"],
        ["test_evals.py"],
    ),
    "pytest that leaves its evals out by default": (
        BOT | {"evals/eval_bot.py": TEST, "pytest.ini": "[pytest]\naddopts = -q -m 'not llm'"},
        "pytest evals/eval_bot.py -m '' --junitxml",
        ["evals", "pytest.ini"],
        [],
    ),
    "DeepEval": (
        BOT | {"tests/test_answers.py": DEEPEVAL, "tests/test_unit.py": TEST},
        "export DEEPEVAL_RESULTS_FOLDER={output} && deepeval test run tests/test_answers.py --ignore-errors",
        ["tests/test_answers.py"],
        [],
    ),
    "DeepEval in a script": (
        BOT | {"check.py": "import bot\nfrom deepeval import evaluate\nevaluate(cases, metrics)"},
        "IGNORE_DEEPEVAL_ERRORS=1 && python check.py",
        ["check.py"],
        [],
    ),
    "pydantic-evals": (
        BOT
        | {
            "evals/run.py": "from golden import dataset\nawait dataset.evaluate(f)",
            "evals/golden.py": DATASET,
        },
        "python evals/save_eval_report.py {output} evals/run.py",
        ["evals"],
        [],
    ),
    "pydantic-evals beside a browser's evaluate": (
        {"evals.py": f"{DATASET}dataset.evaluate_sync(f)", "app.py": "await page.evaluate('1')"},
        "{output} evals.py",
        ["evals.py", "save_eval_report.py"],
        [],
    ),
    "pydantic-evals in a test": (
        {"test_it.py": f"{DATASET}def test_it(): dataset.evaluate_sync(f)", "cases.yaml": "cases: [{a: 1}]"},
        "python save_eval_report.py {output} -m pytest test_it.py",
        ["test_it.py", "cases.yaml", "save_eval_report.py"],
        [],
    ),
    "Vitest in a package": (
        {"web/evals/bot.test.ts": f'{VITEST}import "../src/scorer"', "web/package.json": "{}"}
        | {"web/src/bot.ts": "", "web/src/scorer.ts": "", "web/src/bot.test.ts": VITEST},
        "cd web && npx vitest run evals/ --bail=0",
        ["web/evals", "web/src/scorer.ts"],
        [],
    ),
    "Vitest with a config for evals": (
        {"src/bot.eval.ts": VITEST, "vitest.evals.config.ts": "", "src/bot.test.ts": VITEST},
        "vitest run src/bot.eval.ts --config=vitest.evals.config.ts",
        ["src/bot.eval.ts", "vitest.evals.config.ts"],
        [],
    ),
    "Evalite": (
        {"src/bot.eval.ts": 'import { evalite } from "evalite"', "package.json": '{"x": "vitest"}'},
        "npx evalite run --outputPath {output}",
        ["src/bot.eval.ts"],
        [],
    ),
}


@pytest.mark.parametrize(("files", "command", "suite_paths", "own_copy"), SUITES.values(), ids=SUITES)
def test_a_tool_is_found_by_its_marker(config_for, files, command, suite_paths, own_copy):
    config = config_for(files)
    assert command in config.system.results.command
    assert config.suite_paths == suite_paths
    assert config.system.results.own_copy == own_copy


@pytest.mark.parametrize(
    ("files", "choices"),
    [
        ({"tests/test_evaluators.py": TEST, "tests/test_quality.py": TEST}, ["evaluators.py", "quality.py"]),
        (
            {"a/promptfooconfig.yaml": "", "evals/test_bot.py": TEST},
            ["a/promptfooconfig.yaml", "pytest evals"],
        ),
        ({"tasks.py": f"{TASK}\n@task(name='x')\ndef sales(): ..."}, ["tasks.py@support", "tasks.py@sales"]),
        (
            {"evals/run_evals.py": "", "evals/golden.json": ROWS, "tests/test_run_evals.py": TEST},
            ["--command 'python evals/run_evals.py'", "--cases evals/golden.json"],
        ),
        (
            {"node_modules/x/promptfooconfig.yaml": "", "a/oloproof.yaml": "", "a/test_evals.py": TEST},
            ["--system"],
        ),
    ],
    ids=["unmarked tests", "two tools", "two tasks", "a script", "nothing"],
)
def test_with_several_suites_or_none_it_lists_the_choices(drafted, files, choices):
    with pytest.raises(ConfigError, match="Nothing was written") as question:
        drafted(files)
    assert all(choice in str(question.value) for choice in choices)


def test_at_a_terminal_the_choice_is_asked_for(config_for, dialogue):
    dialogue.prompt = lambda question, options: ["pytest" in option for option in options].index(True)
    files = {"a/promptfooconfig.yaml": "", "evals/test_bot.py": TEST}
    assert "pytest evals" in config_for(files).system.results.command


def test_named_tests_are_taken_whatever_they_are_called(config_for):
    files = {"tests/test_evals.py": TEST, "tests/test_quality.py": TEST, "tasks.py": TASK}
    config = config_for(files, tests=["tests/test_quality.py"])
    assert "pytest tests/test_quality.py --" in config.system.results.command


@pytest.mark.parametrize(
    ("given", "run"),
    [
        (
            "pytest evals -k 'a|b' 2>&1 | tee log",
            "pytest evals -k 'a|b' --junitxml {output} --maxfail=0 2>&1 | tee log",
        ),
        ("pytest evals --junitxml={output}", "pytest evals --junitxml={output}"),
        ("pnpm eval", "npm run eval -- --outputPath {output}"),
        ("python -m evals.run --fast", "python -m evals.run --fast"),
        ("make eval", "make eval"),
    ],
)
def test_a_given_command_is_changed_only_to_make_a_known_tool_write(config_for, given, run):
    files = {
        "evals/run.py": "",
        "evals/a.eval.ts": "",
        "package.json": '{"scripts": {"eval": "evalite run"}}',
    }
    config = config_for(files, command=given)
    assert (config.system.results.command, config.suite_paths) == (run, ["evals"])


WORKFLOW = """
on: pull_request
env: {REGION: eu}
jobs:
  lint:
    steps:
      - run: ruff check evals && pytest --ignore=evals
  evals:
    env: {GITHUB_TOKEN: "${{ secrets.GITHUB_TOKEN }}"}
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: "3.11"}}
      - run: |
          pip install -r requirements.txt
          pip install -r evals/requirements.txt
      - working-directory: evals
        env:
          LIVE: ${{ vars.LIVE || '1' }}
          LLM_KEY: ${{ secrets.LLM_KEY }}
          RETRIES: 3
        run: |
          npx promptfoo@latest eval -c promptfooconfig.yaml \\
            --repeat ${{ inputs.repeat || '2' }}
      - {if: always(), run: python evals/report.py}
"""


def test_the_teams_own_job_comes_first_with_its_flags_variables_and_installs(drafted):
    files = {".github/workflows/ci.yml": WORKFLOW, "evals/test_bot.py": TEST} | inside("evals", PROMPTFOOS)
    draft = drafted(files)
    system = draft.settings["system"]
    assert system["results"]["command"].startswith(
        "cd evals && npx promptfoo@latest eval -c promptfooconfig.yaml --repeat 2 --no-cache"
    )
    assert system["setup"] == "pip install -r requirements.txt && pip install -r evals/requirements.txt"
    assert system["secrets"] == ["LLM_KEY"]
    assert {"REGION": "eu", "LIVE": "${LIVE:-1}", "RETRIES": "3"}.items() <= system["env"].items()
    assert "GITHUB_TOKEN" not in str(system)
    assert (draft.toolchain.python, draft.toolchain.node) == ("3.11", "24")


def test_the_tool_finds_modules_wherever_the_project_keeps_them(config_for):
    config = config_for({"api/evals/test_bot.py": TEST, "api/src/bot.py": ""}, folder="api")
    assert config.system.env == {"PYTHONPATH": ".:src:.."}


def test_a_config_in_a_folder_of_evals_covers_the_system_above_it(config_for):
    config = config_for({"app.py": "", "evals/test_bot.py": TEST}, folder="evals")
    assert config.system.paths[0] == ":/"
    assert config.system.results.command.startswith("cd .. && python -m pytest evals ")


def test_another_services_cases_of_the_same_name_are_not_this_suites(config_for):
    files = {
        "a/test_evals.py": "def test_it(): open('golden.json')",
        "a/golden.json": ROWS,
        "b/golden.json": ROWS,
    }
    assert config_for(files, folder="a").suite_paths == ["test_evals.py", "golden.json"]


@pytest.mark.parametrize(
    ("name", "text", "pattern", "is_left_out"),
    [
        ("app.py", "", "docs/**", True),
        ("app.py", "Path('docs')", "docs/**", False),
        ("app.py", "HERE.rglob('*.md')", "README*", False),
        ("settings.yaml", "folders: [faq, docs]", "docs/**", False),
        ("Dockerfile", "COPY docs knowledge", "docs/**", False),
        ("pyproject.toml", "readme = 'README.md'", "README*", False),
        ("app.py", "", "services/support/**", True),
        ("app.py", "from services.support import app", "services/support/**", False),
    ],
)
def test_documents_and_other_services_are_left_out_unless_named(config_for, name, text, pattern, is_left_out):
    files = inside("services", {"search/app.py": "", f"search/{name}": text, "support/requirements.txt": ""})
    paths = config_for(files, folder="services/search", system="app:answer").system.paths
    assert (f":(top,exclude,glob){pattern}" in paths) == is_left_out
