"""A repository with pull requests on the fake GitHub, and the jobs that a runner would start for them."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from oloproof_action import github

CONFIG = """\
dataset: cases.jsonl
system: {callable: "app:answer", paths: [app.py]}
evaluators: [{type: exact_match, criterion: correct}]
concurrency: {system: 1}
"""
# Without re-checks, so that calls are those of the looks alone.
POLICY = (
    "confirm_calls: 0\nrules: [{id: no-regression, metric: correct, kind: non_inferiority, margin: 0.3}]\n"
)
CASES = "".join(json.dumps({"id": f"case-{n}", "input": n, "expected": "yes"}) + "\n" for n in range(20))
GIT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


def app(wrong):
    return f"# edited\ndef answer(n):\n    return 'no' if n < {wrong} else 'yes'\n"


SUITE = {
    "oloproof.yaml": CONFIG,
    "release.yaml": POLICY,
    "cases.jsonl": CASES,
    "app.py": "def answer(n):\n    return 'yes'\n",
}
PASSING, UNDECIDED, FAILING = ({"app.py": app(wrong)} for wrong in (0, 4, 19))
NEEDS_A_KEY = {"oloproof.yaml": CONFIG.replace("paths:", "secrets: [PROVIDER_KEY], paths:")}


def git(folder, *arguments):
    command = ["git", "-c", "safe.directory=*", *arguments]
    return subprocess.run(
        command, cwd=folder, env=GIT, check=True, capture_output=True, text=True
    ).stdout.strip()


@dataclass
class Finished:
    code: int
    outputs: dict
    summary: str
    result: dict | None


class Scene:
    def __init__(self, folder: Path, hub, files=SUITE):
        self.hub, self.folder = hub, folder
        self.origin, self.workspace = folder / "origin", folder / "workspace"
        self.origin.mkdir()
        self.workspace.mkdir()
        git(self.origin, "init", "-q", "-b", "main", "--template=")
        self.commit(files)

    # The repository

    def commit(self, files, branch="main"):
        if git(self.origin, "branch", "--show-current") != branch:
            git(self.origin, "checkout", "-q", branch)
        for name, content in files.items():
            path = self.origin / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(content)
            self.hub.files[branch, name] = content
        git(self.origin, "add", "-A")
        git(self.origin, "commit", "-q", "--allow-empty", "-m", f"Change {next(self.hub.ids)}")
        return git(self.origin, "rev-parse", "HEAD")

    def open(self, files, base="main", **details):
        git(self.origin, "branch", "change", base)
        self.head = self.commit(files, "change")
        self.number = self.hub.open_pull(self.head, git(self.origin, "rev-parse", base), base=base, **details)
        self.pull = self.hub.pulls[self.number]
        self._new_run("opened")
        return self

    def push(self, files=(), force=False):
        before = self.head
        if force:
            git(self.origin, "checkout", "-q", "-B", "change", "main")
        self.head = self.commit(dict(files), "change")
        self.hub.push(self.number, self.head, force)
        self._new_run("synchronize", before=before)

    def retarget(self, base):
        """As on GitHub, the test merge stays the one with the old base."""
        changes = {"base": {"ref": {"from": self.pull["base"]["ref"]}}}
        self.pull["base"].update(ref=base, sha=git(self.origin, "rev-parse", base))
        self.event = self.hub.pull_event(self.number, "edited", changes=changes)
        self.run_id = self.hub.add_run(self.head)

    def _new_run(self, action, **fields):
        self.merge = self.test_merge()
        git(self.origin, "update-ref", f"refs/pull/{self.number}/head", self.head)
        git(self.origin, "update-ref", f"refs/pull/{self.number}/merge", self.merge)
        self.event = self.hub.pull_event(self.number, action, **fields)
        self.run_id = self.hub.add_run(self.head)

    def test_merge(self, base=None):
        base = base or self.pull["base"]["ref"]
        tree = git(self.origin, "merge-tree", "--write-tree", base, self.head)
        return git(self.origin, "commit-tree", "-p", base, "-p", self.head, "-m", "Merge", tree)

    def check_out(self, commit, depth=2):
        """As actions/checkout does. The store stays, as if a cache had restored it."""
        for path in self.workspace.iterdir():
            if path.name != ".oloproof-action":
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        git(self.workspace, "init", "-q", "--template=")
        git(self.workspace, "remote", "add", "origin", self.origin.as_uri())
        git(self.workspace, "fetch", "-q", f"--depth={depth}", "origin", commit)
        git(self.workspace, "checkout", "-q", "FETCH_HEAD")

    def lose_store(self):
        shutil.rmtree(self.workspace / ".oloproof-action", ignore_errors=True)

    # Jobs

    def environ(self, event_name, payload, sha="", run_id=1, variables=(), **inputs):
        job = self.hub.environ(
            event_name, payload, self.workspace, self.folder / "job", sha, run_id, **inputs
        )
        return {"PATH": os.environ["PATH"], **job, **dict(variables)}

    def job(self, *event, **details):
        code = github.main(self.environ(*event, **details))
        outputs = dict(line.split("=", 1) for line in (self.folder / "job/outputs").read_text().splitlines())
        result = json.loads((self.workspace / outputs["result"]).read_text()) if "result" in outputs else None
        return Finished(code, outputs, (self.folder / "job/summary").read_text(encoding="utf-8"), result)

    def gate(self, check_out=True, **inputs):
        """The pull request's latest workflow run, or another attempt at it."""
        if check_out:
            self.check_out(self.merge)
        run = self.hub.runs[self.run_id]
        run["status"] = "in_progress"
        finished = self.job("pull_request", self.event, self.merge, self.run_id, **inputs)
        run["status"] = "completed"
        return finished

    def say(self, body, by="maintainer", **inputs):
        return self.answer(self.hub.comment_event(self.number, body, by), **inputs)

    def answer(self, event, **inputs):
        """A comment's job, which has no checkout and whose GITHUB_SHA is main's."""
        nowhere = {"GITHUB_WORKSPACE": str(self.folder / "job")}
        return self.job("issue_comment", event, "0" * 40, variables=nowhere, **inputs)

    def enqueue(self, below="main"):
        """Checks out the pull request's merge group, on top of the entry below, and returns its event."""
        base = git(self.origin, "rev-parse", below)
        self.group = self.test_merge(base)
        ref = f"refs/heads/gh-readonly-queue/main/pr-{self.number}-{base}"
        git(self.origin, "update-ref", ref, self.group)
        self.lose_store()
        self.check_out(self.group, depth=1)
        group = {"head_sha": self.group, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/main"}
        return {"action": "checks_requested", "merge_group": group}

    def queue(self, below="main", **inputs):
        event = self.enqueue(below)
        return self.job("merge_group", event, self.group, **inputs)

    def keep_artifact(self, name="bundle"):
        shutil.copytree(
            self.workspace / "oloproof-evidence", self.folder / "artifacts" / name, dirs_exist_ok=True
        )

    def download_artifacts(self):
        if (self.folder / "artifacts").exists():
            shutil.copytree(self.folder / "artifacts", self.workspace / "oloproof-evidence")

    def publisher(self, restored_store=None, **run):
        """A `workflow_run` job: the default branch, a token that can write, and the run's artifacts."""
        self.hub.denied.clear()
        self.lose_store()
        self.check_out("main", depth=1)
        self.download_artifacts()
        if restored_store:
            shutil.copytree(restored_store, self.workspace / ".oloproof-action")
        origin = {"head_branch": "change", "head_repository": self.pull["head"]["repo"], "pull_requests": []}
        payload = {"action": "completed", "workflow_run": self.hub.runs[self.run_id] | origin | run}
        return self.job("workflow_run", payload, run_id=self.hub.add_run("main"), mode="publish")

    # What a reviewer would see

    def shown(self, context="oloproof", commit=None):
        """The check's state, and the first word of its description."""
        status = self.hub.status(commit or self.head, context)
        return status and (status["state"], status["description"].split()[0].rstrip(":,"))

    def _ours(self, kind):
        comments = self.hub.comments[self.number]
        mark = f"<!-- oloproof-action:{kind} "
        return [
            c["body"] for c in comments if c["user"]["login"] == self.hub.login and c["body"].startswith(mark)
        ]

    @property
    def reports(self):
        return self._ours("report")

    @property
    def replies(self):
        return self._ours("reply")
