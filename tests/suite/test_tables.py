import csv
import io
import random

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.tables import Sheet, cell_value, read_table, same_cell, write_table


def test_written_text_is_never_a_formula_and_reads_back_unchanged():
    rng = random.Random(1)
    pieces = ["=", "+", "-", "@", "'", '"', ",", ";", "\n", "\t", " ", "SUM(A1)", "é", "007"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(3000)]
    written = write_table(["id", "text"], enumerate(texts))
    cells = [cell for row in csv.reader(io.StringIO(written)) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    table = read_table(written.encode(), "t.csv", ["id", "text"])
    assert [row["text"] for _, row in table.rows] == [text.strip() for text in texts]


@pytest.mark.parametrize(
    ("cell", "decimal_comma", "value"),
    [("0.5", False, 0.5), ("0,5", False, 0.5), ("1,234", True, 1.234), ("−2", False, -2), ("", True, None)],
)
def test_numbers(cell, decimal_comma, value):
    assert Sheet("t.csv", [], [], decimal_comma).number(cell, "score", 2) == value


@pytest.mark.parametrize(("cell", "words"), [("1,234", "ambiguous"), ("85%", "such as"), ("inf", "such as")])
def test_an_unclear_number_is_refused(cell, words):
    with pytest.raises(ConfigError, match=f"t.csv:2: score is '{cell}'.*{words}"):
        Sheet("t.csv", [], []).number(cell, "score", 2)


def test_truth_values():
    table = Sheet("t.csv", [], [])
    cells = ["TRUE", "yes", "Pass", "1", "FALSE", "no", "fail", "0", ""]
    assert [table.truth(cell, "passed", 2) for cell in cells] == [True] * 4 + [False] * 4 + [None]
    with pytest.raises(ConfigError, match="passed is 'maybe'"):
        table.truth("maybe", "passed", 2)


@pytest.mark.parametrize(
    ("cell", "output", "same"),
    [
        ("14", "14", True),
        ("14", "14.0", False),
        ("1.10", "1.10", True),
        ("1.10", "1.1", False),
        ("TRUE", "true", True),
        ("TRUE", "1", False),
        ("007", 7, False),
    ],
)
def test_a_cell_of_a_typed_column_against_an_answer(cell, output, same):
    assert same_cell(cell_value(cell), output) is same


@pytest.mark.parametrize(
    ("cell", "output", "same"),
    [("14", 14, True), ("1,5", 1.5, True), ("TRUE", True, True), ("1", True, False), ("TRUE", 1, False)],
)
def test_a_cell_of_a_text_column_against_an_answer(cell, output, same):
    assert same_cell(cell, output) is same


def test_stray_quotes_cannot_swallow_rows():
    with pytest.raises(ConfigError, match=r"t\.csv:2: a quote here"):
        read_table(b'id,input,expected\nq1,"big,yes\nq2,small,no\nq3,size 7",yes\n', "t.csv", ["id"])
    assert len(read_table(b'id,input,expected\nq1,"Hi,\nwell, yes",no\n', "t.csv", ["id"]).rows) == 1
    assert len(read_table(b'id,input,expected\nq1,"sku,count\nA1,3",3\n', "t.csv", ["id"]).rows) == 1


# As pandas 3.1 wrote a list, a dict and two NumPy arrays.
FROM_PANDAS = """id,input
a,"[""It's 14 days."", 'Say ""no"".']"
b,"{'a': None, 'b': [True, 1.5]}"
c,['one' 'two']
d,"['a passage'
 'another']"
"""


def test_pandas_lists_and_dicts_are_read_as_such():
    assert read_table(FROM_PANDAS.encode(), "cases.csv", ["id"]).values("input") == [
        ["It's 14 days.", 'Say "no".'],
        {"a": None, "b": [True, 1.5]},
        ["one", "two"],
        ["a passage", "another"],
    ]
    assert same_cell(["one", "two"], "['one', 'two']")


@pytest.mark.parametrize(
    "cell",
    [
        "[urgent] call",
        "['a' 'b', 'c']",
        "[(1, 2)]",
        "{1: 'a'}",
        "{'a'}",
        "['a', nan]",
        '"a" "b"',
        "[" * 500,
        "[1]+[2]",
    ],
)
def test_a_cell_that_python_would_read_with_a_loss_stays_text(cell):
    assert cell_value(cell) == cell
