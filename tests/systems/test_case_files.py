"""Files that cases name: both sides get the head's, and they are no part of the system."""

import json

import pytest

from oloproof_action import Decision
from oloproof_action.suite import case_files
from oloproof_action.suite.suite import working_suite
from support.answers import FLOOR, failures, outputs

APP = """
    import os
    def answer(case):
        open(os.environ["CALLS"], "a").write(f"{case['n']}\\n")
        return {"label": open(case["file"]).read() if "file" in case else "yes"}
"""


def write_cases(project, *paths, declared=True):
    rows = [{"id": "plain", "input": {"n": 0}}]
    for n, path in enumerate(paths, 1):
        rows.append({"id": path, "input": {"n": n, "file": path}} | ({"files": [path]} if declared else {}))
    project.write("cases.jsonl", "\n".join(json.dumps(row | {"expected": {"label": "yes"}}) for row in rows))


@pytest.fixture
def project(project):
    project.write("app.py", APP)
    project.policy(FLOOR)
    write_cases(project)
    return project


def test_a_new_cases_file_reaches_both_sides_and_moves_no_fingerprint(project):
    project.config({"paths": ["app.py"]})
    project.commit()
    fingerprint = project.run().evidence.subject.fingerprints["head"]
    project.write("files/a.txt", "yes")
    write_cases(project, "files/a.txt")
    project.write("app.py", f"{APP}    # edited")
    result = project.compare()
    assert outputs(result, "base") == outputs(result) == [{"label": "yes"}] * 2
    assert result.evidence.subject.fingerprints["base"] == fingerprint
    assert result.evidence.suite_changes.weakenings == ()


def test_an_edited_file_costs_only_its_case_and_needs_a_review(project):
    write_cases(project, "a.txt", "b.txt")
    for name in ("a.txt", "b.txt"):
        project.write(name, "yes")
    project.commit()
    project.run()
    project.write("b.txt", "edited")
    result = project.compare()
    assert result.evidence.subject.system_unchanged and sorted(project.calls) == [0, 1, 2, 2]
    assert outputs(result, "base")[2] == outputs(result)[2] == {"label": "edited"}
    assert result.evidence.suite_changes.weakenings == ("case b.txt edited (files)",)


def test_naming_an_edited_file_of_the_system_needs_a_review(project):
    project.write("prompt.txt", "yes")
    project.commit()
    project.write("prompt.txt", "no")
    write_cases(project, "prompt.txt")
    result = project.compare()
    assert "prompt.txt" in result.evidence.suite_changes.weakenings[0]
    assert result.decision is not Decision.PASS


def test_a_file_that_is_too_large_costs_only_its_case(project, monkeypatch):
    monkeypatch.setattr(case_files, "MAX_CASE_FILE_BYTES", 10)
    write_cases(project, "small.txt", "large.txt")
    project.write("small.txt", "yes")
    project.write("large.txt", "yes" * 4)
    assert failures(project.run()) == {"large.txt": "file too large"}
    assert sorted(project.calls) == [0, 1]


def test_a_new_file_that_only_an_input_names_is_pointed_out(project):
    project.commit()
    project.write("a.txt", "yes")
    write_cases(project, "a.txt", declared=False)
    assert any("a.txt" in notice and "`files`" in notice for notice in project.compare().notices)


def test_files_are_read_from_a_spreadsheet_as_people_type_them(project):
    for path in ("scans/a.png", "scans/b, c.png", "d.png"):
        project.write(path, "")
    (project.root / "link.png").symlink_to("d.png")
    cells = {
        "./d.png": ["d.png"],
        "scans\\a.png; d.png": ["scans/a.png", "d.png"],
        '"scans/b, c.png"': ["scans/b, c.png"],
        '"[""d.png""]"': ["d.png"],
        "scans": ["scans/a.png", "scans/b, c.png"],
        "link.png": ["d.png", "link.png"],
        "": [],
        ".": [],
        "../outside.png": [],
    }
    project.write(
        "cases.csv", "ID,Input,Files\n" + "".join(f"c{n},q,{cell}\n" for n, cell in enumerate(cells))
    )
    project.config(dataset="cases.csv")
    with working_suite(project.root, project.host) as suite:
        assert [[file.path for file in case.files] for case in suite.cases] == list(cells.values())
        assert any("., ../outside.png under `files`" in notice for notice in suite.notices)


@pytest.mark.parametrize("written", [{"a.py": "print(1)"}, [{"name": "a.py"}], 3, None])
def test_files_of_another_shape_stay_metadata(written):
    assert case_files.as_named(written) == ()
