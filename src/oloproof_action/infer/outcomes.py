"""What became of each case, as sets of case ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cached_property

from msgspec import Struct

from oloproof_action.infer.exact import chance_of_imbalance
from oloproof_action.infer.groups import group_labels
from oloproof_action.records import Measurements, Metric, Side, pooled


class Occurrence(Struct, frozen=True):
    """The cases that something happened to, those that it could have, and those that went the other way."""

    hit: Set[str]
    among: Set[str]
    opposite: Set[str] | None = None  # None where there is no other side to compare with


class Outcomes:
    def __init__(self, measurements: Measurements, metrics: Sequence[Metric]) -> None:
        self.measurements = measurements
        self.compared = any(metric.base for metric in metrics)
        self.flaky = _union(metric.flaky for metric in metrics)
        # Cases by the class of their error, on each side.
        self.errors: dict[str, dict[Side, set[str]]] = defaultdict(lambda: {"base": set(), "head": set()})
        of_all = range(measurements.repeats)
        scored: dict[str, set[str]] = {metric.name: set() for metric in metrics}
        for judgment in pooled(measurements.judgments, of_all):
            if judgment.criterion not in scored:
                continue
            if judgment.failure:
                self.errors[judgment.failure.kind][judgment.side].add(judgment.case_id)
            elif judgment.score is not None:
                scored[judgment.criterion].add(judgment.case_id)
        lost_on_head = _union(sides["head"] for sides in self.errors.values())
        # Under `on_execution_error: fail`, no judgment has these.
        for execution in pooled(measurements.executions, of_all):
            if execution.failure:
                self.errors[execution.failure.kind][execution.side].add(execution.case_id)

        self.by_criterion: dict[str, Occurrence] = {}
        for metric in metrics:
            observed = scored[metric.name].difference(metric.missing)
            self.by_criterion[metric.name] = Occurrence(set(metric.regressed), observed, set(metric.fixed))
        observed = _union(outcome.among for outcome in self.by_criterion.values())
        regressed = _union(metric.regressed for metric in metrics)
        fixed = _union(metric.fixed for metric in metrics)
        self.broke = Occurrence(regressed, observed, fixed)
        failing = _union(metric.failing for metric in metrics)
        self.fail = Occurrence(failing, observed | failing)
        self.lost = _union(metric.missing for metric in metrics)
        self.missing = Occurrence(lost_on_head, observed | self.lost | lost_on_head)

    def broke_or(self, crashed: Set[str]) -> Occurrence:
        """Return the cases that broke or crashed. A case that only the base crashed on went the other way."""
        on_base = _union(sides["base"] for sides in self.errors.values())
        recovered = on_base - self.missing.hit - self.broke.hit
        hit = {*self.broke.hit, *crashed}
        among = {*self.broke.among, *crashed}
        opposite = recovered.union(self.broke.opposite or ())
        return Occurrence(hit, among, opposite)

    def imbalance(self, event: Occurrence, members: Set[str]) -> float:
        """Return the chance that noise hits so many more of these cases than it moves the other way."""
        if event.opposite is None:
            return 0.0
        worse = self.units(members & event.hit)
        better = self.units(members & event.opposite)
        return chance_of_imbalance(worse, better)

    def units(self, cases: Set[str]) -> int:
        """Return how many independent groups these cases make. A group that moves is one coincidence."""
        return len({self._groups[case_id] for case_id in cases})

    @cached_property
    def _groups(self) -> dict[str, int]:
        cases = self.measurements.cases
        ids = [case.id for case in cases]
        return dict(zip(ids, group_labels(cases), strict=True))


def _union(lists: Iterable[Iterable[str]]) -> set[str]:
    return set[str]().union(*lists)
