"""When `/oloproof rerun` is allowed, and what it adds to the ledger. Nothing here calls GitHub."""

from datetime import timedelta

from oloproof_action.github.command import Command, Refused
from oloproof_action.github.entries import Finished, RerunAsked
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.payloads import WorkflowRun

# GitHub's limits on re-running one workflow run.
OLDEST_RUN = timedelta(days=30)
MOST_RERUNS = 50
START_A_NEW_RUN = "Push a commit, even an empty one, to start a new run."


def check_can_rerun(command: Command, ledger: Ledger, run: WorkflowRun) -> None:
    """Raise Refused if the workflow run cannot serve this command."""
    if not run.finished and not _can_join(command, ledger, run):
        raise Refused("A run is in progress on this commit. Wait for its result, then ask again.")
    if run.created and command.written - run.created > OLDEST_RUN:
        raise Refused(
            f"The run is more than {OLDEST_RUN.days} days old, too old to re-run. {START_A_NEW_RUN}"
        )
    if run.attempt > MOST_RERUNS:
        raise Refused(f"GitHub re-runs a run only {MOST_RERUNS} times. {START_A_NEW_RUN}")


def _can_join(command: Command, ledger: Ledger, run: WorkflowRun) -> bool:
    """Return whether another suite's job restarted the run for this comment, and ours has yet to begin."""
    result = ledger.last(Finished)
    if result is None or run.started is None or ledger.running:
        return False
    return run.started >= command.written and run.attempt > result.run_attempt


def request_for(command: Command, ledger: Ledger, fresh: bool) -> RerunAsked:
    """Return the ledger's entry that asks for one more rerun. A fresh rerun counts from zero."""
    so_far = ledger.reruns
    if result := ledger.last(Finished):
        so_far = max(so_far, result.reruns)
    reruns = 0 if fresh else so_far + 1
    pull = command.pull
    return RerunAsked(
        pull=pull.number, base=pull.base, comment=command.comment, by=command.by, fresh=fresh, reruns=reruns
    )
