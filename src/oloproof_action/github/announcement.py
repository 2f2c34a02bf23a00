"""What one run posts on GitHub, and when it keeps quiet because it is out of date."""

from functools import partial

from oloproof_action.errors import Cause, ConfigError
from oloproof_action.github.check import read_ledger, record
from oloproof_action.github.comment import post_report
from oloproof_action.github.entries import Finished, Started, State
from oloproof_action.github.events import Target
from oloproof_action.github.history import History
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger, is_retargeted
from oloproof_action.github.retries import ApiError
from oloproof_action.records import Action, Approval, Decision, Result
from oloproof_action.report.sentences import headline

_FORK = (
    "A fork's token is usually read-only, whatever `permissions` says. Its status and comment then come from "
    "a `workflow_run` job with `mode: publish`, as in the example forks-publish.yml."
)


class Retargeted(Exception):
    pass


class Announcement:
    def __init__(self, job: Job, target: Target) -> None:
        self._job, self._target, settings = job, target, job.settings
        self._commit = None if settings.mode == "evaluate" else target.commit
        self._number = target.discussed.number if target.discussed else None
        self._started = Started(
            pull=self._number, base=target.base, run_id=settings.run_id, run_attempt=settings.run_attempt
        )
        self._now = target.discussed  # the pull request as last seen; the payload never changes
        self.ledger: Ledger | None = None  # as last seen

    def start(self) -> None:
        self._look_at_pull()
        if self._commit and self._now and self._now.fork and not self._job.settings.publishes_bundles:
            self._job.runner.annotate("notice", _FORK)
        if self._commit and not self._retargeted:
            with self._job.best_effort():
                record(self._job, self._commit, self._started, "pending", "RUNNING: evaluating this change.")

    def look_again(self) -> None:
        self._look_at_pull()
        if self._target.discussed:
            with self._job.best_effort():
                self.ledger = read_ledger(self._job, self._target.discussed)

    def confirm_base(self) -> None:
        if self._now and self._retargeted:
            raise Retargeted(
                f"This run is about the base branch {self._target.base}, but the pull request now targets "
                f"{self._now.base}. If no new run has started, push a commit or close and reopen it."
            )

    def confirm_name(self, decided: Result) -> None:
        """Under one name, a suite's PASS would replace the FAIL of another suite in the same run."""
        run, config = (self._target.run_id, self._target.run_attempt), decided.evidence.subject.config
        if not (self.ledger and self._target.run_id and decided.decision):
            return
        for other in self.ledger.all(Finished):
            if (other.run_id, other.run_attempt) == run and other.config != config:
                raise ConfigError(
                    f"{other.config} and {config} both report as `{self._job.settings.name}`. "
                    "Give each suite's step its own `name`, and require each of those statuses."
                )

    def finish(self, history: History, decided: Result, result: Result, report: str) -> None:
        """`decided` is `result` as it was before any approval."""
        job, target = self._job, self._target
        if not self._commit:
            return
        if self._superseded:
            job.runner.log("A newer run has taken over this commit's check, so this one posts nothing.")
            return
        entry = Finished(
            pull=self._number,
            base=target.base,
            run_id=target.run_id,
            run_attempt=target.run_attempt,
            state=_state(result),
            run=history.this_run(self._commit, decided),
            carried=[run for run in history.runs if run.commit != self._commit and self._number],
            served=[request.comment for request in history.ledger.unserved],
            config=decided.evidence.subject.config or job.settings.config,
            approvals=decided.policies.get("base", {}).get("approvals", {}),
            looks=decided.look,
            action=decided.action,
            blocking={rule.id: rule.decision for rule in decided.blocking},
            lacked_secrets=decided.problem is not None and decided.problem.reason is Cause.MISSING_SECRETS,
        )
        set_check = partial(record, job, self._commit, entry, entry.state, _describe(result), report)
        outage = False
        try:
            set_check()
        except ApiError as error:
            job.runner.annotate("warning", str(error))
            outage = error.outage
        if job.settings.comment and self._now and self._now.head == self._commit:
            with job.best_effort():
                post_report(job, self._now, report)
        if outage:  # it may be over, and a check left pending blocks until someone asks for a rerun
            with job.best_effort():
                set_check()

    def _look_at_pull(self) -> None:
        if self._now:
            with self._job.best_effort():
                self._now = self._job.client.pull(self._now.number)

    @property
    def _retargeted(self) -> bool:
        return self._now is not None and is_retargeted(self._target.base, self._now.base)

    @property
    def _superseded(self) -> bool:
        if not (self._now and self.ledger):
            return False
        return self.ledger.supersedes(self._started, self._now.base)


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
    return (
        f"{result.outcome}{'' if result.decision is Decision.PASS else ', not blocking'}: {headline(result)}"
    )


def describe_approval(outcome: str, approval: Approval, evaluated: bool) -> str:
    state = outcome if evaluated else f"{outcome}, not evaluated"
    return f"{state}, approved by {approval.by} for {approval.commit[:7]}: {approval.reason}"
