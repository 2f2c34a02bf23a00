import json
import unicodedata

import pytest
from msgspec.structs import replace

from oloproof_action.base.values import digest
from oloproof_action.errors import ConfigError
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite import cases as module
from oloproof_action.suite.cases import read_cases

ROWS = [
    {
        "id": "007",
        "input": {"question": "Café,\nplease", "amount": 12.5},
        "expected": {"label": "no", "days": 14},
        "critical": True,
        "policy_version": "1.10",
        "metadata": {"category": "São Paulo"},
    },
    {"id": "b", "input": {"question": "Hi", "amount": 3}, "expected": {"label": "007"}},
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
HEADER = "id,input.question,input.amount,expected.label,expected.days,critical,policy_version,category\n"
BODY = '007,"Café,\nplease",12.5,no,14,TRUE,1.10,São Paulo\nb,Hi,3,007,,,,\n'
YAML = """\
cases:
  - id: 007
    input: {question: "Café,\\nplease", amount: 12.5}
    expected: {label: no, days: 14}
    critical: yes
    policy_version: 1.10
    category: São Paulo
  - {id: b, input: {question: Hi, amount: 3}, expected: {label: 007}}
"""


def read(name, text):
    return read_cases({name: text.encode()})


def separated(separator):
    return (HEADER + BODY).replace(",", separator).replace(f"Café{separator}", "Café,")


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("c.jsonl", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n"), [2, 4]),
        ("c.jsonl", JSONL.replace('"critical"', '"Critical"').replace("\n", "\r"), [1, 2]),
        ("c.json", "[\n" + JSONL.replace("\n", ",\n\n", 1) + "]", [2, 4]),
        ("c.json", '{"cases": [' + JSONL.replace("\n", ",\n", 1) + "]}", [1, 2]),
        ("c.yaml", YAML, [2, 8]),
        ("c.csv", HEADER + BODY, [2, 4]),
        ("c.CSV", "\ufeff" + (HEADER + BODY).replace("\n", "\r\n"), [2, 4]),
        ("c.csv", "Our cases, by id,,\n\n" + HEADER + ",,,\n" + BODY + ",,,\n", [5, 7]),
        ("c.csv", HEADER.upper() + BODY, [2, 4]),
        ("c.csv", HEADER.title().replace(",", " , ").replace("_", " ") + BODY.replace("Hi", " Hi "), [2, 4]),
        ("c.csv", unicodedata.normalize("NFD", HEADER + BODY), [2, 4]),
        ("c.csv", "sep=;\n" + separated(";").replace("12.5", "12,5"), [3, 5]),
        ("c.tsv", separated("\t"), [2, 4]),
    ],
    ids=range(13),
)
def test_every_format_gives_the_same_cases(name, text, lines):
    cases, notices = read(name, text)
    plain = [replace(case, file=None, line=None) for case in read("c.jsonl", JSONL)[0]]
    assert [replace(case, file=None, line=None, untyped=False) for case in cases] == plain
    assert [(case.file, case.line) for case in cases] == [(name, line) for line in lines]
    assert (cases[0].id, cases[0].critical, cases[0].input_key) == ("007", True, digest(ROWS[0]["input"]))
    assert cases[0].untyped == name.lower().endswith("sv")
    assert notices == []


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("c.jsonl", JSONL + '{"id": "b", "input": 1}', 3, "duplicate id 'b', first used at c.jsonl:2"),
        ("c.jsonl", "\n \n", 1, "empty"),
        ("c.jsonl", JSONL + '{"id": "c", "input": }', 3, "not valid JSON"),
        ("c.jsonl", JSONL + '// {"id": "c", "input": 1}', 3, "JSON has no comments"),
        ("c.jsonl", JSONL + '{"id": "c", "input": NaN}', 3, "NaN"),
        ("c.jsonl", '{"id": "crème brûlée", "input": NaN}', 1, "NaN"),
        ("c.jsonl", '{"id": "c", "input": -Infinity}', 1, "Infinity"),
        ("c.jsonl", '{"id": "c", "input": [1e999]}', 1, "too large"),
        ("c.jsonl", f'{{"id": "c", "input": {"9" * 400}.5}}', 1, "too large"),
        ("c.jsonl", '{"id": "c", "input": "\\ud800"}', 1, "half of a character"),
        ("c.jsonl", '{"input": ' + "[" * 150 + "]" * 150 + "}", 1, "levels deep"),
        ("c.jsonl", '{"input": ' + "[" * 100_000, 1, "levels deep"),
        ("c.jsonl", '{"input": "' + "x" * 10_000_001 + '"}', 1, "over the limit of 10 MB"),
        ("c.jsonl", '{"id": "c", "question": "Hi"}', 1, "'input' is missing: add it. This case has id, q"),
        ("c.jsonl", '{"input": 1, "critical": "maybe"}', 1, "write true or false"),
        ("c.jsonl", '{"input": 1, "split": "held-out"}', 1, "write holdout"),
        ("c.jsonl", '{"input": 1, "metadata": []}', 1, "metadata should hold"),
        ("c.jsonl", '{"input": 1, "critcal": true}', 1, "'critcal' is a misspelt 'critical'"),
        ("c.csv", "id,input,expetced.label\na,b,c\n", 2, "misspelt 'expected'"),
        ("c.csv", "id;input;expected\na;x;2,5\nb;y;1.200\n", 3, "ambiguous: write 1,200 or 1200"),
        ("c.jsonl", '"Hi"', 1, "a case is an object"),
        ("c.jsonl", json.dumps(ROWS, indent=1), 1, "use .json"),
        ("c.jsonl", "version https://git-lfs.github.com/spec/v1\n", 1, "LFS"),
        ("c.json", '{"id": "a"}', 1, "a list of cases"),
        ("c.json", '{"cases": [{"input": 1}],\n"cases": [{"input": 2}]}', 1, "'cases' is set twice"),
        ("c.jsonl", JSONL + '{"input": 1, "expected": "a", "expected": "b"}', 3, "'expected' is set twice"),
        ("c.yaml", "- {id: a, input: 1}\n- {id: b}\n", 2, "'input' is missing"),
        ("c.csv", HEADER, 1, "empty"),
        ("c.csv", "a,b\n1,2\n", 1, "add a header, such as id,input"),
        ("c.csv", "id,input\na,Hi, there\n", 2, "more cells than the header"),
        ("c.csv", 'id,input\na,"Hi\nb,Ho\n', 2, "close every quote"),
        ("c.csv", "id,input,ID\na,b,c\n", 1, "two columns are called 'id'"),
        ("c.csv", "id,input,input.q\na,b,c\n", 2, "fill the same field"),
        ("c.csv", "id,input\n,(text)\na,b\n", 2, "no id"),
        ("c.csv", "id,input\na,1\nb,2\nTotal,3\n", 4, "looks like a summary"),
        ("c.xlsx", "PK", None, "save its sheet as CSV"),
        ("c.txt", "Hi", None, "export it"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_names_its_line_and_fix(name, text, line, words):
    with pytest.raises(ConfigError) as caught:
        read(name, text)
    assert (caught.value.file, caught.value.line) == (name, line)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "header", ["input,expected,topic", "input,answer,topic,,", "Our cases\nInput,Expected,Topic"]
)
def test_a_row_of_data_that_holds_column_names_is_not_the_header(header):
    cases, _ = read("c.csv", f"{header}\na,b,c\nd,e,f\ninput,critical,source\ng,h,i\n")
    assert [case.input for case in cases] == ["a", "d", "input", "g"]


def test_several_files_share_one_set_of_ids():
    files = {"a.jsonl": JSONL.encode(), "b.csv": b"id,input\nc,Hi\n"}
    assert [case.id for case in read_cases(files)[0]] == ["007", "b", "c"]
    with pytest.raises(ConfigError, match=r"b\.csv:2: duplicate id 'b', first used at a\.jsonl:2"):
        read_cases(files | {"b.csv": b"id,input\nb,Hi\n"})


def test_another_split_counts_and_is_shown_like_any_case():
    [case], _ = read("c.jsonl", '{"id": "a", "input": 1, "split": "Test"}')
    assert (case.slice_value("split"), case.enters_intervals, is_hidden(case)) == ("test", True, False)


def test_too_many_cases(monkeypatch):
    monkeypatch.setattr(module, "MAX_CASES", 1)
    with pytest.raises(ConfigError, match="at most 1 cases"):
        read("c.jsonl", JSONL)


def test_a_near_miss_is_kept_and_noticed_once():
    text = "".join(f'{{"id": {n}, "input": 1, "is_critical": true, "topic": "a"}}\n' for n in range(3))
    cases, notices = read("c.jsonl", text)
    assert (cases[0].id, cases[0].critical) == ("0", False)
    assert cases[0].metadata == {"is_critical": True, "topic": "a"}
    assert notices == ["c.jsonl:1: 'is_critical' is kept as metadata. Did you mean 'critical'?"]


def test_a_case_without_an_id_keeps_its_name_when_it_moves():
    one, notices = read("c.jsonl", '{"input": "a"}\n{"input": "b\u2028c"}')
    other, _ = read("c.jsonl", '{"input": "b\u2028c"}\n{"input": "a"}')
    assert [case.id for case in one] == [case.id for case in reversed(other)]
    assert "without an id" in notices[0]


def test_one_odd_cell_makes_an_input_column_text_and_says_so():
    cases, notices = read("c.csv", 'id,input.amount\na,12\nb,"1,300.25"\nc,7\n')
    assert [case.input["amount"] for case in cases] == ["12", "1,300.25", "7"]
    assert notices == ["c.csv:3: all of input.amount is text, because of '1,300.25'."]


def test_numbers_in_another_convention_get_a_notice():
    _, notices = read("c.tsv", "id\tinput\na\t12,5\nb\t0,75\n")
    assert notices == ["c.tsv:2: all of input is text, because of '12,5'."]
    cases, [notice] = read("c.csv", "id;input;expected\na;x;2.5\nb;y;1.200\n")
    assert cases[1].expected == 1.2 and notice.startswith("c.csv:3: expected is '1.200', which is read as")


def test_a_version_in_metadata_keeps_its_spelling():
    cases, _ = read("c.csv", "id,input,release\na,x,1.10\nb,y,1.1\n")
    assert [case.slice_value("metadata.release") for case in cases] == ["1.10", "1.1"]


@pytest.mark.parametrize("key", ["critic", "criticality", "unexpected", "expected2", "metadata.critcal"])
def test_a_word_that_only_resembles_a_key_is_metadata(key):
    [case], _ = read("c.csv", f"id,input,{key}\na,b,c\n")
    assert list(case.metadata.values()) == ["c"]
