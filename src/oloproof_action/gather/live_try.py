"""Before a head passes on recorded replies, a few cases are tried on the provider itself. Pure.

A recording cannot show that the model is retired, that a header matters, or that a gateway routes elsewhere.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from oloproof_action.base.text import count
from oloproof_action.base.values import digest
from oloproof_action.errors import Cause
from oloproof_action.records import (
    Case,
    Caveat,
    Evidence,
    LiveTry,
    Measurements,
    Problem,
    Requests,
    RunState,
)
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite.policy import Policy

_MOST_CASES = 4  # a fifth call is kept for a case that misses
_WORSE_BY = 0.25  # of a criterion's range
_MOST_OUTAGES = 2  # tries that one run makes while the provider fails


@dataclass(frozen=True)
class TryLive:
    """A step of the loop: have the head answer these cases on new replies."""

    cases: Sequence[Case]
    stretch: tuple[float, float] = (0, 1)  # of a tool's run: where they begin and end, as shares of it


def size_of_try(cases: int) -> int:
    """Return how many cases of a suite are tried live."""
    return min(max(cases // 10, 1), _MOST_CASES)


def first_try(evidence: Evidence, policy: Policy) -> TryLive:
    """Return a try of a tenth of the suite at most, of the cases that always scored best."""
    assert evidence.requests
    cases, lowest = evidence.measurements.cases, _steady_cases(evidence, policy)
    size = size_of_try(len({each.case_id for each in evidence.measurements.judgments}))  # a shard has its own
    # Heads that send the same requests get the same cases, or a comment would be a new choice of them.
    first_repeat = evidence.requests.first_repeat
    seed = digest([evidence.subject.fingerprints.get("base"), first_repeat and first_repeat.requests])
    if evidence.capabilities.single_cases:
        steady = [case for case in cases if case.id in lowest]
        steady.sort(key=lambda case: (-lowest[case.id], digest([seed, case.id])))
        return TryLive(steady[:size])

    # The relay cannot tell a tool's cases apart, so they are taken from one stretch of its run.
    def steady_from(start: int) -> list[Case]:
        return [case for case in cases[start : start + size] if case.id in lowest]

    starts = sorted(range(len(cases) - size + 1), key=lambda start: digest([seed, start]))
    start = max(starts, key=lambda start: len(steady_from(start)))
    return TryLive(steady_from(start), (start / len(cases), (start + size) / len(cases)))


def further_try(evidence: Evidence, policy: Policy) -> TryLive | None:
    """Return a try of the cases that have not held yet: a lone miss, and those that an outage hit."""
    assert evidence.requests
    tries = evidence.requests.live_tries
    pending = {*tries[-1].missed, *tries[-1].unanswered}
    if not pending or sum(bool(each.unanswered) for each in tries) >= _MOST_OUTAGES:
        return None
    cases = [case for case in evidence.measurements.cases if case.id in pending]
    return TryLive(cases, first_try(evidence, policy).stretch)


def went_wrong(tries: Sequence[LiveTry]) -> bool:
    """Return whether the head missed twice, or once in a few cases. One miss in four may well be chance."""
    first = tries[0]
    is_full = len([*first.held, *first.missed, *first.unanswered]) >= _MOST_CASES
    return misses(tries) > (1 if is_full else 0)


def misses(tries: Sequence[LiveTry]) -> int:
    return sum(len(each.missed) for each in tries)


def judge_try(step: TryLive, live: Measurements, replayed: Evidence, policy: Policy) -> LiveTry:
    """Return how the head did on new replies, against the worst that each case had done before."""
    tried = watched = {case.id: case for case in step.cases}
    if not replayed.capabilities.single_cases:  # the new replies may have gone to other cases than were meant
        steady = _steady_cases(replayed, policy)
        watched = {case.id: case for case in replayed.measurements.cases if case.id in steady}
    before, now = _worst_scores(replayed.measurements, policy), _worst_scores(live, policy)
    missed = watched.keys() - {judgment.case_id for judgment in live.judgments}
    for case_id in watched:
        if any(score < before[case_id].get(name, 0) - _WORSE_BY for name, score in now[case_id].items()):
            missed.add(case_id)

    unanswered, cause = set(), ""
    answered = {each.case_id for each in live.executions if each.output is not None}
    for record in live.records:
        case_id, failure = record.case_id, record.failure
        if failure is None or case_id not in watched:
            continue
        is_graders = case_id in answered and not failure.permanent
        if failure.is_own and not is_graders:
            missed.add(case_id)
        else:
            unanswered.add(case_id)
            cause = failure.kind if is_hidden(watched[case_id]) else failure.summary
    held = tried.keys() - missed - unanswered
    return LiveTry(sorted(held), sorted(missed - unanswered), sorted(unanswered), cause)


def unfinished(tries: Sequence[LiveTry]) -> Problem | None:
    """Return a problem while a case has not held, since a PASS must have been able to fail."""
    if not tries or not (tries[-1].missed or tries[-1].unanswered):
        return None
    cause = tries[-1].cause or "the provider failed"
    message = (
        f"The head passed on recorded replies, but could not be tried on the provider ({cause}). "
        "Run again, which pays only for the requests that failed."
    )
    return Problem(RunState.RUN_ERROR, Cause.NOTHING_OBSERVED, message)


def notices_of_try(requests: Requests) -> Iterator[str]:
    if requests.head_is_live:
        yield Caveat(
            "The head passed on recorded replies, but not when a few cases were tried on the provider. "
            "So it was run again on new replies alone, and decided on those."
        )
    if not requests.live_tries or unfinished(requests.live_tries):
        return
    if held := {case_id for each in requests.live_tries for case_id in each.held}:
        yield f"The head also held up on new replies, in {count(len(held), 'case')}."
    else:
        yield Caveat(
            "The head passed on recorded replies, and could not be tried on the provider, "
            "since this run has no key."
        )


def _steady_cases(evidence: Evidence, policy: Policy) -> dict[str, float]:
    """Return the lowest score of each case that never failed, and always scored about as well as the best.

    Where the relay knows which cases were replayed, only those are returned.
    """
    assert evidence.requests
    judgments = evidence.measurements.judgments
    judged = {each.case_id for each in judgments}
    answered = judged - {each.case_id for each in judgments if each.side == "head" and each.failure}
    replayed = {case_id for case_id, case in evidence.requests.cases.items() if case.was_replayed}
    worst = _worst_scores(evidence.measurements, policy)
    lowest = {}
    for case_id in replayed & answered or answered or judged:
        lowest[case_id] = min(worst[case_id].values(), default=0)
    best = max(lowest.values(), default=0)
    return {case_id: score for case_id, score in lowest.items() if score >= best - _WORSE_BY}


def _worst_scores(measured: Measurements, policy: Policy) -> Mapping[str, dict[str, float]]:
    """Return each case's worst score on either side under each criterion, from 0 for the worst to 1."""
    criteria = {each.name: each for each in policy.ruled(measured.criteria)}
    worst: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for judgment in measured.judgments:
        criterion = criteria.get(judgment.criterion)
        if judgment.score is None or criterion is None or criterion.range is None or criterion.pairwise:
            continue
        low, high = criterion.range
        score = (judgment.score - low) / (high - low)
        if policy.lower_is_better(criterion.name):
            score = 1 - score
        of_case = worst[judgment.case_id]
        of_case[criterion.name] = min(score, of_case.get(criterion.name, score))
    return worst
