import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.findings import findings

TEST = "import bot\ndef test_it(): ...\n"
BOT = {"bot.py": ""}
PROMPTFOO = """
prompts: [file://prompt.txt]
providers: [openai:gpt-5]
defaultTest: {assert: [{type: python, value: "file://checks.py:polite"}]}
tests: file://tests.csv
"""
TASK = "from inspect_ai import task\n\n@task\ndef support():\n    return json_dataset('data.jsonl')\n"
TWO_TASKS = f"{TASK}\n@task(name='x')\ndef sales(): ...\n"
DEEPEVAL = "import bot\nfrom deepeval import assert_test\ndef test_it(): assert_test(case, [])\n"
DATASET = "from pydantic_evals import Dataset\ndataset = Dataset.from_file('cases.yaml')\n"
VITEST = 'import { test } from "vitest"\nimport { answer } from "../src/bot.js"\n'

# The files; a part of the command; suite_paths; own_copy.
SUITES = {
    "promptfoo in a subfolder": (
        {"qa/promptfooconfig.yaml": PROMPTFOO, "qa/prompt.txt": "", "qa/checks.py": "", "qa/tests.csv": ""},
        "npx promptfoo eval --config qa/promptfooconfig.yaml",
        ["qa/promptfooconfig.yaml", "qa/tests.csv", "qa/checks.py"],
        ["qa/promptfooconfig.yaml"],
    ),
    "Inspect": (
        {"evals/task.py": TASK, "evals/data.jsonl": ""},
        "inspect eval evals/task.py@support",
        ["evals/task.py", "evals/data.jsonl"],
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
        ["tests/test_evals.py", "tests/golden", "tests/helpers.py"],
        [],
    ),
    "pytest with data and graders elsewhere": (
        BOT
        | {"test_bot.py": f"import checkout, grading\nX = 'golden.json', 'prompts.yaml'\n{TEST}"}
        | {"checkout.py": "", "grading.py": "", "data/golden.json": "", "prompts.yaml": ""},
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
        "DEEPEVAL_RESULTS_FOLDER={output} deepeval test run tests/test_answers.py",
        ["tests/test_answers.py"],
        [],
    ),
    "DeepEval in a script": (
        BOT | {"check.py": "import bot\nfrom deepeval import evaluate\nevaluate(cases, metrics)"},
        "python check.py",
        ["check.py"],
        [],
    ),
    "pydantic-evals": (
        BOT
        | {"evals/run.py": "import bot\nfrom golden import dataset\ndataset.evaluate_sync(bot.answer)"}
        | {"evals/golden.py": DATASET, "evals/cases.yaml": ""},
        "python evals/save_eval_report.py {output} evals/run.py",
        ["evals/run.py", "evals/golden.py", "evals/cases.yaml", "evals/save_eval_report.py"],
        [],
    ),
    "pydantic-evals with its task inline": (
        {"run.py": f"{DATASET}dataset.evaluate_sync(str.upper)"},
        "{output} run.py",
        ["run.py", "save_eval_report.py"],
        ["run.py"],
    ),
    "Vitest in a package": (
        {"web/evals/bot.test.ts": f'{VITEST}import "../src/scorer"', "web/package.json": "{}"}
        | {"web/src/bot.ts": "", "web/src/scorer.ts": "", "web/src/bot.test.ts": VITEST},
        "(cd web && npx vitest run evals/ --bail=0",
        ["web/evals", "web/src/scorer.ts"],
        [],
    ),
    "Vitest with a config for evals": (
        {"src/bot.eval.ts": VITEST, "vitest.evals.config.ts": "", "src/bot.test.ts": VITEST},
        "vitest run src/bot.eval.ts --config vitest.evals.config.ts",
        ["src/bot.eval.ts", "vitest.evals.config.ts"],
        [],
    ),
}


@pytest.mark.parametrize(("files", "command", "suite_paths", "own_copy"), SUITES.values(), ids=SUITES)
def test_an_existing_suite_is_wrapped(config_for, files, command, suite_paths, own_copy):
    config = config_for(files)
    assert command in config.system.results.command
    assert config.suite_paths == suite_paths
    assert config.system.results.own_copy == own_copy


@pytest.mark.parametrize(
    ("files", "choices"),
    [
        ({"tests/test_evaluators.py": TEST, "tests/test_quality.py": TEST}, ["evaluators.py", "quality.py"]),
        ({"a/promptfooconfig.yaml": "", "evals/test_bot.py": TEST}, ["a/promptfooconfig.yaml", "evals "]),
        ({"tasks.py": TWO_TASKS}, ["tasks.py@support", "tasks.py@sales"]),
    ],
    ids=["unmarked tests", "two tools", "two tasks"],
)
def test_it_asks_where_it_cannot_tell_which_tests_are_the_evals(surveyed, files, choices):
    with pytest.raises(ConfigError, match="--tests") as question:
        surveyed(files)
    assert all(choice in str(question.value) for choice in choices)


def test_the_chosen_tests_run_and_the_others_are_named(surveyed):
    files = {"tests/test_evals.py": TEST, "tests/test_quality.py": TEST, "tasks.py": TASK}
    survey = surveyed(files, tests=["tests/test_quality.py"])
    assert "pytest tests/test_quality.py --" in survey.evals.command()
    left_out = " ".join(findings(survey)["Left out"])
    assert "tests/test_evals.py" in left_out and "tasks.py@support" in left_out
    assert "test_quality" not in left_out


def test_one_task_of_several_can_be_chosen(surveyed):
    survey = surveyed({"tasks.py": TWO_TASKS}, tests=["tasks.py@sales"])
    assert "tasks.py@sales" in survey.evals.command()
    assert findings(survey)["Left out"][0].startswith("tasks.py@support (Inspect)")


@pytest.mark.parametrize(("tests", "words"), [("bot.py", "holds no tests"), ("tasks.py@x", "no task x")])
def test_a_choice_that_is_no_suite_is_refused(surveyed, tests, words):
    with pytest.raises(ConfigError, match=words):
        surveyed(BOT | {"tasks.py": TASK}, tests=[tests])


def test_a_lone_test_file_is_taken_with_a_word_of_doubt(surveyed):
    doubts = findings(surveyed(BOT | {"test_bot.py": TEST}))["Could not tell"]
    assert "whether these tests are evals" in doubts[0]


def test_finding_no_evals_is_said(surveyed):
    files = {"node_modules/x/promptfooconfig.yaml": "", "a/oloproof.yaml": "", "a/test_evals.py": TEST}
    (doubt,) = findings(surveyed(files))["Could not tell"]
    assert "there are no evals" in doubt


def test_the_tool_finds_modules_wherever_the_project_keeps_them(config_for):
    files = {"api/evals/test_bot.py": TEST, "api/src/bot.py": "import shared", "shared.py": ""}
    config = config_for(files, folder="api")
    assert config.system.env == {"PYTHONPATH": "src:.."}


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"promptfooconfig.yaml": PROMPTFOO, "tests.csv": 'q\n"two\nlines"\nb\n\n'}, 2),
        ({"promptfooconfig.yaml": "tests: [{vars: {q: a}}, {vars: {q: b}}]"}, 2),
        ({"task.py": TASK, "data.jsonl": "{}\n" * 5}, 5),
        ({"task.py": f"{TASK}CASES = [Sample(n) for n in range(20)]"}, None),
    ],
)
def test_cases_are_counted_where_the_files_show_them(surveyed, files, count):
    assert surveyed(files).evals.count() == count
