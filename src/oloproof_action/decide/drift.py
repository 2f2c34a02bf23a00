"""Whether the provider's model has changed since the base's answers were stored.

The base is asked again on the cases that scored worse, and an exact test compares its new scores with its
stored ones. Those cases were chosen for the base's good scores, which may have been luck. So they count as
the most extreme of all the cases that could have been chosen.
"""

from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.infer.case_scores import CaseScores, scores_by_case
from oloproof_action.infer.exact import chance_of_at_least
from oloproof_action.records import Evidence
from oloproof_action.suite.policy import Policy

_LEVEL = 0.001
_FEWEST_NEW = 2  # answers of the base, for each case that scored worse
_MOST_NEW = 16
_MOST_NEW_OF_A_TOOL = 4  # each is a whole run
_KEPT_LEAD = 1 / 3  # a base that keeps no more of its lead over the head is asked again
_ONE_RUN = 3600  # seconds


class Drift(Struct, frozen=True):
    stored_before: float = 0.0  # the base's answers from before this time are from an earlier run
    has_moved: bool = False
    wanted: tuple[tuple[str, int], ...] = ()  # the ids of cases, with the repeats that the base should have


def examine_drift(evidence: Evidence, policy: Policy) -> Drift:
    """Return whether the base no longer does as it did, or else what would tell."""
    if "base" not in evidence.sides or evidence.subject.system_unchanged:
        return Drift()
    measured = evidence.measurements
    before = _start_of_the_comparison(evidence)
    stored = set()
    for execution in measured.executions:
        if execution.side == "base" and 0 < execution.created_at < before:
            stored.add((execution.case_id, execution.repeat))
    if not stored:
        return Drift()

    # Criteria often fail together, so each is tested by itself, at its share of the level.
    criteria = [criterion for criterion in policy.blocking(measured.criteria) if not criterion.pairwise]
    wanted = []
    for criterion in criteria:
        by_case = scores_by_case(measured, criterion, policy.lower_is_better(criterion.name))
        candidates = 0
        chances = []
        for case_id, scores in by_case.items():
            if set(scores.head) == {scores.best}:
                continue
            candidates += 1
            then_and_now = _base_then_and_now(case_id, scores, stored)
            scored_worse = replace(scores, base=then_and_now.base).chance_at_most() < 1
            if scored_worse:
                chances.append(then_and_now.chance_at_most())
                if more := _new_repeats_wanted(then_and_now, scores, evidence):
                    wanted.append((case_id, len(scores.base) + more))
        if _chance_of_the_falls(chances, candidates) <= _LEVEL / len(criteria):
            return Drift(before, has_moved=True)
    return Drift(before, wanted=tuple(wanted))


def _base_then_and_now(case_id: str, scores: CaseScores, stored: set[tuple[str, int]]) -> CaseScores:
    """Return the base's stored scores of a case as one side, and the base's new scores as the other."""
    then = []
    now = []
    for repeat, score in enumerate(scores.base):
        if (case_id, repeat) in stored:
            then.append(score)
        else:
            now.append(score)
    return replace(scores, base=tuple(then), head=tuple(now))


def _chance_of_the_falls(chances: list[float], candidates: int) -> float:
    """Return the least chance that, of all the candidates, so many fall as surely as some of these did."""
    ranked = enumerate(sorted(chances), 1)
    return min((chance_of_at_least(cases, candidates, chance) for cases, chance in ranked), default=1.0)


def _start_of_the_comparison(evidence: Evidence) -> float:
    """Return when the run that paid for the head began, so that running it again asks the base no more."""
    times = [each.created_at for each in evidence.measurements.executions if each.side == "head"]
    requests = evidence.requests.counts.get("head") if evidence.requests else None
    latest = max(times, default=0)
    if latest >= evidence.created_at or (requests and requests.made):
        return evidence.created_at
    return latest - _ONE_RUN


def _new_repeats_wanted(then_and_now: CaseScores, scores: CaseScores, evidence: Evidence) -> int:
    """Return how many more answers the base should give. They double while it does about as the head does."""
    repeats = len(then_and_now.head)
    if repeats < _FEWEST_NEW:
        return _FEWEST_NEW - repeats
    then = then_and_now.known("base")
    now = then_and_now.known("head")
    head = scores.known("head")
    if not now:
        return 0
    lead_now = fmean(now) - fmean(head)
    lead_then = fmean(then) - fmean(head)
    if lead_now > _KEPT_LEAD * lead_then:
        return 0
    most = _MOST_NEW if evidence.capabilities.single_cases else _MOST_NEW_OF_A_TOOL
    return max(min(repeats, most - repeats), 0)
