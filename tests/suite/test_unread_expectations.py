"""A suite that has expectations and grades only the form of answers is told so."""

import json

import pytest

from oloproof_action.records import Case
from oloproof_action.suite.checks import unread_expectations
from oloproof_action.suite.formats.documents import read_config

ANY_ANSWER = {"type": "regex", "criterion": "label", "pattern": r"\S"}
RIGHT_ANSWER = {"type": "exact_match", "criterion": "correct"}


@pytest.mark.parametrize(
    ("evaluators", "expected", "notices"),
    [([ANY_ANSWER], "refund", 1), ([ANY_ANSWER], None, 0), ([ANY_ANSWER, RIGHT_ANSWER], "refund", 0)],
)
def test_only_an_expectation_that_nothing_reads_gets_a_notice(evaluators, expected, notices):
    written = {"dataset": "cases.jsonl", "system": {"callable": "app:answer"}, "evaluators": evaluators}
    config = read_config(json.dumps(written).encode(), "oloproof.yaml").value
    assert len(unread_expectations(config, [Case("a", "Hello", expected=expected)])) == notices


@pytest.mark.heavy
def test_the_report_says_that_a_wrong_answer_passes(project):
    project.config(evaluators=[ANY_ANSWER])
    project.policy({"id": "floor", "metric": "label", "min": 0.5})
    assert "No evaluator reads the cases' `expected`" in project.cli("run").stdout
