"""What earlier runs of a branch show. It informs a reader, and no decision rests on it."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto

from msgspec import Struct

from oloproof_action.records.metric import Metric


class TrendPoint(Struct, frozen=True):
    """One complete run of a commit."""

    commit: str
    title: str  # the first line of the commit's message
    committed_at: float
    metrics: Mapping[str, Metric]  # each with the head's summary, and no list of cases
    cases: int
    cases_changed: bool = False  # since the point before: cases were added, removed or edited
    regraded: Sequence[str] = ()  # the criteria whose evaluator or rubric changed since then
    began_to_fail: Sequence[str] = ()  # the cases that have failed ever since this run
    holdout_began_to_fail: int = 0  # and how many more of them may not be named


class Slide(Struct, frozen=True):
    """The latest run is worse than an earlier one by more than a rule's margin, and than chance."""

    rule: str
    metric: str
    margin: float
    best: float  # the earlier run's mean, over the cases that both runs share
    latest: float
    best_commit: str
    latest_commit: str
    cases: int
    worse: Sequence[str] = ()  # the ids of those that got worse, apart from holdout cases


class Trend(Struct, frozen=True):
    branch: str | None
    points: Sequence[TrendPoint]  # oldest first
    slides: Sequence[Slide] = ()


class PastOutcome(Struct, frozen=True):
    """How one case did on one metric in one run."""

    run: int  # its place among the branch's runs
    commit: str
    title: str
    fingerprint: str  # of the system
    definition: str  # changes when the case or its grader does
    edited: bool  # its definition is not that of the run before
    score: float | None
    failed: bool
    flaky: bool  # its repeats disagreed


class Standing(Enum):
    SOUND = auto()
    FLAKY = auto()
    ALWAYS_FAILING = auto()
    BEGAN_TO_FAIL = auto()


class CasePast(Struct, frozen=True):
    """One case on one metric, across a branch's runs."""

    case_id: str
    metric: str
    outcomes: Sequence[PastOutcome]  # oldest first
    standing: Standing
    hidden: bool = False  # a holdout case
    last_pass: PastOutcome | None = None  # these two, for a case that began to fail
    first_failure: PastOutcome | None = None
