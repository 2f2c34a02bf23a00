"""Pushes build main's history from shallow clones, and a pull request reads it from main's store."""

import pytest

from support.pull_requests import PASSING, app


def push(scene, files, branch="main"):
    scene.check_out(scene.commit(files), depth=1)
    return scene.job("push", {"ref": f"refs/heads/{branch}"})


@pytest.mark.heavy
def test_a_slide_is_told_in_the_pushs_summary_and_on_a_comments_first_screen(scene):
    push(scene, {})
    assert "has slid" not in push(scene, {"app.py": app(wrong=15)}, branch="feature").summary
    slid = push(scene, {"app.py": app(wrong=10)})
    assert slid.code == 0 and "was 100.0% at its best" in slid.summary
    mains = (scene.workspace / ".oloproof-action").rename(scene.folder / "main-store")

    job = scene.open(PASSING).gate(main_store=str(mains))
    first_screen = scene.reports[0].partition("<details>")[0]
    assert job.code == 0 and "`main` **has slid:**" in first_screen and "is 50.0%" in first_screen
    assert len(list(scene.workspace.glob(".oloproof-action/history/*/*"))) == 3


@pytest.mark.heavy
def test_the_publisher_tells_a_fork_of_a_slide_from_mains_store(scene):
    push(scene, {})
    push(scene, {"app.py": app(wrong=10)})
    mains = (scene.workspace / ".oloproof-action").rename(scene.folder / "main-store")

    scene.open(PASSING, fork=True, author="visitor").hub.read_only()
    scene.gate(mode="evaluate")
    scene.keep_artifact()
    assert scene.publisher(restored_store=mains).code == 0
    assert "`main` **has slid:**" in scene.reports[0].partition("<details>")[0]
