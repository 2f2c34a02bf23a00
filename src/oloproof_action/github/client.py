"""The few things that we ask of GitHub, through PyGithub. Every method may raise ApiError."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import count
from typing import Any, Concatenate, ParamSpec

from github import Auth, Github, GithubException

from oloproof_action.base.values import Json, dig
from oloproof_action.github.payloads import Comment, Pull, Status, WorkflowRun, workflow_file
from oloproof_action.github.retries import ApiError, T, retrying
from oloproof_action.github.settings import Settings, without_token

PAGE_SIZE = 100

P = ParamSpec("P")
_Method = Callable[Concatenate["Client", P], T]


def _retried(task: str, permission: str) -> Callable[[_Method[P, T]], _Method[P, T]]:
    """Have a method tried again during an outage. An error names the task, with arguments in its braces."""

    def decorate(method: _Method[P, T]) -> _Method[P, T]:
        def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
            attempt = partial(method, client, *args, **kwargs)
            return retrying(attempt, task.format(*args), permission, client._wait)

        return call

    return decorate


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

    def _post(self, path: str, body: Json = None, author: str = "user") -> None:
        """Post the body, and learn whom we write as from the reply's field `author`."""
        _, reply = self._github.requester.requestJsonAndCheck("POST", self._root + path, input=body)
        login = dig(reply, f"{author}.login")
        if isinstance(login, str):
            self._writes_as = login

    def _list(self, path: str, key: str | None = None, **filters: str) -> Iterator[Json]:
        """Yield the items of every page as they came, from under `key` if the reply is an object.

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
            return retrying(lambda: self._github.get_user().login, "identify the token", "", self._wait)
        except ApiError as error:
            if error.status not in (401, 403, 404):
                raise
            return None  # GITHUB_TOKEN and App tokens may not ask

    def _is_us(self, author: Json) -> bool:
        """Return whether this account is the one that we write as.

        A reply to a write names us. Until then, all that is known of an App is that it is a bot.
        """
        if not (author and author.get("login")):
            return True  # a forge that names no authors
        our_login = self._writes_as or self._token_owner
        if our_login:
            return bool(author["login"] == our_login)
        return bool(author["login"].endswith("[bot]") or author.get("type") == "Bot")

    def _clean(self, text: str) -> str:
        return without_token(text, self._settings.token)

    # Pull requests

    @_retried("read the pull request", "pull-requests: read")
    def pull(self, number: int) -> Pull:
        return Pull.parse(self._repo.get_pull(number).raw_data, self._settings.repository)

    @_retried("find the pull request", "pull-requests: read")
    def open_pulls(self, /, **filters: str) -> list[Pull]:
        """Return the open pull requests, or with `head` only those from OWNER:BRANCH."""
        pulls = self._list("/pulls", state="open", **filters)
        return [Pull.parse(pull, self._settings.repository) for pull in pulls]

    @_retried("list the pull request's commits", "pull-requests: read")
    def commits(self, number: int) -> list[str]:
        return [commit.sha for commit in self._repo.get_pull(number).get_commits()]

    @_retried("look up the permission of {}", "contents: read")
    def permission(self, login: str) -> str:
        return self._repo.get_collaborator_permission(login)

    @_retried("read {}", "contents: read")
    def file(self, path: str, branch: str) -> bytes:
        """Return a file's content. A folder has none."""
        contents = self._repo.get_contents(path, ref=branch)
        return b"" if isinstance(contents, list) else contents.decoded_content

    # Comments

    @_retried("read the comments", "pull-requests: read")
    def find_comment(self, number: int, marker: str) -> Comment | None:
        return self._find(number, marker)

    @_retried("post the comment", "pull-requests: write")
    def put_comment(self, number: int, marker: str, body: str) -> None:
        """Edit our comment that starts with `marker`, or create it. Each try looks for it again."""
        if comment := self._find(number, marker):
            issue = self._repo.get_issue(number)
            issue.get_comment(comment.id).edit(self._clean(body))
        else:
            self._post(f"/issues/{number}/comments", {"body": self._clean(body)})

    def _find(self, number: int, marker: str) -> Comment | None:
        for comment in _if_listed(self._list(f"/issues/{number}/comments")):
            body = comment.get("body") or ""
            if body.startswith(marker) and self._is_us(comment.get("user")):
                return Comment(comment["id"], body)
        return None

    @_retried("acknowledge the command", "pull-requests: write")
    def react(self, comment_id: int) -> None:
        self._post(f"/issues/comments/{comment_id}/reactions", {"content": "eyes"})

    # Statuses and check runs

    @_retried("read earlier statuses", "statuses: read")
    def statuses(self, commit: str, context: str) -> list[Status]:
        """Return the statuses that we posted under this context, oldest first."""
        ours = []
        for status in self._list(f"/commits/{commit}/statuses"):
            if status.get("context") == context and self._is_us(status.get("creator")):
                ours.append(Status.parse(status))
        ours.reverse()  # for a forge that gives no ids
        return sorted(ours, key=lambda status: status.id)

    @_retried("set the commit status", "statuses: write")
    def post_status(self, commit: str, context: str, state: str, description: str, url: str) -> None:
        body = {
            "state": state,
            "context": context,
            "description": self._clean(description),
            "target_url": url,
        }
        self._post(f"/statuses/{commit}", body, author="creator")

    @_retried("set the check run", "checks: write")
    def put_check_run(self, commit: str, name: str, conclusion: str | None, title: str, summary: str) -> None:
        """Update the unfinished check run of this name, or create one: a finished run is never edited."""
        fields: dict[str, Any] = {
            "details_url": self._settings.run_url,
            "output": {"title": self._clean(title), "summary": self._clean(summary)},
            "status": "in_progress",
        }
        if conclusion:
            fields.update(status="completed", conclusion=conclusion)
        for run in _if_listed(self._repo.get_commit(commit).get_check_runs(check_name=name)):
            if run.status != "completed":
                run.edit(**fields)
                return
        self._repo.create_check_run(name, commit, **fields)

    # Workflow runs

    @_retried("read the workflow run", "actions: write")
    def run(self, run_id: int) -> WorkflowRun:
        run = self._repo.get_workflow_run(run_id)
        finished = run.status == "completed"
        return WorkflowRun(run_id, run.run_attempt or 1, finished, run.created_at, run.run_started_at)

    @_retried("find the workflow run", "actions: write")
    def latest_run(self, commit: str, workflow: str | None) -> int | None:
        """Return the id of this workflow's newest run. Where no file is named, only a sole run will do."""
        files: dict[int, str] = {}
        for run in self._list("/actions/runs", "workflow_runs", event="pull_request", head_sha=commit):
            if run.get("conclusion") != "skipped":  # an edit's run, which a re-run would skip again
                files[run["id"]] = workflow_file(run.get("path", ""))
        if workflow and any(files.values()):
            of_the_workflow = [run_id for run_id, file in files.items() if file == workflow]
            return max(of_the_workflow, default=None)
        return max(files) if len(files) == 1 else None

    @_retried("re-run the workflow", "actions: write")
    def rerun(self, run_id: int) -> None:
        self._post(f"/actions/runs/{run_id}/rerun")  # PyGithub's own method would hide why GitHub refused


def _if_listed(items: Iterable[T]) -> Iterator[T]:
    """Yield the items, or none on a forge that has no such list, so that we can still post there."""
    try:
        yield from items
    except GithubException as error:
        if error.status != 404:
            raise
