"""What one run posts on GitHub, and when it keeps quiet because it is out of date."""

from functools import partial

from oloproof_action.errors import Cause, ConfigError
from oloproof_action.github.check import read_ledger, record
from oloproof_action.github.comment import post_report
from oloproof_action.github.earlier_runs import EarlierRuns
from oloproof_action.github.entries import Finished, Started, State
from oloproof_action.github.events import Target
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger, is_retargeted
from oloproof_action.github.retries import ApiError
from oloproof_action.records import Action, Approval, Decision, Result
from oloproof_action.report.headings import headline

_FORK = (
    "A fork's token is usually read-only, whatever `permissions` says. Its status and comment then come from "
    "a `workflow_run` job with `mode: publish`, as in the example forks-publish.yml."
)


class Retargeted(Exception):
    """The pull request's base branch is no longer the one that this run is about."""


class Announcement:
    def __init__(self, job: Job, target: Target) -> None:
        self._job = job
        self._target = target
        self._commit = None if job.settings.mode == "evaluate" else target.commit  # None: post nothing
        self._pull = target.own_pull  # as last seen; the event's copy never changes
        self._started = Started(
            pull=self._pull.number if self._pull else None,
            base=target.base,
            run_id=job.settings.run_id,
            run_attempt=job.settings.run_attempt,
        )
        self.ledger: Ledger | None = None  # as last seen

    def start(self) -> None:
        """Set the check to pending."""
        self._refresh_pull()
        if not self._commit:
            return
        if self._pull and self._pull.fork and not self._job.settings.publishes_bundles:
            self._job.output.annotate("notice", _FORK)
        if not self._retargeted:
            with self._job.best_effort():
                record(self._job, self._commit, self._started, "pending", "RUNNING: evaluating this change.")

    def refresh(self) -> None:
        """Read the pull request and its ledger, which may have changed during the run."""
        self._refresh_pull()
        if self._target.own_pull:
            with self._job.best_effort():
                self.ledger = read_ledger(self._job, self._target.own_pull)

    def confirm_base(self) -> None:
        if self._pull and self._retargeted:
            raise Retargeted(
                f"This run is about the base branch {self._target.base}, but the pull request now targets "
                f"{self._pull.base}. If no new run has started, push a commit or close and reopen it."
            )

    def confirm_name(self, decided: Result) -> None:
        """Raise if another suite of this run has our name, since our PASS would replace its FAIL."""
        target = self._target
        if not (self.ledger and target.run_id and decided.decision):
            return
        config = decided.evidence.subject.config
        for other in self.ledger.results_of(target.run_id, target.run_attempt):
            if other.config != config:
                raise ConfigError(
                    f"{other.config} and {config} both report as `{self._job.settings.name}`. "
                    "Give each suite's step its own `name`, and require each of those statuses."
                )

    def finish(self, earlier: EarlierRuns, decided: Result, result: Result, report: str) -> None:
        """Set the check and post the comment. `decided` is `result` as it was before any approval."""
        job = self._job
        if not self._commit:
            return
        if self._pull and self.ledger and self.ledger.supersedes(self._started, self._pull.base):
            job.output.log("A newer run has taken over this commit's check, so this one posts nothing.")
            return
        entry = self._entry(self._commit, earlier, decided, _state(result))
        set_check = partial(record, job, self._commit, entry, entry.state, _describe(result), report)
        outage = False
        try:
            set_check()
        except ApiError as error:
            job.output.annotate("warning", str(error))
            outage = error.outage
        if job.settings.comment and self._pull and self._pull.head == self._commit:
            with job.best_effort():
                post_report(job, self._pull, report)
        if outage:  # it may be over, and a check left pending blocks until someone asks for a rerun
            with job.best_effort():
                set_check()

    def _entry(self, commit: str, earlier: EarlierRuns, decided: Result, state: State) -> Finished:
        carried = []
        if self._pull:
            carried = [run for run in earlier.runs if run.commit != commit]
        return Finished(
            pull=self._started.pull,
            base=self._target.base,
            run_id=self._target.run_id,
            run_attempt=self._target.run_attempt,
            state=state,
            run=earlier.this_run(commit, decided),
            carried=carried,
            served=[request.comment for request in earlier.ledger.unserved],
            config=decided.evidence.subject.config or self._job.settings.config,
            approvals=decided.policies.get("base", {}).get("approvals", {}),
            reruns=decided.rerun,
            action=decided.action,
            blocking={rule.id: rule.decision for rule in decided.blocking},
            lacked_secrets=decided.problem is not None and decided.problem.reason is Cause.MISSING_SECRETS,
        )

    def _refresh_pull(self) -> None:
        if self._pull:
            with self._job.best_effort():
                self._pull = self._job.client.pull(self._pull.number)

    @property
    def _retargeted(self) -> bool:
        return self._pull is not None and is_retargeted(self._target.base, self._pull.base)


def _state(result: Result) -> State:
    if result.action is not Action.BLOCK:
        return "success"
    return "error" if result.problem else "failure"


def _describe(result: Result) -> str:
    if result.approval and result.action is not Action.BLOCK:
        return describe_approval(result.outcome, result.approval, evaluated=not result.problem)
    if result.problem:
        return f"{result.outcome}: {result.problem.message}"
    if result.blocking:
        rules = ", ".join(rule.id for rule in result.blocking)
        return f"{result.outcome}: {headline(result)} Blocked by {rules}."
    if result.decision is Decision.PASS:
        return f"{result.outcome}: {headline(result)}"
    return f"{result.outcome}, not blocking: {headline(result)}"


def describe_approval(outcome: str, approval: Approval, evaluated: bool) -> str:
    state = outcome if evaluated else f"{outcome}, not evaluated"
    return f"{state}, approved by {approval.by} for {approval.commit[:7]}: {approval.reason}"
