"""An answer that reports its own error is a failure, and an honest answer is not."""

import pytest

from oloproof_action.records import Case, Origin
from oloproof_action.suite.config import Config
from oloproof_action.systems.failed_calls import reported_error
from support import replaying
from support.answers import FLOOR, failures


def reported(answer, expected=None, side="head", field=None):
    evaluator = {"type": "exact_match", "criterion": "right", "field": field}
    config = Config(dataset="cases.jsonl", system={"command": "answer"}, evaluators=[evaluator])
    return reported_error(answer, Case("c", input="question", expected=expected), config, side == "base")


@pytest.mark.parametrize(
    "flag", [{"errors": ["boom"]}, {"success": False}, {"ok": False}, {"status": "error"}, {"error": "x"}]
)
def test_a_flag_of_failure_is_not_graded(flag):
    assert reported(flag, "yes")
    assert reported({"label": "sorry", **flag}, {"label": "yes"}, field="label").origin is Origin.UNKNOWN


@pytest.mark.parametrize(
    ("answer", "expected", "field"),
    [
        ({"label": "no", "errors": [], "ok": True, "status": "done"}, {"label": "yes"}, None),
        ({"errors": ["no date"]}, {"errors": []}, None),
        ({"errors": ["no date"], "ok": False}, ["no name"], "errors"),
        ({"ok": False, "errors": ["no date"]}, {"ok": True}, None),
        ({"valid": False, "errors": ["no date"]}, True, "valid"),
        ({"status": "error"}, "error", "status"),
        ({"success": False, "reason": "sold out"}, {"reason": "sold out"}, None),
    ],
)
def test_what_the_suite_asks_about_or_expects_is_an_answer(answer, expected, field):
    assert reported(answer, expected, field=field) is None


def test_a_fallback_verdict_beside_a_flag_is_not_graded():
    assert reported({"valid": False, "success": False}, True, field="valid")


def test_a_quoted_outage_is_missing_only_on_the_base_and_unless_the_case_is_about_it():
    answer = {"text": "Sorry: Error code: 429 - slow down"}
    assert reported(answer, "yes", "base").origin is Origin.PROVIDER
    assert reported(answer, "yes", "head") is None
    assert reported(answer, "Error code: 429 means wait", "base") is None


def test_under_replay_an_answer_may_tell_of_an_outage_since_the_relay_sees_real_ones(project):
    with replaying.Model() as model:
        replaying.set_up(project, model, cases=3)
        source = "{'source': 'Over your quota, you get 429 Too Many Requests.'}"
        project.write("app.py", f"{replaying.APP}answer = lambda case: ask(str(case)) | {source}\n")
        project.commit()
        replaying.add_comment(project)
        for _ in ("with no store", "from the store"):
            result = project.compare()
            assert (result.evidence.base_problem, failures(result)) == (None, {})


def test_a_flagged_answer_is_asked_again_once_the_suite_grades_its_key(project):
    project.policy(FLOOR)
    project.cases(2)
    project.write("app.py", "answer = lambda case: {'label': ['yes', 'no'][case['n']], 'ok': not case['n']}")
    assert failures(project.run()) == {"c1": "reported failure"}
    assert project.run().evidence.spending.system_calls == 0
    project.cases(2, lambda n: {"expected": {"label": "yes", "ok": True}})
    assert failures(project.run()) == {}
