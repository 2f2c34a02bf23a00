"""Slices that collapsed: kinds of case that worked on the base, and that the head fails or crashes on."""

from collections.abc import Mapping, Sequence, Set

from msgspec import Struct

from oloproof_action.decide.case_tests import CaseTest
from oloproof_action.decide.slices import SliceName, hit_slices, slices_of
from oloproof_action.infer.case_scores import CaseScores, Gap
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.metrics import summarise
from oloproof_action.infer.outcomes import Outcomes
from oloproof_action.records import WHOLE_SUITE, Criterion, Look, Scope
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


class Collapse(Struct, frozen=True):
    scope: Scope
    criterion: str
    broken: Sequence[str]  # case ids
    passed_on_base: int


def find_collapses(tests: Sequence[CaseTest], samples: Samples, policy: Policy) -> list[Collapse]:
    """Find the slices that stand out, and in which enough cases fell and never came back."""
    worse = [test for test in tests if test.chance < 1]
    fallen = [test for test in worse if _has_fallen(test.scores, policy)]
    if len(fallen) < _COLLAPSE_CASES:
        return []
    slices = slices_of(samples)
    if not slices:
        return []
    crashed = {test.case.id for test in fallen if Gap.CRASH in test.scores.head}
    collapses = []
    for scope in _slices_that_stand_out(slices, crashed, samples, policy):
        for criterion in policy.ruled(samples.evidence.measurements.criteria):
            of_criterion = [test.case for test in fallen if test.criterion == criterion]
            broken = [case.id for case in of_criterion if scope.covers(case)]
            passed = len(_passed_on_base(scope, criterion, samples, policy).union(broken))
            if len(broken) >= _COLLAPSE_CASES and len(broken) >= _COLLAPSE_SHARE * passed:
                collapses.append(Collapse(scope, criterion.name, broken, passed))
                break
    return collapses


def _has_fallen(scores: CaseScores, policy: Policy) -> bool:
    """Return whether the head's best score is a fall from most of the base's."""
    base = scores.known("base")
    head = scores.known("head")
    if not base or not head or policy.worst_score(scores.criterion) is None:
        return False
    width = scores.best - scores.worst
    after = (max(head) - scores.worst) / width
    falls = 0
    for score in base:
        before = (score - scores.worst) / width
        if _is_a_fall(before, after):
            falls += 1
    return falls >= _WORKED_SHARE * len(base)


def _is_a_fall(before: float, after: float) -> bool:
    """Return whether a score fell far. Each is a lead over the worst score, as a share of the range."""
    if after == 0:
        return before > 0
    return after < _KEPT_SHARE * before and before - after >= _LEAST_FALL


def _slices_that_stand_out(
    slices: Mapping[SliceName, Set[str]], crashed: Set[str], samples: Samples, policy: Policy
) -> list[Scope]:
    """Return the slices in which more cases got worse, or `crashed`, than chance would explain."""
    measured = samples.evidence.measurements
    look = Look(measured.repeats, policy.alpha)
    metrics = []
    for criterion in policy.ruled(measured.criteria):
        lower_is_better = policy.lower_is_better(criterion.name)
        metrics.append(summarise(samples, criterion, WHOLE_SUITE, look, lower_is_better))
    outcomes = Outcomes(measured, metrics)
    hit = list(hit_slices(outcomes, slices, outcomes.broke))
    if crashed:
        hit += hit_slices(outcomes, slices, outcomes.broke_or(crashed))
    names = [name for name, stands_out in hit if stands_out]
    return [Scope((name,)) for name in dict.fromkeys(names)]


def _passed_on_base(scope: Scope, criterion: Criterion, samples: Samples, policy: Policy) -> set[str]:
    table = samples.table(criterion, samples.evidence.measurements.repeats)
    at = samples.eligible(table, scope)
    passed = table.base_beats_worst(policy.lower_is_better(criterion.name))
    return set(samples.index.ids(at[passed[at]]))
