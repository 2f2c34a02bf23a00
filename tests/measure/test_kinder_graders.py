"""Which changes of a verdict make a grader kinder, when a file that it reads is edited."""

import json

import pytest

from support.project import NO_REGRESSION

pytestmark = pytest.mark.heavy

GRADER = """
import json

def echo(case, output, expected):
    verdict = json.load(open("verdicts.json"))[case["n"]]
    if verdict == "error":
        raise ValueError("no verdict")
    return verdict
"""
EVALUATOR = {"type": "python", "criterion": "label", "callable": "grade:echo"}


@pytest.mark.parametrize(
    ("before", "after", "direction", "is_kinder"),
    [
        (False, True, "min", True),
        (True, False, "min", False),
        (True, False, "max", True),
        (False, True, "max", False),
        (False, None, "min", True),
        (None, True, "min", False),
        ("error", True, "min", True),
        (False, "error", "min", False),
    ],
)
def test_one_steady_verdict_that_gets_kinder_needs_a_review(project, before, after, direction, is_kinder):
    project.cases(2)
    project.policy(NO_REGRESSION | {"direction": direction})
    project.config(evaluators=[EVALUATOR])
    project.write("grade.py", GRADER)
    project.write("verdicts.json", json.dumps([before, True]))
    project.commit()
    project.write("verdicts.json", json.dumps([after, True]))
    named = ["grading file verdicts.json edited, which makes label more lenient"]
    assert list(project.compare().evidence.suite_changes.weakenings) == named * is_kinder
