"""Everything that a decision rests on, apart from the policy."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.records.case import CATEGORY
from oloproof_action.records.execution import Side
from oloproof_action.records.measurements import Measurements, UsageMetric
from oloproof_action.records.problem import Problem, later_outage, outage
from oloproof_action.records.replay import Requests

Shard = tuple[int, int]  # I of N, from 1


class Caveat(str):
    """A notice that changes what the reader should do, and so stands on a report's first screen."""


def parse_shard(text: str, setting: str) -> Shard | None:
    """Return the shard that a text such as 2/4 names, or None for no text. Errors name the `setting`."""
    if not text:
        return None
    match = re.fullmatch(r"([1-9]\d{0,3})/([1-9]\d{0,3})", text.strip())
    if not match:
        raise ConfigError(f"{setting} takes I/N with I from 1 to N, such as 2/4.")
    number, count = int(match[1]), int(match[2])
    if number > count:
        raise ConfigError(f"{setting} is {text}, but there are only {count} shards.")
    return number, count


class Subject(Struct, frozen=True):
    """What was evaluated. All of it is known before the first call."""

    command: Literal["run", "compare", "scores"] = "compare"
    project: str | None = None
    config: str | None = None  # from the repository's root
    commits: Mapping[Side, str] = {}
    uncommitted: bool = False  # the head is a working tree that differs from its commit
    fingerprints: Mapping[Side, str] = {}
    suite_hash: str = ""
    policy_hash: str = ""
    slices: Sequence[str] = (CATEGORY,)
    artifacts: Mapping[str, str] = {}  # kind -> dotted path into an output
    usage_metrics: Sequence[UsageMetric] = ()
    changed_files: Sequence[str] = ()  # inside the system's paths
    other_changed_files: Sequence[str] = ()
    nothing_changed: bool = False  # not the system, nor the suite, the policy or the workflow
    head_env: Mapping[str, str] = {}  # what `--env` laid over the head's `env`

    @property
    def system_unchanged(self) -> bool:
        """Whether both sides are one system, which is then called once."""
        base = self.fingerprints.get("base")
        return base is not None and base == self.fingerprints.get("head")


class SuiteChanges(Struct, frozen=True):
    """What the head changed in its own test, as git and any imported files show it."""

    weakenings: Sequence[str] = ()  # each way in which it lowers the bar, in words
    added_cases: Sequence[str] = ()
    newly_critical: Sequence[str] = ()  # cases that the base does not have as critical
    earlier_expectations: Mapping[str, Json] = {}  # of the cases that it edited

    def __or__(self, other: "SuiteChanges") -> "SuiteChanges":
        return SuiteChanges(
            weakenings=tuple(dict.fromkeys([*self.weakenings, *other.weakenings])),
            added_cases=tuple(dict.fromkeys([*self.added_cases, *other.added_cases])),
            newly_critical=tuple(dict.fromkeys([*self.newly_critical, *other.newly_critical])),
            earlier_expectations={**self.earlier_expectations, **other.earlier_expectations},
        )


class Spending(Struct, frozen=True):
    """What this run really called. Stored evidence costs nothing and counts as saved."""

    system_calls: int = 0
    judge_calls: int = 0
    judge_input_tokens: int = 0
    judge_output_tokens: int = 0
    judge_usd: float | None = None  # None without `pricing`
    judge_reused: int = 0
    judge_usd_saved: float | None = None
    model_requests: int = 0  # that the relay sent on to a provider
    replayed_requests: int = 0
    usd: float | None = None  # of the system and the judges together, as far as they have a price

    @staticmethod
    def total(parts: Sequence["Spending"]) -> "Spending":
        """Add the parts up. An amount that no part knows stays None."""
        totals = {}
        for name in Spending.__struct_fields__:
            amounts = [getattr(part, name) for part in parts]
            known = [amount for amount in amounts if amount is not None]
            if known:
                totals[name] = sum(known)
        return Spending(**totals)


class Capabilities(Struct, frozen=True):
    """What the source of the evidence can do. Decisions ask this, and never which kind of source it is."""

    single_cases: bool = False  # it can repeat one case without the others, which an eval tool cannot
    more_repeats: bool = True  # it can be asked again, which two files of scores cannot
    new_processes: bool = True  # it can restart the system, which it cannot with somebody else's server
    repeats_a_tool_run: int = 0  # for a `results` system, how many repeats one run of its tool gives


class Evidence(Struct, frozen=True, dict=True):
    """What a source gathered, and about what. A bundle stores exactly this."""

    subject: Subject = Subject()
    measurements: Measurements = Measurements()
    suite_changes: SuiteChanges = SuiteChanges()
    shard: Shard | None = None  # only this share of the cases was run
    stop: Problem | None = None  # why the gathering ended early
    base_stop: Problem | None = None  # why the base could not be run
    capabilities: Capabilities = Capabilities()
    base_renewed: bool = False  # the provider's model had changed, so stored answers were set aside
    cut_short: bool = False  # an optional draw could not be finished, so the run is decided without it
    replaced: bool = False  # evidence that once blocked this same change is gone
    reruns_asked: int = 0
    spending: Spending = Spending()
    requests: Requests | None = None  # None without `system.replay`
    notices: Sequence[str] = ()
    created_at: float = 0.0

    @cached_property
    def base_problem(self) -> Problem | None:
        """Why there is no baseline: the base could not be run, or not one of its cases was measured."""
        if self.base_stop or self.stop or self.shard:  # a part of the cases may all fail in a sound run
            return self.base_stop
        # Its model may have been retired since its first repeats were stored, and this change may mend that.
        return self.outage_of("base") or self.later_outage_of("base")

    @property
    def sides(self) -> Sequence[Side]:
        if self.subject.command == "run" or self.base_problem:
            return ("head",)
        return ("base", "head")

    @cached_property
    def sides_identical(self) -> bool:
        """Whether the head cannot be worse: it is the base's system, and no edited expectation parts them."""
        if not self.subject.system_unchanged:
            return False
        edited = self.suite_changes.earlier_expectations
        scores: dict[Side, dict[object, float | None]] = {"base": {}, "head": {}}
        for each in self.measurements.judgments:
            if each.case_id in edited:
                key = (each.case_id, each.criterion, each.repeat)
                scores[each.side][key] = each.score
        return scores["base"] == scores["head"]

    @cached_property
    def repeats_count_as_one(self) -> bool:
        """Whether no answer varied in a process that we cannot restart, and that may have a cache."""
        measured = self.measurements
        if self.capabilities.new_processes or measured.repeats < 2:
            return False
        first_outputs: dict[str, Json] = {}
        for execution in measured.executions:
            if execution.failure:
                continue
            first = first_outputs.setdefault(execution.case_id, execution.output)
            if first != execution.output:
                return False
        return True

    def outage_of(self, side: Side) -> Problem | None:
        every_repeat = range(self.measurements.repeats)
        return outage(self.measurements, side, every_repeat)

    def later_outage_of(self, side: Side) -> Problem | None:
        if not self._has_failures:
            return None
        if self.requests and self.requests.cached_repeats:  # the rules decline, and say why
            return None
        return later_outage(self.measurements, side)

    @cached_property
    def _has_failures(self) -> bool:
        return any(each.failure for each in self.measurements.records)
