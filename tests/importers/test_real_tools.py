"""Real pytest and real Inspect as `results` systems, with the commands that `init` writes."""

import os
import re
from pathlib import Path

import pytest

from support import replaying
from support.imports import verdicts
from support.tools import TOOLS, need, require
from support.wrapped import bare, result_of

pytestmark = pytest.mark.heavy

BOT = """
def answer(n):
    if n in {crash}:
        raise RuntimeError("provider returned 503")
    return "no" if n in {wrong} else "yes"
"""
PYTEST = """
import pytest
from bot import answer

@pytest.mark.parametrize("n", range(80), ids="c{:02}".format)
def test_case(n):
    assert answer(n) == "yes"
"""
INSPECT = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from bot import answer

@solver
def ask():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("bot", answer(int(state.input_text)))
        return state
    return solve

@task
def support():
    return Task(json_dataset("data.jsonl"), solver=ask(), scorer=includes(), model="mockllm/model")
"""
DATA = "".join(f'{{"id": "c{n:02}", "input": "{n}", "target": "yes"}}\n' for n in range(80))


@pytest.mark.parametrize(
    ("tool", "files", "loosened"),
    [
        ("pytest", {"test_bot.py": PYTEST}, {"test_bot.py": PYTEST.replace(' == "yes"', "")}),
        (
            "inspect",
            {"task.py": INSPECT, "data.jsonl": DATA},
            {"data.jsonl": DATA.replace('"yes"', '["yes", "no"]')},
        ),
    ],
    ids=["pytest", "inspect"],
)
def test_two_commits(tmp_path, tool, files, loosened):
    project = bare(tmp_path / "project", {"bot.py": BOT.format(crash=[], wrong=[0]), **files})
    if tool == "inspect":
        project.environ["PATH"] += os.pathsep + str(Path(need(tool)).parent)
    assert project.cli("init", "--setup", "").returncode == 0  # the tool is installed already
    project.policy({"id": "no-regression", "metric": "pass", "margin": 0.05})  # which one run can decide
    project.commit("Add the gate")

    def compare(name, changes):
        project.git("switch", "--create", name, "main")
        for path, content in changes.items():
            project.write(path, content)
        project.commit()
        code, result = result_of(project, "compare", "--base", "main", "--head", name)
        metric = result["metrics"]["pass"]
        broke, fixed = (
            [re.search(r"c\d\d", case)[0] for case in metric[key]] for key in ("regressed", "fixed")
        )
        return code, broke, fixed, metric["head"]["missing"], result["calls"]["system"]

    assert compare("fix", {"bot.py": BOT.format(crash=[], wrong=[])}) == (0, [], ["c00"], 0, 2)
    worse = {"bot.py": BOT.format(crash=[79], wrong=list(range(21)))}
    assert compare("break", worse) == (1, [f"c{n:02}" for n in range(1, 21)], [], 1, 2)
    assert compare("loosen", loosened)[:3] == (4, [], [])


DEEPEVAL = """
import pytest
from deepeval import assert_test
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase
from app import answer
from bot import SOURCES

@pytest.mark.parametrize("n", range(10))
def test_answer(n):
    label = answer({"n": n})["label"]
    assert_test(LLMTestCase(input=f"q{n}", actual_output=label, expected_output="yes"), [ExactMatchMetric()])
    assert SOURCES
"""


def test_a_plain_assert_that_fails_after_deepevals_own_fails_the_case(project):
    deepeval = TOOLS / "sdks/bin/deepeval"
    require(deepeval.exists(), "deepeval")
    command = f"DEEPEVAL_RESULTS_FOLDER={{output}} {deepeval} test run evals/test_bot.py --maxfail=0"
    quiet = {"DEEPEVAL_TELEMETRY_OPT_OUT": "YES", "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0", "PYTHONPATH": "."}
    with replaying.Model() as model:
        system = {"results": {"command": command}, "env": quiet | {"OPENAI_BASE_URL": model.url}}
        replaying.set_up(project, model, "results", system=system)
        config = (project.root / "oloproof.yaml").read_text()
        project.write("oloproof.yaml", config.replace("- tool.py", "- evals"))
        project.policy({"id": "none-broke", "metric": "pass", "max_regressions": 0})
        project.write("evals/test_bot.py", DEEPEVAL)
        project.write("bot.py", "SOURCES = [1]")
        project.commit()
        project.write("bot.py", "SOURCES = []")
        result = project.compare()
        assert model.count() >= 10
    assert (result.decision, len(result.metrics["pass"].regressed)) == ("FAIL", 10)


RETRIED = """
import collections, unittest, pytest
TRIES = collections.Counter()

def answer(name, *errors):
    TRIES[name] += 1
    if TRIES[name] <= len(errors):
        raise errors[TRIES[name] - 1]

def test_right(): answer("right")
def test_wrong_then_right(): answer("wrong", AssertionError())
def test_crash_then_right(): answer("crash", KeyError())
def test_outage_then_right(): answer("outage", ConnectionError())
def test_outage_then_wrong_then_right(): answer("both", ConnectionError(), AssertionError())

class TestOld(unittest.TestCase):
    def test_unittest_wrong_then_right(self): answer("unittest", AssertionError())
"""


@pytest.mark.parametrize(
    ("plugin", "options"),
    [
        ("pytest_retry", "--retries 2"),
        ("flaky", "--force-flaky --max-runs 3"),
        ("pytest_rerunfailures", "--reruns 2"),
    ],
)
def test_a_tests_first_try_stands_under_any_plugin_unless_it_met_an_outage(project, plugin, options):
    wheels = list(TOOLS.glob(f"retries/{plugin}-*.whl"))
    require(wheels, plugin)
    command = f"PYTHONPATH={wheels[0].resolve()} python -m pytest evals {options} --junitxml {{output}}"
    system = {"callable": None, "results": {"command": command}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["evals"])
    project.policy({"id": "floor", "metric": "pass", "min": 0.1})
    project.write("evals/test_bot.py", RETRIED)
    found = verdicts(project.run().evidence.measurements)
    assert {case.partition("::test_")[2]: score for case, [score] in found.items()} == {
        "right": 1,
        "wrong_then_right": 0,
        "crash_then_right": "KeyError",
        "outage_then_right": 1,
        "outage_then_wrong_then_right": 0,
        "unittest_wrong_then_right": 0,
    }
