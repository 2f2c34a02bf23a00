"""`/oloproof approve REASON`: a person lets a blocked commit merge. The decision stays as it was."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath

from oloproof_action.errors import ConfigError
from oloproof_action.github.announcement import describe_approval
from oloproof_action.github.command import PREFIX, Command, Refused
from oloproof_action.github.comment import add_approval, read_report
from oloproof_action.github.entries import Approved, Finished
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger, read_ledger, record
from oloproof_action.records import Action, Approval, Decision
from oloproof_action.report.markdown import code
from oloproof_action.suite.formats.documents import read_policy
from oloproof_action.suite.policy import Approvals
from oloproof_action.suite.suite import POLICY_FILE

LONGEST_REASON = 500


def approve(job: Job, command: Command) -> str | None:
    pull, commit = command.pull, code(command.pull.head[:7])
    if not command.argument:
        raise Refused(f"An approval needs a reason, for the record: `{PREFIX} approve REASON`.")
    ledger = read_ledger(job, pull)
    last = _result_seen(job, command, ledger)
    if last.action is not Action.BLOCK or ledger.shown[0] == "success":
        raise Refused(f"Nothing blocks {commit}, so there is nothing to approve.")
    own = command.by.lower() == pull.author.lower()
    for allowed in _base_approvals(job, command, last):
        _check_outcome(command, last, allowed)
        if own and not (allowed.allow_author is True or (allowed.allow_author and command.is_admin)):
            who = "only an admin may" if allowed.allow_author else "nobody may"
            raise Refused(
                f"By the base's `approvals.allow_author`, {who} approve their own pull request. "
                "Ask someone else with write permission."
            )

    approval = Approval(command.by, command.argument[:LONGEST_REASON], pull.head, own)
    entry = Approved(pull=pull.number, base=pull.base, approval=approval, lifted=last.blocking)
    description = describe_approval(last.run.outcome, approval, evaluated=not last.lacked_secrets)
    record(job, pull.head, entry, "success", description)
    with job.best_effort():
        if add_approval(job, pull, approval, last.run.outcome):
            return None
    return f"{last.run.outcome} on {commit} is approved by {code(command.by)}: {code(approval.reason)}"


def _result_seen(job: Job, command: Command, ledger: Ledger) -> Finished:
    """The head's result, if that is the one which the comment can have been about."""
    pull, commit = command.pull, code(command.pull.head[:7])
    last = ledger.last(Finished)
    if last is None and pull.fork:
        raise Refused(
            f"Commit {commit} has no result yet. Approve once it is there. "
            "A fork's result is posted by a `workflow_run` job with `mode: publish`."
        )
    if last is None or ledger.running or (ledger.unserved and not pull.gets_no_secrets):
        raise Refused(
            f"Commit {commit} has no result yet, or a run is in progress. Approve once it is there. "
            f"If nothing is running, comment `{PREFIX} rerun`."
        )
    posted = ledger.status_of(last).posted or datetime.fromtimestamp(last.run.at, UTC)
    if posted.replace(microsecond=0) > command.written:  # GitHub dates a comment to the second
        raise Refused(f"The result for {commit} came after your comment. Read it, then approve again.")
    # A forced push can bring back an earlier head, whose old result is older than any comment.
    shown = read_report(job, pull)[1]
    if (
        shown
        and shown != pull.head
        and any(run.at > last.run.at for run in read_ledger(job, pull, shown).runs)
    ):
        raise Refused(
            f"The latest result is for {code(shown[:7])}, but the head has gone back to {commit}. "
            "Wait for its new result, then approve again."
        )
    return last


def _check_outcome(command: Command, last: Finished, allowed: Approvals) -> None:
    if last.run.outcome not in tuple(Decision):
        if not (last.lacked_secrets and command.pull.gets_no_secrets):
            raise Refused(
                f"The run ended in {last.run.outcome}, so there is no decision to approve. "
                f"Fix the cause and push, or comment `{PREFIX} rerun`."
            )
        if not allowed.lift:
            raise Refused(
                "The base's `approvals.lift` is empty. Evaluate this from a branch of this repository."
            )
    if firm := [
        (rule, decision) for rule, decision in last.blocking.items() if decision not in allowed.liftable
    ]:
        rules = ", ".join(f"{code(rule[:80])} is {decision}" for rule, decision in firm[:5])
        raise Refused(
            f"{rules}, and the base's `approvals.lift` allows {' and '.join(allowed.lift) or 'nothing'}. "
            "Fix the change, or relax the policy in a pull request of its own."
        )


def _base_approvals(job: Job, command: Command, last: Finished) -> list[Approvals]:
    """Where this job and the gate name two suites, both must allow it.

    Where the API shows no readable policy, the one that the gate saw serves. If that was none, it is the
    defaults, so that adding or mending a policy can merge.
    """
    found = []
    for config in dict.fromkeys([job.settings.config, last.config]):
        path = PurePosixPath(config).with_name(POLICY_FILE).as_posix()
        if (content := job.client.file(path, command.pull.base)) is not None:
            with suppress(ConfigError):
                found.append(read_policy(content, path).value.approvals)
    return found or [Approvals.model_validate(last.approvals)]
