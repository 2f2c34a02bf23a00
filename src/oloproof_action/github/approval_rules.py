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
        _check_broken_run(command, result, policy)
    _check_blocking_rules(result, policy)
    if command.is_by_author:
        _check_author(command, policy)


def _check_broken_run(command: Command, result: Finished, policy: Approvals) -> None:
    if not (result.lacked_secrets and command.pull.is_restricted):
        raise Refused(
            f"The run ended in {result.run.outcome}, so there is no decision to approve. "
            f"Fix the cause and push, or comment `{PREFIX} rerun`."
        )
    if not policy.lift:
        raise Refused("The base's `approvals.lift` is empty. Evaluate this from a branch of this repository.")


def _check_blocking_rules(result: Finished, policy: Approvals) -> None:
    unliftable = []
    for rule, decision in result.blocking.items():
        if decision not in policy.liftable:
            unliftable.append(f"{code(rule[:80])} is {decision}")
    if unliftable:
        rules = ", ".join(unliftable[:5])
        allowed = " and ".join(policy.lift) or "nothing"
        raise Refused(
            f"{rules}, and the base's `approvals.lift` allows {allowed}. "
            "Fix the change, or relax the policy in a pull request of its own."
        )


def _check_author(command: Command, policy: Approvals) -> None:
    if policy.allow_author is False:
        who = "nobody may"
    elif policy.allow_author == "admin" and not command.is_admin:
        who = "only an admin may"
    else:
        return
    raise Refused(
        f"By the base's `approvals.allow_author`, {who} approve their own pull request. "
        "Ask someone else with write permission."
    )


def _short(commit: str) -> str:
    return code(commit[:7])
