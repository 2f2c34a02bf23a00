"""A dataset's own names for its columns, and cells that are not what they seem."""

import re

import pytest
import yaml
from msgspec.structs import replace

from oloproof_action.errors import ConfigError
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.formats.columns import mapped
from oloproof_action.suite.formats.documents import read_config
from support.project import rule

COLUMNS = {"id": "Ticket No", "input.question": "Question", "expected": "Answer"}
TABLE = "Ticket No,Question,Answer,topic\n007,How long?,14,returns\n8,Hi,,greeting\n"
JSONL = (
    '{"Ticket No": "007", "Question": "How long?", "Answer": 14, "topic": "returns"}\n'
    '{"Ticket No": 8, "Question": "Hi", "topic": "greeting"}\n'
)
YAML = (
    "- {ticket_no: 007, question: 'How long?', answer: 14, topic: returns}\n"
    "- {ticket_no: 8, question: Hi, topic: greeting}\n"
)


def read(name, text, columns=None):
    return read_cases({name: text.encode()}, columns or {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", TABLE),
        ("c.csv", "Our cases;;;\n\n" + TABLE.replace(",", ";").replace("Question", " QUESTION ")),
        ("c.tsv", TABLE.replace(",", "\t")),
        ("c.csv", f"```csv\n{TABLE}```\n"),
        ("c.jsonl", JSONL),
        ("c.json", "[" + JSONL.replace("\n", ",", 1) + "]"),
        ("c.yaml", YAML),
    ],
    ids=range(7),
)
def test_columns_maps_every_format_alike(name, text):
    cases, notices = read(name, text, COLUMNS)
    assert [(case.id, case.input, case.expected, case.metadata) for case in cases] == [
        ("007", {"question": "How long?"}, 14, {"topic": "returns"}),
        ("8", {"question": "Hi"}, None, {"topic": "greeting"}),
    ]
    assert notices == []


def test_a_column_may_be_a_path_into_a_log_and_may_serve_twice():
    row = {"request": {"messages": [{"content": "Hi"}]}, "q": "a"}
    columns = {"input": "request.messages.0.content", "id": "q", "group_id": "q"}
    assert mapped(row, columns) == {"request": row["request"], "input": "Hi", "id": "a", "group_id": "a"}


def test_a_column_that_a_mapped_one_displaces_is_kept_and_never_stands_in():
    cases, _ = read("c.csv", "id,input,expected,Fixed\na,x,old,new\nb,y,old,\n", {"expected": "Fixed"})
    assert [(case.expected, case.metadata["expected"]) for case in cases] == [("new", "old"), (None, "old")]


def test_mapping_into_an_alias_changes_no_other_case():
    text = "- {id: a, input: &shared {tone: kind}, q: One}\n- {id: b, input: *shared, q: Two}\n"
    cases, _ = read("c.yaml", text, {"input.question": "q"})
    assert [case.input["question"] for case in cases] == ["One", "Two"]


@pytest.mark.parametrize(("name", "text"), [("c.csv", TABLE), ("c.jsonl", JSONL)], ids=["csv", "jsonl"])
@pytest.mark.parametrize("columns", [{"input": "Qestion"}, {"input": "Question", "expected": "Anser"}])
def test_a_misspelt_column_is_an_error(name, text, columns):
    with pytest.raises(ConfigError, match=r"(?i)'(Qestion|Anser)'.* Did you mean '(Question|Answer)'"):
        read(name, text, columns)


def test_a_mapping_that_is_the_wrong_way_round_is_an_error():
    with pytest.raises(ConfigError, match=r"oloproof\.yaml:2: .*a case's key comes first"):
        read_config(b"dataset: c.csv\ncolumns: {Question: input}\nsystem: {callable: 'a:b'}", "oloproof.yaml")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "question,answer\nHi,Hello\n"),
        ("c.csv", "Our cases\n\nTopic;Prompt;Ground Truth\nx;Hi;Hello\n"),
        ("c.csv", "id,What they ask?,ideal\na,Hi,Hello\n"),
        ("c.jsonl", '{"id": 1, "topic": "x", "user_input": "Hi", "reference": "Hello"}'),
    ],
    ids=range(4),
)
def test_the_mapping_that_an_error_suggests_works(name, text):
    with pytest.raises(ConfigError) as caught:
        read(name, text)
    suggested = yaml.safe_load(re.search("`(columns: .*)`", str(caught.value))[1])
    [case], _ = read(name, text, suggested["columns"])
    assert (case.input, case.expected) == ("Hi", "Hello")


@pytest.mark.parametrize("key", ["ideal", "expected_output", "expectedOutput", "Ground Truth", "__expected"])
def test_another_tools_key_for_the_reference_is_pointed_out_once(key):
    rows = [
        f'{{"id": {n}, "input": 1, "{key}": "a"{more}}}' for n, more in enumerate([', "expected": 1', "", ""])
    ]
    _, [notice] = read("c.jsonl", "\n".join(rows))
    assert notice.startswith(f"c.jsonl:2: '{key}' is kept as metadata")
    assert f"`columns: {{expected: {key}}}`" in notice


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ('"1,250.75"', "read as text"),
        ('"1.250,75"', "read as text"),
        ("1 250 000", "read as text"),
        ("１２５０", "read as text"),
        ("#DIV/0!", "a spreadsheet's error"),
        ("#N/A", "a spreadsheet's error"),
    ],
)
def test_an_expectation_that_a_spreadsheet_garbled_gets_a_notice(cell, words):
    _, [notice] = read("c.csv", f"id,input,expected\na,x,12\nb,y,{cell}\n")
    assert notice.startswith(f"c.csv:3: expected is '{cell.strip(chr(34))}'")
    assert words in notice


@pytest.mark.parametrize("header", ["input", "input,topic"])
def test_a_quoted_cell_may_hold_a_markdown_table_or_a_code_fence(header):
    cell = "Sum this:\n| id | input | expected |\n|---|---|---|\n| 1 | a | b |\n```csv\nid,input\n```\nThanks"
    [case], _ = read("c.csv", f'{header}\n"{cell}"\n')
    assert case.input == cell


def test_a_markdown_table_has_no_case_for_its_rule():
    [case], _ = read("c.csv", "| id | input |\n|:---|---|\n| a | Hi |\n")
    assert replace(case, line=2) == read("c.csv", "id,input\na,Hi\n")[0][0]


def test_mapping_another_column_to_the_expectation_needs_a_review(project):
    project.write(
        "own.jsonl", '{"id": "a", "input": {"n": 1}, "strict": {"label": "no"}, "easy": {"label": "yes"}}'
    )
    project.config(dataset="own.jsonl", columns={"expected": "strict"})
    project.commit()
    project.config(dataset="own.jsonl", columns={"expected": "easy"})
    assert "case a" in rule(project.compare(), "suite-changes").items[0]
