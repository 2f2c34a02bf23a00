"""What GitHub tells us about pull requests, comments, statuses and workflow runs, as records."""

from datetime import datetime
from typing import NamedTuple, Self

from msgspec import Struct

from oloproof_action.base.values import ABSENT, Json, dig


class Pull(Struct, frozen=True):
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
        """Read a pull request that has at least a number and a head. Text that is left out is empty."""
        head = data["head"]
        base = data.get("base") or {}
        author = data.get("user") or {}
        deleted_fork = dig(head, "repo") is None
        return cls(
            number=data["number"],
            author=author.get("login", ""),
            head=head["sha"],
            base=base.get("ref", ""),
            base_commit=base.get("sha", ""),
            is_open=data.get("state") != "closed",
            conflicts=data.get("mergeable") is False,
            fork=deleted_fork or dig(head, "repo.full_name") not in (repository, ABSENT),
        )

    @property
    def is_restricted(self) -> bool:
        """Whether its runs lack the repository's Actions secrets, and may have a read-only token."""
        return self.fork or self.author == "dependabot[bot]"


class Comment(NamedTuple):
    id: int
    body: str


class Status(NamedTuple):
    id: int
    description: str
    url: str
    posted: datetime | None

    @classmethod
    def parse(cls, data: Json) -> Self:
        return cls(
            id=data.get("id") or 0,
            description=data.get("description") or "",
            url=data.get("target_url") or "",
            posted=parse_time(data.get("created_at")),
        )


class WorkflowRun(NamedTuple):
    id: int
    attempt: int
    finished: bool
    created: datetime | None
    started: datetime | None  # its latest attempt


def parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def workflow_file(reference: str) -> str:
    """Return the path in `PATH@REF`, which is how GitHub names a workflow."""
    return reference.partition("@")[0]
