"""A pull request's earlier runs, followed back across pushes, empty commits and rebases."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from oloproof_action.github.client import Pull
from oloproof_action.github.comment import read_report
from oloproof_action.github.entries import Run
from oloproof_action.github.events import Target
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger, read_ledger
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
    try:
        ledger = read_ledger(job, pull)
    except ApiError as error:
        return History(notices=[f"Earlier attempts, reruns and approvals are unknown. {error}"])
    runs, seen = ledger.runs, {pull.head, None}
    if job.settings.check != "none" and job.settings.payload.get("action") != "opened":
        with job.best_effort():
            # Each result carries the runs before it, so the last evaluated head has them all.
            for commit in _earlier_heads(job, pull):
                if commit not in seen and (found := read_ledger(job, pull, commit).runs):
                    runs |= found
                    break
                seen.add(commit)
    return History(ledger, sorted(runs, key=lambda run: run.at)[-KEPT_RUNS:])


def _earlier_heads(job: Job, pull: Pull) -> Iterator[str | None]:
    yield job.settings.payload.get("before")
    # Only a hint at where to look. It survives a rebase whose own run never started.
    yield read_report(job, pull)[1]
    yield from job.client.commits(pull.number)[::-1][: SEARCHED_COMMITS + 1]
