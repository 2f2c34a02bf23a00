"""`/oloproof rerun`: notes the request in the ledger, then re-runs the pull request's own workflow run."""

from datetime import timedelta

from oloproof_action.github.client import WorkflowRun
from oloproof_action.github.command import PREFIX, Command, Refused
from oloproof_action.github.entries import Finished, RerunAsked, RerunWithdrawn, Started
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger, read_ledger, record
from oloproof_action.github.retries import ApiError
from oloproof_action.report.markdown import code

# GitHub's limits on re-running one workflow run.
OLDEST_RUN = timedelta(days=30)
MOST_RERUNS = 50
_NEW_RUN = "Push a commit, even an empty one, to start a new run."


def rerun(job: Job, command: Command) -> str | None:
    pull, fresh = command.pull, command.argument == "--fresh"
    if command.argument and not fresh:
        raise Refused(
            f"Write `{PREFIX} rerun` or `{PREFIX} rerun --fresh`, not {code(command.argument[:40])}."
        )
    if pull.conflicts:
        raise Refused("This pull request has conflicts, so there is no merge to test. Resolve them and push.")
    ledger = read_ledger(job, pull)
    if any(request.comment == command.comment for request in ledger.requests):
        return None  # this comment's own job was re-run
    last, run = ledger.last(Finished), _find_run(job, command, ledger)
    # Several suites may share the run. If another one's job has just restarted it, this one joins in.
    restarted = run.attempt > 1 and run.started and run.started >= command.written
    if not run.finished and not (
        restarted and last and last.run_attempt < run.attempt and not ledger.running
    ):
        raise Refused("A run is in progress on this commit. Wait for its result, then ask again.")
    if run.created and command.written - run.created > OLDEST_RUN:
        raise Refused(f"The run is more than {OLDEST_RUN.days} days old, too old to re-run. {_NEW_RUN}")
    if run.attempt > MOST_RERUNS:
        raise Refused(f"GitHub re-runs a run only {MOST_RERUNS} times. {_NEW_RUN}")

    reruns = 0 if fresh else max(ledger.reruns, last.looks if last else 0) + 1
    request = RerunAsked(
        pull=pull.number, base=pull.base, comment=command.comment, by=command.by, fresh=fresh, reruns=reruns
    )
    # A fork's run cannot post, and one that we restart may wake no publisher: pending could stay for good.
    waiting = f"RUNNING: {'a fresh' if fresh else 'a'} rerun was asked for by {command.by}."
    state, description = ledger.shown if pull.gets_no_secrets else ("pending", waiting)
    try:
        record(job, pull.head, request, state, description)
        if run.finished:
            _restart(job, run)
    except ApiError:
        with job.best_effort():
            withdrawal = RerunWithdrawn(pull=pull.number, base=pull.base, comment=command.comment)
            record(job, pull.head, withdrawal, *ledger.shown)
        raise
    if pull.gets_no_secrets:
        return (
            "The rerun has started. If it ends and the check is unchanged, press **Re-run all jobs** on it."
        )
    return None


def _find_run(job: Job, command: Command, ledger: Ledger) -> WorkflowRun:
    runs = [entry.run_id for entry in ledger.current if isinstance(entry, Started | Finished)]
    run_id = runs[-1] if runs else None
    # A run that died before our step left no entry. One for another base branch is of no use.
    if not (run_id or ledger.retargeted or command.pull.gets_no_secrets):
        run_id = job.client.latest_run(command.pull.head, job.settings.workflow)
    if not run_id:
        raise Refused(
            f"No run has reported on this commit and base branch. Wait, if one is starting. {_NEW_RUN}"
        )
    try:
        return job.client.run(run_id)
    except ApiError as error:
        if error.status != 404:
            raise
        raise Refused(f"The workflow run is gone. {_NEW_RUN}") from None


def _restart(job: Job, run: WorkflowRun) -> None:
    try:
        job.client.rerun(run.id)
    except ApiError:
        if job.client.run(run.id).attempt == run.attempt:  # otherwise it started, and only the reply was lost
            raise
