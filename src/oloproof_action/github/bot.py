"""Finds a command in a new comment, and checks who wrote it. No code of the pull request runs here."""

import difflib
import re
from collections.abc import Iterator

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

_COMMAND = re.compile(rf"{PREFIX}(\s+|$)(?P<verb>\S*)(?P<argument>.*)")
# Only the rules that tell prose from quotes, code and HTML comments: the rest stays as it was typed.
_MARKDOWN = MarkdownIt("zero", {"html": True}).enable(
    ["blockquote", "code", "fence", "backticks", "html_block", "html_inline"]
)


def find_command(body: str) -> tuple[str, str] | None:
    """Returns the first command's verb, and the rest of its line."""
    for line in _lines_of_prose(body):
        command = _COMMAND.fullmatch(line)
        if command:
            return command["verb"].lower(), command["argument"].strip()
    return None


def _lines_of_prose(body: str) -> Iterator[str]:
    """Yields the lines outside quotes and blocks of code or HTML, as they were typed."""
    for token in _MARKDOWN.parse(body):
        if token.type != "inline" or token.level != 1:
            continue
        paragraph = ""
        for part in token.children or ():
            typed = f"{part.markup}{part.content}{part.markup}"
            if part.type != "text":  # no line starts inside a code span or an HTML comment
                typed = typed.replace("\n", " ")
            paragraph += typed
        yield from paragraph.split("\n")


def answer_comment(job: Job) -> None:
    payload = job.settings.payload
    if payload.get("action", "created") != "created" or payload["issue"].get("pull_request") is None:
        raise NothingToDo("Commands are read only from new comments on pull requests.")
    comment = payload["comment"]
    number = payload["issue"]["number"]
    words = find_command(comment["body"])
    if words is None:
        raise NothingToDo("The comment holds no command.")
    verb, argument = words
    login = comment["user"]["login"]
    permission = _permission(job, login)
    if permission not in WRITERS:  # no reply, or anyone could make the bot post
        raise NothingToDo(f"Commands need write permission, which {login} does not have.")
    with job.best_effort():
        job.client.react(comment["id"])
    try:
        command = Command.parse(comment, job.client.pull(number), permission, argument)
        answer = _obey(job, verb, command)
    except Refused as refusal:
        answer = f"Nothing was done. {refusal}"
    except Exception as error:
        with job.best_effort():
            reply(job, number, comment["id"], f"That did not work. {_cause(error)}")
        raise
    if answer:
        job.output.log(answer)
        reply(job, number, comment["id"], answer)


def _cause(error: Exception) -> str:
    if isinstance(error, ApiError | ConfigError):
        return text(str(error))
    return "The bot crashed; this comment's workflow run has the details."


def _permission(job: Job, login: str) -> str:
    if login.endswith("[bot]"):
        return "none"
    try:
        return job.client.permission(login)
    except ApiError as error:
        if error.status != 404:
            raise
        return "none"


def _obey(job: Job, verb: str, command: Command) -> str | None:
    """Carries out the command. Returns a reply, where the check and the report do not show what happened."""
    if job.settings.input_errors:
        raise ConfigError(job.settings.input_errors)
    if verb in ("", "help"):
        return HELP
    if verb not in ("rerun", "approve"):
        raise Refused(f"{code(verb[:40])} is not a command. {_hint(verb)}")
    if not command.pull.is_open:
        raise Refused("This pull request is closed.")
    if job.settings.check == "none":
        raise Refused("Reruns and approvals are kept in commit statuses, which `check: none` turns off.")
    if verb == "rerun":
        return rerun(job, command)
    return approve(job, command)


def _hint(unknown_verb: str) -> str:
    close = difflib.get_close_matches(unknown_verb, ("rerun", "approve", "help"), n=1)
    if close:
        return f"Did you mean `{PREFIX} {close[0]}`?"
    return HELP
