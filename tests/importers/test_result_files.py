"""A script's own files of results: where they lie, and which of them a run wrote."""

import json

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.importers.wide import WideColumns
from support.imports import imported, verdicts
from support.project import NO_REGRESSION

SCRIPT = """
import json, pathlib, uuid
right = pathlib.Path("app.txt").read_text() == "good"
rows = [{"id": n, "passed": right} for n in range(80)]
pathlib.Path("out").mkdir(exist_ok=True)
"""
ROWS = [{"id": "a", "ok": True, "stars": 4}, {"id": "b", "ok": False, "stars": 2}]


def compared(project, writing, **results):
    project.write("run.py", SCRIPT + writing)
    project.write("app.txt", "good")
    results = {"command": "python run.py", "id": "id", "score": "passed", **results}
    system = {"callable": None, "seed_field": None, "results": results}
    project.config(system, dataset=None, evaluators=None, suite_paths=["run.py"])
    project.policy(NO_REGRESSION | {"metric": "passed"})
    project.commit()
    project.write("app.txt", "bad")
    return project.compare()


def commit_a_passing_result(project, path):
    project.write(path, json.dumps([{"id": n, "passed": True} for n in range(80)]))


def test_several_files_whose_names_change_are_read_and_a_committed_one_is_not(project):
    commit_a_passing_result(project, "out/run-old.json")
    writing = """
for half in (rows[:40], rows[40:]):
    json.dump({"total": 40, "results": half}, open(f"out/run-{uuid.uuid4()}.json", "w"))
"""
    result = compared(project, writing, file="out/run-*.json")
    assert (result.decision, len(result.evidence.measurements.cases)) == ("FAIL", 80)


def test_a_committed_result_never_stands_in_for_a_run_that_wrote_none(project):
    commit_a_passing_result(project, "out/latest.json")
    result = compared(
        project, "if right: json.dump(rows, open('out/latest.json', 'w'))", file="out/latest.json"
    )
    assert "wrote no out/latest.json" in result.problem.message


def test_a_link_out_of_the_checkout_is_not_followed(project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    writing = f"pathlib.Path('link').symlink_to('{outside}')\njson.dump(rows, open('link/a.json', 'w'))"
    assert "wrote no link/*.json" in compared(project, writing, file="link/*.json").problem.message


def test_each_repeat_of_a_script_that_appends_starts_afresh(project):
    writing = "for row in rows: print(json.dumps(row), file=open('out/all.jsonl', 'a'))"
    compared(project, writing, file="out/all.jsonl")
    config = project.root / "oloproof.yaml"
    config.write_text(config.read_text() + "replicates: 2\n")
    assert project.compare().decision == "FAIL"


@pytest.mark.parametrize(
    ("document", "key"),
    [({"total": 2, "run": {"results": ROWS}}, None), ({"results": ROWS, "failures": ROWS[1:]}, "results")],
)
def test_rows_may_lie_under_a_key(document, key):
    file = imported(json.dumps(document), "head", columns=WideColumns(["id"], ["ok"], key))
    assert verdicts(file, criterion="ok") == {"a": [1], "b": [0]}


@pytest.mark.parametrize(("key", "words"), [(None, "under results, failures"), ("result", "mean 'results'")])
def test_rows_under_several_keys_or_a_wrong_one_are_asked_about(key, words):
    with pytest.raises(ConfigError, match=words):
        imported(
            json.dumps({"results": ROWS, "failures": ROWS}), "head", columns=WideColumns(["id"], ["ok"], key)
        )


def test_each_score_may_have_its_own_range():
    rows = json.dumps([row | {"share": 0.5} for row in ROWS])
    file = imported(
        rows, "head", columns=WideColumns(["id"], ["share", "stars"]), score_range={"stars": (1, 5)}
    )
    assert [criterion.range for criterion in file.criteria] == [(0, 1), (1, 5)]
