"""Which cases changed, over all criteria together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from oloproof_action.records import CRITICAL_CASES, Metric, Move, Result


class CaseOutcome(StrEnum):
    """What happened to a case under one criterion, from the most urgent to the least."""

    BROKE = "broke"  # every time
    UNCHECKED = "not re-checked"
    WORSE = "scored worse"  # where nothing more is said: it is advisory, or the case broke under another
    CAME_BACK = "came back"
    MISSING = "missing"
    FIXED = "fixed"
    FAILING = "failing"
    FLAKY = "flaky"

    @property
    def is_change(self) -> bool:
        """Whether the two sides scored differently."""
        return self not in (CaseOutcome.MISSING, CaseOutcome.FAILING, CaseOutcome.FLAKY)


@dataclass(frozen=True)
class CaseChanges:
    """Case ids. All but `flaky` speak only of criteria that can block."""

    deciding: Sequence[Metric]
    advisory: Sequence[Metric]
    compared: bool
    broken: Sequence[str]  # every time
    unchecked: Sequence[str]  # scored worse, and were not re-checked
    came_back: Sequence[str]
    fixed: Sequence[str]
    failing: Sequence[str]
    flaky: Sequence[str]
    missing: Sequence[str]
    critical: Sequence[str]  # those of note: vetoing, worse, failing or missing, in that order

    @property
    def pass_fail(self) -> bool:
        return all(metric.unit == "rate" for metric in self.deciding)

    @property
    def better_means_fixed(self) -> bool:
        """Whether a better case is called fixed. Where chance makes some worse, it makes some better."""
        return self.pass_fail and not (self.unchecked or self.came_back or self.flaky)

    @property
    def worse(self) -> Sequence[str]:
        """Every case that scored worse, the surest first."""
        return [*self.broken, *self.unchecked, *self.came_back]

    @property
    def troubled(self) -> Sequence[str]:
        """The cases that scored worse or, without a base to compare with, those that fail."""
        return self.worse if self.compared else self.failing


def union(lists: Iterable[Iterable[str]]) -> list[str]:
    """Each id once, in the order of its first appearance."""
    return list(dict.fromkeys(chain.from_iterable(lists)))


def case_outcomes(result: Result) -> dict[tuple[str, str], list[CaseOutcome]]:
    """What happened to each case under each criterion, most urgent first, by case id and criterion."""
    outcomes = defaultdict(list)
    changes = case_changes(result)
    deciding = {metric.name for metric in changes.deciding}
    unconfirmed = dict.fromkeys(changes.unchecked, CaseOutcome.UNCHECKED)
    unconfirmed |= dict.fromkeys(changes.came_back, CaseOutcome.CAME_BACK)
    for name, metric in result.metrics.items():
        worse = dict.fromkeys(metric.regressed, CaseOutcome.WORSE)
        if name in deciding:
            worse |= {id: unconfirmed[id] for id in metric.regressed if id in unconfirmed}
            worse |= dict.fromkeys(metric.confirmed, CaseOutcome.BROKE)
        for id, outcome in worse.items():
            outcomes[id, name].append(outcome)
        lists = {
            CaseOutcome.MISSING: metric.missing,
            CaseOutcome.FIXED: metric.fixed,
            CaseOutcome.FAILING: metric.failing,
            CaseOutcome.FLAKY: metric.flaky,
        }
        for outcome, ids in lists.items():
            for id in ids:
                outcomes[id, name].append(outcome)
    return dict(outcomes)


def deciding_metrics(result: Result) -> list[Metric]:
    """The graded metrics that can block, or all of them where no rule names any."""
    ruled = _ruled(result)
    graded = [metric for metric in result.metrics.values() if metric.graded]
    return [metric for metric in graded if metric.name in ruled] or graded


def case_changes(result: Result) -> CaseChanges:
    graded = [metric for metric in result.metrics.values() if metric.graded]
    deciding = deciding_metrics(result)
    can_block = _ruled(result).union(metric.name for metric in deciding)
    broken = result.breaks.ids(Move.BROKE, Move.CRASHES)
    unchecked = result.breaks.ids(Move.UNCHECKED)
    worse = union([broken, unchecked, result.breaks.ids(Move.WORSE), *(each.regressed for each in deciding)])
    failing = union(metric.failing for metric in deciding)
    missing = union(metric.missing for metric in deciding)
    critical = {case.id for case in result.evidence.measurements.cases if case.critical}
    vetoes = [rule.cases for rule in result.rules if rule.id == CRITICAL_CASES]
    troubled_critical = [id for id in chain(worse, failing, missing) if id in critical]
    return CaseChanges(
        deciding=deciding,
        advisory=[metric for metric in result.metrics.values() if metric.name not in can_block],
        compared=any(metric.base for metric in graded),
        broken=broken,
        unchecked=unchecked,
        came_back=worse[len(broken) + len(unchecked) :],
        fixed=union(metric.fixed for metric in deciding),
        failing=failing,
        flaky=union(metric.flaky for metric in graded),
        missing=missing,
        critical=union([*vetoes, troubled_critical]),
    )


def certainly_worse(metric: Metric) -> bool:
    """Whether the whole interval of the change lies on the bad side of zero."""
    if metric.difference is None:
        return False
    if metric.lower_is_better:
        return (metric.difference.lower or 0) > 0
    return (metric.difference.upper or 0) < 0


def _ruled(result: Result) -> set[str]:
    """The names of the metrics that a rule reads, directly or as part of another."""
    names = {rule.metric.name for rule in result.rules if rule.metric}
    for criterion in result.evidence.measurements.criteria:
        if criterion.name in names:
            names.update(criterion.parts)
    return names
