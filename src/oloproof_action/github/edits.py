"""Keeps an edit of a pull request's title or description from changing anything.

The example workflows start no job for one. Under a workflow that does, the edit also cancels any run that
is under way, so its job has to evaluate unless a decision stands.
"""

from oloproof_action.base.values import dig
from oloproof_action.errors import ConfigError
from oloproof_action.github.check import read_ledger
from oloproof_action.github.events import NothingToDo, Target
from oloproof_action.github.inheritance import inherit, inherit_approval
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.settings import Settings
from oloproof_action.github.workspace import Workspace
from oloproof_action.records import Result, Subject

_SKIPPED_JOB_PASSES = (
    "With `check: none` the job is the check, and GitHub counts a skipped job as passed. This workflow "
    "skips the job when a title is edited, which would let a blocked change merge. "
    "Remove the `edited` condition from the workflow's `if`."
)


def standing_result(job: Job, target: Target) -> Result | None:
    """Returns the result that an edit leaves standing, or None if this job has to evaluate.

    Raises NothingToDo in a job that would have had no outcome of its own.
    """
    settings = job.settings
    if not (target.own_pull and _may_be_about_an_edit(settings) and target.run_attempt == 1):
        return None
    ledger = Ledger()
    with job.best_effort():
        ledger = read_ledger(job, target.own_pull)
    if ledger.standing_decision is None:
        return None
    if settings.shard or settings.event == "workflow_run":
        raise NothingToDo("This commit's decision stands.")
    return inherit_approval(inherit(ledger.standing_decision, Subject()), target, ledger)


def check_cannot_be_skipped(settings: Settings) -> None:
    """Refuses a workflow in which an edit would replace this job, the required check, with a skipped one."""
    if settings.check != "none" or settings.workflow is None or settings.event != "pull_request":
        return
    workflow = settings.workspace / settings.workflow
    if workflow.is_file() and b"changes.base" in workflow.read_bytes():
        raise ConfigError(_SKIPPED_JOB_PASSES)


def _may_be_about_an_edit(settings: Settings) -> bool:
    if settings.input_errors:
        return False
    if settings.event == "workflow_run":  # it is not told what started the run, but an edit's has no bundle
        return not Workspace(settings).bundles()
    is_edit = settings.event == "pull_request" and settings.payload.get("action") == "edited"
    return is_edit and not isinstance(dig(settings.payload, "changes.base"), dict)
