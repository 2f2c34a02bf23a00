"""A request, and everything that can be known about it before the first call. No code of the user's runs."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from string import hexdigits

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action import measure
from oloproof_action.base.text import nearest
from oloproof_action.change.change import Change, read_change
from oloproof_action.change.policies import Policies
from oloproof_action.errors import ConfigError
from oloproof_action.explain.caveats import caveats
from oloproof_action.gather.subject import describe, suite_changes, unusable_base
from oloproof_action.gather.trials import Selection, select
from oloproof_action.host import Host
from oloproof_action.records import Caveat, Evidence, Measurements, Shard, Side, Subject
from oloproof_action.resources import Resources, open_resources
from oloproof_action.suite.suite import Suite, open_repository
from oloproof_action.systems.systems import System, locate_systems
from oloproof_action.systems.warnings import system_warnings


class Request(Struct, frozen=True):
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
    branch: str | None = None  # that was pushed to or is to be merged into, where git cannot tell
    head_env: Mapping[str, str] = {}  # laid over the head's `system.env`
    trial: Selection | None = None  # only these cases, and no decision

    @property
    def subject(self) -> Subject:
        """What the request alone says of its subject, for a run that stops before git is read."""
        refs: dict[Side, str] = {"base": self.base or "", "head": self.head or ""}
        commits = {}
        for side, ref in refs.items():
            is_commit_id = len(ref) in (40, 64) and not ref.strip(hexdigits)
            if is_commit_id:
                commits[side] = ref
        return Subject("compare" if self.base else "run", commits=commits)


class Prepared(Struct, frozen=True):
    request: Request
    change: Change
    systems: Mapping[Side, System]
    before_calls: Evidence  # with the cases and criteria if calls are needed, but no answer yet
    warnings: Sequence[str]  # those of its notices that are worth stopping the run for
    needs_calls: bool

    @property
    def subject(self) -> Subject:
        return self.before_calls.subject

    @property
    def suite(self) -> Suite:
        """The head's, whose cases and evaluators judge both sides."""
        return self.change.head

    @property
    def policies(self) -> Policies:
        return self.change.policies

    @property
    def systems_to_call(self) -> dict[Side, System]:
        """Where both sides are one system, only the head is called."""
        return {"head": self.systems["head"]} if self.subject.system_unchanged else dict(self.systems)

    def resources(self, host: Host) -> AbstractContextManager[Resources]:
        request = self.request
        specs = [system.spec for system in self.systems.values()]
        return open_resources(self.suite, host, request.store, specs, request.fresh, bool(request.trial))


@contextmanager
def prepare(request: Request, host: Host) -> Iterator[Prepared]:
    """Read both sides from git. Their trees stay readable until the block ends."""
    with open_repository(request.config, host) as (repository, path):
        change = read_change(repository, path, request.base, request.head)
        change.check_applies(request.warm or request.trial is not None, request.shard)
        systems = locate_systems(change, host, request.head_env)
        changes = suite_changes(change, request.workflow)
        subject = replace(describe(change, systems, changes, request.workflow), head_env=request.head_env)
        if request.trial:
            subject = replace(subject, nothing_changed=False)  # its cases are wanted all the same
        needs_calls = not (subject.nothing_changed or change.config_removed)

        suite = change.head
        notices = list(suite.notices)
        warnings = []
        to_measure = Measurements()
        if not change.config_removed:
            notices += measure.notices(suite)
            criteria = measure.criteria(suite)  # even with nothing to run, a bad evaluator is an error
        if needs_calls:
            warnings = system_warnings(suite.config, systems, host)
            cases = change.policies.deciding.critical.marked(suite.cases)
            to_measure = Measurements(cases, criteria, draws=())
        warnings += _unknown_settings(request, change)
        specs = {side: system.spec for side, system in systems.items()}
        notices += map(Caveat, caveats(subject, change, specs))
        before_calls = Evidence(
            subject,
            to_measure,
            changes,
            shard=request.shard,
            base_stop=unusable_base(change, systems),
            reruns_asked=request.reruns,
            notices=(*map(Caveat, warnings), *notices),
            created_at=time.time(),
        )
        if request.trial:
            before_calls = _narrowed(before_calls, request.trial, suite)
        yield Prepared(request, change, systems, before_calls, warnings, needs_calls)


def _narrowed(evidence: Evidence, selection: Selection, suite: Suite) -> Evidence:
    if suite.config.system.results:
        fix = "To try some, use your tool's own filter."
        raise ConfigError(f"a results system runs all of its cases at once. {fix}", suite.path)
    cases, notices = select(evidence.measurements.cases, selection)
    measured = replace(evidence.measurements, cases=cases)
    return replace(evidence, measurements=measured, notices=(*evidence.notices, *notices))


def _unknown_settings(request: Request, change: Change) -> Iterator[str]:
    """Yield a warning for each --env that may be a slip, which would compare a system with itself."""
    known = change.head.config.system.env
    for name in request.head_env:
        if name not in known:
            hint = nearest(name, known) or " Check that the system reads it."
            yield f"--env sets {name}, which is not under system.env.{hint}"
