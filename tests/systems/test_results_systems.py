import sqlite3
from contextlib import closing

import pytest

from oloproof_action.records import Decision, Drawn, RunState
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
sys.exit(any(not row.endswith(",1") for row in rows[1:]))
"""


def configure(project, **keys):
    system = {"callable": None, "results": {"command": "python checks/tool.py {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["checks"], **keys)


@pytest.fixture
def project(project):
    for name, content in {"tool.py": TOOL, "accepted": "yes", "count": "100"}.items():
        project.write(f"checks/{name}", content)
    configure(project)
    project.policy(NO_REGRESSION | {"metric": "score"})
    return project


def test_a_tools_file_is_a_result_though_its_failures_set_its_exit_code_and_is_reused(project):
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
    assert (result.decision, result.rerun, result.evidence.spending.system_calls) == (Decision.PASS, 0, 1)


def test_a_rerun_pools_whole_runs(project):
    project.commit()
    project.behave(wrong=range(3))
    result = project.compare(reruns=1)
    assert (result.evidence.measurements.draws, result.evidence.spending.system_calls) == (
        [Drawn(1), Drawn(4, rerun=1)],
        8,
    )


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


@pytest.mark.heavy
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
    assert [each.decision for each in project.compare().rules] == [Decision.FAIL, Decision.MANUAL_REVIEW]


@pytest.mark.heavy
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


def test_a_changed_command_needs_a_review(project):
    project.commit()
    system = {"callable": None, "results": {"command": "python checks/tool.py {output} --lenient"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["checks"])
    result = project.compare()
    assert (result.decision, result.blocking[0].id) == (Decision.MANUAL_REVIEW, "suite-changes")
    assert result.blocking[0].items[0].startswith("system.results.command changed")


def test_an_edited_expectation_cannot_pay_for_a_regression(project):
    project.write("checks/tool.py", TOOL.replace("in open('checks/accepted').read()", "== expected(n)"))
    expectations = "expected = lambda n: 'no' if n < {} else 'yes'\n"
    tool = (project.root / "checks/tool.py").read_text()
    project.write("checks/tool.py", expectations.format(0) + tool)
    project.commit()
    project.write("checks/tool.py", expectations.format(40) + tool)
    project.behave(wrong=[*range(40), *range(90, 100)])
    result = project.compare()
    assert (rule(result).decision, rule(result).reason) == (Decision.MANUAL_REVIEW, "suite_changed")
    assert "10 cases score worse" in rule(result).explanation
    assert (
        "The 40 cases that score better may do so only because of the edit to checks/tool.py."
        in result.notices
    )


def test_a_new_file_of_tests_needs_a_review_only_beside_a_change_to_the_system(project):
    project.commit()
    project.write("checks/conftest.py", "")
    assert project.compare().decision is Decision.PASS
    project.behave(wrong=[100])
    [item] = rule(project.compare(), "suite-changes").items
    assert item.startswith("grading file checks/conftest.py added")


@pytest.mark.parametrize(
    ("link", "target", "suite_path"),
    [("checks/accepted", "../kept/accepted", "checks"), ("checks", "kept", "checks/*")],
)
def test_a_file_that_suite_paths_reaches_through_a_link_grades_both_sides(project, link, target, suite_path):
    (project.root / "kept").mkdir()
    (project.root / link).rename(project.root / link.replace("checks", "kept"))
    (project.root / link).symlink_to(target)
    system = {"callable": None, "results": {"command": "python checks/tool.py {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=[suite_path])
    project.behave(wrong=range(30))
    project.commit()
    project.write("kept/accepted", "yes no")
    project.behave(wrong=range(60))
    result = project.compare()
    assert not result.metrics["score"].fixed
    assert rule(result, "suite-changes").items == ("grading file kept/accepted edited",)


def test_the_next_run_makes_up_for_an_outage_and_keeps_every_other_answer(project):
    tool = TOOL.replace('"case_id,score"', '"case_id,score,error"').replace(
        'f"c{n},")', 'f"c{n},,ConnectionError")'
    )
    project.write("checks/tool.py", tool.replace("{'n': n}", "{'n': n, 'seed': os.getpid()}"))
    project.policy({"id": "floor", "metric": "score", "min": 0.1})
    project.behave(outage=range(5), coin=range(5, 100))
    project.outage(True)
    during = project.run()
    project.outage(False)
    after = project.run()
    assert [each.metrics["score"].head.missing for each in (during, after)] == [5, 0]
    assert after.metrics["score"].failing == during.metrics["score"].failing
    assert [each.evidence.spending.system_calls for each in (after, project.run())] == [1, 0]


def test_a_run_that_has_lost_one_answer_is_made_again(project):
    project.policy({"id": "floor", "metric": "score", "min": 0.1})
    project.run()
    with closing(sqlite3.connect(project.root / ".oloproof-action/store.sqlite")) as db, db:
        assert db.execute("DELETE FROM entries WHERE key = '0/c7'").rowcount == 1
    result = project.run()
    assert (result.evidence.spending.system_calls, result.metrics["score"].head.observed) == (1, 100)


@pytest.mark.parametrize(
    ("calls", "state", "decision"),
    [(1, RunState.PARTIAL, None), (3, RunState.COMPLETE, Decision.INSUFFICIENT_EVIDENCE)],
)
def test_a_budget_may_end_a_tools_later_looks_but_not_its_first_runs(project, calls, state, decision):
    configure(project, budget={"calls": calls})
    project.write("checks/count", "50")
    project.policy(NO_REGRESSION | {"metric": "score", "over": "suite"})
    project.commit()
    project.behave(edited=[1])
    result = project.compare()
    assert (result.run_state, result.decision, result.evidence.base_stop) == (state, decision, None)


TWO_EPOCHS = """
import json, sys, app
with open(sys.argv[1], "w") as file:
    for repeat in app.BEHAVIOUR.get("epochs", range(2)):
        for n in range(20):
            row = {"case_id": f"c{n}", "repeat": repeat, "score": app.answer({"n": n})["label"] == "yes"}
            print(json.dumps(row), file=file)
"""


@pytest.mark.heavy
def test_a_tool_that_repeats_each_case_itself_is_run_that_much_less(project):
    project.write("checks/tool.py", "import sys; sys.path.insert(0, '.')" + TWO_EPOCHS)
    project.policy(NO_REGRESSION | {"metric": "score", "over": "suite"})
    project.commit()
    project.behave(touched=[1])
    result = project.compare()
    assert (result.decision, result.evidence.measurements.repeats) == (Decision.PASS, 8)
    assert result.evidence.spending.system_calls == 2 * 4


@pytest.mark.heavy
def test_runs_with_fewer_epochs_than_the_other_sides_leave_gaps_and_overwrite_nothing(project):
    project.write("checks/tool.py", "import sys; sys.path.insert(0, '.')" + TWO_EPOCHS)
    project.commit()
    project.behave(epochs=[0])
    measured = project.compare(reruns=1).evidence.measurements
    places = [(each.side, each.case_id, each.repeat) for each in measured.judgments]
    assert len(set(places)) == len(places) == 2 * 20 * measured.repeats
    assert all(each.score == 1 for each in measured.judgments if each.side == "base")


def test_a_rule_on_a_score_that_the_tool_does_not_write_is_a_config_error(project):
    project.policy({"id": "floor", "metric": "scores", "min": 0.5})
    result = project.run()
    assert result.run_state is RunState.CONFIG_ERROR and "scores" in result.problem.message
