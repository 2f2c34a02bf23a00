"""Turns an event into a request to the pipeline."""

import tempfile
from dataclasses import replace
from pathlib import Path

from oloproof_action import pipeline
from oloproof_action.bundles import publish
from oloproof_action.decide.release import approve
from oloproof_action.errors import Cause, ConfigError
from oloproof_action.evidence.bundle import MANIFEST, read_without_rows
from oloproof_action.github.checkout import Checkout, Commits
from oloproof_action.github.entries import Approved
from oloproof_action.github.events import Target
from oloproof_action.github.history import History
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.queue import QUEUE_RERUNS, inherited
from oloproof_action.github.workspace import Workspace
from oloproof_action.host import Host
from oloproof_action.records import Problem, Result, RunState
from oloproof_action.runs import stops
from oloproof_action.suite.suite import POLICY_FILE

WARMING_EVENTS = ("push", "schedule", "workflow_dispatch")
MODES = {
    **dict.fromkeys(("pull_request", "merge_group"), ("auto", "evaluate", "publish")),
    **dict.fromkeys(WARMING_EVENTS, ("auto", "evaluate")),
    "workflow_run": ("auto", "publish"),
}


def evaluate(job: Job, target: Target, history: History) -> Result:
    settings, workspace = job.settings, Workspace(job.settings)
    _check_set_up(job)
    host = Host(settings.environ, job.runner.log, job.runner.progress)
    request = pipeline.Request(
        config=workspace.config, store=workspace.store, shard=settings.shard, workflow=target.workflow
    )
    if settings.event in WARMING_EVENTS:
        return pipeline.evaluate(replace(request, head="HEAD", warm=True), host)
    manifests = workspace.evidence.rglob(MANIFEST)
    bundles = sorted(file.parent for file in manifests) if settings.publishes_bundles else []
    if settings.event == "workflow_run" and not bundles:
        return _no_bundle(job)
    commits = _commits(job, target, bundles)
    request = replace(request, base=commits.base, head=commits.head)
    if target.queued:
        if outcome := inherited(history.ledger, request, host):
            return outcome
        request = replace(request, reruns=0 if settings.shard else QUEUE_RERUNS)
    else:
        receipts = [run.receipt for run in history.runs if run.receipt]
        request = replace(request, reruns=history.ledger.reruns, fresh=history.fresh, receipts=receipts)
    if not settings.publishes_bundles:
        return pipeline.evaluate(request, host)
    return publish(bundles, request, host) if bundles else _no_bundle(job)


def with_approval(result: Result, target: Target, ledger: Ledger) -> Result:
    """An approval holds for what was approved: those rules with those decisions, or the lack of secrets."""
    given = ledger.last(Approved)
    if given is None:
        return result
    if result.problem:
        return result if given.lifted or target.queued else approve(result, given.approval, {})
    return approve(result, given.approval, given.lifted)


def _check_set_up(job: Job) -> None:
    settings = job.settings
    if settings.fault:
        raise ConfigError(settings.fault)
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


def _commits(job: Job, target: Target, bundles: list[Path]) -> Commits:
    settings = job.settings
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(settings, Path(scratch))
        if not target.discussed:
            return checkout.of_group(str(target.commit), settings.payload["merge_group"].get("base_sha"))
        if settings.event != "workflow_run":
            pushed = settings.payload.get("action") in (None, "opened", "synchronize")
            return checkout.of_pull(target.discussed, pushed)
        named = read_without_rows(bundles[0]).evidence.subject.commits
        claimed = Commits(named["base"], named["head"]) if {"base", "head"} <= named.keys() else None
        policy = Workspace(settings).config.with_name(POLICY_FILE)
        return checkout.of_bundle(target.discussed, claimed, policy)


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
