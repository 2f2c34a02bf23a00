"""Which cases changed, over all criteria together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from oloproof_action.records import CRITICAL_CASES, Metric, Result


class CaseOutcome(StrEnum):
    """What happened to a case under one criterion, from the most urgent to the least."""

    BROKE = "broke"
    MISSING = "missing"
    FIXED = "fixed"
    FAILING = "failing"
    FLAKY = "flaky"


@dataclass(frozen=True)
class CaseChanges:
    """Case ids. All but `flaky` speak only of criteria that can block."""

    deciding: Sequence[Metric]
    advisory: Sequence[Metric]
    compared: bool
    broken: Sequence[str]
    fixed: Sequence[str]
    failing: Sequence[str]
    flaky: Sequence[str]
    missing: Sequence[str]
    critical: Sequence[str]  # those of note: vetoing, broken, failing or missing, in that order

    @property
    def pass_fail(self) -> bool:
        return all(metric.unit == "rate" for metric in self.deciding)

    @property
    def verb(self) -> str:
        """What the troubled cases did."""
        if not self.compared:
            return "failed"
        return "broke" if self.pass_fail else "scored worse"

    @property
    def troubled(self) -> Sequence[str]:
        """The cases that broke or, without a base to compare with, those that fail."""
        return self.broken if self.compared else self.failing


def union(lists: Iterable[Iterable[str]]) -> list[str]:
    """Each id once, in the order of its first appearance."""
    return list(dict.fromkeys(chain.from_iterable(lists)))


def case_outcomes(result: Result) -> dict[tuple[str, str], list[CaseOutcome]]:
    """What happened to each case under each criterion, most urgent first, by case id and criterion."""
    outcomes = defaultdict(list)
    for name, metric in result.metrics.items():
        lists = {
            CaseOutcome.BROKE: metric.regressed,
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
    broken = union(metric.regressed for metric in deciding)
    failing = union(metric.failing for metric in deciding)
    missing = union(metric.missing for metric in deciding)
    critical = {case.id for case in result.evidence.measurements.cases if case.critical}
    vetoes = [rule.cases for rule in result.rules if rule.id == CRITICAL_CASES]
    troubled_critical = [id for id in chain(broken, failing, missing) if id in critical]
    return CaseChanges(
        deciding=deciding,
        advisory=[metric for metric in result.metrics.values() if metric.name not in can_block],
        compared=any(metric.base for metric in graded),
        broken=broken,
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
