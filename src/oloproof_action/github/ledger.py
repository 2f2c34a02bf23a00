"""The required check, and the history behind it.

Statuses are append-only and GitHub shows only a context's latest. So each status that we post is both
the check and an entry in a ledger of runs, reruns and approvals, and the checks list keeps one line.
"""

from dataclasses import dataclass, field
from typing import TypeVar

from oloproof_action.github.client import Pull, Status
from oloproof_action.github.entries import (
    Approved,
    Entry,
    Finished,
    RerunAsked,
    RerunWithdrawn,
    Run,
    Started,
    State,
    decode,
    encode,
)
from oloproof_action.github.job import Job
from oloproof_action.github.retries import ApiError

E = TypeVar("E", bound=Entry)

SHORT_LINK = 255  # for a forge that refuses longer ones
_CONCLUSIONS = {"pending": None, "success": "success", "failure": "failure", "error": "failure"}


@dataclass(frozen=True)
class Ledger:
    """One suite's entries for one pull request on one commit, oldest first."""

    base: str = ""
    lines: list[tuple[Entry, Status]] = field(default_factory=list)

    @property
    def current(self) -> list[Entry]:
        return [entry for entry, _ in self.lines if entry.base == self.base]

    def all(self, kind: type[E]) -> list[E]:
        return [entry for entry in self.current if isinstance(entry, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next(reversed(self.all(kind)), None)

    def status_of(self, wanted: Entry) -> Status:
        return next(status for entry, status in self.lines if entry is wanted)

    @property
    def retargeted(self) -> bool:
        return len(self.current) < len(self.lines)

    @property
    def running(self) -> bool:
        runs = [entry for entry in self.current if isinstance(entry, Started | Finished)]
        return bool(runs) and isinstance(runs[-1], Started)

    @property
    def runs(self) -> set[Run]:
        finished = (entry for entry, _ in self.lines if isinstance(entry, Finished))
        return {run for entry in finished for run in (*entry.carried, entry.run)}

    @property
    def requests(self) -> list[RerunAsked]:
        standing: dict[int, RerunAsked] = {}
        for entry in self.current:
            if isinstance(entry, RerunAsked):
                standing[entry.comment] = entry
            elif isinstance(entry, RerunWithdrawn):
                standing.pop(entry.comment, None)
        return list(standing.values())

    @property
    def unserved(self) -> list[RerunAsked]:
        served = {comment for entry in self.all(Finished) for comment in entry.served}
        return [request for request in self.requests if request.comment not in served]

    @property
    def reruns(self) -> int:
        return self.requests[-1].reruns if self.requests else 0

    @property
    def shown(self) -> tuple[State, str]:
        """What the check says, unless a rerun is awaited. A run that started sets earlier results aside."""
        for entry in reversed(self.current):
            if isinstance(entry, Started):
                break
            if isinstance(entry, Finished | Approved):
                state = entry.state if isinstance(entry, Finished) else "success"
                return state, self.status_of(entry).description
        return "error", "RUN_ERROR: the last run on this commit reported no result."


def read_ledger(job: Job, pull: Pull, commit: str | None = None) -> Ledger:
    statuses = [] if job.settings.check == "none" else job.client.statuses(commit or pull.head, _context(job))
    return Ledger(pull.base, [line for line in decode(statuses) if line[0].pull == pull.number])


def record(job: Job, commit: str, entry: Entry, state: State, description: str, report: str = "") -> None:
    """Sets the check on `commit`, and appends `entry` to its ledger."""
    check, description = job.settings.check, _fitted(description)
    if check == "check-run":
        name = job.settings.name
        job.client.put_check_run(commit, name, _CONCLUSIONS[state], description, report or description)
        state = "success"  # the check run decides; its ledger must never block or look unfinished
    if check == "none":
        return

    def post(fragments: list[str]) -> ApiError | None:
        """Returns the refusal, if it may be about the link."""
        try:
            for fragment in fragments:
                job.client.post_status(commit, _context(job), state, description, link + fragment)
        except ApiError as error:
            if error.status != 422:
                raise
            return error
        return None

    link = job.settings.run_url
    if refusal := post(encode(entry)) and post(encode(entry, SHORT_LINK - len(link))):
        if isinstance(entry, Started | Finished):  # better a check without history than none
            post([""])
        raise refusal


def _context(job: Job) -> str:
    return job.settings.name + ("/ledger" if job.settings.check == "check-run" else "")


def _fitted(description: str) -> str:
    """GitHub takes 140 characters, and none that needs four bytes."""
    words = "".join(c for c in " ".join(description.split()) if c.isprintable() and c <= "\uffff")
    return words if len(words) <= 140 else words[:139] + "…"
