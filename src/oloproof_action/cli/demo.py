"""`demo`: pull requests against the bundled examples, really evaluated in temporary repositories."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer
from msgspec import Struct

from oloproof_action import pipeline
from oloproof_action.base.git import git
from oloproof_action.cli.bundled import example
from oloproof_action.cli.printing import warn
from oloproof_action.host import Host
from oloproof_action.records import Decision
from oloproof_action.report import terminal


class PullRequest(Struct, frozen=True):
    title: str
    expected: Decision
    lesson: str
    file: str
    edits: dict[str, str]  # old text -> new text

    def applied_to(self, text: str) -> str:
        for old, new in self.edits.items():
            text = text.replace(old, new)
        return text


class Story(Struct, frozen=True):
    example: str  # a folder of examples/
    introduction: str
    pulls: Sequence[PullRequest]


_SHOP_PULLS = (
    PullRequest(
        'Understand "money back"',
        Decision.PASS,
        "it fixes cases and breaks none",
        "playbook.toml",
        {'"refund"]': '"refund", "money back"]'},
    ),
    PullRequest(
        'Take "when", "what time" and "yet" for questions about an order',
        Decision.MANUAL_REVIEW,
        "the average barely moves, but two cases are shown to have broken",
        "playbook.toml",
        {'"status"]': '"status", "when", "what time", "yet"]'},
    ),
    PullRequest(
        "Learn more phrases, and let guests track orders",
        Decision.FAIL,
        "the average rises, but strangers can now see other people's orders",
        "playbook.toml",
        {
            '"refund"]': '"refund", "money back", "them back"]',
            '"where is", ': '"where is", "parcel", ',
            'cancel = ["cancel"]': 'cancel = ["cancel", "call off"]',
            '["return", "status", "cancel"]': '["return", "cancel"]',
        },
    ),
)
_TRIAGE_PULLS = (
    PullRequest(
        "Rename a constant",
        Decision.PASS,
        "a refactor sends the same requests, so all but a few are replayed, and nothing flips",
        "triage.py",
        {"PROMPT": "INSTRUCTIONS"},
    ),
    PullRequest(
        "Shorten the prompt",
        Decision.FAIL,
        "the drop is far beyond the margin, and the report traces it to the edited line",
        "prompt.txt",
        {"invoice, charge, refund": "invoice, charge"},
    ),
)
STORIES = (
    Story("shop", "A shop's support assistant, with 50 test cases.", _SHOP_PULLS),
    Story("triage", "A ticket sorter that calls a stand-in model, with 30 test cases.", _TRIAGE_PULLS),
)


def demo() -> None:
    played: list[PullRequest] = []
    with tempfile.TemporaryDirectory(prefix="oloproof-demo-") as scratch, _stand_in_model() as address:
        host = _isolated_host(scratch, address)
        for story in STORIES:
            typer.secho(f"{story.introduction}\n", bold=True)
            project = Path(scratch) / story.example
            _start_main(story, project, host)
            for pull in story.pulls:
                played.append(pull)
                _play(pull, len(played), project, host)
    typer.secho("In short", bold=True, underline=True)
    for number, pull in enumerate(played, 1):
        typer.echo(f"{number}. {pull.expected}: {pull.lesson}.")
    typer.echo("\nThe demo's repositories are gone. To gate your own, run `oloproof-action init` in it.")


def _start_main(story: Story, project: Path, host: Host) -> None:
    """Commit the example, and store its answers as a push to main does."""
    shutil.copytree(example(story.example), project, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    git(project, host.environ, "init", "--template=", "--initial-branch=main")
    _commit(project, host, "Start")
    pipeline.evaluate(pipeline.Request(project / "oloproof.yaml", head="main", warm=True), host)


def _play(pull: PullRequest, number: int, project: Path, host: Host) -> None:
    typer.secho(f"Pull request {number}: {pull.title}", bold=True, underline=True)
    typer.echo(f"Expect {pull.expected}: {pull.lesson}.\n")
    branch = f"pull-{number}"
    git(project, host.environ, "switch", "--create", branch, "main")
    file = project / pull.file
    file.write_text(pull.applied_to(file.read_text(encoding="utf-8")), encoding="utf-8")
    _commit(project, host, pull.title)
    result = pipeline.evaluate(pipeline.Request(project / "oloproof.yaml", "main", branch), host)
    typer.echo(terminal.render(result, colour=sys.stdout.isatty()))
    if result.decision is not pull.expected:
        typer.echo(f"The demo expected {pull.expected}, but got {result.outcome}.", err=True)
        raise typer.Exit(5)


@contextmanager
def _stand_in_model() -> Iterator[str]:
    """Serve the triage example's model on 127.0.0.1, and yield its address."""
    command = [sys.executable, "-I", str(example("triage/model.py"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def _isolated_host(empty_home: str, model_address: str) -> Host:
    """Return a host without the user's proxies, and on which git ignores their identity, hooks and rules."""
    environ = {}
    for name, value in os.environ.items():
        if not (name.startswith("GIT_") or name.lower().endswith("_proxy")):
            environ[name] = value
    environ |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": empty_home}
    for role in ("AUTHOR", "COMMITTER"):
        environ |= {f"GIT_{role}_NAME": "Demo", f"GIT_{role}_EMAIL": "demo@example.invalid"}
    return Host(environ | {"OPENAI_BASE_URL": model_address}, log=warn)


def _commit(project: Path, host: Host, message: str) -> None:
    git(project, host.environ, "add", "--all")
    git(project, host.environ, "commit", "--message", message)
