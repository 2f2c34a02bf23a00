"""Which two commits to compare, and fetching what a shallow checkout lacks of them."""

import base64
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oloproof_action.errors import ConfigError
from oloproof_action.git import GitError, Repository
from oloproof_action.github.client import Pull
from oloproof_action.github.settings import Settings

# A fixed author and date give every job of a run the same merge commit.
_MERGER = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "oloproof", "EMAIL": "oloproof@invalid", "DATE": "@0 +0000"}.items()
}
_RECENT = 256  # commits to fetch when looking for an ancestor


class Commits(NamedTuple):
    base: str
    head: str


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
        """The test merge and its first parent, so that the base branch's own changes count for both."""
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
        """GitHub keeps its merge with an old base branch until the next push, and no later event says so."""
        named = pull.base_commit or commit
        try:
            tip = self._tip(pull.base, _RECENT)
        except ConfigError:
            return named
        # The event's commits come before the tip, which may move between the jobs of one run.
        newest = commit if self._contains(commit, named) else named
        return next((each for each in (newest, named) if self._contains(tip, each)), tip)

    def of_group(self, head: str, base: str | None) -> Commits:
        self._have(head)
        return self._connect(base or self._parents(head)[0], head)

    def of_bundle(self, pull: Pull, claimed: Commits | None, policy: Path) -> Commits:
        """A fork wrote the bundle, so git must confirm that its commits are a fair test of this head."""
        tip = self._tip(pull.base)
        self._fetch(f"refs/pull/{pull.number}/head")
        if claimed is None:
            return self._merge(tip, pull.head)
        base, head = claimed
        fork_point = self._repository.merge_base(tip, pull.head)
        if not all(re.fullmatch(r"[0-9a-f]{40,64}", commit) for commit in claimed) or not (
            self._contains(base, fork_point) and self._contains(tip, base)
        ):
            raise ConfigError(f"The bundle's base is not a recent commit of {pull.base}. Update the branch.")
        if self._git("diff-tree", "--name-only", "-r", base, tip, "--", str(policy)):
            raise ConfigError(f"{policy.name} has changed on {pull.base} since this run. Update the branch.")
        merge = self._merge(base, pull.head).head
        if head != merge:
            self._have(head)
            same_files = self._git("rev-parse", f"{head}^{{tree}}") == self._git(
                "rev-parse", f"{merge}^{{tree}}"
            )
            if not same_files or self._parents(head) != [base, pull.head]:
                raise ConfigError("The bundle is not about this pull request's head. Update the branch.")
        return claimed

    def _connect(self, base: str, head: str) -> Commits:
        """Deepens the checkout until `base` is found below `head`."""
        for depth in (2, _RECENT):
            if not self._contains(head, base):
                self._fetch(head, depth)
        return Commits(base, head)

    def _merge(self, base: str, head: str) -> Commits:
        """The test merge, for forges and workflows that provide none. No branch or file is touched."""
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
        return Commits(
            base, self._git("commit-tree", "--no-gpg-sign", "-p", base, "-p", head, "-m", "Test merge", tree)
        )

    def _tip(self, branch: str, depth: int | None = None) -> str:
        self._fetch(f"refs/heads/{branch}", depth)
        return self._repository.resolve("FETCH_HEAD")

    def _have(self, commit: str) -> None:
        if not self._repository.find(commit):
            self._fetch(commit)

    def _fetch(self, ref: str, depth: int | None = None) -> None:
        """With no depth, all of the history."""
        how_deep = [f"--depth={depth}" if depth else "--unshallow"] if self._is_shallow() else []
        try:
            self._git(
                "fetch", "--no-tags", "--no-recurse-submodules", "--refmap=", *how_deep, "origin", "--", ref
            )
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
        return self._repository.find(commit) is not None and self._parents(commit)[1:] == [pull.head]

    def _parents(self, commit: str) -> list[str]:
        """Read from the commit itself, since a shallow clone hides them from other commands."""
        header = self._git("cat-file", "commit", commit).partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)
