"""The release script, against a real git remote. A stand-in for Docker records what it is asked."""

import os
import re
import tempfile
from pathlib import Path

import pytest
import yaml

from oloproof_action.version import VERSION
from support.origin import GIT_ENVIRON, Origin, git
from support.tools import ROOT, run

IMAGE = "registry.invalid/acme/oloproof-action"
DIGEST = f"sha256:{'0123abcd' * 8}"
PINNED = f"{IMAGE}@{DIGEST}"
TAG = f"v{VERSION}"
DOCKER = """#!/bin/sh
echo "$@" >> "$0.log"
case "$*" in *"${FAILING:-nothing}"*) exit 1 ;; *"imagetools inspect"*) echo '"'"$DIGEST"'"' ;; esac
"""


@pytest.fixture
def origin(tmp_path):
    names = [
        "action.yml",
        "gate/action.yml",
        ".github/workflows/release.yml",
        "src/oloproof_action/version.py",
    ]
    return Origin(tmp_path / "origin", {name: (ROOT / name).read_text() for name in names})


def release(origin, tag, exits=0, **variables):
    """Tags main, unless this is a second attempt, and runs the script. Returns the images that it pushed."""
    folder = Path(tempfile.mkdtemp(dir=origin.folder.parent))
    if not git(origin.folder, "tag", "--list", tag):
        git(origin.folder, "tag", "--annotate", "--message", "Release", tag)
    git(folder, "clone", "--depth=1", "--no-tags", origin.folder.as_uri(), "clone")
    (folder / "docker").write_text(DOCKER)
    (folder / "docker").chmod(0o755)
    (folder / "docker.log").touch()
    environ = GIT_ENVIRON | {"PATH": f"{folder}:{os.environ['PATH']}", "DIGEST": DIGEST} | variables
    arguments = [tag, IMAGE.replace("acme", "Acme"), "https://forge.invalid/Acme/oloproof-action"]
    run("bash", ROOT / ".github/release", *arguments, cwd=folder / "clone", env=environ, exits=exits)
    asked = (folder / "docker.log").read_text()
    assert "buildx build" not in asked or "--platform linux/amd64,linux/arm64" in asked
    return re.findall(r"--tag (\S+)", asked)


def image_at(origin, ref):
    return yaml.safe_load(git(origin.folder, "show", f"{ref}:action.yml"))["runs"]["image"]


def test_both_tags_name_the_pushed_image_by_digest_and_main_keeps_its_dockerfile(origin):
    git(origin.folder, "tag", "v1")  # an earlier release's
    assert release(origin, TAG) == [f"{IMAGE}:{TAG}", f"{IMAGE}:v1"]
    assert image_at(origin, "v1") == image_at(origin, TAG) == f"docker://{PINNED}"
    assert image_at(origin, "main") == "Dockerfile"
    assert git(origin.folder, "rev-parse", "v1^") == origin.main
    gate = yaml.safe_load(git(origin.folder, "show", "v1:gate/action.yml"))
    assert f"docker://{PINNED}" in [step.get("uses") for step in gate["runs"]["steps"]]
    changed = git(origin.folder, "diff", "--name-status", "main", "v1").split()
    assert changed == ["D", ".github/workflows/release.yml", "M", "action.yml", "M", "gate/action.yml"]


@pytest.mark.parametrize(("failing", "built_again"), [("demo", True), ("imagetools create", False)])
def test_a_release_that_failed_halfway_is_finished_by_running_it_again(origin, failing, built_again):
    release(origin, TAG, exits=1, FAILING=failing)
    assert release(origin, TAG) == [f"{IMAGE}:{TAG}"] * built_again + [f"{IMAGE}:v1"]
    assert image_at(origin, "v1") == image_at(origin, TAG) == f"docker://{PINNED}"


def test_a_finished_release_is_never_built_anew(origin):
    release(origin, TAG)
    released = git(origin.folder, "rev-parse", TAG, "v1")
    assert release(origin, TAG, DIGEST=f"sha256:{'f' * 64}") == [f"{IMAGE}:v1"]
    assert git(origin.folder, "rev-parse", TAG, "v1") == released


def test_a_fix_to_an_older_version_leaves_the_major_tag_alone(origin):
    git(origin.folder, "tag", "v1.100.0")
    git(origin.folder, "tag", "v1")
    assert release(origin, TAG) == [f"{IMAGE}:{TAG}"]
    assert image_at(origin, TAG) == f"docker://{PINNED}"
    assert git(origin.folder, "rev-parse", "v1") == origin.main


@pytest.mark.parametrize(
    ("tag", "variables"),
    [
        ("v1.99.0", {}),
        (TAG, {"FAILING": "linux/arm64 registry"}),
        (TAG, {"FAILING": "push"}),
        (TAG, {"DIGEST": ""}),
    ],
    ids=["another version", "the demo fails on arm64", "the push fails", "no digest"],
)
def test_a_release_that_cannot_be_completed_moves_no_tag(origin, tag, variables):
    release(origin, tag, exits=1, **variables)
    assert git(origin.folder, "tag") == tag
    assert image_at(origin, tag) == "Dockerfile"
