"""Finds a command in a new comment, and checks who wrote it. No code of the pull request runs here."""

import difflib

from markdown_it import MarkdownIt

from oloproof_action.errors import ConfigError
from oloproof_action.github.approve import approve
from oloproof_action.github.command import ADMINS, PREFIX, Command, Refused
from oloproof_action.github.comment import reply
from oloproof_action.github.events import NothingToDo
from oloproof_action.github.job import Job
from oloproof_action.github.rerun import rerun
from oloproof_action.github.retries import ApiError
from oloproof_action.report.markdown import code, text

HELP = f"""These commands need write permission, and go at the start of a line in a new comment.

| Command | What it does |
|---|---|
| `{PREFIX} rerun` | Retries missing cases, and adds repeats while a rule is undecided. |
| `{PREFIX} rerun --fresh` | Discards the stored answers first, for when a provider served garbage. |
| `{PREFIX} approve REASON` | Lets this commit merge although it is blocked. The decision stays on record. |
| `{PREFIX} help` | Shows this list. |"""

WRITERS = ("write", "maintain", *ADMINS)

# Only the rules that tell prose from quotes, code and HTML comments: the rest stays as it was typed.
_MARKDOWN = MarkdownIt("zero", {"html": True}).enable(
    ["blockquote", "code", "fence", "backticks", "html_block", "html_inline"]
)


def find_command(body: str) -> tuple[str, str] | None:
    """The first command's verb, and the rest of its line."""
    for token in _MARKDOWN.parse(body):
        if token.type == "inline" and token.level == 1:
            prose = "".join(
                f"{part.markup}{part.content}{part.markup}".replace(
                    "\n", "\n" if part.type == "text" else " "
                )
                for part in token.children or ()
            )
            for line in prose.split("\n"):
                words = [*line.split(maxsplit=2), "", ""]
                if line.startswith(PREFIX) and words[0] == PREFIX:
                    return words[1].lower(), words[2].strip()
    return None


def answer_comment(job: Job) -> None:
    payload = job.settings.payload
    if payload.get("action", "created") != "created" or payload["issue"].get("pull_request") is None:
        raise NothingToDo("Commands are read only from new comments on pull requests.")
    comment, number = payload["comment"], payload["issue"]["number"]
    found, login = find_command(comment["body"]), comment["user"]["login"]
    if found is None:
        raise NothingToDo("The comment holds no command.")
    permission = _permission(job, login)
    if permission not in WRITERS:  # no reply, or anyone could make the bot post
        raise NothingToDo(f"Commands need write permission, which {login} does not have.")
    with job.best_effort():
        job.client.react(comment["id"])
    try:
        command = Command.parse(comment, job.client.pull(number), permission, argument=found[1])
        answer = _obey(job, found[0], command)
    except Refused as refusal:
        answer = f"Nothing was done. {refusal}"
    except Exception as error:
        known = isinstance(error, ApiError | ConfigError)
        cause = text(str(error)) if known else "The bot crashed; this comment's workflow run has the details."
        with job.best_effort():
            reply(job, number, comment["id"], f"That did not work. {cause}")
        raise
    if answer:
        job.runner.log(answer)
        reply(job, number, comment["id"], answer)


def _permission(job: Job, login: str) -> str:
    try:
        return "none" if login.endswith("[bot]") else job.client.permission(login)
    except ApiError as error:
        if error.status != 404:
            raise
        return "none"


def _obey(job: Job, verb: str, command: Command) -> str | None:
    """Returns a reply, where the check and the report do not already show what happened."""
    if job.settings.fault:
        raise ConfigError(job.settings.fault)
    if verb in ("", "help"):
        return HELP
    if verb not in ("rerun", "approve"):
        close = difflib.get_close_matches(verb, ("rerun", "approve", "help"), n=1)
        hint = f"Did you mean `{PREFIX} {close[0]}`?" if close else HELP
        raise Refused(f"{code(verb[:40])} is not a command. {hint}")
    if not command.pull.is_open:
        raise Refused("This pull request is closed.")
    if job.settings.check == "none":
        raise Refused("Reruns and approvals are kept in commit statuses, which `check: none` turns off.")
    return rerun(job, command) if verb == "rerun" else approve(job, command)
