"""How a run ended: decided, stopped, as one finished shard, as a trial, or with an inherited outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.records.evidence import Evidence
from oloproof_action.records.execution import Side
from oloproof_action.records.metric import Breaks, Diagnosis, Metric, Overview, Slice
from oloproof_action.records.problem import Problem, RunState
from oloproof_action.records.reasons import Decision
from oloproof_action.records.trend import Trend
from oloproof_action.records.verdict import Action, Verdict

_EXIT_CODES = {Decision.FAIL: 1, Decision.INSUFFICIENT_EVIDENCE: 3, Decision.MANUAL_REVIEW: 4}


class Decided(Struct, frozen=True):
    rules: Sequence[Verdict]
    overview: Overview = Overview()
    diagnosis: Diagnosis = Diagnosis()
    liftable: Sequence[Decision] = ()  # the decisions that an approval may lift
    breaks: Breaks = Breaks()


class Stopped(Struct, frozen=True):
    problem: Problem


class FinishedShard(Struct, frozen=True):
    """One shard has all of its cases, and decides nothing until `merge` joins it with the others."""

    message: str


class Trial(Struct, frozen=True):
    """Some cases were run in order to be looked at. Nothing is decided, and nothing is noted of it."""

    suite_cases: int  # how many the whole suite has
    overview: Overview = Overview()


class Inherited(Struct, frozen=True):
    """A merge group took over its pull request's outcome, and has no evidence of its own."""

    decision: Decision
    rules: Sequence[Verdict]
    liftable: Sequence[Decision] = ()


Ending = Decided | Stopped | FinishedShard | Trial | Inherited


@dataclass(frozen=True)  # which the ledger's pydantic models can hold
class Approval:
    by: str
    reason: str
    commit: str
    own_pull_request: bool = False


class Attempt(Struct, frozen=True):
    """An earlier run on this pull request, or a request for one."""

    commit: str
    outcome: str  # a decision or a run state
    asked_by: str | None = None  # who asked for this rerun
    fresh: bool = False


class Result(Struct, frozen=True):
    """A run's evidence and its ending. The properties read any kind of ending alike."""

    evidence: Evidence
    ending: Ending
    notices: Sequence[str] = ()
    policies: Mapping[Side, Json] = {}  # each side's policy, as a bundle keeps it
    receipt: str = ""  # see evidence/receipts.py
    approval: Approval | None = None  # only one that lifted something
    attempts: Sequence[Attempt] = ()
    trend: Trend | None = None  # added after the decision, and no part of a bundle's evidence

    @property
    def run_state(self) -> RunState:
        match self.ending:
            case Stopped(problem):
                return problem.state
            case FinishedShard() | Trial():
                return RunState.PARTIAL
            case _:
                return RunState.COMPLETE

    @property
    def decision(self) -> Decision | None:
        """The most severe decision of any rule, or None unless the run is COMPLETE."""
        if isinstance(self.ending, Inherited):
            return self.ending.decision
        decisions = [rule.decision for rule in self.rules]
        return max(decisions, key=lambda decision: decision.severity, default=None)

    @property
    def action(self) -> Action:
        """The most severe action of any rule. A run with no decision blocks, unless it was approved."""
        if self.run_state is not RunState.COMPLETE and not self.approval:
            return Action.BLOCK
        actions = [rule.action for rule in self.rules]
        return max(actions, key=list(Action).index, default=Action.ALLOW)

    @property
    def exit_code(self) -> int:
        if self.action is not Action.BLOCK or isinstance(self.ending, FinishedShard | Trial):
            return 0
        if self.run_state is RunState.CONFIG_ERROR:
            return 2
        if self.problem:
            return 5
        worst = max(self.blocking, key=lambda rule: rule.decision.severity)
        return _EXIT_CODES[worst.decision]

    @property
    def outcome(self) -> str:
        if isinstance(self.ending, Trial):
            return "TRIAL"
        return self.decision or self.run_state

    @property
    def problem(self) -> Problem | None:
        return self.ending.problem if isinstance(self.ending, Stopped) else None

    @property
    def rules(self) -> Sequence[Verdict]:
        return self.ending.rules if isinstance(self.ending, Decided | Inherited) else ()

    @property
    def blocking(self) -> list[Verdict]:
        return [rule for rule in self.rules if rule.action is Action.BLOCK]

    @property
    def liftable(self) -> Sequence[Decision]:
        return self.ending.liftable if isinstance(self.ending, Decided | Inherited) else ()

    @property
    def inherited(self) -> bool:
        return isinstance(self.ending, Inherited)

    @property
    def overview(self) -> Overview:
        return self.ending.overview if isinstance(self.ending, Decided | Trial) else Overview()

    @property
    def diagnosis(self) -> Diagnosis:
        return self.ending.diagnosis if isinstance(self.ending, Decided) else Diagnosis()

    @property
    def breaks(self) -> Breaks:
        return self.ending.breaks if isinstance(self.ending, Decided) else Breaks()

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return self.overview.metrics

    @property
    def slices(self) -> Sequence[Slice]:
        return self.overview.slices

    @property
    def rerun(self) -> int:
        return self.overview.rerun

    @property
    def confidence(self) -> float:
        return self.overview.confidence
