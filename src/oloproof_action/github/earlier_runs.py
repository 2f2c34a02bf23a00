"""A pull request's earlier runs, followed back across pushes, empty commits and rebases."""

import time
from collections.abc import Iterator, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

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


class EarlierRuns(Struct, frozen=True):
    """What was on record when this run began."""

    ledger: Ledger = field(default_factory=Ledger)
    runs: Sequence[Run] = ()  # oldest first
    notices: Sequence[str] = ()

    @property
    def fresh(self) -> bool:
        """Whether this run was asked to discard the stored answers."""
        return any(request.fresh for request in self.ledger.unserved)

    @property
    def last_fresh(self) -> float:
        """When the stored answers were last discarded: now, if this run does it, and 0 if never."""
        if self.fresh:
            return time.time()
        return max((run.at for run in self.runs if run.fresh), default=0)

    def this_run(self, commit: str, result: Result) -> Run:
        """Return what later runs will remember of this one."""
        askers = dict.fromkeys(request.by for request in self.ledger.unserved)
        return Run(
            at=round(time.time(), 3),
            commit=commit,
            outcome=result.outcome,
            receipt=result.receipt,
            asked_by=", ".join(askers) or None,
            fresh=self.fresh,
        )

    def shown_in(self, result: Result, target: Target) -> Result:
        """Return the result with our notices and, unless it is the first, the list of attempts."""
        attempts = []
        if target.own_pull and self.runs:
            for run in (*self.runs, self.this_run(target.own_pull.head, result)):
                attempts.append(Attempt(run.commit, run.outcome, run.asked_by, run.fresh))
        return replace(result, attempts=attempts, notices=[*result.notices, *self.notices])


def recall(job: Job, pull: Pull) -> EarlierRuns:
    """Read the pull request's earlier runs from the ledgers of its heads.

    An outage could hide an earlier block, so it ends the run. A token that may not read costs a notice.
    """
    ledger = Ledger()
    try:
        ledger = read_ledger(job, pull)
        return EarlierRuns(ledger, _recent(ledger.runs | _runs_on_earlier_heads(job, pull)))
    except ApiError as error:
        unknown = f"Earlier attempts, reruns and approvals are unknown. {error}"
        if error.outage:
            raise CannotRun(f"{unknown} Re-run this job once GitHub answers again.") from None
        return EarlierRuns(ledger, _recent(ledger.runs), [unknown])


def _recent(runs: set[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.at)[-KEPT_RUNS:]


def _runs_on_earlier_heads(job: Job, pull: Pull) -> set[Run]:
    """Look back as far as the last head that got a decision, which carries all the runs before it."""
    runs: set[Run] = set()
    if job.settings.check == "none" or job.settings.payload.get("action") == "opened":
        return runs
    seen = {pull.head}
    for commit in _earlier_heads(job, pull):
        if commit in seen:
            continue
        seen.add(commit)
        runs |= read_ledger(job, pull, commit).runs
        if any(run.is_decided for run in runs):
            break
    return runs


def _earlier_heads(job: Job, pull: Pull) -> Iterator[str]:
    """Yield commits that may have been the head, the likeliest first."""
    if job.settings.payload.get("before"):
        yield job.settings.payload["before"]
    report = read_report(job, pull)
    if report:  # only a hint at where to look, but it survives a rebase whose own run never started
        yield report.head
    newest_first = job.client.commits(pull.number)[::-1]
    yield from newest_first[: SEARCHED_COMMITS + 1]
