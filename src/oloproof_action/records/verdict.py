"""What one rule decided, what that does to the merge, and the words for it."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from oloproof_action.records.case import WHOLE_SUITE, Scope
from oloproof_action.records.metric import Interval, Metric
from oloproof_action.records.reasons import Decision, Reason

# The ids of the built-in rules.
CRITICAL_CASES = "critical-cases"
BROKEN_CASES = "broken-cases"
SUITE_CHANGES = "suite-changes"
EVIDENCE_REPLACED = "evidence-replaced"
BUILT_IN = "built_in"  # their kind


class Action(StrEnum):
    """Listed from the mildest to the most severe."""

    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


class LeftOpen(StrEnum):
    """Why a run stopped drawing before a rule had all the repeats that it could have had."""

    ALREADY_FAILED = "already_failed"
    CASES_BROKE = "cases_broke"
    UNLIKELY_TO_SETTLE = "unlikely_to_settle"


class Bar(Struct, frozen=True):
    """Where an interval, or a count, must lie for its rule to pass."""

    minimum: float | None = None
    maximum: float | None = None


class Item(Struct, frozen=True):
    """A line under an explanation. It keeps a case's id apart, so that a report can link it."""

    text: str
    case_id: str = ""  # stands before the text
    opening: str = ""  # and this before the id

    def __str__(self) -> str:
        return f"{self.opening}{self.case_id}{self.text}"


class Verdict(Struct, frozen=True):
    """A finding of `decide/` with its action and its words, as reports show it. Text is not Markdown."""

    id: str
    kind: str  # a rule's kind, or BUILT_IN
    decision: Decision
    reason: Reason
    explanation: str  # the cause
    remedy: str = ""  # the way forward; with the cause, three sentences at most
    action: Action = Action.BLOCK
    other_ways: Sequence[str] = ()  # forward, each a sentence
    metric: Metric | None = None  # within the rule's scope, at the look that settled it
    scope: Scope = WHOLE_SUITE
    interval: Interval | None = None  # what was held against the bar: the head, the change or a ratio
    count: int | None = None  # or, for a count rule, this
    bar: Bar = Bar()
    confidence: float | None = None  # of the interval; higher after a rerun
    rerun: int = 0  # the rerun that settled it
    over: str | None = None  # what its interval is about: `traffic` or `suite`; None if built in
    repeats: int | None = None  # pooled at that look
    over_traffic: Interval | None = None  # beside a rule over the suite, the interval for other inputs
    smallest_suite: int | None = None  # and the fewest cases or groups that could pass it over traffic
    cases_needed: int | None = None
    rerun_could_help: bool = False
    remedy_is_rerun: bool = False
    cases: Sequence[str] = ()  # the cases that count against the rule
    details: Sequence[Item] = ()
    left_open: LeftOpen | None = None
    lifted: bool = False  # an approval turned its BLOCK into ALLOW
    concealed: tuple[str, Scope] | None = None  # the id and scope to show, if these name a holdout slice

    @property
    def items(self) -> tuple[str, ...]:
        """The details as plain text."""
        return tuple(map(str, self.details))
