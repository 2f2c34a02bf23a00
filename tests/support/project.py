"""A user's repository, with a small suite whose system answers from a file."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import yaml

from oloproof_action import pipeline
from oloproof_action.host import Host

# Case `cN` has the input {"n": N} and expects the label "yes". behaviour.json lists the exceptions.
APP = """
import json, os, pathlib, random

BEHAVIOUR = json.loads((pathlib.Path(__file__).parent / "behaviour.json").read_text())

def answer(case):
    n = case["n"]
    with open(os.environ["CALLS"], "a") as calls:
        calls.write(f"{n}\\n")
    if n in BEHAVIOUR.get("crash", ()):
        raise KeyError("no such thing")
    if n in BEHAVIOUR.get("outage", ()) and os.path.exists(os.environ["CALLS"] + ".outage"):
        raise ConnectionError("the provider is down")
    if n in BEHAVIOUR.get("coin", ()):
        return {"label": random.Random(f"{case['seed']}{BEHAVIOUR}").choice(["yes", "no"])}
    return {"label": "no" if n in BEHAVIOUR.get("wrong", ()) else "yes"}
"""
NO_REGRESSION = {"id": "no-regression", "metric": "label", "kind": "non_inferiority", "margin": 0.05}


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.calls_file = self.root.with_name(f"{self.root.name}-calls")
        self.logged = []
        self.environ = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.root.parent),
            "GIT_CONFIG_GLOBAL": os.devnull,
            **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
        }
        self.git("init", "--quiet", "--initial-branch=main")
        self.write("app.py", APP)
        self.behave()
        self.cases(100)
        self.config()
        self.policy()

    def git(self, *arguments):
        done = subprocess.run(
            ["git", *arguments], cwd=self.root, env=self.environ, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(content), encoding="utf-8")
        return file

    def behave(self, **behaviour):
        """Which case numbers are `wrong`, `crash`, are a `coin` flip, or suffer an `outage`."""
        self.write("behaviour.json", json.dumps({key: list(value) for key, value in behaviour.items()}))

    def outage(self, down):
        marker = Path(f"{self.calls_file}.outage")
        marker.touch() if down else marker.unlink()

    def cases(self, count, extra=lambda n: {}):
        rows = (
            {"id": f"c{n}", "input": {"n": n}, "expected": {"label": "yes"}, **extra(n)} for n in range(count)
        )
        self.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def config(self, system=None, **keys):
        """`system` is laid over the default one; None removes a key."""
        default = {"callable": "app:answer", "seed_field": "seed", "env": {"CALLS": str(self.calls_file)}}
        config = {
            "dataset": "cases.jsonl",
            "system": {key: value for key, value in (default | (system or {})).items() if value is not None},
            "evaluators": [{"type": "exact_match", "criterion": "label", "field": "label"}],
        } | keys
        self.write(
            "oloproof.yaml",
            yaml.safe_dump({k: v for k, v in config.items() if v is not None}, sort_keys=False),
        )

    def policy(self, *rules, **keys):
        self.write(
            "release.yaml", yaml.safe_dump({"rules": list(rules or [NO_REGRESSION]), **keys}, sort_keys=False)
        )

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    @property
    def host(self):
        return Host(self.environ, log=self.logged.append)

    def request(self, base="main", config="oloproof.yaml", **options):
        return pipeline.Request(self.root / config, base, **options)

    def compare(self, base="main", **options):
        """The working tree against main, in this process. A crash of our own fails the test."""
        result = pipeline.evaluate(self.request(base, **options), self.host)
        assert not (result.problem and result.problem.reason == "crash"), result.problem.detail
        return result

    def run(self, **options):
        return self.compare(None, **options)

    def cli(self, *arguments, **options):
        command = [sys.executable, "-m", "oloproof_action", *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.root, env=self.environ, capture_output=True, text=True, **options
        )

    @property
    def calls(self):
        """The case numbers that the default system was called with, by both sides and every run."""
        return [int(n) for n in self.calls_file.read_text().split()] if self.calls_file.exists() else []


def rule(result, rule_id="no-regression"):
    return {found.id: found for found in result.rules}[rule_id]
