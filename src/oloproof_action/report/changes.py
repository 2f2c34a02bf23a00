"""Which cases changed, over all criteria together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from oloproof_action.records import Metric, Move, Result


class State(StrEnum):
    """What is worth knowing of a case under one criterion, whether or not it moved."""

    MISSING = "missing"
    FAILING = "failing"
    FLAKY = "flaky"


CaseOutcome = Move | State

GAINS = (Move.BETTER, Move.FIXED)
BY_URGENCY: Sequence[CaseOutcome] = (
    *(Move.BROKE, Move.CRASHES, Move.UNCHECKED, Move.WORSE),
    *(State.MISSING, *GAINS, State.FAILING, State.FLAKY),
)


@dataclass(frozen=True)
class CaseChanges:
    """Case ids. All but `flaky` speak only of criteria that can block."""

    deciding: Sequence[Metric]
    advisory: Sequence[Metric]
    compared: bool
    moves: Mapping[str, Move]
    failing: Sequence[str]
    flaky: Sequence[str]
    missing: Sequence[str]

    def ids(self, *moves: Move) -> list[str]:
        """Return the cases that made these moves, in the order of the moves."""
        return [case_id for move in moves for case_id, made in self.moves.items() if made is move]

    @property
    def broken(self) -> list[str]:
        return self.ids(Move.BROKE, Move.CRASHES)

    @property
    def worse(self) -> list[str]:
        """Every case that scored worse, the surest first."""
        return self.broken + self.ids(Move.UNCHECKED, Move.WORSE)

    @property
    def troubled(self) -> Sequence[str]:
        """The cases that scored worse or, without a base to compare with, those that fail."""
        return self.worse if self.compared else self.failing


def case_changes(result: Result) -> CaseChanges:
    graded = [metric for metric in result.metrics.values() if metric.graded]
    ruled = _ruled(result)
    deciding = [metric for metric in graded if metric.name in ruled] or graded
    can_block = ruled.union(metric.name for metric in deciding)
    moves = {case.case_id: case.move for case in result.breaks.cases}
    # No test was made of a trial's cases, or of a pairwise judge's.
    for case_id in union(metric.regressed for metric in deciding):
        moves.setdefault(case_id, Move.WORSE)
    for case_id in union(metric.fixed for metric in deciding):
        moves.setdefault(case_id, Move.BETTER)
    return CaseChanges(
        deciding=deciding,
        advisory=[metric for metric in result.metrics.values() if metric.name not in can_block],
        compared=any(metric.base for metric in graded),
        moves=moves,
        failing=union(metric.failing for metric in deciding),
        flaky=union(metric.flaky for metric in graded),
        missing=union(metric.missing for metric in deciding),
    )


def case_outcomes(result: Result) -> dict[tuple[str, str], list[CaseOutcome]]:
    """Return what happened to each case under each criterion, most urgent first, by id and criterion."""
    moves = {}
    for name, metric in result.metrics.items():
        for move, ids in (
            (Move.BETTER, metric.fixed),
            (Move.WORSE, metric.regressed),
            (Move.BROKE, metric.confirmed),
        ):
            for case_id in ids:
                moves[case_id, name] = move
    for case in result.breaks.cases:
        moves[case.case_id, case.criterion] = case.move

    outcomes: dict[tuple[str, str], list[CaseOutcome]] = defaultdict(list)
    for key, move in moves.items():
        outcomes[key].append(move)
    for name, metric in result.metrics.items():
        for state, ids in zip(State, (metric.missing, metric.failing, metric.flaky), strict=True):
            for case_id in ids:
                outcomes[case_id, name].append(state)
    return dict(outcomes)


def union(lists: Iterable[Iterable[str]]) -> list[str]:
    """Return each id once, in the order of its first appearance."""
    return list(dict.fromkeys(chain.from_iterable(lists)))


def certainly_worse(metric: Metric) -> bool:
    """Return whether the whole interval of the change lies on the bad side of zero."""
    if metric.difference is None:
        return False
    if metric.lower_is_better:
        return (metric.difference.lower or 0) > 0
    return (metric.difference.upper or 0) < 0


def _ruled(result: Result) -> set[str]:
    """Return the names of the metrics that a rule reads, directly or as part of another."""
    names = {rule.metric.name for rule in result.rules if rule.metric}
    for criterion in result.evidence.measurements.criteria:
        if criterion.name in names:
            names.update(criterion.parts)
    return names
