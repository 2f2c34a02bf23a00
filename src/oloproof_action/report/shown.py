"""A result as every report reads it: without its holdout cases, and with what became of each other case."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

from msgspec.structs import asdict

from oloproof_action.base.values import ABSENT
from oloproof_action.explain.steps import MOOT, not_passing
from oloproof_action.records import Case, Decision, Execution, Judgment, Metric, Move, Result
from oloproof_action.records.measurements import Record
from oloproof_action.report.case_view import CaseGrade, CaseOutcome, CaseView, State, repeats_of
from oloproof_action.report.holdout import conceal


class ShownResult(Result, frozen=True, kw_only=True, dict=True):
    """Its lists hold case ids. All but `flaky` and `worse_on_advisory` speak of criteria that can block."""

    cases: Mapping[str, Case]  # by id, in the suite's order
    deciding: Sequence[Metric]
    advisory: Sequence[Metric]
    compared: bool  # there is a base
    moves: Mapping[str, Move]
    failing: Sequence[str]
    flaky: Sequence[str]
    missing: Sequence[str]
    worse_on_advisory: Sequence[str]

    def moved(self, *moves: Move) -> list[str]:
        """Return the cases that made these moves, in the order of the moves."""
        case_ids = []
        for move in moves:
            case_ids += [case_id for case_id, made in self.moves.items() if made is move]
        return case_ids

    @cached_property
    def broken(self) -> list[str]:
        return self.moved(Move.BROKE, Move.CRASHES)

    @cached_property
    def worse(self) -> list[str]:
        """Every case that scored worse, the surest first."""
        return self.broken + self.moved(Move.UNCHECKED, Move.WORSE)

    @cached_property
    def in_trouble(self) -> list[str]:
        """The cases that broke or that count against a rule: critical ones first, then the surest."""
        ids = list(self.broken)
        for rule in not_passing(self):
            if rule.left_open not in MOOT:
                ids += rule.cases
            is_failed_average = rule.decision is Decision.FAIL and rule.interval and not self.broken
            if is_failed_average and rule.metric and rule.metric.graded:  # no case is proven
                ids += rule.metric.regressed or rule.metric.failing
        wanted = set(ids)
        return self.critical_first(union([filter(wanted.__contains__, self.worse), ids]))

    def critical_first(self, ids: Iterable[str]) -> list[str]:
        return sorted(ids, key=lambda case_id: not self.cases[case_id].critical)

    def view(self, case_id: str) -> CaseView:
        """Return one case with all of its answers and judgments."""
        judgments = self._judgments[case_id]
        grades = []
        for criterion in self.evidence.measurements.criteria:
            name = criterion.name
            own = [judgment for judgment in judgments if judgment.criterion == name]
            if any(judgment.applies for judgment in own):
                metric = self.metrics.get(name)
                outcomes = self._outcomes.get((case_id, name), [])
                lower_is_better = metric is not None and metric.lower_is_better
                grades.append(CaseGrade(criterion, own, outcomes, metric in self.deciding, lower_is_better))
        repeats = repeats_of(self._executions[case_id], judgments)
        earlier = self.evidence.suite_changes.earlier_expectations.get(case_id, ABSENT)
        return CaseView(self.cases[case_id], repeats, grades, earlier)

    @cached_property
    def _executions(self) -> dict[str, list[Execution]]:
        return _by_case(self.evidence.measurements.executions)

    @cached_property
    def _judgments(self) -> dict[str, list[Judgment]]:
        return _by_case(self.evidence.measurements.judgments)

    @cached_property
    def _outcomes(self) -> dict[tuple[str, str], list[CaseOutcome]]:
        """What happened to each case under each criterion: its one move, if any, and then its states."""
        outcomes: dict[tuple[str, str], list[CaseOutcome]] = defaultdict(list)
        for name, metric in self.metrics.items():
            moved = {Move.BETTER: metric.fixed, Move.WORSE: metric.regressed, Move.BROKE: metric.confirmed}
            for move, ids in moved.items():
                for case_id in ids:
                    outcomes[case_id, name] = [move]
        for case in self.breaks.cases:
            outcomes[case.case_id, case.criterion] = [case.move]
        for name, metric in self.metrics.items():
            for state in State:
                for case_id in getattr(metric, state):
                    outcomes[case_id, name].append(state)
        return outcomes


def as_shown(result: Result, reveal_holdout: bool = False) -> ShownResult:
    """Return the result as reports may show it. Formats that are given one ShownResult share its work."""
    if isinstance(result, ShownResult):
        return result
    if not reveal_holdout:
        result = conceal(result)
    graded = [metric for metric in result.metrics.values() if metric.graded]
    ruled = _ruled(result)
    deciding = [metric for metric in graded if metric.name in ruled] or graded
    ruled.update(metric.name for metric in deciding)
    advisory = [metric for metric in result.metrics.values() if metric.name not in ruled]

    moves = {case.case_id: case.move for case in result.breaks.cases}
    # No test was made of a trial's cases, or of a pairwise judge's.
    for case_id in union(metric.regressed for metric in deciding):
        moves.setdefault(case_id, Move.WORSE)
    for case_id in union(metric.fixed for metric in deciding):
        moves.setdefault(case_id, Move.BETTER)
    return ShownResult(
        **asdict(result),
        cases={case.id: case for case in result.evidence.measurements.cases},
        deciding=deciding,
        advisory=advisory,
        compared=any(metric.base for metric in graded),
        moves=moves,
        failing=union(metric.failing for metric in deciding),
        flaky=union(metric.flaky for metric in graded),
        missing=union(metric.missing for metric in deciding),
        worse_on_advisory=union(metric.regressed for metric in advisory),
    )


def union(lists: Iterable[Iterable[str]]) -> list[str]:
    """Return each id once, in the order of its first appearance."""
    return list(dict.fromkeys(chain.from_iterable(lists)))


def _ruled(result: Result) -> set[str]:
    """Return the names of the metrics that a rule reads, directly or as part of another metric."""
    names = {rule.metric.name for rule in result.rules if rule.metric}
    for criterion in result.evidence.measurements.criteria:
        if criterion.name in names:
            names.update(criterion.parts)
    return names


def _by_case(records: Iterable[Record]) -> dict[str, list[Record]]:
    by_case = defaultdict(list)
    for record in records:
        by_case[record.case_id].append(record)
    return by_case
