"""The few things that we ask of GitHub, through PyGithub. Every method may raise ApiError."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import Any

from github import Auth, Github, GithubException

from oloproof_action.base.values import Json, dig
from oloproof_action.github.payloads import Comment, Pull, Status, WorkflowRun, workflow_file
from oloproof_action.github.retries import ApiError, T, retrying
from oloproof_action.github.settings import Settings, without_token

PAGE_SIZE = 100


class Client:
    def __init__(self, settings: Settings, wait: Callable[[float], None]) -> None:
        self._settings = settings
        self._wait = wait
        self._github = Github(
            auth=Auth.Token(settings.token) if settings.token else None,
            base_url=settings.api_url,
            api_version="2022-11-28",
            lazy=True,
            per_page=PAGE_SIZE,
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
        _, reply = self._github.requester.requestJsonAndCheck("POST", self._root + path, input=body)
        return reply

    def _list(self, path: str, key: str | None = None, **filters: str) -> Iterator[Json]:
        """Yields the items of every page as they came, from under `key` if the reply is an object.

        PyGithub's own objects would make one more request for each field that a forge leaves out.
        """
        for page in count(1):
            query = {**filters, "per_page": PAGE_SIZE, "page": page}
            headers, reply = self._github.requester.requestJsonAndCheck("GET", self._root + path, query)
            if not reply:
                return
            yield from dig(reply, key)
            if 'rel="next"' not in headers.get("link", ""):
                return

    @cached_property
    def _token_owner(self) -> str | None:
        try:
            return self._call("identify the token", "", lambda: self._github.get_user().login)
        except ApiError as error:
            if error.status not in (401, 403, 404):
                raise
            return None  # GITHUB_TOKEN and App tokens may not ask

    def _is_us(self, author: Json) -> bool:
        """Whether this account is the one that we write as.

        A reply to a write names us. Until then, all that is known of an App is that it is a bot.
        """
        if not (author and author.get("login")):
            return True  # a forge that names no authors
        our_login = self._writes_as or self._token_owner
        if our_login:
            return bool(author["login"] == our_login)
        return bool(author["login"].endswith("[bot]") or author.get("type") == "Bot")

    def _learn(self, reply: Json, author: str) -> None:
        """Notes whom we write as, from the field `author` of the reply to a write."""
        login = dig(reply, f"{author}.login")
        if isinstance(login, str):
            self._writes_as = login

    def _clean(self, text: str) -> str:
        return without_token(text, self._settings.token)

    # Pull requests

    def pull(self, number: int) -> Pull:
        def read() -> Pull:
            return Pull.parse(self._repo.get_pull(number).raw_data, self._settings.repository)

        return self._call("read the pull request", "pull-requests: read", read)

    def open_pulls(self, label: str | None) -> list[Pull]:
        """Returns the open pull requests from `OWNER:BRANCH`, or all of them."""
        filters = {"state": "open"}
        if label:
            filters["head"] = label

        def find() -> list[Pull]:
            return [Pull.parse(pull, self._settings.repository) for pull in self._list("/pulls", **filters)]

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
        contents = self._repo.get_contents(path, ref=branch)
        if isinstance(contents, list):  # a folder
            return None
        return contents.decoded_content

    # Comments

    def find_comment(self, number: int, marker: str) -> Comment | None:
        return self._call("read the comments", "pull-requests: read", lambda: self._find(number, marker))

    def _find(self, number: int, marker: str) -> Comment | None:
        for comment in _if_listed(self._list(f"/issues/{number}/comments")):
            body = comment.get("body") or ""
            if body.startswith(marker) and self._is_us(comment.get("user")):
                return Comment(comment["id"], body)
        return None

    def put_comment(self, number: int, marker: str, body: str) -> None:
        """Edits our comment that starts with `marker`, or creates it. Each try looks for it again."""

        def put() -> None:
            comment = self._find(number, marker)
            if comment:
                self._repo.get_issue(number).get_comment(comment.id).edit(self._clean(body))
            else:
                reply = self._post(f"/issues/{number}/comments", {"body": self._clean(body)})
                self._learn(reply, "user")

        self._call("post the comment", "pull-requests: write", put)

    def react(self, comment_id: int) -> None:
        def post() -> None:
            reply = self._post(f"/issues/comments/{comment_id}/reactions", {"content": "eyes"})
            self._learn(reply, "user")

        self._call("acknowledge the command", "pull-requests: write", post)

    # Statuses and check runs

    def statuses(self, commit: str, context: str) -> list[Status]:
        """Returns the statuses that we posted under this context, oldest first."""

        def read() -> list[Status]:
            ours = [
                Status.parse(status)
                for status in self._list(f"/commits/{commit}/statuses")
                if status.get("context") == context and self._is_us(status.get("creator"))
            ]
            ours.reverse()  # for a forge that gives no ids
            return sorted(ours, key=lambda status: status.id)

        return self._call("read earlier statuses", "statuses: read", read)

    def post_status(self, commit: str, context: str, state: str, description: str, url: str) -> None:
        body = {
            "state": state,
            "context": context,
            "description": self._clean(description),
            "target_url": url,
        }
        path = f"/statuses/{commit}"
        reply = self._call("set the commit status", "statuses: write", lambda: self._post(path, body))
        self._learn(reply, "creator")

    def put_check_run(self, commit: str, name: str, conclusion: str | None, title: str, summary: str) -> None:
        """Updates the unfinished check run of this name, or creates one: a finished one is never edited."""
        fields: dict[str, Any] = {
            "details_url": self._settings.run_url,
            "output": {"title": self._clean(title), "summary": self._clean(summary)},
            "status": "in_progress",
        }
        if conclusion:
            fields.update(status="completed", conclusion=conclusion)

        def put() -> None:
            runs = _if_listed(self._repo.get_commit(commit).get_check_runs(check_name=name))
            unfinished = next((run for run in runs if run.status != "completed"), None)
            if unfinished:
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
        """Returns the id of this workflow's newest run. Where no file is named, only a sole run will do."""

        def find() -> int | None:
            runs = self._list("/actions/runs", "workflow_runs", event="pull_request", head_sha=commit)
            files: dict[int, str] = {}
            for run in runs:
                if run.get("conclusion") != "skipped":  # an edit's run, which a re-run would skip again
                    files[run["id"]] = workflow_file(run.get("path", ""))
            if workflow and any(files.values()):
                return max((run_id for run_id, file in files.items() if file == workflow), default=None)
            if len(files) == 1:
                return next(iter(files))
            return None

        return self._call("find the workflow run", "actions: write", find)

    def rerun(self, run_id: int) -> None:
        # WorkflowRun.rerun() would hide why GitHub refused.
        self._call(
            "re-run the workflow", "actions: write", lambda: self._post(f"/actions/runs/{run_id}/rerun")
        )


def _if_listed(items: Iterable[T]) -> Iterator[T]:
    """Yields the items, or none on a forge that has no such list, so that we can still post there."""
    try:
        yield from items
    except GithubException as error:
        if error.status != 404:
            raise
