"""A request, and everything that can be known about it before the first call. No code of the user's runs."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oloproof_action import measure
from oloproof_action.host import Host
from oloproof_action.observe.systems import System, locate_systems
from oloproof_action.records import Evidence, Measurements, Shard, Side
from oloproof_action.runs.subject import caveats, describe, unusable_base
from oloproof_action.suite.change.change import Change, read_change
from oloproof_action.suite.suite import open_repository


@dataclass(frozen=True)
class Request:
    config: Path
    base: str | None = None  # its merge base with the head is the base side; None evaluates the head alone
    head: str | None = None  # None is the working tree
    store: Path | None = None
    reruns: int = 0  # asked for so far
    fresh: bool = False
    shard: Shard | None = None
    workflow: str | None = None  # the running workflow's file, which a change may not edit unseen
    receipts: Sequence[str] = ()  # of earlier runs, whose store may be lost
    warm: bool = False  # only fill the store, so no rule need apply


@dataclass(frozen=True)
class Prepared:
    change: Change
    systems: Mapping[Side, System]
    known: Evidence  # with the cases and criteria if calls are needed, but no answer yet
    needs_calls: bool


@contextmanager
def prepare(request: Request, host: Host) -> Iterator[Prepared]:
    with open_repository(request.config, host) as (repository, path):
        change = read_change(repository, path, request.base, request.head)
        change.check_applies(request.warm, request.shard)
        systems = locate_systems(change, host)
        subject = describe(change, systems, request.workflow, request.shard)
        criteria = () if change.config_removed else measure.criteria(change.head)
        needs_calls = not (subject.nothing_changed or change.config_removed)
        cases = change.policies.deciding.critical.marked(change.head.cases)
        known = Evidence(
            subject,
            Measurements(cases, criteria) if needs_calls else Measurements(),
            base_problem=unusable_base(change, systems),
            reruns_asked=request.reruns,
            notices=(*change.head.notices, *caveats(subject, change.head, systems)),
            created_at=time.time(),
        )
        yield Prepared(change, systems, known, needs_calls)
