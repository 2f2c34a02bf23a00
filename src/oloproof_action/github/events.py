"""What an event asks us to report on."""

import re

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.github.check import read_ledger
from oloproof_action.github.job import Job
from oloproof_action.github.payloads import Pull, workflow_file

_NOT_RUN = ("skipped", "action_required")


class NothingToDo(Exception):
    pass


class Target(Struct, frozen=True):
    commit: str | None  # where the check goes. A push gets none: it could overwrite a pull request's.
    base: str  # the branch
    pull: Pull | None  # in a merge queue, the pull request that is being merged
    run_id: int  # the workflow run that evaluates, which `/oloproof rerun` repeats
    run_attempt: int
    workflow: str | None
    queued: bool = False

    @property
    def own_pull(self) -> Pull | None:
        """The pull request whose ledger and comment this run writes to."""
        return None if self.queued else self.pull


def find_target(job: Job) -> Target:
    """Return what this job reports on, or raise NothingToDo."""
    settings = job.settings
    target = Target(None, "", None, settings.run_id, settings.run_attempt, settings.workflow)
    if settings.event == "workflow_run":
        return _finished_run(job)
    if settings.event == "merge_group":
        group = settings.payload["merge_group"]
        base = group.get("base_ref", "").removeprefix("refs/heads/")
        pull = _queued_pull(job, group.get("head_ref", ""))
        return replace(target, commit=group["head_sha"], base=base, pull=pull, queued=True)
    if settings.event in ("pull_request", "pull_request_target"):
        pull = _event_pull(job)
        return replace(target, commit=pull.head, base=pull.base, pull=pull)
    return target


def _event_pull(job: Job) -> Pull:
    settings = job.settings
    data = {"number": settings.payload.get("number"), **settings.payload["pull_request"]}
    pull = Pull.parse(data, settings.repository)
    if not pull.number:
        raise ConfigError(
            f"The `{settings.event}` event has no `number`. Check the file at GITHUB_EVENT_PATH."
        )
    if not pull.is_open:
        raise NothingToDo("The pull request is closed.")
    if not pull.base:  # the ledger's entries name it
        with job.best_effort():
            pull = replace(pull, base=job.client.pull(pull.number).base)
    return pull


def _queued_pull(job: Job, ref: str) -> Pull | None:
    number = re.search(r"/pr-(\d+)-\w+$", ref)  # the payload names it nowhere else
    if number:
        with job.best_effort():
            return job.client.pull(int(number[1]))
    return None


def _finished_run(job: Job) -> Target:
    """Return the target of the workflow run whose end woke this publisher."""
    run = job.settings.payload["workflow_run"]
    if run.get("event", "pull_request") != "pull_request" or run.get("conclusion") in _NOT_RUN:
        raise NothingToDo("That workflow run evaluated no pull request.")
    pull = _pull_of_run(job, run)
    attempt = run.get("run_attempt", 1)
    with job.best_effort():
        if read_ledger(job, pull).results_of(run["id"], attempt):
            raise NothingToDo("That run's result is published already.")
    workflow = workflow_file(run.get("path", "")) or None
    return Target(pull.head, pull.base, pull, run["id"], attempt, workflow)


def _pull_of_run(job: Job, run: Json) -> Pull:
    """Find the pull request by repository, branch and commit, since the payload lists none for a fork."""
    repository = run.get("head_repository") or {}
    owner = repository.get("full_name", "").partition("/")[0]
    filters = {}
    if owner and run.get("head_branch"):
        filters["head"] = f"{owner}:{run['head_branch']}"
    for pull in job.client.open_pulls(**filters):
        if pull.head == run["head_sha"]:
            return pull
    raise NothingToDo("That run's commit is no longer the head of an open pull request.")
