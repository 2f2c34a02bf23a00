"""What an event asks us to report on."""

import re
from dataclasses import dataclass, replace

from oloproof_action.errors import ConfigError
from oloproof_action.github.client import Pull
from oloproof_action.github.entries import Finished
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import read_ledger

_NOT_RUN = ("skipped", "action_required")


class NothingToDo(Exception):
    pass


@dataclass(frozen=True)
class Target:
    commit: str | None  # where the check goes. A push gets none: it could overwrite a pull request's.
    base: str  # the branch
    pull: Pull | None  # in a merge queue, the pull request that is being merged
    run_id: int  # the workflow run that evaluates, which `/oloproof rerun` repeats
    run_attempt: int
    workflow: str | None
    queued: bool = False

    @property
    def discussed(self) -> Pull | None:
        """The pull request whose ledger and comment this run writes to."""
        return None if self.queued else self.pull


def find_target(job: Job) -> Target:
    settings, payload = job.settings, job.settings.payload
    run = settings.run_id, settings.run_attempt, settings.workflow
    if settings.event == "workflow_run":
        return _finished_run(job)
    if settings.event == "merge_group":
        group = payload["merge_group"]
        base = group.get("base_ref", "").removeprefix("refs/heads/")
        return Target(
            group["head_sha"], base, _queued_pull(job, group.get("head_ref", "")), *run, queued=True
        )
    if settings.event in ("pull_request", "pull_request_target"):
        pull = Pull.parse({"number": payload.get("number"), **payload["pull_request"]}, settings.repository)
        if not pull.number:
            raise ConfigError(
                f"The `{settings.event}` event has no `number`. Check the file at GITHUB_EVENT_PATH."
            )
        if not pull.is_open:
            raise NothingToDo("The pull request is closed.")
        if not pull.base:  # the ledger's entries name it
            with job.best_effort():
                pull = replace(pull, base=job.client.pull(pull.number).base)
        return Target(pull.head, pull.base, pull, *run)
    return Target(None, "", None, *run)


def _queued_pull(job: Job, ref: str) -> Pull | None:
    if number := re.search(r"/pr-(\d+)-\w+$", ref):  # the payload names it nowhere else
        with job.best_effort():
            return job.client.pull(int(number[1]))
    return None


def _finished_run(job: Job) -> Target:
    """The payload lists no pull request for a fork, so it is found by repository, branch and commit."""
    run = job.settings.payload["workflow_run"]
    if run.get("event", "pull_request") != "pull_request" or run.get("conclusion") in _NOT_RUN:
        raise NothingToDo("That workflow run evaluated no pull request.")
    owner = (run.get("head_repository") or {}).get("full_name", "").partition("/")[0]
    pulls = job.client.open_pulls(
        f"{owner}:{run['head_branch']}" if owner and run.get("head_branch") else None
    )
    pull = next((pull for pull in pulls if pull.head == run["head_sha"]), None)
    if pull is None:
        raise NothingToDo("That run's commit is no longer the head of an open pull request.")
    attempt = run["id"], run.get("run_attempt", 1)
    with job.best_effort():
        if any((done.run_id, done.run_attempt) == attempt for done in read_ledger(job, pull).all(Finished)):
            raise NothingToDo("That run's result is published already.")
    return Target(pull.head, pull.base, pull, *attempt, run.get("path", "").partition("@")[0] or None)
