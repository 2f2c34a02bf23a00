"""The release script, against a real git remote. A stand-in for Docker records what it is asked."""

import os

import pytest
import yaml

from oloproof_action.version import VERSION
from support.origin import GIT_ENVIRON, Origin, git
from support.tools import ROOT, run

IMAGE = "registry.invalid/acme/oloproof-action"
PINNED = f"{IMAGE}@sha256:{'0123abcd' * 8}"
TAG = f"v{VERSION}"
DOCKER = """#!/bin/sh
echo "$@" >> "$0.log"
[ "$1" != "$FAILING" ] || exit 1
[ "$1" != inspect ] || echo "$PINNED"
"""


@pytest.fixture
def origin(tmp_path):
    names = ["action.yml", "src/oloproof_action/version.py"]
    return Origin(tmp_path / "origin", {name: (ROOT / name).read_text() for name in names})


def release(origin, tag, exits=0, **variables):
    """Tags main and runs the script in a clone. Returns the images that it pushed."""
    folder = origin.folder.parent
    git(origin.folder, "tag", "--annotate", "--message", "Release", tag)
    git(folder, "clone", "--depth=1", "--branch", tag, origin.folder.as_uri(), "clone")
    (folder / "docker").write_text(DOCKER)
    (folder / "docker").chmod(0o755)
    (folder / "docker.log").touch()
    environ = GIT_ENVIRON | {"PATH": f"{folder}:{os.environ['PATH']}", "PINNED": PINNED} | variables
    arguments = [tag, IMAGE.replace("acme", "Acme"), "https://forge.invalid/Acme/oloproof-action"]
    run("bash", ROOT / ".github/release", *arguments, cwd=folder / "clone", env=environ, exits=exits)
    asked = (folder / "docker.log").read_text().splitlines()
    return [line.removeprefix("push ") for line in asked if line.startswith("push ")]


def image_at(origin, ref):
    return yaml.safe_load(git(origin.folder, "show", f"{ref}:action.yml"))["runs"]["image"]


def test_both_tags_name_the_pushed_image_by_digest_and_main_keeps_its_dockerfile(origin):
    git(origin.folder, "tag", "v1")  # an earlier release's
    assert release(origin, TAG) == [f"{IMAGE}:{TAG}", f"{IMAGE}:v1"]
    assert image_at(origin, "v1") == image_at(origin, TAG) == f"docker://{PINNED}"
    assert image_at(origin, "main") == "Dockerfile"
    assert git(origin.folder, "rev-parse", "v1^") == origin.main
    assert git(origin.folder, "diff", "--numstat", "main", "v1").split() == ["1", "1", "action.yml"]


def test_a_fix_to_an_older_version_leaves_the_major_tag_alone(origin):
    git(origin.folder, "tag", "v1.100.0")
    git(origin.folder, "tag", "v1")
    assert release(origin, TAG) == [f"{IMAGE}:{TAG}"]
    assert image_at(origin, TAG) == f"docker://{PINNED}"
    assert git(origin.folder, "rev-parse", "v1") == origin.main


@pytest.mark.parametrize(
    ("tag", "variables"),
    [("v1.99.0", {}), (TAG, {"FAILING": "run"}), (TAG, {"FAILING": "push"}), (TAG, {"PINNED": ""})],
    ids=["another version", "the demo fails", "the push fails", "no digest"],
)
def test_a_release_that_cannot_be_completed_moves_no_tag(origin, tag, variables):
    release(origin, tag, exits=1, **variables)
    assert git(origin.folder, "tag") == tag
    assert image_at(origin, tag) == "Dockerfile"
