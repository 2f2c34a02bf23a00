"""Turns an event into a request to the pipeline."""

import tempfile
from dataclasses import replace
from pathlib import Path

from oloproof_action import pipeline
from oloproof_action.bundles import publish
from oloproof_action.errors import Cause, ConfigError
from oloproof_action.evidence.bundle import read_without_rows
from oloproof_action.gather import stops
from oloproof_action.github.checkout import Checkout, Commits
from oloproof_action.github.earlier_runs import EarlierRuns
from oloproof_action.github.edits import check_cannot_be_skipped
from oloproof_action.github.events import Target
from oloproof_action.github.inheritance import inherit_approval, inherit_in_queue
from oloproof_action.github.job import Job
from oloproof_action.github.payloads import Pull
from oloproof_action.github.queue import commits_of_entry, held_to_entry_below
from oloproof_action.github.workspace import Workspace
from oloproof_action.history.files import copy_runs
from oloproof_action.host import Host
from oloproof_action.records import Action, Problem, Result, RunState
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
    """Returns the result for this event, before any approval."""
    _check_set_up(job)
    settings = job.settings
    workspace = Workspace(settings)
    notices = []
    if not settings.publishes_bundles:
        notices += merge_stores(workspace.store, workspace.main_store, earlier.last_fresh)
    copy_runs(workspace.main_store, workspace.store)
    result = _run_pipeline(job, target, earlier, workspace)
    # The merge and the run both open the store, and may say the same of it.
    return replace(result, notices=list(dict.fromkeys([*result.notices, *notices])))


def _run_pipeline(job: Job, target: Target, earlier: EarlierRuns, workspace: Workspace) -> Result:
    settings = job.settings
    environ = {**settings.environ, DOWNLOADS_VARIABLE: str(workspace.downloads)}
    host = Host(environ, job.output.log, job.output.progress)
    request = pipeline.Request(
        config=workspace.config, store=workspace.store, shard=settings.shard, workflow=target.workflow
    )
    bundles = workspace.bundles()
    if settings.event in WARMING_EVENTS:
        return pipeline.evaluate(replace(request, head="HEAD", warm=True, branch=_pushed_branch(job)), host)
    if settings.event == "workflow_run" and not bundles:
        return _no_bundle(job)
    request = replace(request, branch=target.base or None)
    if target.queued:
        return _decide_entry(job, target, earlier, request, host)
    assert target.pull
    commits = _commits(job, target.pull, bundles)
    receipts = [run.receipt for run in earlier.runs if run.receipt]
    request = replace(request, base=commits.base, head=commits.head)
    request = replace(request, reruns=earlier.ledger.reruns, fresh=earlier.fresh, receipts=receipts)
    return _decide(job, request, host)


def _decide_entry(
    job: Job, target: Target, earlier: EarlierRuns, request: pipeline.Request, host: Host
) -> Result:
    """Return the result for an entry of the merge queue."""
    with tempfile.TemporaryDirectory() as scratch:
        commits, below = commits_of_entry(job, target, Checkout(job.settings, Path(scratch)))
    request = replace(request, base=commits.base, head=commits.head)
    if not job.settings.shard:
        request = replace(request, reruns=QUEUE_RERUNS)
    result = inherit_in_queue(earlier.ledger, request, host) or _decide(job, request, host)
    if below is None or inherit_approval(result, target, earlier.ledger).action is Action.BLOCK:
        return result
    return held_to_entry_below(job, result, below)


def _decide(job: Job, request: pipeline.Request, host: Host) -> Result:
    if not job.settings.publishes_bundles:
        return pipeline.evaluate(request, host)
    bundles = Workspace(job.settings).bundles()
    if not bundles:
        return _no_bundle(job)
    return publish(bundles, request, host)


def _pushed_branch(job: Job) -> str | None:
    """Returns the branch that a warming event is about. A schedule's payload names none."""
    ref: str = job.settings.payload.get("ref") or job.settings.environ.get("GITHUB_REF", "")
    if ref.startswith("refs/heads/"):
        return ref.removeprefix("refs/heads/")
    return None


def _check_set_up(job: Job) -> None:
    settings = job.settings
    if settings.input_errors:
        raise ConfigError(settings.input_errors)
    check_cannot_be_skipped(settings)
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


def _commits(job: Job, pull: Pull, bundles: list[Path]) -> Commits:
    settings = job.settings
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(settings, Path(scratch))
        if settings.event != "workflow_run":
            pushed = settings.payload.get("action") in (None, "opened", "synchronize")
            return checkout.of_pull(pull, pushed)
        named = read_without_rows(bundles[0]).evidence.subject.commits
        claimed = None
        if "base" in named and "head" in named:
            claimed = Commits(named["base"], named["head"])
        policy = Workspace(settings).config.with_name(POLICY_FILE)
        return checkout.of_bundle(pull, claimed, policy)


def _no_bundle(job: Job) -> Result:
    if job.settings.payload.get("workflow_run", {}).get("conclusion") == "cancelled":
        return stops.stopped(
            Problem(RunState.CANCELLED, Cause.CANCELLED, "The evaluating job was cancelled.")
        )
    message = (
        f"There is no evidence bundle in {job.settings.evidence}. See why the evaluating job ended early, "
        "and check that its artifact is downloaded to that folder."
    )
    return stops.stopped(Problem(RunState.RUN_ERROR, Cause.NO_BUNDLE, message))
