"""A repository with pull requests, and checkouts of it as actions/checkout makes them."""

import json
import os
import shutil
import subprocess

from oloproof_action.cli.bundled import example
from oloproof_action.cli.demo import STORIES
from support.tools import ROOT, run

GIT_ENVIRON = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    return run("git", *identity, *arguments, cwd=folder, env=GIT_ENVIRON).strip()


class Origin:
    def __init__(self, folder, files=None):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        git(folder, "init", "--initial-branch=main")
        self.main = self._commit(files or {})

    def propose(self, branch, files):
        """A branch off main that writes these files. Returns its commit."""
        git(self.folder, "switch", "--create", branch, "main")
        head = self._commit(files)
        git(self.folder, "switch", "main")
        return head

    def check_out_merge(self, branch, workspace):
        """A shallow clone at the branch's test merge. Returns that commit."""
        git(self.folder, "switch", "--create", f"merge/{branch}", "main")
        git(self.folder, "merge", "--no-ff", "--no-edit", branch)
        git(self.folder, "clone", "--depth=2", self.folder.as_uri(), workspace)
        git(self.folder, "switch", "main")
        git(workspace, "switch", "--detach")
        return git(workspace, "rev-parse", "HEAD")

    def _commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--quiet", "--message", "Change")
        return git(self.folder, "rev-parse", "HEAD")


def suite_files(expectations, system, rule):
    """A suite whose inputs are the keys, judged by exact match under one rule."""
    cases = ({"id": key, "input": key, "expected": value} for key, value in expectations.items())
    evaluators = [{"type": "exact_match", "criterion": "right"}]
    return {
        "cases.jsonl": "\n".join(map(json.dumps, cases)),
        "oloproof.yaml": json.dumps({"dataset": "cases.jsonl", "system": system, "evaluators": evaluators}),
        "release.yaml": json.dumps({"rules": [{"id": "rule", "metric": "right", **rule}]}),
    }


def shop_files():
    return {path.name: path.read_text() for path in example("shop").iterdir() if path.is_file()}


def shop_change(decision):
    """The files of the demo's pull request that ends in this decision."""
    [shop] = [story for story in STORIES if story.example == "shop"]
    [pull] = [pull for pull in shop.pulls if pull.expected == decision]
    return {"playbook.toml": pull.applied_to(shop_files()["playbook.toml"])}


def this_project(folder):
    """The product's own files as they are on disk, committed to a repository of their own."""
    listing = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return Origin(folder).folder
