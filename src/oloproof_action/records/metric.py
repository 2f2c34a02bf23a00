"""What links 3 and 4 hand on: intervals, metrics and the diagnosis."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from oloproof_action.records.execution import Side
from oloproof_action.records.measurements import Range


class Interval(Struct, frozen=True):
    """A bound is None where it is infinite; the estimate, where nothing was observed."""

    estimate: float | None
    lower: float | None
    upper: float | None


class Summary(Struct, frozen=True):
    """One side's mean or quantile. The counts leave out dev cases; eligible = observed + missing."""

    estimate: float | None
    lower: float | None
    upper: float | None
    total: int
    eligible: int
    observed: int
    missing: int


class Preferences(Struct, frozen=True):
    """How the head fared before a pairwise judge. A case counts once, by the mean of its repeats."""

    wins: int
    ties: int
    losses: int
    pairs_asked: int  # of answers that differ, with a verdict in both orders
    contradictions: int  # those of them in which each order chose another answer


class Metric(Struct, frozen=True):
    """The lists hold case ids in the suite's order, dev and holdout ones included."""

    name: str
    head: Summary
    base: Summary | None = None
    difference: Interval | None = None
    unit: str = "score"  # `rate` for pass/fail, or a usage source such as `latency_ms` or `cost_usd`
    range: Range | None = (0.0, 1.0)
    lower_is_better: bool = False
    groups: int = 0  # independent units; fewer than `head.eligible` if cases are grouped
    regressed: Sequence[str] = ()  # fully observed on both sides, and the mean got worse
    confirmed: Sequence[str] = ()  # those of them that are shown to have broken
    fixed: Sequence[str] = ()
    failing: Sequence[str] = ()  # pass/fail only: failed at least one repeat on the head
    flaky: Sequence[str] = ()  # the repeats of one side disagree
    missing: Sequence[str] = ()  # on either side
    dispersion: Mapping[Side, Mapping[str, float]] = {}  # flaky case -> its SD
    preferences: Preferences | None = None  # of a pairwise judge, whose sides have counts and no level

    @property
    def graded(self) -> bool:
        """By an evaluator, as against measured like latency or cost."""
        return self.unit in ("rate", "score", "preference")


class Slice(Struct, frozen=True):
    """One exploratory row: a metric over the cases that share a value."""

    key: str
    value: str
    metric: Metric


class Move(StrEnum):
    """What became of a case, from the worst to the best. Only a test shows the first two and the last."""

    BROKE = "broke"
    CRASHES = "crashes"  # it broke, if the head's own errors count as wrong answers
    UNCHECKED = "may have broken"  # in doubt, and the run ended or answers are missing
    WORSE = "worse, may be chance"
    BETTER = "better"
    FIXED = "fixed"


class Tally(Struct, frozen=True):
    """How one side did on one case, under one criterion."""

    repeats: int = 0
    scored: int = 0  # of the repeats
    passed: int = 0  # those with the best score
    mean: float | None = None
    errors: int = 0  # the system's own, which have no score

    @property
    def failed(self) -> int:
        return self.scored - self.passed


class MovedCase(Struct, frozen=True):
    case_id: str
    criterion: str  # that can block; of several, the one under which it fared worst
    move: Move
    base: Tally
    head: Tally
    critical: bool = False


class Breaks(Struct, frozen=True):
    """The cases that moved, over all the repeats that each has."""

    cases: Sequence[MovedCase] = ()  # the worst moves first, and then in the suite's order
    drifted: bool = False  # the provider's model had changed, so the base was drawn again

    def ids(self, *moves: Move) -> list[str]:
        return [case.case_id for case in self.cases if case.move in moves]


class Overview(Struct, frozen=True):
    """Every metric and slice at the last look that a rule needed, whether or not a rule names them."""

    metrics: Mapping[str, Metric] = {}
    slices: Sequence[Slice] = ()
    rerun: int = 0  # the last that is pooled into the metrics
    confidence: float = 0.95  # of the metrics' intervals


class Factor(Struct, frozen=True):
    """Something that failures have in common. It is an association, not a cause."""

    kind: Literal["slice", "criterion", "error", "stability", "policy_version", "stage"]
    label: str  # "authorization", "retrieved documents differ", "HTTP 503"
    outcome: Literal["broke", "fail", "went missing"]
    count: int  # "authorization: 12 of 15 broke"
    of: int
    elsewhere: tuple[int, int] | None  # the same two counts for all other cases
    assumption: str


class Diagnosis(Struct, frozen=True):
    factors: Sequence[Factor] = ()  # those that stand out, most concentrated first
    breakdown: Sequence[Factor] = ()  # plain counts that claim nothing
