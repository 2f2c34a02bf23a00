"""What the ledger records, and how an entry travels in the fragment of a status's link."""

import base64
import re
import secrets
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter

from oloproof_action.base.values import Json
from oloproof_action.github.payloads import Status
from oloproof_action.records import Action, Approval, Decision

State = Literal["pending", "success", "failure", "error"]

FORMAT = 1
LONGEST_FRAGMENT = 830  # GitHub states no limit for a link, so a long entry is spread over several statuses
_PART = re.compile(rf"#oloproof\.{FORMAT}\.(?P<id>\w+)\.(?P<index>\d+)\.(?P<count>\d+)\.(?P<text>[\w=-]+)$")


class _Entry(BaseModel, frozen=True, defer_build=True):
    pull: int | None  # None in a merge queue
    base: str  # the branch: a result or an approval holds for no other


class Started(_Entry, frozen=True):
    kind: Literal["started"] = "started"
    run_id: int
    run_attempt: int


class Run(BaseModel, frozen=True):
    """What later runs of the pull request remember of this one."""

    at: float
    commit: str
    outcome: str
    receipt: str = ""
    asked_by: str | None = None
    fresh: bool = False

    @property
    def is_decided(self) -> bool:
        """Whether it reached a decision, as opposed to breaking."""
        return self.outcome in tuple(Decision)


class Finished(_Entry, frozen=True, validate_by_name=True, serialize_by_alias=True):
    kind: Literal["finished"] = "finished"
    run_id: int
    run_attempt: int
    state: State
    run: Run
    carried: list[Run] = []  # the runs on earlier heads, so that a push loses none
    served: list[int] = []  # the comments whose rerun this was
    config: str
    approvals: Json = {}  # that section of the base's policy
    reruns: int = Field(default=0, alias="looks")  # that its decision rests on
    action: Action  # this and the next two are as they were before any approval
    blocking: dict[str, Decision] = {}
    lacked_secrets: bool = False


class RerunAsked(_Entry, frozen=True):
    kind: Literal["rerun"] = "rerun"
    comment: int
    by: str
    fresh: bool
    reruns: int  # the count so far, this one included


class RerunWithdrawn(_Entry, frozen=True):
    kind: Literal["withdrawn"] = "withdrawn"
    comment: int


class Approved(_Entry, frozen=True):
    kind: Literal["approved"] = "approved"
    approval: Approval
    lifted: dict[str, Decision]


LedgerEntry = Started | Finished | RerunAsked | RerunWithdrawn | Approved
_ENTRY: TypeAdapter[LedgerEntry] = TypeAdapter(Annotated[LedgerEntry, Field(discriminator="kind")])


class Line(NamedTuple):
    entry: LedgerEntry
    status: Status  # the one that completed it


def encode(entry: LedgerEntry, room: int = LONGEST_FRAGMENT) -> list[str]:
    """Return one URL fragment of at most `room` characters for each status that the entry needs."""
    packed = zlib.compress(entry.model_dump_json().encode())
    text = base64.urlsafe_b64encode(packed).decode()
    length = max(room - 30, 30)  # the rest is the part's name
    parts = [text[start : start + length] for start in range(0, len(text), length)]
    name = f"#oloproof.{FORMAT}.{secrets.token_hex(4)}"
    return [f"{name}.{index}.{len(parts)}.{part}" for index, part in enumerate(parts)]


def decode(statuses: Iterable[Status]) -> list[Line]:
    """Return each entry that the statuses hold whole. A status that a retry doubled counts once."""
    parts: dict[str, dict[int, str]] = {}
    lines: dict[str, Line] = {}
    for status in statuses:
        part = _PART.search(status.url)
        if part is None or part["id"] in lines:
            continue
        received = parts.setdefault(part["id"], {})
        received[int(part["index"])] = part["text"]
        if len(received) == int(part["count"]):
            with suppress(ValueError, zlib.error):
                lines[part["id"]] = Line(_unpack(received), status)
    return list(lines.values())


def _unpack(parts: dict[int, str]) -> LedgerEntry:
    text = "".join(parts[index] for index in sorted(parts))
    packed = base64.urlsafe_b64decode(text)
    return _ENTRY.validate_json(zlib.decompress(packed))
