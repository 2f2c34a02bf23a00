"""The walk in docs/start.md runs as it is printed, and leaves a gate that stops a regression."""

import re
import subprocess

import pytest

from support.provider import Provider, chat
from support.tools import ROOT
from support.wrapped import bare

APP = """
import json, os, urllib.request

def answer(question):
    body = json.dumps({"model": "small", "messages": [{"role": "user", "content": f"Echo: {question}"}]})
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode())
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""
SCRIPT = """
import json
from app import answer

outputs = [answer(n) for n in range(50)]
results = [{"id": f"q{n}", "passed": output == str(n), "output": output} for n, output in enumerate(outputs)]
print(sum(case["passed"] for case in results) / len(results))
"""


def echo(call):
    return chat(call.body["messages"][0]["content"].removeprefix("Echo: "))


def follow(page, project):
    """Does what each code block says, in order, and returns what the commands printed."""
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "python":
            with (project.root / block.splitlines()[0].removeprefix("# ")).open("a") as script:
                script.write(block)
            continue
        command = ["sh", "-ec", block]
        done = subprocess.run(command, cwd=project.root, env=project.environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        printed += done.stdout
    return printed


@pytest.mark.heavy
def test_the_walk_ends_in_a_gate_that_stops_a_regression(tmp_path):
    project = bare(tmp_path / "project", {"app.py": APP, "evals/run_evals.py": SCRIPT})
    project.git("init", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    with Provider(echo) as model:
        project.environ |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "gateway-key"}

        printed = follow((ROOT / "docs/start.md").read_text(encoding="utf-8"), project)
        assert "50 cases from results.jsonl" in printed and "it blocked: no-regression FAIL" in printed
        pushed = project.git("show", "origin/add-gate:.github/workflows/oloproof.yml")
        assert "OWNER/oloproof-action@v1" in pushed

        project.write("app.py", APP.replace("Echo: ", "Say "))
        assert project.cli("compare", "--base", "add-gate").returncode == 1
