"""Which two commits to compare, and fetching what a shallow checkout lacks of them."""

import base64
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import hexdigits
from typing import NamedTuple

from oloproof_action.base.git import GitError, Repository
from oloproof_action.errors import ConfigError
from oloproof_action.github.payloads import Pull
from oloproof_action.github.settings import Settings

# A fixed author and date give every job of a run the same merge commit.
_MERGER = {
    "GIT_AUTHOR_NAME": "oloproof",
    "GIT_AUTHOR_EMAIL": "oloproof@invalid",
    "GIT_AUTHOR_DATE": "@0 +0000",
    "GIT_COMMITTER_NAME": "oloproof",
    "GIT_COMMITTER_EMAIL": "oloproof@invalid",
    "GIT_COMMITTER_DATE": "@0 +0000",
}
_RECENT = 256  # commits to fetch when looking for an ancestor


class Commits(NamedTuple):
    base: str
    head: str


def is_recent_base(base: str, fork_point: str, tip: str, contains: Callable[[str, str], bool]) -> bool:
    """Return whether `base` lies on the base branch, between the pull request's fork point and the tip.

    A base before the fork point would credit the change with what the branch has gained since.
    """
    return contains(base, fork_point) and contains(tip, base)


class Checkout:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        # The token goes to git in this child's environment alone, and from there only to our own server.
        header = f"http.{settings.server_url}/.extraheader"
        credentials = base64.b64encode(f"x-access-token:{settings.token}".encode()).decode()
        config = [(header, ""), (header, f"Authorization: Basic {credentials}"), ("gc.auto", "0")]
        environ = {**settings.environ, **_MERGER, "GIT_TERMINAL_PROMPT": "0"}
        environ["GIT_CONFIG_COUNT"] = str(len(config))
        for index, (key, value) in enumerate(config):
            environ |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        self._repository = Repository((settings.workspace / settings.config).parent, scratch, environ)
        self._git = self._repository.git
        self._sha = settings.sha
        if not self._repository.is_git:
            raise ConfigError("The workspace has no checkout. Add actions/checkout before this step.")

    def of_pull(self, pull: Pull, pushed: bool) -> Commits:
        """Return the test merge and its first parent, so that the base branch's changes count for both."""
        checked_out = self._repository.resolve("HEAD")
        if checked_out != pull.head and not self._merges(checked_out, pull):
            raise ConfigError(
                f"The checkout, {checked_out[:7]}, is not the merge of this pull request's head, "
                f"{pull.head[:7]}. Remove `ref:` from actions/checkout. If it has none, update the branch."
            )
        merge = checked_out
        if checked_out == pull.head and self._sha:
            with suppress(ConfigError):
                self._have(self._sha)
            merge = self._sha
        tested = self._parents(merge)[0] if self._merges(merge, pull) else None
        base = tested or pull.base_commit or self._tip(pull.base)
        if not pushed and pull.base:
            base = self._on_base_branch(base, pull)
        if base == tested:
            return self._connect(base, merge)
        self._have(base)
        return self._merge(base, pull.head)

    def _on_base_branch(self, commit: str, pull: Pull) -> str:
        """Return `commit` if it is on the base branch, or else a commit that is.

        GitHub keeps its merge with an old base branch until the next push, and no later event says so.
        """
        named = pull.base_commit or commit
        try:
            tip = self._tip(pull.base, _RECENT)
        except ConfigError:
            return named
        # The event's commits come before the tip, which may move between the jobs of one run.
        if self._contains(commit, named) and self._contains(tip, commit):
            return commit
        if self._contains(tip, named):
            return named
        return tip

    def of_group(self, head: str, base: str | None) -> Commits:
        self._have(head)
        return self._connect(base or self._parents(head)[0], head)

    def last_merged(self, commit: str, branch: str) -> str:
        """Return the newest commit that `commit` shares with the branch. It is `commit` if that is merged."""
        if self._tip(branch, 1) == commit:
            return commit
        tip = self._tip(branch, _RECENT)
        self._fetch(commit, _RECENT)
        return self._repository.merge_base(tip, commit)

    def of_bundle(self, pull: Pull, claimed: Commits | None, policy: Path) -> Commits:
        """Return the commits that a fork's bundle names, once git confirms that they test this head."""
        tip = self._tip(pull.base)
        self._fetch(f"refs/pull/{pull.number}/head")
        if claimed is None:
            return self._merge(tip, pull.head)
        base, head = claimed
        fork_point = self._repository.merge_base(tip, pull.head)
        are_ids = all(len(commit) >= 40 and not commit.strip(hexdigits) for commit in claimed)
        if not (are_ids and is_recent_base(base, fork_point, tip, self._contains)):
            raise ConfigError(f"The bundle's base is not a recent commit of {pull.base}. Update the branch.")
        if self._git("diff-tree", "--name-only", "-r", base, tip, "--", str(policy)):
            raise ConfigError(f"{policy.name} has changed on {pull.base} since this run. Update the branch.")
        merge = self._merge(base, pull.head).head
        if head != merge:
            self._have(head)
            has_same_files = self._tree(head) == self._tree(merge)
            if not has_same_files or self._parents(head) != [base, pull.head]:
                raise ConfigError("The bundle is not about this pull request's head. Update the branch.")
        return claimed

    def _connect(self, base: str, head: str) -> Commits:
        """Deepen the checkout until `base` is found below `head`."""
        for depth in (2, _RECENT):
            if not self._contains(head, base):
                self._fetch(head, depth)
        return Commits(base, head)

    def _merge(self, base: str, head: str) -> Commits:
        """Make the test merge, for forges and workflows that provide none. No branch or file is touched."""
        if not self._contains(head, base) and self._is_shallow():
            self._fetch(head)
        if self._contains(head, base):
            return Commits(base, head)
        try:
            tree = self._git("merge-tree", "--write-tree", base, head)
        except GitError:
            raise ConfigError(
                "The pull request cannot be merged with its base. Resolve the conflicts and push. "
                "If there are none, check out with `fetch-depth: 0` and use git 2.38 or later."
            ) from None
        merge = self._git("commit-tree", "--no-gpg-sign", "-p", base, "-p", head, "-m", "Test merge", tree)
        return Commits(base, merge)

    def _tip(self, branch: str, depth: int | None = None) -> str:
        self._fetch(f"refs/heads/{branch}", depth)
        return self._repository.resolve("FETCH_HEAD")

    def _have(self, commit: str) -> None:
        if not self._repository.find(commit):
            self._fetch(commit)

    def _fetch(self, ref: str, depth: int | None = None) -> None:
        """Fetch `depth` commits of `ref` or, with no depth, all of its history."""
        options = ["--no-tags", "--no-recurse-submodules", "--refmap="]
        if self._is_shallow():
            options.append(f"--depth={depth}" if depth else "--unshallow")
        try:
            self._git("fetch", *options, "origin", "--", ref)
        except GitError as error:
            needed = 2 if depth == 2 else 0
            raise ConfigError(
                f"The checkout lacks commits that could not be fetched. Set `fetch-depth: {needed}` on "
                f"actions/checkout, or give the job `contents: read`. ({error})"
            ) from None

    def _is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository") == "true"

    def _contains(self, commit: str, ancestor: str) -> bool:
        try:
            self._git("merge-base", "--is-ancestor", ancestor, commit)
        except GitError:
            return False
        return True

    def _merges(self, commit: str, pull: Pull) -> bool:
        if self._repository.find(commit) is None:
            return False
        return self._parents(commit)[1:] == [pull.head]

    def _tree(self, commit: str) -> str:
        return self._git("rev-parse", f"{commit}^{{tree}}")

    def _parents(self, commit: str) -> list[str]:
        """Read the parents from the commit itself, since a shallow clone hides them from other commands."""
        header = self._git("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
