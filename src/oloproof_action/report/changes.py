"""Which cases changed, over all criteria together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from oloproof_action.records import CRITICAL_CASES, Metric, Result


@dataclass(frozen=True)
class Changes:
    """Case ids. `broken`, `fixed` and `failing` speak only of criteria that can block."""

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


def union(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def outcomes(result: Result) -> dict[tuple[str, str], list[str]]:
    """What happened to a case under a criterion, by case id and criterion."""
    found: dict[tuple[str, str], list[str]] = {}
    for m in result.metrics.values():
        lists = {
            "broke": m.regressed,
            "fixed": m.fixed,
            "failing": m.failing,
            "flaky": m.flaky,
            "missing": m.missing,
        }
        for outcome, ids in lists.items():
            for id in ids:
                found.setdefault((id, m.name), []).append(outcome)
    return found


def changes(result: Result) -> Changes:
    named = {rule.metric.name for rule in result.rules if rule.metric}
    named.update(*(c.parts for c in result.evidence.measurements.criteria if c.name in named))
    quality = [metric for metric in result.metrics.values() if metric.graded]
    deciding = [metric for metric in quality if metric.name in named] or quality
    broken = union(metric.regressed for metric in deciding)
    failing = union(metric.failing for metric in deciding)
    missing = union(metric.missing for metric in quality)
    critical = {case.id for case in result.evidence.measurements.cases if case.critical}
    vetoes = [rule.cases for rule in result.rules if rule.id == CRITICAL_CASES]
    return Changes(
        deciding=deciding,
        advisory=[metric for metric in result.metrics.values() if metric.name not in named],
        compared=any(metric.base for metric in quality),
        broken=broken,
        fixed=union(metric.fixed for metric in deciding),
        failing=failing,
        flaky=union(metric.flaky for metric in quality),
        missing=missing,
        critical=union([*vetoes, filter(critical.__contains__, chain(broken, failing, missing))]),
    )
