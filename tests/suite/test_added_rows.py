import json

import pytest

from oloproof_action.change.added_rows import cases_added_by, grown_files
from oloproof_action.records import Case, Decision
from oloproof_action.suite.suite import Layout, open_repository, working_suite
from support.project import rule

TOOL = """
import csv, sys, app
with open(sys.argv[1], "w") as results:
    print("case_id,passed", file=results)
    for row in csv.DictReader(open("data/rows.csv")):
        print(row["id"], app.answer({"n": int(row["n"])})["label"] == "yes", sep=",", file=results)
"""


def table(count):
    return "id,n\n" + "".join(f"c{n},{n}\n" for n in range(count))


@pytest.fixture
def project(project):
    project.write("tool.py", TOOL)
    project.write("data/rows.csv", table(20))
    system = {"callable": None, "results": {"command": "python tool.py {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["tool.py", "data"])
    project.policy({"id": "no-regression", "metric": "score", "margin": 0.2})
    return project


def test_an_added_row_is_an_added_case_and_needs_no_review(project):
    project.commit()
    project.write("data/rows.csv", table(21))
    result = project.compare()
    assert (result.decision, list(result.evidence.suite_changes.added_cases)) == (Decision.PASS, ["c20"])


def test_added_rows_cannot_dilute_a_regression(project):
    project.commit()
    project.write("data/rows.csv", table(200))
    project.behave(wrong=range(10))
    result = project.compare()
    assert rule(result).decision is Decision.PASS
    assert rule(result, "suite-changes").decision is Decision.MANUAL_REVIEW


def test_an_added_row_that_is_no_case_needs_a_review(project):
    project.write("data/few_shot.jsonl", '{"say": "please"}\n')
    project.commit()
    project.write("data/few_shot.jsonl", '{"say": "please"}\n{"say": "no"}\n')
    (item,) = rule(project.compare(), "suite-changes").items
    assert "data/few_shot.jsonl" in item


def case(case_id, asked=None):
    return Case(id=case_id, input=asked, input_key="")


OLD = [{"q": "hi", "a": 2}, {"q": "bye", "a": 2}]
NEW = {"q": "why", "a": 1}
ASKED = [case("1", "hi"), case("2", "bye"), case("3", "why")]

# The file; its text on the base and on the head; the tool's cases; those that were added.
EDITS = {
    "by input": ("a.json", OLD, [*OLD, NEW], ASKED, ["3"]),
    "in the middle": ("a.yaml", {"cases": OLD}, {"cases": [OLD[0], NEW, OLD[1]]}, ASKED, ["3"]),
    "by pytest's id": ("b.json", OLD, [*OLD, NEW], [case(f"t[{c.input}-x]") for c in ASKED], ["t[why-x]"]),
    "by position": ("c.json", OLD, [*OLD, NEW], [case(f"t[row{n}]") for n in range(3)], ["t[row2]"]),
    "by another file's positions": ("d.json", OLD, [*OLD, NEW], [case(f"t[row{n}]") for n in range(9)], None),
    "saved by Excel": ("a.csv", "q\nhi\nbye", '\ufeffq\r\nhi\r\n"bye"\r\nwhy\r\n', ASKED, ["3"]),
    "an old case again": ("e.json", OLD, [*OLD, {"q": "hi", "a": 1}], ASKED, None),
    "a value that all cases have": ("f.json", OLD, [*OLD, NEW], [case(n, "why") for n in "abc"], None),
    "an example that repeats a case": ("h.json", [{"say": "please"}], [{"say": "please"}, NEW], ASKED, None),
    "a case that is in code": ("i.json", OLD, [*OLD, {"q": "who"}], [*ASKED[:2], case("3", "who")], None),
    "also an edit": ("g.json", OLD, [OLD[0], {"q": "bye", "a": 3}, NEW], ASKED, None),
    "also a new header": ("b.csv", "q\nhi\nbye", "x\nhi\nbye\nwhy", ASKED, None),
    "also a new grader": ("b.yaml", {"cases": OLD}, {"cases": [*OLD, NEW], "evaluators": []}, ASKED, None),
}


@pytest.mark.heavy
def test_which_cases_an_edit_added(project):
    def write(column):
        for edit in EDITS.values():
            text = edit[column]
            project.write(f"data/{edit[0]}", text if isinstance(text, str) else json.dumps(text))

    write(1)
    project.write("data/test_more.py", 'CASES = ["who"]')
    project.commit()
    write(2)
    config = project.root / "oloproof.yaml"
    with (
        open_repository(config, project.host) as (repository, path),
        working_suite(config, project.host) as s,
    ):
        base = repository.at(repository.resolve("main"))
        head = Layout(s.tree, path, s.config)
        grown = {file.path.removeprefix("data/"): file for file in grown_files(base, head)}
        added = {
            title: cases_added_by(grown[name], base, head, cases) if name in grown else None
            for title, (name, _, _, cases, _) in EDITS.items()
        }
    assert added == {title: edit[4] for title, edit in EDITS.items()}
