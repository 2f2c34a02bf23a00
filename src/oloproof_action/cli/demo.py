"""`demo`: three pull requests against the shop example, really evaluated in a temporary repository."""

import os
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from oloproof_action import pipeline
from oloproof_action.cli.bundled import example
from oloproof_action.cli.options import local_host
from oloproof_action.git import git
from oloproof_action.host import Host
from oloproof_action.records import Decision
from oloproof_action.report import terminal


@dataclass(frozen=True)
class PullRequest:
    title: str
    expected: Decision
    lesson: str
    edits: dict[str, str]  # old text -> new text, in playbook.toml

    def applied_to(self, playbook: str) -> str:
        for old, new in self.edits.items():
            playbook = playbook.replace(old, new)
        return playbook


PULL_REQUESTS = (
    PullRequest(
        'Understand "money back"',
        Decision.PASS,
        "it fixes cases and breaks none",
        {'"refund"]': '"refund", "money back"]'},
    ),
    PullRequest(
        'Take "when", "what time" and "yet" for questions about an order',
        Decision.INSUFFICIENT_EVIDENCE,
        "it fixes one case and breaks two, and 50 cases cannot tell if that is safe",
        {'"status"]': '"status", "when", "what time", "yet"]'},
    ),
    PullRequest(
        "Learn more phrases, and let guests track orders",
        Decision.FAIL,
        "the average rises, but strangers can now see other people's orders",
        {
            '"refund"]': '"refund", "money back", "them back"]',
            '"where is", ': '"where is", "parcel", ',
            'cancel = ["cancel"]': 'cancel = ["cancel", "call off"]',
            '["return", "status", "cancel"]': '["return", "cancel"]',
        },
    ),
)


def demo() -> None:
    typer.echo("A shop's support assistant, 50 test cases and three pull requests.\n")
    with tempfile.TemporaryDirectory(prefix="oloproof-demo-") as scratch:
        shop = Path(scratch) / "shop"
        host = _without_git_settings(local_host(), scratch)
        shutil.copytree(example("shop"), shop, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        git(shop, host.environ, "init", "--template=", "--initial-branch=main")
        _commit(shop, host, "Open the shop")
        for number, pull in enumerate(PULL_REQUESTS, 1):
            typer.secho(f"Pull request {number}: {pull.title}", bold=True, underline=True)
            typer.echo(f"Expect {pull.expected}: {pull.lesson}.\n")
            branch = f"pull-{number}"
            _commit_on_branch(pull, branch, shop, host)
            result = pipeline.evaluate(pipeline.Request(shop / "oloproof.yaml", "main", branch), host)
            typer.echo(terminal.render(result, colour=sys.stdout.isatty()))
            if result.decision is not pull.expected:
                typer.echo(f"The demo expected {pull.expected}, but got {result.outcome}.", err=True)
                raise typer.Exit(5)
    typer.secho("In short", bold=True, underline=True)
    for number, pull in enumerate(PULL_REQUESTS, 1):
        typer.echo(f"{number}. {pull.expected}: {pull.lesson}.")
    typer.echo("\nThe demo's repository is gone. To gate your own, run `oloproof-action init` in it.")


def _without_git_settings(host: Host, empty_home: str) -> Host:
    """A host on which git ignores the user's identity, hooks, signing key and ignore rules."""
    environ = {name: value for name, value in host.environ.items() if not name.startswith("GIT_")}
    environ |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": empty_home}
    for role in ("AUTHOR", "COMMITTER"):
        environ |= {f"GIT_{role}_NAME": "Demo", f"GIT_{role}_EMAIL": "demo@example.invalid"}
    return replace(host, environ=environ)


def _commit_on_branch(pull: PullRequest, branch: str, shop: Path, host: Host) -> None:
    git(shop, host.environ, "switch", "--create", branch, "main")
    playbook = shop / "playbook.toml"
    playbook.write_text(pull.applied_to(playbook.read_text(encoding="utf-8")), encoding="utf-8")
    _commit(shop, host, pull.title)


def _commit(shop: Path, host: Host, message: str) -> None:
    git(shop, host.environ, "add", "--all")
    git(shop, host.environ, "commit", "--message", message)
