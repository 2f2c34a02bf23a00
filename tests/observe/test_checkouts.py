import hashlib

import pytest

from support.answers import FLOOR, outputs
from support.project import Project

READS = "answer = lambda case: open('model/prompt.txt').read()"


@pytest.fixture
def project(project):
    project.policy(FLOOR)
    project.cases(1)
    project.write("app.py", READS)
    return project


def test_a_submodule_is_checked_out_at_each_sides_commit(project, tmp_path):
    inner = Project(tmp_path / "inner")
    inner.write("prompt.txt", "old")
    inner.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(inner.root), "model")
    project.commit()
    project.write("model/prompt.txt", "new")
    project.git("-C", "model", "commit", "--quiet", "--all", "--message", "New")
    result = project.compare()
    assert (outputs(result, "base"), outputs(result)) == (["old"], ["new"])

    project.write("model/prompt.txt", "newer")
    assert "uncommitted changes" in project.compare().problem.message
    project.commit()
    project.git("submodule", "--quiet", "deinit", "--force", "model")
    assert "git submodule update" in project.compare("HEAD~", head="HEAD", fresh=True).problem.message


def test_an_lfs_file_is_filled_in_or_named(project):
    content_id = hashlib.sha256(b"weights").hexdigest()
    project.write(
        "model/prompt.txt", f"version https://git-lfs.github.com/spec/v1\noid sha256:{content_id}\nsize 7\n"
    )
    project.commit()
    assert "git lfs fetch" in project.run().problem.message
    project.write(f".git/lfs/objects/{content_id[:2]}/{content_id[2:4]}/{content_id}", "weights")
    assert outputs(project.run()) == ["weights"]


def test_the_working_tree_is_what_is_on_disk_less_ignored_files(project):
    project.write("app.py", "import glob\nanswer = lambda case: sorted(glob.glob('*.txt'))")
    for name in ("kept", "deleted"):
        project.write(f"{name}.txt", name)
    project.write(".gitignore", "ignored.txt")
    project.commit()
    (project.root / "deleted.txt").unlink()
    for name in ("ignored", "né w"):
        project.write(f"{name}.txt", name)
    result = project.compare()
    assert (outputs(result, "base"), outputs(result)) == (
        [["deleted.txt", "kept.txt"]],
        [["kept.txt", "né w.txt"]],
    )
    assert result.evidence.subject.uncommitted


def test_paths_are_relative_to_a_config_anywhere(project):
    project.write(
        "app.py", "import glob\nanswer = lambda case: sorted(glob.glob('../**/*.*', recursive=True))"
    )
    project.write("prompts/a.txt", "")
    project.write("prompts/notes.md", "")
    project.config(
        {
            "paths": ["../app.py", ":/prompts", ":!../prompts/*.md", "cases.jsonl"],
            "env": {"PYTHONDONTWRITEBYTECODE": "1"},
        }
    )
    (project.root / "evals").mkdir()
    for name in ("oloproof.yaml", "release.yaml", "cases.jsonl"):
        (project.root / name).rename(project.root / "evals" / name)
    assert outputs(project.run(config="evals/oloproof.yaml")) == [
        ["../app.py", "../evals/cases.jsonl", "../prompts/a.txt"]
    ]
