"""The walk in docs/start.md runs as it is printed, and leaves a gate that stops a regression."""

import re
import subprocess

import pytest
import yaml

from support.tools import ROOT

APP = "answer = lambda question: 'Within 30 days.' if 'refund' in question else 'See the tracking link.'\n"


def sheet_of_fifty(printed):
    header, *rows = printed.splitlines()
    return "\n".join([header, *(f"{number}. {row}" for number in range(25) for row in rows)])


def replace_keys(file, printed):
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | yaml.safe_load(printed)))


def follow(page, project):
    """Does what each code block says, in order, and returns what the commands printed."""
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "csv":
            (project.root.parent / "questions.csv").write_text(sheet_of_fifty(block))
        elif language == "yaml":
            replace_keys(project.root / block.splitlines()[0].removeprefix("# "), block)
        else:
            command = ["sh", "-ec", block]
            done = subprocess.run(
                command, cwd=project.root, env=project.environ, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            printed += done.stdout
    return printed


@pytest.mark.heavy
def test_the_walk_ends_in_a_gate_that_stops_a_regression(project):
    for name in ("oloproof.yaml", "release.yaml", "cases.jsonl"):
        (project.root / name).unlink()
    project.write("app.py", APP)
    project.commit()
    project.git("init", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")

    printed = follow((ROOT / "docs/start.md").read_text(encoding="utf-8"), project)
    assert "Added 50 cases" in printed and "PASS · no case broke · merge allowed" in printed
    pushed = project.git("show", "origin/add-evals:.github/workflows/oloproof.yml")
    assert "OWNER/oloproof-action@v1" in pushed

    project.write("app.py", APP.replace("30 days", "a week"))
    assert project.cli("compare", "--base", "add-evals").returncode == 1
