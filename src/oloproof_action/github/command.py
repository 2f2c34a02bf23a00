"""A writer's command, as `rerun` and `approve` receive it."""

from datetime import UTC, datetime
from typing import Self

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.github.payloads import Pull, parse_time

PREFIX = "/oloproof"
ADMINS = ("admin", "owner")  # Gitea has `owner`


class Refused(Exception):
    """The command is not obeyed. The text, in Markdown, says why and what to do instead."""


class Command(Struct, frozen=True):
    comment: int
    by: str
    is_admin: bool
    written: datetime
    argument: str
    pull: Pull  # as it is now, which may be after a push that the writer never saw

    @classmethod
    def parse(cls, comment: Json, pull: Pull, permission: str, argument: str) -> Self:
        written = parse_time(comment.get("created_at")) or datetime.now(UTC)
        by = comment["user"]["login"]
        is_admin = permission in ADMINS
        return cls(comment["id"], by, is_admin, written, argument, pull)

    @property
    def is_by_author(self) -> bool:
        return self.by.lower() == self.pull.author.lower()
