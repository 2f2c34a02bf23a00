"""`/oloproof approve REASON`: a person lets a blocked commit merge. The decision stays as it was."""

from contextlib import suppress
from pathlib import PurePosixPath

from oloproof_action.errors import ConfigError
from oloproof_action.github.announcement import describe_approval
from oloproof_action.github.approval_rules import check_is_latest, check_policy, result_to_approve
from oloproof_action.github.check import read_ledger, record
from oloproof_action.github.command import PREFIX, Command, Refused
from oloproof_action.github.comment import post_report, read_report
from oloproof_action.github.entries import Approved, Finished
from oloproof_action.github.job import Job
from oloproof_action.github.retries import unless_missing
from oloproof_action.records import Approval
from oloproof_action.report.markdown import code, with_approval
from oloproof_action.suite.formats.documents import read_policy
from oloproof_action.suite.policy import Approvals
from oloproof_action.suite.suite import POLICY_FILE

LONGEST_REASON = 500


def approve(job: Job, command: Command) -> str | None:
    """Turn the check green if the rules allow it. Return a reply if there is no report to show that."""
    pull = command.pull
    if not command.argument:
        raise Refused(f"An approval needs a reason, for the record: `{PREFIX} approve REASON`.")
    result = result_to_approve(command, read_ledger(job, pull))
    report = read_report(job, pull)
    if report and report.head != pull.head:
        check_is_latest(result, read_ledger(job, pull, report.head).runs)
    for policy in _base_policies(job, command, result):
        check_policy(command, result, policy)

    outcome = result.run.outcome
    reason = command.argument[:LONGEST_REASON]
    approval = Approval(command.by, reason, pull.head, command.is_by_author)
    entry = Approved(pull=pull.number, base=pull.base, approval=approval, lifted=result.blocking)
    description = describe_approval(outcome, approval, evaluated=not result.lacked_secrets)
    record(job, pull.head, entry, "success", description)
    with job.best_effort():
        report = read_report(job, pull)  # as it is now
        if report and report.head == pull.head:
            post_report(job, pull, with_approval(report.text, approval, outcome))
            return None
    commit = code(pull.head[:7])
    return f"{outcome} on {commit} is approved by {code(command.by)}: {code(reason)}"


def _base_policies(job: Job, command: Command, result: Finished) -> list[Approvals]:
    """Return `approvals` from the base branch, for this job's suite and for the one that the gate ran.

    Where the API shows no readable policy, the one that the gate saw serves. If that was none, it is the
    defaults, so that adding or mending a policy can merge.
    """
    policies = []
    for config in dict.fromkeys([job.settings.config, result.config]):
        path = PurePosixPath(config).with_name(POLICY_FILE).as_posix()
        with unless_missing(), suppress(ConfigError):
            content = job.client.file(path, command.pull.base)
            policies.append(read_policy(content, path).value.approvals)
    return policies or [Approvals.model_validate(result.approvals)]
