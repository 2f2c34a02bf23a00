import pytest

from oloproof_action.records import Decision, RunState
from support.project import NO_REGRESSION, rule

TOOL = """
import json, os, sys
sys.path.insert(0, ".")
import app
rows = ["case_id,score"]
for n in range(int(open("checks/count").read())):
    try:
        rows.append(f"c{n},{int(app.answer({'n': n})['label'] in open('checks/accepted').read())}")
    except ConnectionError:
        rows.append(f"c{n},")
open(sys.argv[1], "w").write("\\n".join(rows))
sys.exit(1)
"""


@pytest.fixture
def project(project):
    for name, content in {"tool.py": TOOL, "accepted": "yes", "count": "100"}.items():
        project.write(f"checks/{name}", content)
    system = {"callable": None, "results": {"command": "python checks/tool.py {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["checks"])
    project.policy(NO_REGRESSION | {"metric": "score"})
    return project


def test_a_tools_file_is_a_result_whatever_its_exit_code_and_is_reused(project):
    project.commit()
    project.behave(wrong=range(30))
    first, second = project.compare(), project.compare()
    assert (first.decision, len(first.metrics["score"].regressed)) == (Decision.FAIL, 30)
    assert (first.evidence.spending.system_calls, second.evidence.spending.system_calls) == (2, 0)
    assert second.rules == first.rules


def test_a_loosened_assertion_cannot_pose_as_a_fix(project):
    project.behave(wrong=range(30))
    project.commit()
    project.write("checks/accepted", "yes no")
    result = project.compare()
    assert not result.metrics["score"].fixed
    assert rule(result, "suite-changes").items == ("grading file checks/accepted edited",)


def test_a_rerun_fills_only_the_gaps(project):
    project.commit()
    project.behave(outage=range(5))
    project.outage(True)
    assert project.compare().metrics["score"].head.missing == 5
    project.outage(False)
    result = project.compare(reruns=1)
    assert (result.decision, result.look, result.evidence.spending.system_calls) == (Decision.PASS, 0, 1)


def test_a_rerun_pools_whole_runs(project):
    project.commit()
    project.behave(wrong=range(3))
    result = project.compare(reruns=1)
    assert (result.evidence.measurements.looks, result.evidence.spending.system_calls) == ((1, 4), 8)


def test_a_tool_that_writes_nothing_is_a_run_error(project):
    project.commit()
    project.write("app.py", "import absent")
    result = project.compare()
    assert result.run_state is RunState.RUN_ERROR and "No module named 'absent'" in result.problem.detail


STOPS = """
import sys
sys.path.insert(0, ".")
import app
with open(sys.argv[1], "w") as file:
    print("case_id,score", file=file)
    for n in range(100):
        print(f"c{n},{int(app.answer({'n': n})['label'] == 'yes')}", file=file)
"""


def test_cases_that_a_crashed_tool_never_reached_are_missing_until_a_rerun(project):
    project.write("checks/tool.py", STOPS)
    project.commit()
    project.behave(outage=[80])
    project.outage(True)
    result = project.compare()
    assert [(each.id, each.rerun_could_help) for each in result.rules] == [("no-regression", True)]
    assert "20 cases are missing (tool stopped early)" in rule(result).explanation
    project.outage(False)
    result = project.compare(reruns=1)
    assert (result.decision, result.evidence.spending.system_calls) == (Decision.PASS, 1)


def test_a_tool_that_a_code_error_stopped_is_not_run_again(project):
    project.write("checks/tool.py", STOPS)
    project.commit()
    project.behave(crash=[80])
    assert not rule(project.compare()).rerun_could_help


def test_what_broke_before_both_sides_stopped_still_fails(project):
    project.write("checks/tool.py", STOPS)
    project.policy(NO_REGRESSION | {"metric": "score"}, critical={"ids": ["c0"]})
    project.behave(crash=[80])
    project.commit()
    project.behave(crash=[80], wrong=range(40))
    assert [each.decision for each in project.compare().rules] == [Decision.FAIL] * 2


def test_a_tool_that_gives_up_on_both_sides_cannot_pass(project):
    test = "import app, pytest\n@pytest.mark.parametrize('n', range(100))\ndef test_case(n):\n"
    project.write("checks/test_all.py", f"{test}    assert app.answer({{'n': n}})['label'] == 'yes'")
    system = {"callable": None, "results": {"command": "python -m pytest checks -x --junitxml {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["checks"])
    project.policy(NO_REGRESSION | {"metric": "pass"})
    project.behave(wrong=[79])
    project.commit()
    project.behave(wrong=range(79, 100))
    result = project.compare()
    assert (result.decision, rule(result).reason) == (Decision.MANUAL_REVIEW, "tool_stopped_early")


def test_a_changed_command_is_pointed_out(project):
    project.commit()
    system = {"callable": None, "results": {"command": "python checks/tool.py {output} --lenient"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["checks"])
    assert any("command changed" in notice for notice in project.compare().notices)
