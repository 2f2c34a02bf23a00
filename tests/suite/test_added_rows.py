import json

import pytest

from oloproof_action.change.added_rows import changes_by_rows, grown_files
from oloproof_action.change.change import read_change
from oloproof_action.records import Case, Decision
from oloproof_action.suite.suite import open_repository
from support import replaying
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


@pytest.mark.parametrize(("main_was_run", "runs"), [(True, 1), (False, 2)])
def test_the_bases_own_cases_come_from_mains_run_or_else_cost_one(project, main_was_run, runs):
    project.commit()
    if main_was_run:
        project.run(warm=True)
    project.write("data/rows.csv", table(21))
    assert [project.compare().evidence.spending.system_calls for _ in range(2)] == [runs, 0]


def test_added_rows_need_a_review_if_the_bases_own_suite_cannot_run(project):
    project.write("tool.py", f"assert 'c20' in open('data/rows.csv').read()\n{TOOL}")
    project.commit()
    project.write("data/rows.csv", table(21))
    (item,) = rule(project.compare(), "suite-changes").items
    assert "could not be run" in item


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
    return Case(id=case_id, input=asked, input_key=asked or "")


OLD = [{"q": "hi", "a": 2}, {"q": "bye", "a": 2}]
NEW = {"q": "why", "a": 1}
ASKED = [case("1", "hi"), case("2", "bye"), case("3", "why")]


def named(*parameters):
    return [case(f"t[{each}]") for each in parameters]


def numbered(count):
    return named(*(f"row{n}" for n in range(count)))


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


BY_INPUT = (ASKED[:2], ASKED)
MOVED = (ASKED[:2], [case("1", "hi"), case("2", "why"), case("3", "bye")])
GROWN, INSERTED = [*OLD, NEW], [OLD[0], NEW, OLD[1]]

# The file; its text on the base and on the head; the tool's cases on each; those that were added.
EDITS = {
    "by input": ("a.json", OLD, GROWN, BY_INPUT, ["3"]),
    "in the middle": ("a.yaml", {"cases": OLD}, {"cases": INSERTED}, MOVED, ["2"]),
    "by pytest's id": ("b.json", OLD, GROWN, (named("hi", "bye"), named("hi", "bye", "why-x")), ["t[why-x]"]),
    "by position": ("c.json", OLD, INSERTED, (numbered(2), numbered(3)), ["t[row1]"]),
    "by another file's positions": ("d.json", OLD, GROWN, (numbered(9), numbered(9)), []),
    "by positions of another kind": ("j.json", OLD, INSERTED, (named(1, 2), named(1, 2, 3)), []),
    "saved by Excel": ("a.csv", "q\nhi\nbye", '\ufeffq\r\nhi\r\n"bye"\r\nwhy\r\n', BY_INPUT, ["3"]),
    "tabs": ("a.tsv", "q\ta\nhi\t2\nbye\t2\n", "q\ta\nhi\t2\n\nbye\t2\nwhy\t1\n", BY_INPUT, ["3"]),
    "a line each": ("a.jsonl", lines(OLD), lines(GROWN), BY_INPUT, ["3"]),
    "a file that had no rows": ("l.json", [], [NEW], BY_INPUT, []),
    "a file of prose": ("a.txt", "- hi\n- bye\n", "- hi\n- bye\n- why\n", BY_INPUT, []),
    "a value that every case shows": ("m.json", OLD, [*OLD, {"q": "t["}], (named(1, 2), named(1, 2, 3)), []),
    "a case lost and one more added": ("n.json", OLD, GROWN, ([*ASKED[:2], case("4", "who")], ASKED), []),
    "an old case again": ("e.json", OLD, [*OLD, {"q": "hi", "a": 1}], BY_INPUT, []),
    "a case that the base has in code": ("i.json", OLD, GROWN, (ASKED, ASKED), []),
    "an example beside a new case": ("h.json", OLD, [*OLD, {"say": "please"}], BY_INPUT, []),
    "two rows and one case": ("f.json", OLD, [*GROWN, NEW], BY_INPUT, []),
    "two rows and two cases": ("o.json", OLD[:1], GROWN, (ASKED[:1], ASKED), ["2", "3"]),
    "an input twice": ("p.json", OLD, [*OLD, OLD[0]], (ASKED[:2], [*ASKED[:2], case("3", "hi")]), ["3"]),
    "settings": ("q.json", {"model": "a"}, {"model": "b"}, BY_INPUT, []),
    "a single value": ("r.json", 1, 2, BY_INPUT, []),
    "also a row lost": ("s.json", OLD, [OLD[0], NEW], BY_INPUT, []),
    "also a case lost": ("k.json", OLD, GROWN, (ASKED[:2], ASKED[1:]), []),
    "also an edit": ("g.json", OLD, [OLD[0], {"q": "bye", "a": 3}, NEW], BY_INPUT, []),
    "also a new header": ("b.csv", "q\nhi\nbye", "x\nhi\nbye\nwhy", BY_INPUT, []),
    "also a new grader": ("b.yaml", {"cases": OLD}, {"cases": GROWN, "evaluators": []}, BY_INPUT, []),
}


def test_which_cases_an_edit_added(project):
    def write(column):
        for edit in EDITS.values():
            text = edit[column]
            project.write(f"data/{edit[0]}", text if isinstance(text, str) else json.dumps(text))

    write(1)
    project.commit()
    write(2)
    with open_repository(project.root / "oloproof.yaml", project.host) as (repository, path):
        grown = grown_files(read_change(repository, path, "main", None))
    added = {}
    for title, (name, _, _, cases, _) in EDITS.items():
        files = [file for file in grown if file.path == f"data/{name}"]
        changes = changes_by_rows(files, *cases)
        assert len(changes.weakenings) == (len(files) if not changes.added_cases else 0)
        added[title] = list(changes.added_cases)
    assert added == {title: edit[4] for title, edit in EDITS.items()}


@pytest.mark.heavy
def test_under_replay_the_bases_own_suite_costs_no_request(project):
    with replaying.Model() as model:
        replaying.set_up(project, model, "results")
        tool = (replaying.TOOL % 0).replace("range(0)", "json.load(open('data/rows.json'))")
        project.write("tool.py", tool)
        project.write("data/rows.json", json.dumps(list(range(6))))
        config = (project.root / "oloproof.yaml").read_text()
        project.write("oloproof.yaml", config.replace("- tool.py", "- tool.py\n- data"))
        project.commit()
        project.write("data/rows.json", json.dumps(list(range(7))))
        changes = project.compare().evidence.suite_changes
        assert (changes.weakenings, changes.added_cases, model.count()) == ((), ("c6",), 7)
