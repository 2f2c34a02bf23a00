"""The few things that we ask of GitHub, through PyGithub. Every method may raise ApiError."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

from github import Auth, Github
from github.NamedUser import NamedUser
from github.Organization import Organization

from oloproof_action.github.retries import ApiError, T, retrying
from oloproof_action.github.settings import Settings, without_token
from oloproof_action.values import Json, dig


@dataclass(frozen=True)
class Pull:
    number: int
    author: str
    head: str
    base: str  # the branch
    base_commit: str  # may lag behind the branch
    is_open: bool
    conflicts: bool
    fork: bool

    @classmethod
    def parse(cls, data: Json, repository: str) -> Self:
        return cls(
            number=data["number"],
            author=data["user"]["login"],
            head=data["head"]["sha"],
            base=data["base"]["ref"],
            base_commit=data["base"]["sha"],
            is_open=data.get("state") != "closed",
            conflicts=data.get("mergeable") is False,
            fork=dig(data, "head.repo.full_name") != repository,
        )

    @property
    def gets_no_secrets(self) -> bool:
        return self.fork or self.author == "dependabot[bot]"


class Comment(NamedTuple):
    id: int
    body: str


class Status(NamedTuple):
    id: int
    description: str
    url: str
    posted: datetime


class WorkflowRun(NamedTuple):
    id: int
    attempt: int
    finished: bool
    created: datetime
    started: datetime  # its latest attempt


class Client:
    def __init__(self, settings: Settings, wait: Callable[[float], None]) -> None:
        self._settings, self._wait = settings, wait
        self._github = Github(
            auth=Auth.Token(settings.token) if settings.token else None,
            base_url=settings.api_url,
            api_version="2022-11-28",
            lazy=True,
            per_page=100,
            retry=None,  # PyGithub's own retries would post a comment twice
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._repo = self._github.get_repo(settings.repository)
        self._writes_as: str | None = None

    def _call(self, task: str, permission: str, call: Callable[[], T]) -> T:
        return retrying(call, task, permission, self._wait)

    @cached_property
    def _token_owner(self) -> str | None:
        try:
            return self._call("identify the token", "", lambda: self._github.get_user().login)
        except ApiError as error:
            if error.status not in (401, 403, 404):
                raise
            return None  # GITHUB_TOKEN and App tokens may not ask

    def _is_us(self, author: NamedUser | Organization | None) -> bool:
        """A reply to a write names us. Until then, all that is known of an App is that it is a bot."""
        us = self._writes_as or self._token_owner
        return author is not None and (author.login == us if us else author.login.endswith("[bot]"))

    def _learn(self, author: NamedUser | Organization | None) -> None:
        self._writes_as = author.login if author else self._writes_as

    def _clean(self, text: str) -> str:
        return without_token(text, self._settings.token)

    # Pull requests

    def pull(self, number: int) -> Pull:
        data = self._call(
            "read the pull request", "pull-requests: read", lambda: self._repo.get_pull(number).raw_data
        )
        return Pull.parse(data, self._settings.repository)

    def pulls_from(self, owner: str, branch: str) -> list[Pull]:
        def find() -> list[int]:
            return [pull.number for pull in self._repo.get_pulls(state="open", head=f"{owner}:{branch}")]

        return [self.pull(n) for n in self._call("find the pull request", "pull-requests: read", find)]

    def commits(self, number: int) -> list[str]:
        def read() -> list[str]:
            return [commit.sha for commit in self._repo.get_pull(number).get_commits()]

        return self._call("list the pull request's commits", "pull-requests: read", read)

    def permission(self, login: str) -> str:
        task = f"look up the permission of {login}"
        return self._call(task, "contents: read", lambda: self._repo.get_collaborator_permission(login))

    def file(self, path: str, branch: str) -> bytes | None:
        try:
            return self._call(f"read {path}", "contents: read", lambda: self._content(path, branch))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _content(self, path: str, branch: str) -> bytes | None:
        found = self._repo.get_contents(path, ref=branch)
        return None if isinstance(found, list) else found.decoded_content

    # Comments

    def find_comment(self, number: int, marker: str) -> Comment | None:
        return self._call("read the comments", "pull-requests: read", lambda: self._find(number, marker))

    def _find(self, number: int, marker: str) -> Comment | None:
        comments = self._repo.get_issue(number).get_comments()
        ours = (each for each in comments if each.body.startswith(marker) and self._is_us(each.user))
        return next((Comment(each.id, each.body) for each in ours), None)

    def put_comment(self, number: int, marker: str, body: str) -> None:
        """Edits our comment that starts with `marker`, or creates it. Each try looks for it again."""

        def put() -> None:
            if found := self._find(number, marker):
                self._repo.get_issue(number).get_comment(found.id).edit(self._clean(body))
            else:
                self._learn(self._repo.get_issue(number).create_comment(self._clean(body)).user)

        self._call("post the comment", "pull-requests: write", put)

    def react(self, number: int, comment_id: int) -> None:
        comment = self._repo.get_issue(number).get_comment(comment_id)
        task = "acknowledge the command"
        self._learn(self._call(task, "pull-requests: write", lambda: comment.create_reaction("eyes")).user)

    # Statuses and check runs

    def statuses(self, commit: str, context: str) -> list[Status]:
        """Our own, oldest first."""
        found = self._call(
            "read earlier statuses", "statuses: read", lambda: [*self._repo.get_commit(commit).get_statuses()]
        )
        return sorted(
            Status(each.id, each.description or "", each.target_url or "", each.created_at)
            for each in found
            if each.context == context and self._is_us(each.creator)
        )

    def post_status(self, commit: str, context: str, state: str, description: str, url: str) -> None:
        target, text = self._repo.get_commit(commit), self._clean(description)
        task = "set the commit status"
        posted = self._call(task, "statuses: write", lambda: target.create_status(state, url, text, context))
        self._learn(posted.creator)

    def put_check_run(self, commit: str, name: str, conclusion: str | None, title: str, summary: str) -> None:
        """Updates the unfinished check run of this name, or creates one: a finished one is never edited."""
        fields: dict[str, Any] = {
            "details_url": self._settings.run_url,
            "output": {"title": self._clean(title), "summary": self._clean(summary)},
            **(
                {"status": "completed", "conclusion": conclusion} if conclusion else {"status": "in_progress"}
            ),
        }

        def put() -> None:
            runs = self._repo.get_commit(commit).get_check_runs(check_name=name)
            if unfinished := next((run for run in runs if run.status != "completed"), None):
                unfinished.edit(**fields)
            else:
                self._repo.create_check_run(name, commit, **fields)

        self._call("set the check run", "checks: write", put)

    # Workflow runs

    def run(self, run_id: int) -> WorkflowRun:
        def read() -> WorkflowRun:
            run = self._repo.get_workflow_run(run_id)
            return WorkflowRun(
                run_id, run.run_attempt, run.status == "completed", run.created_at, run.run_started_at
            )

        return self._call("read the workflow run", "actions: write", read)

    def latest_run(self, commit: str, workflow: str | None) -> int | None:
        def find() -> int | None:
            runs = self._repo.get_workflow_runs(event="pull_request", head_sha=commit)
            return max((run.id for run in runs if run.path.partition("@")[0] == workflow), default=None)

        return self._call("find the workflow run", "actions: write", find)

    def rerun(self, run_id: int) -> None:
        # WorkflowRun.rerun() would hide why GitHub refused.
        url = f"/repos/{self._settings.repository}/actions/runs/{run_id}/rerun"
        request = self._github.requester.requestJsonAndCheck
        self._call("re-run the workflow", "actions: write", lambda: request("POST", url))
