import hashlib
import json
import os
import random
import shutil

import pytest

from support.answers import FLOOR, outputs
from support.project import Project
from support.tools import require, run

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
    inner.cases(1)
    inner.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(inner.root), "model")
    project.config({"paths": ["app.py", "model/prompt.txt"]}, dataset="model/cases.jsonl")
    project.commit()
    project.write("model/prompt.txt", "new")
    project.git("-C", "model", "commit", "--quiet", "--all", "--message", "New")
    result = project.compare()
    assert (outputs(result, "base"), outputs(result)) == (["old"], ["new"])
    assert result.evidence.suite_changes.weakenings == () and result.notices == ()
    project.config()
    project.commit()

    project.write("model/prompt.txt", "newer")
    project.git("config", "submodule.model.ignore", "dirty")
    assert "uncommitted changes" in project.compare().problem.message
    project.write("touched.txt", "")
    project.commit()
    project.git("submodule", "--quiet", "deinit", "--force", "model")
    assert "git submodule update" in project.compare("HEAD~", head="HEAD", fresh=True).problem.message


def test_an_lfs_file_is_filled_in_or_named(project):
    def move_to_lfs(path):
        content = (project.root / path).read_text()
        oid = hashlib.sha256(content.encode()).hexdigest()
        project.write(path, f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 7\n")
        return project.write(f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", content)

    project.write("model/prompt.txt", "weights")
    move_to_lfs("cases.jsonl")
    weights = move_to_lfs("model/prompt.txt")
    project.commit()
    assert outputs(project.run(head="HEAD")) == ["weights"]
    weights.unlink()
    assert "git lfs fetch" in project.run(fresh=True).problem.message


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_compared(project, flag):
    project.write("model/prompt.txt", "old")
    project.commit()
    project.git("update-index", flag, "model/prompt.txt")
    project.write("model/prompt.txt", "newer")
    assert outputs(project.compare()) == ["newer"]


def test_a_folder_of_the_working_tree_on_path_is_each_sides_own(project):
    project.environ["PATH"] = f"{project.root}/bin:{project.environ['PATH']}"
    project.config({"callable": None, "command": ["answer"]})
    for word in ("old", "new"):
        project.commit()
        project.write("bin/answer", f"#!/bin/sh\necho {word}").chmod(0o755)
    result = project.compare()
    assert (outputs(result, "base"), outputs(result)) == (["old"], ["new"])


@pytest.mark.parametrize("editable", [True, False])
def test_a_package_installed_from_any_working_tree_is_each_sides_own_or_refused(tmp_path, editable):
    project = Project(tmp_path / "my-packages" / "né: w")
    project.cases(1)
    package = project.write("libs/core/src/core/__init__.py", "WORD = 'installed'")
    site = tmp_path / "site-packages"
    (site / "core-1.dist-info").mkdir(parents=True)
    if not editable:
        shutil.copytree(package.parent, site / "core")
        source = {"url": (project.root / "libs/core").as_uri(), "dir_info": {}}
        (site / "core-1.dist-info/direct_url.json").write_text(json.dumps(source))
        (site / "core-1.dist-info/RECORD").write_text("core/__init__.py,,")
    found_in = package.parent.parent if editable else site
    project.write("app.py", f"import sys; sys.path.append({str(found_in)!r}); import core; print(core.WORD)")
    project.config({"callable": None, "command": "PYTHONPATH=. python app.py"})
    project.commit()
    project.git("worktree", "add", "--quiet", "-b", "feature", str(tmp_path / "linked"))
    project.root = tmp_path / "linked"
    for word in ("old", "new"):
        project.commit()
        project.write("libs/core/src/core/__init__.py", f"WORD = {word!r}")
    result = project.compare("HEAD")
    if editable:
        assert (outputs(result, "base"), outputs(result)) == (["old"], ["new"])
    else:
        assert "core is an installed copy of your own code" in result.problem.message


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


@pytest.mark.parametrize("named", ["model", "model/prompt.txt", "chain"])
def test_paths_reach_through_a_link_to_its_target(project, named):
    project.write("versions/2/prompt.txt", "old")
    (project.root / "model").symlink_to("versions/2")
    (project.root / "chain").symlink_to("model/prompt.txt")
    project.config({"paths": ["app.py", named]})
    project.commit()
    project.write("versions/2/prompt.txt", "new")
    project.write("versions/1/prompt.txt", "unused")
    result = project.compare()
    assert (outputs(result, "base"), outputs(result)) == (["old"], ["new"])
    assert result.evidence.subject.changed_files == ("versions/2/prompt.txt",)


@pytest.mark.heavy
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_full_disk_is_named_and_blames_nobody(project, tmp_path, is_committed):
    require(os.geteuid() == 0, "root")
    (project.root / "weights.bin").write_bytes(random.Random(0).randbytes(2_000_000))
    if is_committed:
        project.commit()
    disk = tmp_path / "disk"
    disk.mkdir()
    project.environ["TMPDIR"] = str(disk)
    on_small_disk = f"mount -t tmpfs -o size=1m tmpfs {disk} && oloproof-action run"
    printed = run(
        "unshare", "--mount", "sh", "-c", on_small_disk, cwd=project.root, env=project.environ, exits=5
    )
    assert printed.startswith("RUN_ERROR") and "The disk is full" in " ".join(printed.split())
