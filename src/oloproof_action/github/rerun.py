"""`/oloproof rerun`: notes the request in the ledger, then re-runs the pull request's own workflow run."""

from oloproof_action.github.check import read_ledger, record
from oloproof_action.github.command import PREFIX, Command, Refused
from oloproof_action.github.entries import RerunAsked, RerunWithdrawn, State
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.payloads import Pull, WorkflowRun
from oloproof_action.github.rerun_rules import START_A_NEW_RUN, check_can_rerun, request_for
from oloproof_action.github.retries import ApiError, unless_missing
from oloproof_action.report.markdown import code


def rerun(job: Job, command: Command) -> str | None:
    """Start a rerun if the rules allow it. Return a reply if the check cannot show that."""
    pull = command.pull
    if command.argument not in ("", "--fresh"):
        raise Refused(
            f"Write `{PREFIX} rerun` or `{PREFIX} rerun --fresh`, not {code(command.argument[:40])}."
        )
    if pull.conflicts:
        raise Refused("This pull request has conflicts, so there is no merge to test. Resolve them and push.")
    ledger = read_ledger(job, pull)
    if any(request.comment == command.comment for request in ledger.requests):
        return None  # this comment's own job was re-run
    run = _find_run(job, pull, ledger)
    check_can_rerun(command, ledger, run)

    request = request_for(command, ledger, fresh=command.argument == "--fresh")
    try:
        record(job, pull.head, request, *_shown_meanwhile(pull, ledger, request))
        if run.finished:
            _restart(job, run)
    except ApiError:
        with job.best_effort():
            withdrawal = RerunWithdrawn(pull=pull.number, base=pull.base, comment=command.comment)
            record(job, pull.head, withdrawal, *ledger.shown)
        raise
    if pull.is_restricted:
        return (
            "The rerun has started. If it ends and the check is unchanged, press **Re-run all jobs** on it."
        )
    return None


def _shown_meanwhile(pull: Pull, ledger: Ledger, request: RerunAsked) -> tuple[State, str]:
    """Return what the check says until the rerun reports."""
    if pull.is_restricted:
        # Its run may be unable to post, and one that we restart may wake no publisher: pending could stay.
        return ledger.shown
    kind = "fresh rerun" if request.fresh else "rerun"
    return "pending", f"RUNNING: a {kind} was asked for by {request.by}."


def _find_run(job: Job, pull: Pull, ledger: Ledger) -> WorkflowRun:
    run_id = None
    if ledger.last_of_a_run:
        run_id = ledger.last_of_a_run.run_id
    # A run that died before our step left no entry. One for another base branch is of no use.
    if not (run_id or ledger.retargeted or pull.is_restricted):
        run_id = job.client.latest_run(pull.head, job.settings.workflow)
    if not run_id:
        raise Refused(
            f"No run has reported on this commit and base branch. Wait, if one is starting. {START_A_NEW_RUN}"
        )
    with unless_missing():
        return job.client.run(run_id)
    raise Refused(f"The workflow run is gone. {START_A_NEW_RUN}")


def _restart(job: Job, run: WorkflowRun) -> None:
    try:
        job.client.rerun(run.id)
    except ApiError:
        if job.client.run(run.id).attempt == run.attempt:  # otherwise it started, and only the reply was lost
            raise
