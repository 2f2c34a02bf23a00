"""Which of the cases that scored worse really broke.

A case is confirmed when each of k fresh scores on the head is below each of k on the base. If the sides
are alike, that has a chance of at most 1 / C(2k, k), and k is chosen to keep the sum of those within α.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from oloproof_action.decide import trust
from oloproof_action.infer.gaffke import Floats
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.scores import got_worse
from oloproof_action.records import (
    WHOLE_SUITE,
    Breaks,
    Criterion,
    Evidence,
    Judgment,
    Metric,
    Overview,
    Purpose,
    Side,
    pooled,
)
from oloproof_action.suite.policy import Policy

# The provider has probably moved if, of this many cases, this share fails its first re-check on the base.
_DRIFT_CASES = 10
_DRIFT_SHARE = 0.8


class Status(Enum):
    CONFIRMED = auto()  # it broke every time
    CAME_BACK = auto()  # some repeat rules that out
    PENDING = auto()  # more rounds would tell
    UNCHECKED = auto()  # nothing that this run can draw would tell


@dataclass(frozen=True)
class WorseCase:
    """A case that scored worse under one criterion that can block."""

    case_id: str
    criterion: Criterion
    lower_is_better: bool
    looked: Sequence[Judgment]  # those that intervals pool
    rechecked: Sequence[Judgment]
    confirming: Sequence[Judgment]  # a critical case has these in place of re-checks
    status: Status = Status.PENDING

    @property
    def rounds(self) -> int:
        """How many re-checks each side has had."""
        return sum(judgment.side == "head" for judgment in self.rechecked)

    def is_always_worse(self, judgments: Sequence[Judgment]) -> bool:
        """Whether, of these judgments, each score on the head is worse than each on the base."""
        base = _scores(judgments, "base")[:, np.newaxis]
        return bool(got_worse(base, _scores(judgments, "head"), self.lower_is_better).all())


@dataclass(frozen=True)
class Rechecks:
    cases: Sequence[WorseCase] = ()  # in the suite's order
    rounds_needed: int = 0

    @property
    def calls_to_finish(self) -> int:
        pending = {case.case_id: case.rounds for case in self.cases if case.status is Status.PENDING}
        return sum(2 * (self.rounds_needed - rounds) for rounds in pending.values())

    def confirmed_under(self, criterion: str) -> set[str]:
        confirmed = [case for case in self.cases if case.status is Status.CONFIRMED]
        return {case.case_id for case in confirmed if case.criterion.name == criterion}

    def ids(self, *statuses: Status) -> list[str]:
        return list(dict.fromkeys(case.case_id for case in self.cases if case.status in statuses))


def rounds_needed(candidates: int, alpha: float) -> int:
    """Return the fewest fresh repeats a side with which chance confirms none of so many cases."""
    rounds = 1
    while candidates / math.comb(2 * rounds, rounds) > alpha:
        rounds += 1
    return rounds


def examine_worse_cases(samples: Samples, policy: Policy, repeats: int) -> Rechecks:
    """Find the cases that scored worse over the first `repeats`, and say how far each is confirmed."""
    evidence = samples.evidence
    criteria = policy.ruled(evidence.measurements.criteria)
    worse = [case for criterion in criteria for case in _worse_cases(samples, criterion, policy, repeats)]
    worse.sort(key=lambda case: samples.index.positions[case.case_id])
    worse = [replace(case, status=_status_in_hand(case, evidence, policy)) for case in worse]

    if evidence.can_recheck:
        needed = rounds_needed(sum(case.status is Status.PENDING for case in worse), policy.alpha)
        return Rechecks([_after_rechecks(case, needed) for case in worse], needed)
    # The repeats in hand also chose these cases, so the chance is summed over every case.
    needed = rounds_needed(len(samples.index.cases) * len(criteria), policy.alpha)
    status = Status.CONFIRMED if repeats >= needed else Status.UNCHECKED
    return Rechecks(
        [replace(case, status=status) if case.status is Status.PENDING else case for case in worse]
    )


def to_recheck(rechecks: Rechecks, calls_left: int) -> tuple[set[str], int]:
    """Return the ids of the cases to re-check next, and the number of their round.

    A case is begun only if the calls that are left can finish it and every unfinished case before it.
    """
    rounds = {case.case_id: case.rounds for case in rechecks.cases}
    confirmed = set(rechecks.ids(Status.CONFIRMED))
    affordable = []
    for case_id in rechecks.ids(Status.PENDING):
        if case_id not in confirmed:
            calls_left -= 2 * (rechecks.rounds_needed - rounds[case_id])
            if calls_left >= 0:
                affordable.append(case_id)
    next_round = min((rounds[case_id] for case_id in affordable), default=0)
    return {case_id for case_id in affordable if rounds[case_id] == next_round}, next_round


def breaks(rechecks: Rechecks, evidence: Evidence) -> Breaks:
    """Give each case one status: confirmed under any criterion, or else come back under all."""
    confirmed = rechecks.ids(Status.CONFIRMED)
    unchecked = _without(rechecks.ids(Status.PENDING, Status.UNCHECKED), confirmed)
    came_back = _without(rechecks.ids(Status.CAME_BACK), [*confirmed, *unchecked])
    return Breaks(tuple(confirmed), came_back, unchecked, _has_drifted(rechecks, evidence))


def with_confirmed(overview: Overview, rechecks: Rechecks) -> Overview:
    """Tell each metric and slice which of its regressed cases broke every time."""

    def told(metric: Metric) -> Metric:
        confirmed = rechecks.confirmed_under(metric.name)
        return replace(
            metric, confirmed=tuple(case_id for case_id in metric.regressed if case_id in confirmed)
        )

    metrics = {name: told(metric) for name, metric in overview.metrics.items()}
    slices = tuple(replace(row, metric=told(row.metric)) for row in overview.slices)
    return replace(overview, metrics=metrics, slices=slices)


def _without(ids: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    taken = set(others)
    return tuple(case_id for case_id in ids if case_id not in taken)


def _worse_cases(samples: Samples, criterion: Criterion, policy: Policy, repeats: int) -> Iterator[WorseCase]:
    table = samples.table(criterion, repeats)
    if table.base is None:
        return
    lower_is_better = policy.lower_is_better(criterion.name)
    eligible = samples.eligible(table, WHOLE_SUITE)
    is_worse = got_worse(table.base.mean, table.head.mean, lower_is_better)
    ids = samples.index.ids(eligible[is_worse[eligible]])
    by_case = samples.judgments_of(set(ids))
    for case_id in ids:
        judgments = by_case[case_id, criterion.name]
        yield WorseCase(
            case_id,
            criterion,
            lower_is_better,
            looked=list(pooled(judgments, range(repeats))),
            rechecked=[each for each in judgments if each.purpose is Purpose.RECHECK],
            confirming=[each for each in judgments if each.purpose is Purpose.CONFIRMATION],
        )


def _status_in_hand(case: WorseCase, evidence: Evidence, policy: Policy) -> Status:
    """Return what is known of a case before any re-check."""
    if not case.is_always_worse(case.confirming or case.looked):  # as `critical-cases` reads them
        return Status.CAME_BACK
    if case.criterion.pairwise:  # its sides' scores are not independent, as the chance above assumes
        return Status.UNCHECKED
    if trust.distrust(case.criterion.name, evidence.measurements.criteria, policy):
        return Status.UNCHECKED
    if case.confirming:
        return Status.CONFIRMED if _all_observed(case.confirming) else Status.UNCHECKED
    return Status.PENDING


def _after_rechecks(case: WorseCase, needed: int) -> WorseCase:
    if case.status is not Status.PENDING:
        return case
    rechecked = [each for each in case.rechecked if each.repeat < needed]  # a later rerun may need more
    if not case.is_always_worse([*case.looked, *rechecked]):
        return replace(case, status=Status.CAME_BACK)
    if not _all_observed(rechecked):
        return replace(case, status=Status.UNCHECKED)
    if case.rounds >= needed:
        return replace(case, status=Status.CONFIRMED)
    return case


def _has_drifted(rechecks: Rechecks, evidence: Evidence) -> bool:
    """Whether the base, asked again today, no longer gives the good answers that are stored for it."""
    executions = pooled(evidence.measurements.executions, range(1))
    stored = {
        each.case_id for each in executions if each.side == "base" and each.created_at < evidence.created_at
    }
    failed: dict[str, bool] = {}
    for case in rechecks.cases:
        today = _scores([each for each in case.rechecked if each.repeat == 0], "base")
        if case.case_id in stored and len(today):
            fell = bool(got_worse(_scores(case.looked, "base"), today, case.lower_is_better).all())
            failed[case.case_id] = failed.get(case.case_id, False) or fell
    return len(failed) >= _DRIFT_CASES and sum(failed.values()) >= _DRIFT_SHARE * len(failed)


def _all_observed(judgments: Sequence[Judgment]) -> bool:
    return all(judgment.score is not None for judgment in judgments)


def _scores(judgments: Sequence[Judgment], side: Side) -> Floats:
    return np.array([each.score for each in judgments if each.side == side and each.score is not None])
