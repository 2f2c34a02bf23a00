"""A change passes without a single call only if it leaves the system and its test alone."""

import pytest

from oloproof_action.gather.preparation import prepare
from support.project import NO_REGRESSION

SYSTEM = {"paths": ["app.py", "behaviour.json"]}
SUITE = {
    "suite_paths": ["checks"],
    "evaluators": [{"type": "python", "criterion": "label", "callable": "grader:grade"}],
}
GRADER = "def grade(case, output):\n    return output['label'] in open('accepted.txt').read()\n"

EDITS = {
    "system": lambda project: project.behave(wrong=[1]),
    "config": lambda project: project.config(SYSTEM, **SUITE, replicates=2),
    "policy": lambda project: project.policy(NO_REGRESSION | {"margin": 0.04}),
    "cases": lambda project: project.cases(101),
    "new grading file": lambda project: project.write("checks/more.txt", "strict"),
    "grader's data": lambda project: project.write("accepted.txt", "yes no"),
    "workflow": lambda project: project.write("flow.yml", "no gate"),
}


@pytest.fixture
def project(project):
    project.config(SYSTEM, **SUITE)
    project.write("grader.py", GRADER)
    project.write("accepted.txt", "yes")
    project.write("checks/rules.txt", "strict")
    project.write("flow.yml", "gate")
    project.commit()
    return project


def needs_calls(project):
    with prepare(project.request(workflow="flow.yml"), project.host) as prepared:
        return prepared.needs_calls


def test_an_edit_elsewhere_needs_no_call(project):
    project.write("README.md", "Words.")
    assert not needs_calls(project)


@pytest.mark.parametrize("edited", EDITS)
def test_an_edit_to_the_system_or_its_test_is_run(project, edited):
    EDITS[edited](project)
    assert needs_calls(project)
