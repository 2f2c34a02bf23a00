"""Slices that collapsed: kinds of case that worked on the base, and that the head fails or crashes on."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from oloproof_action.decide import trust
from oloproof_action.decide.rechecks import Rechecks, Status, WorseCase
from oloproof_action.decide.slices import hit_slices, slices_of
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.metrics import summarise
from oloproof_action.infer.outcomes import Outcomes
from oloproof_action.records import (
    WHOLE_SUITE,
    Criterion,
    Judgment,
    Look,
    Measurements,
    Metric,
    Scope,
    Side,
    Subject,
    pooled,
)
from oloproof_action.suite.policy import Policy

# A slice has collapsed if this many of its cases broke, and this share of those that passed on the base.
_COLLAPSE_CASES = 4
_COLLAPSE_SHARE = 0.5
# A case worked on the base, in spite of a slip there, if the head has fallen from this share of its repeats.
_WORKED_SHARE = 0.75
# A graded case has fallen if it keeps less than this share of the base's lead over the worst score,
# and has lost at least this share of the range.
_KEPT_SHARE = 0.5
_LEAST_FALL = 0.25


@dataclass(frozen=True)
class Collapse:
    scope: Scope
    criterion: str
    broken: Sequence[str]  # case ids
    passed_on_base: int


def find_collapses(rechecks: Rechecks, samples: Samples, policy: Policy, look: Look) -> list[Collapse]:
    """Find the slices that stand out, and in which enough cases broke and did not come back."""
    evidence = samples.evidence
    criteria = policy.ruled(evidence.measurements.criteria)
    broken = [case for case in rechecks.cases if _stays_broken(case, policy)]
    crashed = {each.name: _crashed(samples, each, policy, look) for each in criteria}
    all_crashed = set[str]().union(*crashed.values())
    if len(broken) + len(all_crashed) < _COLLAPSE_CASES:
        return []
    metrics = [
        summarise(samples, each, WHOLE_SUITE, look, policy.lower_is_better(each.name)) for each in criteria
    ]
    trusted = [
        each for each in criteria if not trust.distrust(each.name, evidence.measurements.criteria, policy)
    ]
    collapses = []
    for scope in _slices_that_broke(
        evidence.subject, evidence.measurements.up_to(look), metrics, all_crashed
    ):
        candidates = (
            _collapse(scope, each, broken, crashed[each.name], samples, policy, look) for each in trusted
        )
        if collapse := next(filter(None, candidates), None):
            collapses.append(collapse)
    return collapses


def _slices_that_broke(
    subject: Subject, measurements: Measurements, metrics: Sequence[Metric], crashed: Set[str]
) -> list[Scope]:
    """Return the slices in which more cases broke, or `crashed` on the head, than chance would explain."""
    slices = slices_of(subject, measurements.cases)
    if not slices:
        return []
    outcomes = Outcomes(measurements, metrics)
    hit = list(hit_slices(outcomes, slices, outcomes.broke))
    if crashed:
        hit += hit_slices(outcomes, slices, outcomes.broke_or(crashed))
    return list(dict.fromkeys(Scope((name,)) for name, stands_out in hit if stands_out))


def _stays_broken(case: WorseCase, policy: Policy) -> bool:
    return _has_fallen([*case.looked, *case.rechecked, *case.confirming], case.criterion, policy)


def _has_fallen(judgments: Sequence[Judgment], criterion: Criterion, policy: Policy) -> bool:
    """Whether the head's best score is a fall from most of the base's. No score at all is the worst."""
    worst = policy.worst_score(criterion)
    if worst is None or criterion.range is None or criterion.pairwise:  # an answer that lost may be good
        return False
    lowest, highest = criterion.range
    leads: dict[Side, list[float]] = {"base": [], "head": []}  # over the worst score, as shares of the range
    for each in judgments:
        if each.score is not None:
            leads[each.side].append(abs(each.score - worst) / (highest - lowest))
    best_on_head = max(leads["head"], default=0)
    falls = sum(_is_a_fall(lead, best_on_head) for lead in leads["base"])
    return falls > 0 and falls >= _WORKED_SHARE * len(leads["base"])


def _is_a_fall(before: float, after: float) -> bool:
    if after == 0:
        return before > 0
    return after < _KEPT_SHARE * before and before - after >= _LEAST_FALL


def _crashed(samples: Samples, criterion: Criterion, policy: Policy, look: Look) -> set[str]:
    """Return the cases in which the head's own error ended a call, and no other repeat did much better."""
    suspects = set()
    for each in pooled(samples.evidence.measurements.executions, range(look.repeats)):
        if each.failure and each.side == "head" and each.failure.is_own:
            suspects.add(each.case_id)
    judgments = samples.judgments_of(suspects)
    crashed = set()
    for case_id in suspects:
        looked = list(pooled(judgments[case_id, criterion.name], range(look.repeats)))
        if _has_fallen(looked, criterion, policy):
            crashed.add(case_id)
    return crashed


def _collapse(
    scope: Scope,
    criterion: Criterion,
    broken: Sequence[WorseCase],
    crashed: Set[str],
    samples: Samples,
    policy: Policy,
    look: Look,
) -> Collapse | None:
    table = samples.table(criterion, look.repeats)
    at = samples.eligible(table, scope)
    passed = set(samples.index.ids(at[table.base_beats_worst(policy.lower_is_better(criterion.name))[at]]))
    fallen = [case for case in broken if case.criterion == criterion]
    base_slipped = {case.case_id for case in fallen if case.status is Status.CAME_BACK}
    passed |= base_slipped.intersection(samples.index.ids(at))
    lost = passed & {*crashed, *(case.case_id for case in fallen)}
    ids = [case_id for case_id in samples.index.ids(at) if case_id in lost]
    if len(ids) >= _COLLAPSE_CASES and len(ids) >= _COLLAPSE_SHARE * len(passed):
        return Collapse(scope, criterion.name, ids, len(passed))
    return None
