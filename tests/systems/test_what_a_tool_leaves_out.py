"""What a tool did not run, or did not write down, does not pass."""

import pytest

from oloproof_action.records import Decision, RunState
from oloproof_action.records.execution import Origin
from oloproof_action.systems.runners.tools import early_stop
from support.project import NO_REGRESSION, rule

TOOL = """
import json, os, sys
behaviour = json.load(open("behaviour.json"))
def test(n):
    outcome = "<skipped/>" if n >= 80 and not os.environ.get("TOKEN") else ""
    if n in behaviour.get("crash", ()):
        outcome = '<error message="RuntimeError: No module named judge_sdk"/>'
    asked = f'<property name="input" value="{os.getcwd()}/letters/{n}.txt"/>'
    return f'<testcase name="t{n}"><properties>{asked}</properties>{outcome}</testcase>'
open(sys.argv[1], "w").write(f"<testsuite>{''.join(map(test, range(100)))}</testsuite>")
sys.exit(*behaviour.get("exit", [0]))
"""


def configure(project, command="python checks/tool.py {output}", **system):
    system |= {"callable": None, "results": {"command": command}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["checks"])
    project.policy(NO_REGRESSION | {"metric": "pass"})
    project.commit()
    project.behave(touched=[1])


@pytest.fixture
def project(project):
    project.write("checks/tool.py", TOOL)
    return project


def test_tests_that_skip_for_want_of_a_secret_need_a_review_until_it_is_set(project):
    configure(project, optional_secrets=["TOKEN"])
    declined = rule(project.compare())
    assert (declined.decision, declined.reason) == (Decision.MANUAL_REVIEW, "tests_skipped")
    assert "20 tests were skipped while TOKEN was not set" in declined.explanation
    assert project.compare().evidence.spending.system_calls == 0
    project.environ["TOKEN"] = "a-made-up-token"
    result = project.compare()
    assert (result.decision, result.metrics["pass"].head.observed) == (Decision.PASS, 100)


@pytest.mark.parametrize("system", [{"optional_secrets": ["TOK*"]}, {"env": {"TOKEN": "${TOKEN:-}"}}])
def test_a_secret_may_be_named_by_a_pattern_or_handed_on_in_env(project, system):
    configure(project, **system)
    assert rule(project.compare()).reason == "tests_skipped"
    project.environ["TOKEN"] = "a-made-up-token"
    assert project.compare().decision is Decision.PASS


def test_a_checkouts_path_is_no_part_of_an_input(project):
    configure(project)
    result = project.compare()
    assert (result.decision, result.evidence.measurements.cases[0].input) == (Decision.PASS, "letters/0.txt")
    assert not any("differs" in notice for notice in result.notices)


def test_a_failure_of_the_head_that_its_file_leaves_out_needs_a_review(project):
    configure(project)
    project.behave(exit=[1])
    declined = rule(project.compare())
    assert (declined.decision, declined.reason) == (Decision.MANUAL_REVIEW, "failure_not_in_results")


def test_so_does_a_failure_of_both_sides_whose_files_show_none(project):
    project.behave(exit=[1])
    configure(project)
    project.behave(exit=[1], touched=[1])
    declined = rule(project.compare())
    assert (declined.decision, declined.reason) == (Decision.MANUAL_REVIEW, "failure_not_in_results")


def test_when_every_case_errors_the_run_gives_their_error(project):
    configure(project)
    project.behave(crash=range(100))
    result = project.compare()
    assert result.run_state is RunState.RUN_ERROR
    assert "100 of 100 say: RuntimeError: No module named judge_sdk" in result.problem.message


@pytest.mark.parametrize(("code", "origin"), [(1, Origin.UNKNOWN), (75, Origin.PROVIDER)])
def test_a_tool_can_declare_its_errors_an_outage(project, code, origin):
    configure(project)
    project.behave(crash=[3], exit=[code])
    judgments = project.compare().evidence.measurements.judgments
    assert {each.failure.origin for each in judgments if each.failure} == {origin}


NODE = "/a.js:1\nthrow e\n^\n\nTypeError: x is not a function\n    at main (/a.js:1:1)\n\nNode.js v20.19.0"
PYTHON = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\nKeyError: 1'


@pytest.mark.parametrize(
    ("code", "printed", "has_stopped"),
    [
        (1, NODE, True),
        (1, PYTHON, True),
        (2, "!!!!!! KeyboardInterrupt !!!!!!\n3 passed", True),
        (3, "INTERNALERROR> KeyError: 1\n3 passed", True),
        (137, "Killed", True),
        (1, f"{PYTHON}\n1 failed, 3 passed", False),
        (1, PYTHON.replace("KeyError", "AssertionError"), False),
        (100, "Failures: 3", False),
    ],
)
def test_a_tool_that_broke_off_is_told_from_one_whose_tests_failed(code, printed, has_stopped):
    assert (early_stop(code, printed) is not None) is has_stopped
