"""A writer's command, as `rerun` and `approve` receive it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from oloproof_action.github.client import Pull
from oloproof_action.values import Json

PREFIX = "/oloproof"
ADMINS = ("admin", "owner")  # Gitea has `owner`


class Refused(Exception):
    """Its text is Markdown: why the command was not obeyed, and what to do instead."""


@dataclass(frozen=True)
class Command:
    comment: int
    by: str
    is_admin: bool
    written: datetime
    argument: str
    pull: Pull  # as it is now, which may be after a push that the writer never saw

    @classmethod
    def parse(cls, comment: Json, pull: Pull, permission: str, argument: str) -> Self:
        written = (
            datetime.fromisoformat(comment["created_at"]) if "created_at" in comment else datetime.now(UTC)
        )
        return cls(comment["id"], comment["user"]["login"], permission in ADMINS, written, argument, pull)
