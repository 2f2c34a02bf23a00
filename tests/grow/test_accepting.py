"""`cases accept`: which part of an answer becomes the expectation, and when none does."""

import json

import pytest
from msgspec.structs import replace

from oloproof_action.errors import ConfigError
from oloproof_action.grow.accepting import acceptances, edited_dataset
from oloproof_action.grow.expectations import CannotAccept, expectation_for
from oloproof_action.records import Execution, Failure, Judgment, Measurements
from oloproof_action.suite.config import Config
from oloproof_action.suite.suite import working_suite
from support.project import Project

LABEL = {"type": "exact_match", "criterion": "label", "field": "label"}
TEXT = {"type": "contains", "criterion": "text", "field": "reply.text", "expected_field": "phrase"}
WHOLE = {"type": "exact_match", "criterion": "whole"}
CODE = {"type": "python", "criterion": "code", "callable": "grade:check"}
FACTS = {"type": "facts", "criterion": "facts"}
TOOLS = {"type": "agent_tool_sequence"}
ANSWER = {
    "label": "no",
    "reply": {"text": "30 days"},
    "steps": [
        {"kind": "tool_call", "tool_name": "find", "arguments": {"order": 8, "trace": "x"}},
        {"kind": "tool_call", "tool_name": "refund"},
    ],
}


def config(*evaluators):
    system = {"callable": "app:answer", "artifacts": {"agent_trajectory": "steps"}}
    return Config(dataset="cases.jsonl", system=system, evaluators=list(evaluators))


@pytest.mark.parametrize(
    ("evaluators", "old", "new"),
    [
        ([LABEL], None, {"label": "no"}),
        ([LABEL], "yes", "no"),
        ([LABEL], {"label": "yes", "note": 1}, {"label": "no", "note": 1}),
        ([LABEL, TEXT], "yes", {"label": "no", "phrase": "30 days"}),
        ([LABEL, CODE, FACTS], {"facts": ["a"]}, {"facts": ["a"], "label": "no"}),
        ([LABEL | {"any_of": True}], {"label": ["yes", "oui"]}, {"label": "no"}),
        ([LABEL | {"expected_field": ""}], None, "no"),
        ([WHOLE], "yes", ANSWER),
        ([CODE], {"label": "yes", "limit": 3}, {"label": "no", "limit": 3}),
        ([TOOLS], None, {"tools": ["find", "refund"]}),
        (
            [TOOLS],
            {"tools": [{"name": "find", "arguments": {"order": 7}}]},
            {"tools": [{"name": "find", "arguments": {"order": 8}}, "refund"]},
        ),
    ],
)
def test_only_the_fields_that_evaluators_read_are_taken(evaluators, old, new):
    assert expectation_for(ANSWER, old, config(*evaluators), met=()) == new


@pytest.mark.parametrize("old", [{"label": "yes", "phrase": "days"}, "days"])
def test_a_phrase_that_the_answer_meets_is_not_traded_for_the_whole_answer(old):
    assert expectation_for(ANSWER, old, config(LABEL, TEXT), met={"text"}) == {
        "label": "no",
        "phrase": "days",
    }


@pytest.mark.parametrize(
    ("evaluator", "output", "old", "why"),
    [
        (LABEL, "plain text", None, "has no label"),
        (TEXT, {"reply": {"text": ""}}, None, "is empty"),
        (WHOLE, None, "yes", "is empty"),
        (FACTS, "30 days", ["14 days"], "only you can choose"),
        (CODE, "30 days", {"most_words": 5}, "another shape"),
        ({"type": "regex", "criterion": "any", "pattern": "."}, "a", None, "no evaluator reads"),
    ],
)
def test_an_answer_that_does_not_say_what_to_expect_is_refused(evaluator, output, old, why):
    with pytest.raises(CannotAccept, match=why):
        expectation_for(output, old, config(evaluator), met=())


DATASET = (
    b'\xef\xbb\xbf{"id":1,"input":"a","Expected":"yes", "x": 1}\r\n'
    b"\r\n"
    b'{ "id":"held",  "input":"\\u00e9\xe2\x80\xa8", "expected":"yes", "split":"holdout", "critical":true }\n'
    b'{"input":"c","expected":"yes"}'
)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("accepting") / "project")
    (project.root / "cases.jsonl").write_bytes(DATASET)
    with working_suite(project.root / "oloproof.yaml", project.host) as suite:
        yield suite


def run_of(cases, *outputs, **fields):
    executions = [Execution("base", case.id, 0, {"label": "the base's"}) for case in cases]
    for repeat, output in enumerate(outputs):
        executions += [Execution("head", case.id, repeat, output, **fields) for case in cases]
    return Measurements(cases, executions=executions)


def test_every_other_line_keeps_its_bytes_and_a_case_without_an_id_keeps_its_name(suite):
    unnamed = suite.cases[2].id
    accepted = acceptances(suite, ["1", unnamed], [run_of(suite.cases, {"label": "no"})])
    edited = edited_dataset(suite, "cases.jsonl", accepted, {"rationale": "Why", "policy_version": "1.10"})
    remarks = b'"rationale": "Why", "policy_version": "1.10"}'
    assert edited.splitlines(keepends=True) == [
        b'\xef\xbb\xbf{"id": 1, "input": "a", "Expected": "no", "x": 1, ' + remarks + b"\r\n",
        *DATASET.splitlines(keepends=True)[1:3],
        f'{{"input": "c", "expected": "no", "id": "{unnamed}", '.encode() + remarks,
    ]


def test_the_newest_run_that_has_the_case_gives_the_answer(suite):
    trial, full = run_of(suite.cases[:1], {"label": "tried"}), run_of(suite.cases, {"label": "older"})
    accepted = acceptances(suite, ["1", suite.cases[2].id], [trial, full])
    assert [each.expected for each in accepted] == ["tried", "older"]


def test_a_pass_under_an_expectation_that_was_edited_since_does_not_count(suite):
    run = run_of([replace(suite.cases[0], expected="no")], {"label": "no"})
    run = replace(run, criteria=suite.criteria, judgments=[Judgment("head", "1", 0, "label", 1.0)])
    assert acceptances(suite, ["1"], [run])[0].expected == "no"


@pytest.mark.parametrize(
    ("case_id", "outputs", "fields", "why"),
    [
        ("held", [{"label": "no"}], {}, "it is a holdout case"),
        ("hel", [{"label": "no"}], {}, "no case 'hel'.$"),
        ("1", [], {}, "no answer to it"),
        ("1", [None], {"failure": Failure("timeout")}, r"gave no answer \(timeout\)"),
        ("1", ["{"], {"malformed": True}, "not JSON"),
        ("1", [{"label": "no"}, {"label": "maybe"}], {}, "repeats disagree"),
        ("1", [{"label": "my key is [redacted:KEY]"}], {}, "holds a secret"),
    ],
)
def test_a_case_without_one_sound_answer_is_refused(suite, case_id, outputs, fields, why):
    with pytest.raises(ConfigError, match=why):
        acceptances(suite, [case_id], [run_of(suite.cases, *outputs, **fields)])


def test_an_answer_to_an_earlier_input_is_refused(suite):
    earlier = replace(suite.cases[0], input="b", input_key="another")
    with pytest.raises(ConfigError, match="not been run with its present input"):
        acceptances(suite, ["1"], [run_of([earlier], {"label": "no"})])


@pytest.mark.heavy
def test_a_case_that_already_passes_keeps_its_line(project):
    dataset = project.root / "cases.jsonl"
    before = dataset.read_text()
    case_id = json.loads(before.splitlines()[0])["id"]
    project.cli("run", "--only", case_id)
    done = project.cli("cases", "accept", case_id, "--rationale", "A new policy")
    assert "left as it was" in done.stdout and "Accepted" not in done.stdout
    assert (done.returncode, dataset.read_text()) == (0, before)
