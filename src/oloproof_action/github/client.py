"""The few things that we ask of GitHub, through PyGithub. Every method may raise ApiError."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

from github import Auth, Github, GithubException
from github.CommitStatus import CommitStatus
from github.GithubObject import GithubObject, NotSet
from github.PaginatedList import PaginatedList

from oloproof_action.github.retries import ApiError, T, retrying
from oloproof_action.github.settings import Settings, without_token
from oloproof_action.values import ABSENT, Json, dig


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
        """Only the number and the head must be there. Other text is empty where a forge leaves it out."""
        base, head = data.get("base") or {}, data["head"]
        deleted_fork = dig(head, "repo") is None
        return cls(
            number=data["number"],
            author=(data.get("user") or {}).get("login", ""),
            head=head["sha"],
            base=base.get("ref", ""),
            base_commit=base.get("sha", ""),
            is_open=data.get("state") != "closed",
            conflicts=data.get("mergeable") is False,
            fork=deleted_fork or dig(head, "repo.full_name") not in (repository, ABSENT),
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
    posted: datetime | None


class WorkflowRun(NamedTuple):
    id: int
    attempt: int
    finished: bool
    created: datetime | None
    started: datetime | None  # its latest attempt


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
        self._root = f"/repos/{settings.repository}"
        self._writes_as: str | None = None

    def _call(self, task: str, permission: str, call: Callable[[], T]) -> T:
        return retrying(call, task, permission, self._wait)

    def _post(self, path: str, body: Json = None) -> Json:
        return self._github.requester.requestJsonAndCheck("POST", self._root + path, input=body)[1]

    @cached_property
    def _token_owner(self) -> str | None:
        try:
            return self._call("identify the token", "", lambda: self._github.get_user().login)
        except ApiError as error:
            if error.status not in (401, 403, 404):
                raise
            return None  # GITHUB_TOKEN and App tokens may not ask

    def _is_us(self, author: Json) -> bool:
        """A reply to a write names us. Until then, all that is known of an App is that it is a bot."""
        if not (author and author.get("login")):
            return True  # a forge that names no authors
        if us := self._writes_as or self._token_owner:
            return bool(author["login"] == us)
        return bool(author["login"].endswith("[bot]") or author.get("type") == "Bot")

    def _learn(self, reply: Json, author: str) -> None:
        if isinstance(login := dig(reply, f"{author}.login"), str):
            self._writes_as = login

    def _clean(self, text: str) -> str:
        return without_token(text, self._settings.token)

    # Pull requests

    def pull(self, number: int) -> Pull:
        def read() -> Pull:
            return Pull.parse(self._repo.get_pull(number).raw_data, self._settings.repository)

        return self._call("read the pull request", "pull-requests: read", read)

    def open_pulls(self, label: str | None) -> list[Pull]:
        """Those from `OWNER:BRANCH`, or all."""

        def find() -> list[Pull]:
            pulls = self._repo.get_pulls(state="open", head=label or NotSet)
            return [Pull.parse(_sent(pull), self._settings.repository) for pull in pulls]

        return self._call("find the pull request", "pull-requests: read", find)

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
        for each in map(_sent, _if_listed(self._repo.get_issue(number).get_comments())):
            if (each.get("body") or "").startswith(marker) and self._is_us(each.get("user")):
                return Comment(each["id"], each["body"])
        return None

    def put_comment(self, number: int, marker: str, body: str) -> None:
        """Edits our comment that starts with `marker`, or creates it. Each try looks for it again."""

        def put() -> None:
            if found := self._find(number, marker):
                self._repo.get_issue(number).get_comment(found.id).edit(self._clean(body))
            else:
                self._learn(self._post(f"/issues/{number}/comments", {"body": self._clean(body)}), "user")

        self._call("post the comment", "pull-requests: write", put)

    def react(self, comment_id: int) -> None:
        def post() -> None:
            self._learn(self._post(f"/issues/comments/{comment_id}/reactions", {"content": "eyes"}), "user")

        self._call("acknowledge the command", "pull-requests: write", post)

    # Statuses and check runs

    def statuses(self, commit: str, context: str) -> list[Status]:
        """Our own, oldest first."""

        def read() -> list[Status]:
            url = f"{self._root}/commits/{commit}/statuses"  # Commit.get_statuses() uses a legacy address
            found = [
                Status(each.id or 0, each.description or "", each.target_url or "", each.created_at)
                for each in PaginatedList(CommitStatus, self._github.requester, url, None)
                if each.context == context and self._is_us(_sent(each).get("creator"))
            ]
            found.reverse()  # for a forge that gives no ids
            return sorted(found, key=lambda status: status.id)

        return self._call("read earlier statuses", "statuses: read", read)

    def post_status(self, commit: str, context: str, state: str, description: str, url: str) -> None:
        body = {
            "state": state,
            "context": context,
            "description": self._clean(description),
            "target_url": url,
        }
        task = "set the commit status"
        self._learn(
            self._call(task, "statuses: write", lambda: self._post(f"/statuses/{commit}", body)), "creator"
        )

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
            runs = _if_listed(self._repo.get_commit(commit).get_check_runs(check_name=name))
            if unfinished := next((run for run in runs if run.status != "completed"), None):
                unfinished.edit(**fields)
            else:
                self._repo.create_check_run(name, commit, **fields)

        self._call("set the check run", "checks: write", put)

    # Workflow runs

    def run(self, run_id: int) -> WorkflowRun:
        def read() -> WorkflowRun:
            run = self._repo.get_workflow_run(run_id)
            finished = run.status == "completed"
            return WorkflowRun(run_id, run.run_attempt or 1, finished, run.created_at, run.run_started_at)

        return self._call("read the workflow run", "actions: write", read)

    def latest_run(self, commit: str, workflow: str | None) -> int | None:
        """Of this workflow file. Where files are not named, only a commit's sole run will do."""

        def find() -> int | None:
            runs = map(_sent, self._repo.get_workflow_runs(event="pull_request", head_sha=commit))
            files = {run["id"]: run.get("path", "").partition("@")[0] for run in runs}
            if workflow and any(files.values()):
                return max((run_id for run_id, file in files.items() if file == workflow), default=None)
            return next(iter(files)) if len(files) == 1 else None

        return self._call("find the workflow run", "actions: write", find)

    def rerun(self, run_id: int) -> None:
        # WorkflowRun.rerun() would hide why GitHub refused.
        self._call(
            "re-run the workflow", "actions: write", lambda: self._post(f"/actions/runs/{run_id}/rerun")
        )


def _if_listed(items: Iterable[T]) -> Iterator[T]:
    """A forge that has no such list still gets the post that it would have been searched for."""
    try:
        yield from items
    except GithubException as error:
        if error.status != 404:
            raise


def _sent(item: GithubObject) -> Json:
    """A listed item as it came. Its attributes, and `raw_data`, would request whatever the list left out."""
    return GithubObject.raw_data.__get__(item)
