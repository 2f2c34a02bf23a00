"""What the entries on a commit say about its runs, reruns and approvals. Nothing here calls GitHub."""

from collections.abc import Iterable, Sequence
from typing import Self, TypeVar

from msgspec import Struct

from oloproof_action.github.entries import (
    Approved,
    Finished,
    LedgerEntry,
    Line,
    RerunAsked,
    RerunWithdrawn,
    Run,
    Started,
    State,
    decode,
)
from oloproof_action.github.payloads import Pull, Status

E = TypeVar("E", bound=LedgerEntry)


class Ledger(Struct, frozen=True):
    """One suite's entries for one pull request on one commit, oldest first."""

    base: str = ""  # the branch that the pull request targets
    lines: Sequence[Line] = ()

    @classmethod
    def of(cls, pull: Pull, statuses: Iterable[Status]) -> Self:
        """Read this pull request's entries. Others that have the same head share the commit's statuses."""
        lines = [line for line in decode(statuses) if line.entry.pull == pull.number]
        return cls(pull.base, lines)

    @property
    def current(self) -> list[LedgerEntry]:
        """The entries about the present base branch."""
        return [line.entry for line in self.lines if line.entry.base == self.base]

    def all(self, kind: type[E]) -> list[E]:
        return [entry for entry in self.current if isinstance(entry, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next(reversed(self.all(kind)), None)

    def status_of(self, entry: LedgerEntry) -> Status:
        return next(line.status for line in self.lines if line.entry is entry)

    @property
    def retargeted(self) -> bool:
        """Whether any entry is about another base branch."""
        return any(line.entry.base != self.base for line in self.lines)

    # Runs

    @property
    def last_of_a_run(self) -> Started | Finished | None:
        """The latest entry that a run wrote, as opposed to a command."""
        entries = [entry for entry in self.current if isinstance(entry, Started | Finished)]
        return next(reversed(entries), None)

    @property
    def running(self) -> bool:
        return isinstance(self.last_of_a_run, Started)

    @property
    def runs(self) -> set[Run]:
        """Every finished run that is on record here, on any head or base branch."""
        runs = set()
        for line in self.lines:
            if isinstance(line.entry, Finished):
                runs.add(line.entry.run)
                runs.update(line.entry.carried)
        return runs

    def results_of(self, run_id: int, run_attempt: int) -> list[Finished]:
        """Return the results that one attempt of a workflow run has posted."""
        finished = self.all(Finished)
        return [entry for entry in finished if entry.run_id == run_id and entry.run_attempt == run_attempt]

    def supersedes(self, started: Started, present_base: str) -> bool:
        """Return whether a later run owns the check: the last to start on the branch now targeted does."""
        if not self.lines:
            return False
        if is_retargeted(started.base, present_base):
            return self.lines[-1].entry.base == present_base
        starts = self.all(Started)
        return started in starts and starts[-1] != started

    # Reruns

    @property
    def requests(self) -> list[RerunAsked]:
        """The reruns that were asked for and not withdrawn, one for each comment."""
        by_comment: dict[int, RerunAsked] = {}
        for entry in self.current:
            if isinstance(entry, RerunAsked):
                by_comment[entry.comment] = entry
            elif isinstance(entry, RerunWithdrawn):
                by_comment.pop(entry.comment, None)
        return list(by_comment.values())

    @property
    def unserved(self) -> list[RerunAsked]:
        """The requests that no finished run has answered."""
        served = set()
        for entry in self.all(Finished):
            served.update(entry.served)
        return [request for request in self.requests if request.comment not in served]

    @property
    def reruns(self) -> int:
        """How many reruns have been asked for since the answers were last discarded."""
        return self.requests[-1].reruns if self.requests else 0

    # The check

    @property
    def standing_decision(self) -> Finished | None:
        """The result that the check rests on, if it is a decision and no run is under way or asked for."""
        result = self.last_of_a_run
        if not isinstance(result, Finished) or not result.run.is_decided or self.unserved:
            return None
        if self.lines[-1].entry.base != self.base:  # the check shows a result for another base branch
            return None
        return result

    @property
    def shown(self) -> tuple[State, str]:
        """What the check says, unless a rerun is awaited. A run that started sets earlier results aside."""
        for entry in reversed(self.current):
            if isinstance(entry, Started):
                break
            if isinstance(entry, Finished):
                return entry.state, self.status_of(entry).description
            if isinstance(entry, Approved):
                return "success", self.status_of(entry).description
        return "error", "RUN_ERROR: the last run on this commit reported no result."


def is_retargeted(run_base: str, present_base: str) -> bool:
    """Return whether a run is about another branch than is now targeted. A forge may name neither."""
    return bool(run_base and present_base) and run_base != present_base
