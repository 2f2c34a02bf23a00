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
    assert result.metrics["score"].fixed == ()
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
