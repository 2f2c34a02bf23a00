"""The product as a user installs it: in a new virtualenv, far from this checkout."""

import json
import os
import sys

import pytest

from support.origin import Origin, git, this_project
from support.tools import TOOLS, require, run

pytestmark = pytest.mark.heavy

UV = sys.executable, "-m", "uv", "--offline"


@pytest.fixture(params=["wheel", "git"])
def product(request, tmp_path):
    require((TOOLS / "wheels").exists(), "the pinned wheels")
    source, packages = this_project(tmp_path / "source"), ("--no-index", "--find-links", TOOLS / "wheels")
    if request.param == "wheel":
        run(*UV, "build", *packages, "--out-dir", tmp_path / "dist", source)  # by way of the sdist
        [requirement] = (tmp_path / "dist").glob("*.whl")
    else:
        requirement = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(*UV, "pip", "install", *packages, "--python", tmp_path / "venv", requirement)
    run("rm", "-rf", source)

    def start(*arguments, cwd):
        environ = {"PATH": os.defpath, "HOME": tmp_path}
        return run(tmp_path / "venv/bin/oloproof-action", *arguments, cwd=cwd, env=environ)

    return start


def test_demo_then_init_then_compare(product, tmp_path):
    assert "auth-01" in product("demo", cwd=tmp_path)

    cases = "question,answer\n" + "".join(f"q{n},q{n}\n" for n in range(20))
    files = {"app.py": "def answer(question): return question", "cases.csv": cases}
    project = Origin(tmp_path / "project", files).folder
    product("init", "--system", "app:answer", "--cases", "cases.csv", cwd=project)
    assert "oloproof-action@v1" in (project / ".github/workflows/oloproof.yml").read_text()
    git(project, "add", "--all")
    git(project, "commit", "--message", "Add Oloproof")
    (project / "prompt.txt").write_text("A new file of the system, which alters no answer.")

    product("compare", "--base", "main", "--json", tmp_path / "result.json", cwd=project)

    result = json.loads((tmp_path / "result.json").read_text())
    assert result["decision"] == "PASS"
    assert result["calls"]["system"] > 0
