"""When `/oloproof approve` is allowed. Each check raises Refused, and none calls GitHub."""

from collections.abc import Iterable
from datetime import UTC, datetime

from oloproof_action.github.command import PREFIX, Command, Refused
from oloproof_action.github.entries import Finished, Run
from oloproof_action.github.ledger import Ledger
from oloproof_action.records import Action
from oloproof_action.report.markdown import code
from oloproof_action.suite.policy import Approvals


def result_to_approve(command: Command, ledger: Ledger) -> Finished:
    """Return the head's result, if it blocks and the comment can have been about it."""
    pull = command.pull
    commit = _short(pull.head)
    result = ledger.last(Finished)
    if result is None and pull.fork:
        raise Refused(
            f"Commit {commit} has no result yet. Approve once it is there. "
            "A fork's result is posted by a `workflow_run` job with `mode: publish`."
        )
    # A restricted pull request's rerun may never be published, so it is not waited for.
    awaits_rerun = ledger.unserved and not pull.is_restricted
    if result is None or ledger.running or awaits_rerun:
        raise Refused(
            f"Commit {commit} has no result yet, or a run is in progress. Approve once it is there. "
            f"If nothing is running, comment `{PREFIX} rerun`."
        )
    posted = ledger.status_of(result).posted or datetime.fromtimestamp(result.run.at, UTC)
    if posted.replace(microsecond=0) > command.written:  # GitHub dates a comment to the second
        raise Refused(f"The result for {commit} came after your comment. Read it, then approve again.")
    state, _ = ledger.shown
    if result.action is not Action.BLOCK or state == "success":
        raise Refused(f"Nothing blocks {commit}, so there is nothing to approve.")
    return result


def check_is_latest(result: Finished, runs_on_other_head: Iterable[Run]) -> None:
    """Refuse an earlier head that a forced push brought back, since its result is older than any comment."""
    for run in runs_on_other_head:
        if run.at > result.run.at:
            raise Refused(
                f"The latest result is for {_short(run.commit)}, but the head has gone back to "
                f"{_short(result.run.commit)}. Wait for its new result, then approve again."
            )


def check_policy(command: Command, result: Finished, policy: Approvals) -> None:
    """Refuse what the base's policy does not let this writer approve."""
    if not result.run.is_decided:
        if not (result.lacked_secrets and command.pull.is_restricted):
            raise Refused(
                f"The run ended in {result.run.outcome}, so there is no decision to approve. "
                f"Fix the cause and push, or comment `{PREFIX} rerun`."
            )
        if not policy.lift:
            raise Refused(
                "The base's `approvals.lift` is empty. Evaluate this from a branch of this repository."
            )

    unliftable = []
    for rule, decision in result.blocking.items():
        if decision not in policy.liftable:
            unliftable.append(f"{code(rule[:80])} is {decision}")
    if unliftable:
        allowed = " and ".join(policy.lift) or "nothing"
        raise Refused(
            f"{', '.join(unliftable[:5])}, and the base's `approvals.lift` allows {allowed}. "
            "Fix the change, or relax the policy in a pull request of its own."
        )

    may_approve_own = command.is_admin if policy.allow_author == "admin" else policy.allow_author
    if command.is_by_author and not may_approve_own:
        who = "only an admin" if policy.allow_author else "nobody"
        raise Refused(
            f"By the base's `approvals.allow_author`, {who} may approve their own pull request. "
            "Ask someone else with write permission."
        )


def _short(commit: str) -> str:
    return code(commit[:7])
