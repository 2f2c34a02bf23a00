"""What `decide/` returns: for each rule a decision, a reason code, and the facts behind them."""

from msgspec import Struct

from oloproof_action.decide.scopes import ScopedRule
from oloproof_action.infer.samples import Sample
from oloproof_action.records import Bar, Criterion, Decision, Interval, LeftOpen, Look, Measure, Reason
from oloproof_action.suite.policy import Rule

_STRADDLES = (
    Reason.INTERVAL_OVERLAPS_THRESHOLD,
    Reason.INTERVAL_OVERLAPS_MARGIN,
    Reason.INTERVAL_OVERLAPS_MARGINS,
    Reason.INTERVAL_OVERLAPS_ZERO,
)


class _MayBeLeftOpen(Struct, frozen=True, kw_only=True):
    left_open: LeftOpen | None = None  # by keyword, so that each kind of finding can add required fields


class Finding(_MayBeLeftOpen, frozen=True):
    """Each built-in rule that has facts to add does so in a subclass, in its own file."""

    id: str
    decision: Decision
    reason: Reason


class RuleFinding(Finding, frozen=True):
    """One rule of the policy, at one look."""

    scoped: ScopedRule
    look: Look
    measure: Measure | None = None  # None if nothing ran, or the head no longer measures it
    sample: Sample | None = None
    interval: Interval | None = None
    counted: tuple[str, ...] | None = None  # the cases that a count rule counts
    missing: tuple[str, ...] = ()  # the cases whose absence keeps the rule open
    share_missing_on_head: float = 0.0
    distrusted: Criterion | None = None  # the criterion, or the part of one, that made the rule decline
    overruled: "RuleFinding | None" = None  # what it would be if the policy did not want a review

    @property
    def rule(self) -> Rule:
        return self.scoped.rule

    @property
    def bar(self) -> Bar:
        return self.rule.bar

    @property
    def is_open(self) -> bool:
        """Whether more repeats could settle it: its interval straddles the bar, and they narrow it."""
        narrows = isinstance(self.measure, Criterion) or self.rule.over == "suite"
        return narrows and self.reason in _STRADDLES

    @property
    def harm_is_certain(self) -> bool:
        """Whether the whole interval of the change lies on the bad side of zero."""
        if self.rule.form != "non_inferiority" or self.interval is None:
            return False
        if self.rule.lower_is_better:
            return (self.interval.lower or 0) > 0
        return (self.interval.upper or 0) < 0
