"""A pull request's earlier runs, followed back across pushes, empty commits and rebases."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from oloproof_action.errors import CannotRun
from oloproof_action.github.check import read_ledger
from oloproof_action.github.comment import read_report
from oloproof_action.github.entries import Run
from oloproof_action.github.events import Target
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.payloads import Pull
from oloproof_action.github.retries import ApiError
from oloproof_action.records import Attempt, Result

KEPT_RUNS = 30
SEARCHED_COMMITS = 5


@dataclass(frozen=True)
class History:
    """As it was when this run began."""

    ledger: Ledger = field(default_factory=Ledger)
    runs: Sequence[Run] = ()  # oldest first
    notices: Sequence[str] = ()

    @property
    def fresh(self) -> bool:
        return any(request.fresh for request in self.ledger.unserved)

    def this_run(self, commit: str, result: Result) -> Run:
        return Run(
            at=round(time.time(), 3),
            commit=commit,
            outcome=result.outcome,
            receipt=result.receipt,
            asked_by=", ".join(dict.fromkeys(request.by for request in self.ledger.unserved)) or None,
            fresh=self.fresh,
        )

    def shown_in(self, result: Result, target: Target) -> Result:
        pull = target.discussed
        runs = [*self.runs, self.this_run(pull.head, result)] if pull and self.runs else []
        attempts = [Attempt(run.commit, run.outcome, run.asked_by, run.fresh) for run in runs]
        return replace(result, attempts=attempts, notices=[*result.notices, *self.notices])


def recall(job: Job, pull: Pull) -> History:
    """An outage could hide an earlier block, so it ends the run. A token that may not read does not."""
    history = History()
    try:
        ledger = read_ledger(job, pull)
        history = History(ledger, _recent(ledger.runs))
        if job.settings.check != "none" and job.settings.payload.get("action") != "opened":
            history = History(ledger, _recent(ledger.runs | _earlier_runs(job, pull)))
    except ApiError as error:
        unknown = f"Earlier attempts, reruns and approvals are unknown. {error}"
        if error.outage:
            raise CannotRun(f"{unknown} Re-run this job once GitHub answers again.") from None
        return replace(history, notices=[unknown])
    return history


def _recent(runs: set[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.at)[-KEPT_RUNS:]


def _earlier_runs(job: Job, pull: Pull) -> set[Run]:
    """Each decision carries the runs before it, so the last head that got one has them all."""
    runs: set[Run] = set()
    seen = {pull.head, None}
    for commit in _earlier_heads(job, pull):
        if commit not in seen:
            runs |= read_ledger(job, pull, commit).runs
            if any(run.is_decided for run in runs):
                break
        seen.add(commit)
    return runs


def _earlier_heads(job: Job, pull: Pull) -> Iterator[str | None]:
    yield job.settings.payload.get("before")
    # Only a hint at where to look. It survives a rebase whose own run never started.
    report = read_report(job, pull)
    if report:
        yield report.head
    yield from job.client.commits(pull.number)[::-1][: SEARCHED_COMMITS + 1]
