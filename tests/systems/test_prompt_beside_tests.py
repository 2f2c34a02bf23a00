"""A `results` system whose prompt shares a file with its tests."""

import json

import pytest

from oloproof_action.records import Decision, Reason
from support.project import NO_REGRESSION, rule

# It writes what promptfoo would for a provider that echoes the prompt, into a folder, as DeepEval does.
TOOL = """
import json, os, sys
config = json.load(open("config.json"))
check = {"type": "contains", "value": config["expected"]}
results = [
    {"testCase": {"vars": {"n": n}, "assert": [check]}, "success": check["value"] in config["prompt"]}
    for n in range(80)
]
os.mkdir(sys.argv[1])
open(f"{sys.argv[1]}/.lock", "w")
json.dump(results, open(f"{sys.argv[1]}/run.json", "w"))
"""


def configure(project, own_copy):
    results = {"command": "python tool.py {output}", "own_copy": own_copy}
    suite_paths = ["tool.py", "config.json"]
    project.config(
        {"callable": None, "results": results}, dataset=None, evaluators=None, suite_paths=suite_paths
    )


def write_tests(project, prompt="good", expected="good"):
    project.write("config.json", json.dumps({"prompt": prompt, "expected": expected}))


@pytest.fixture
def project(project):
    project.write("tool.py", TOOL)
    write_tests(project)
    project.policy(NO_REGRESSION | {"metric": "pass"})
    return project


def test_each_side_runs_its_own_prompt_and_only_an_edited_grader_needs_a_review(project):
    configure(project, ["config.json"])
    project.commit()
    write_tests(project, prompt="bad")
    result = project.compare()
    assert [(each.id, each.decision) for each in result.rules] == [("no-regression", Decision.FAIL)]
    assert (result.metrics["pass"].base.estimate, result.metrics["pass"].head.estimate) == (1, 0)

    write_tests(project, prompt="bad", expected="")
    result = project.compare()
    assert rule(result, "suite-changes").decision is Decision.MANUAL_REVIEW
    assert result.evidence.spending.system_calls == 1


def test_a_base_that_would_run_the_heads_prompt_has_no_number_and_is_not_called_unchanged(project):
    configure(project, [])
    project.commit()
    write_tests(project, prompt="bad")
    result = project.compare()
    assert (result.metrics["pass"].base, result.evidence.subject.system_unchanged) == (None, False)
    assert rule(result).reason is Reason.NO_BASELINE
    assert "own_copy" in rule(result).remedy


def test_giving_each_side_its_own_tests_needs_a_review(project):
    configure(project, [])
    project.commit()
    configure(project, ["tool.py"])
    assert rule(project.compare(), "suite-changes").items == ("each side now runs its own copy of tool.py",)
