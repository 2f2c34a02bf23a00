"""Turns an event into a request to the pipeline."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.bundles import publish
from oloproof_action.errors import Cause, ConfigError
from oloproof_action.evidence.bundle import read_without_rows
from oloproof_action.gather.stops import stopped
from oloproof_action.github.checkout import Checkout, Commits
from oloproof_action.github.earlier_runs import EarlierRuns
from oloproof_action.github.events import Target
from oloproof_action.github.inheritance import inherit_approval, inherit_in_queue
from oloproof_action.github.job import Job
from oloproof_action.github.queue import commits_of_entry, held_to_entry_below
from oloproof_action.github.settings import Settings
from oloproof_action.github.workspace import Workspace
from oloproof_action.history.files import copy_runs
from oloproof_action.host import Host
from oloproof_action.records import Action, Problem, Result, RunState, parse_shard
from oloproof_action.sandbox.downloads import DOWNLOADS_VARIABLE
from oloproof_action.store.joining import merge_stores
from oloproof_action.suite.suite import POLICY_FILE

QUEUE_RERUNS = 2  # nobody can ask for a rerun in a merge queue, so an undecided rule gets these by itself
WARMING_EVENTS = ("push", "schedule", "workflow_dispatch")
MODES = {
    **dict.fromkeys(("pull_request", "merge_group"), ("auto", "evaluate", "publish")),
    **dict.fromkeys(WARMING_EVENTS, ("auto", "evaluate")),
    "workflow_run": ("auto", "publish"),
}


def evaluate(job: Job, target: Target, earlier: EarlierRuns) -> Result:
    """Return the result for this event, before any approval."""
    settings = job.settings
    _check_set_up(settings)
    workspace = Workspace(settings)
    notices = []
    if not settings.publishes_bundles:
        notices += merge_stores(workspace.store, workspace.main_store, earlier.last_fresh)
    copy_runs(workspace.main_store, workspace.store)
    result = _run_pipeline(job, target, earlier, workspace)
    # The merge and the run both open the store, and may say the same of it.
    distinct = dict.fromkeys([*result.notices, *notices])
    return replace(result, notices=list(distinct))


def _run_pipeline(job: Job, target: Target, earlier: EarlierRuns, workspace: Workspace) -> Result:
    settings = job.settings
    environ = {**settings.environ, DOWNLOADS_VARIABLE: str(workspace.downloads)}
    host = Host(environ, job.output.log, job.output.progress)
    shard = parse_shard(settings.shard, "The input `shard`")
    request = pipeline.Request(workspace.config, store=workspace.store, shard=shard, workflow=target.workflow)
    bundles = workspace.bundles()
    if settings.event in WARMING_EVENTS:
        return pipeline.evaluate(replace(request, head="HEAD", warm=True, branch=_pushed_branch(job)), host)
    if settings.event == "workflow_run" and not bundles:
        return _no_bundle(job)
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(settings, Path(scratch))
        commits, below = _commits(job, target, checkout, bundles)
    request = replace(request, base=commits.base, head=commits.head, branch=target.base or None)
    if not target.queued:
        receipts = [run.receipt for run in earlier.runs if run.receipt]
        request = replace(request, reruns=earlier.ledger.reruns, fresh=earlier.fresh, receipts=receipts)
        return _decide(job, request, host, bundles)

    request = replace(request, reruns=0 if shard else QUEUE_RERUNS)
    result = inherit_in_queue(earlier.ledger, request, host) or _decide(job, request, host, bundles)
    if below is None:
        return result
    if inherit_approval(result, target, earlier.ledger).action is Action.BLOCK:
        return result
    return held_to_entry_below(job, result, below)


def _commits(job: Job, target: Target, checkout: Checkout, bundles: list[Path]) -> tuple[Commits, str | None]:
    """Return the commits to compare and, in a merge queue, any entry below that has to pass too."""
    if target.queued:
        return commits_of_entry(job, target, checkout)
    assert target.pull
    settings = job.settings
    if settings.event != "workflow_run":
        pushed = settings.payload.get("action") in (None, "opened", "synchronize")
        return checkout.of_pull(target.pull, pushed), None
    named = read_without_rows(bundles[0]).evidence.subject.commits
    claimed = None
    if "base" in named and "head" in named:
        claimed = Commits(named["base"], named["head"])
    policy = (settings.workspace / settings.config).with_name(POLICY_FILE)
    return checkout.of_bundle(target.pull, claimed, policy), None


def _decide(job: Job, request: pipeline.Request, host: Host, bundles: list[Path]) -> Result:
    if not job.settings.publishes_bundles:
        return pipeline.evaluate(request, host)
    return publish(bundles, request, host) if bundles else _no_bundle(job)


def _pushed_branch(job: Job) -> str | None:
    """Return the branch that a warming event is about. A schedule's payload names none."""
    ref: str = job.settings.payload.get("ref") or job.settings.environ.get("GITHUB_REF", "")
    if ref.startswith("refs/heads/"):
        return ref.removeprefix("refs/heads/")
    return None


def _check_set_up(settings: Settings) -> None:
    if settings.input_errors:
        raise ConfigError(settings.input_errors)
    if _would_pass_when_skipped(settings):
        raise ConfigError(
            "With `check: none` the job is the check, and GitHub counts a skipped job as passed. This "
            "workflow skips the job when a title is edited, which would let a blocked change merge. "
            "Remove the `edited` condition from the workflow's `if`."
        )
    if settings.event == "pull_request_target":
        raise ConfigError(
            "Nothing is evaluated under `pull_request_target`, which would hand a fork's code your secrets. "
            "Use `on: pull_request`, and for forks a `workflow_run` job with `mode: publish`."
        )
    if settings.mode not in MODES.get(settings.event, ()):
        raise ConfigError(
            f"`mode: {settings.mode}` has nothing to do on the event `{settings.event}`. "
            "Evaluate on pull_request, merge_group or push, and publish on the first two or workflow_run."
        )


def _would_pass_when_skipped(settings: Settings) -> bool:
    """Return whether an edit would replace this job, the required check, with a skipped job."""
    if settings.check != "none" or settings.workflow is None or settings.event != "pull_request":
        return False
    workflow = settings.workspace / settings.workflow
    return workflow.is_file() and b"changes.base" in workflow.read_bytes()


def _no_bundle(job: Job) -> Result:
    if job.settings.payload.get("workflow_run", {}).get("conclusion") == "cancelled":
        return stopped(Problem(RunState.CANCELLED, Cause.CANCELLED, "The evaluating job was cancelled."))
    message = (
        f"There is no evidence bundle in {job.settings.evidence}. See why the evaluating job ended early, "
        "and check that its artifact is downloaded to that folder."
    )
    return stopped(Problem(RunState.RUN_ERROR, Cause.NO_BUNDLE, message))
