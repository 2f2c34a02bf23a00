"""Finds a command in a new comment, and checks who wrote it. No code of the pull request runs here."""

import difflib
from collections.abc import Iterator

from markdown_it import MarkdownIt

from oloproof_action.errors import ConfigError
from oloproof_action.github.approve import approve
from oloproof_action.github.command import ADMINS, PREFIX, Command, Refused
from oloproof_action.github.comment import reply
from oloproof_action.github.events import NothingToDo
from oloproof_action.github.job import Job
from oloproof_action.github.rerun import rerun
from oloproof_action.github.retries import ApiError, unless_missing
from oloproof_action.report.markdown import code, text

HELP = f"""These commands need write permission, and go at the start of a line in a new comment.

| Command | What it does |
|---|---|
| `{PREFIX} rerun` | Retries missing cases, and adds repeats while a rule is undecided. |
| `{PREFIX} rerun --fresh` | Discards the stored answers first, for when a provider served garbage. |
| `{PREFIX} approve REASON` | Lets this commit merge although it is blocked. The decision stays on record. |
| `{PREFIX} help` | Shows this list. |"""

WRITERS = ("write", "maintain", *ADMINS)
_ACTIONS = {"rerun": rerun, "approve": approve}

# Only the rules that tell prose from quotes, code and HTML comments: the rest stays as it was typed.
_MARKDOWN = MarkdownIt("zero", {"html": True}).enable(
    ["blockquote", "code", "fence", "backticks", "html_block", "html_inline"]
)


def find_command(body: str) -> tuple[str, str] | None:
    """Return the first command's verb, and the rest of its line."""
    for line in _lines_of_prose(body):
        if line.startswith(PREFIX):
            prefix, verb, argument, *_ = *line.split(maxsplit=2), "", ""
            if prefix == PREFIX:
                return verb.lower(), argument.strip()
    return None


def _lines_of_prose(body: str) -> Iterator[str]:
    """Yield the lines outside quotes and blocks of code or HTML, as they were typed."""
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
    if not login.endswith("[bot]"):
        with unless_missing():
            return job.client.permission(login)
    return "none"


def _obey(job: Job, verb: str, command: Command) -> str | None:
    """Carry out the command. Return a reply if neither the check nor the report shows what happened."""
    if job.settings.input_errors:
        raise ConfigError(job.settings.input_errors)
    if verb in ("", "help"):
        return HELP
    if verb not in _ACTIONS:
        close = difflib.get_close_matches(verb, [*_ACTIONS, "help"], n=1)
        hint = f"Did you mean `{PREFIX} {close[0]}`?" if close else HELP
        raise Refused(f"{code(verb[:40])} is not a command. {hint}")
    if not command.pull.is_open:
        raise Refused("This pull request is closed.")
    if job.settings.check == "none":
        raise Refused("Reruns and approvals are kept in commit statuses, which `check: none` turns off.")
    return _ACTIONS[verb](job, command)
