"""Sets the required check, and reads the ledger behind it.

Statuses are append-only and GitHub shows only a context's latest. So each status that we post is both
the check and an entry in a ledger of runs, reruns and approvals, and the checks list keeps one line.
"""

from functools import partial

from oloproof_action.github.entries import (
    LONGEST_FRAGMENT,
    Finished,
    LedgerEntry,
    Started,
    State,
    decode,
    encode,
)
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.payloads import Pull
from oloproof_action.github.retries import ApiError

SHORT_LINK = 255  # for a forge that refuses longer ones
LONGEST_DESCRIPTION = 140
_CONCLUSIONS = {"pending": None, "success": "success", "failure": "failure", "error": "failure"}


def read_ledger(job: Job, pull: Pull, commit: str | None = None) -> Ledger:
    """Return the pull request's ledger on `commit`, or on its head."""
    if job.settings.check == "none":
        return Ledger(pull.base)
    statuses = job.client.statuses(commit or pull.head, _context(job))
    return Ledger.of(pull, statuses)


def last_run_on(job: Job, commit: str) -> Started | Finished | None:
    """Return what a run last recorded on `commit`, whichever pull request it was about."""
    for line in reversed(decode(job.client.statuses(commit, _context(job)))):
        if isinstance(line.entry, Started | Finished):
            return line.entry
    return None


def record(
    job: Job, commit: str, entry: LedgerEntry, state: State, description: str, report: str = ""
) -> None:
    """Set the check on `commit`, and append `entry` to its ledger."""
    description = _fitted(description)
    if job.settings.check == "status":
        _append(job, commit, entry, state, description)
    elif job.settings.check == "check-run":
        summary = report or description
        job.client.put_check_run(commit, job.settings.name, _CONCLUSIONS[state], description, summary)
        # The check run decides, so its ledger must never block or look unfinished.
        _append(job, commit, entry, "success", description)


def _append(job: Job, commit: str, entry: LedgerEntry, state: State, description: str) -> None:
    """Post the statuses that carry `entry`, with shorter links if the forge refuses long ones."""
    link = job.settings.run_url
    post = partial(job.client.post_status, commit, _context(job), state, description)
    for room in (LONGEST_FRAGMENT, SHORT_LINK - len(link)):
        try:
            for fragment in encode(entry, room):
                post(link + fragment)
            return
        except ApiError as error:
            if error.status != 422:  # which may be about the link
                raise
            refusal = error
    if isinstance(entry, Started | Finished):  # better a check without its entry than none
        post(link)
    raise refusal


def _context(job: Job) -> str:
    if job.settings.check == "check-run":
        return f"{job.settings.name}/ledger"
    return job.settings.name


def _fitted(description: str) -> str:
    """Shorten a description to what GitHub takes: one line, and no character that needs four bytes."""
    line = " ".join(description.split())
    line = "".join(character for character in line if character.isprintable() and character <= "\uffff")
    if len(line) <= LONGEST_DESCRIPTION:
        return line
    return line[: LONGEST_DESCRIPTION - 1] + "…"
