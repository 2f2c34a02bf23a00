"""Before a head passes on recorded replies, a few cases are tried on the provider itself. Pure.

A recording cannot show that the model is retired, that a header matters, or that a gateway routes elsewhere.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from oloproof_action.base.text import count
from oloproof_action.base.values import digest
from oloproof_action.errors import Cause
from oloproof_action.records import (
    Case,
    Caveat,
    Evidence,
    Execution,
    Judgment,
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
_MOST_FLAKY = 2  # cases whose misses may turn out to be chance

_RepeatScores = list[tuple[int, float]]  # one case's scores under one criterion, each after its repeat


class TryLive(Struct, frozen=True):
    """A step of the loop: have the head answer these cases on new replies."""

    cases: Sequence[Case]
    stretch: tuple[float, float] = (0, 1)  # of a tool's run: where they begin and end, as shares of it


def size_of_try(cases: int) -> int:
    """Return how many cases of a suite are tried live."""
    return min(max(cases // 10, 1), _MOST_CASES)


def new_try(evidence: Evidence, policy: Policy) -> TryLive:
    """Return a try of a tenth of the suite at most, from the cases that always scored best.

    Each excused case adds one, or a head that fails most cases could try until it is lucky.
    """
    assert evidence.requests
    cases = evidence.measurements.cases
    lowest = _steady_cases(evidence, policy)
    judged = _judged_ids(evidence)
    excused = _flaky_cases(evidence, policy)
    size = size_of_try(len(judged)) + len(excused)
    # Heads that send the same requests get the same cases, or a comment would be a new choice of them.
    first_repeat = evidence.requests.first_repeat
    requests_digest = first_repeat.requests if first_repeat else None
    seed = digest([evidence.subject.fingerprints.get("base"), requests_digest])
    if evidence.capabilities.single_cases:
        steady = [case for case in cases if case.id in lowest]
        steady.sort(key=lambda case: (-lowest[case.id], digest([seed, case.id])))
        return TryLive(_of_both_kinds(steady, size))

    # The relay cannot tell a tool's cases apart, so they are taken from one stretch of its run.
    def steady_from(start: int) -> list[Case]:
        in_stretch = cases[start : start + size]
        return [case for case in in_stretch if case.id in lowest]

    starts = range(len(cases) - size + 1)
    shuffled = sorted(starts, key=lambda start: digest([seed, start]))
    start = max(shuffled, key=lambda start: len(steady_from(start)))
    stretch = (start / len(cases), (start + size) / len(cases))
    return TryLive(steady_from(start), stretch)


def cases_that_may_be_flaky(evidence: Evidence) -> set[str]:
    """Return the cases that missed, if they are few and more repeats of the base could excuse them.

    A case was chosen for passing once or twice, as a flaky case often does. A failure is never excused.
    """
    assert evidence.requests
    if "base" not in evidence.sides or not evidence.capabilities.single_cases:
        return set()
    missed: set[str] = set()
    for tried in evidence.requests.live_tries:
        if set(tried.missed) - tried.worse_under.keys():
            return set()
        missed.update(tried.missed)
    return missed if len(missed) <= _MOST_FLAKY else set()


def tries_that_count(evidence: Evidence, policy: Policy) -> Sequence[LiveTry]:
    """Return the tries since the last that went wrong only in flaky cases."""
    assert evidence.requests
    flaky = _flaky_cases(evidence, policy)
    counted: list[LiveTry] = []
    for tried in evidence.requests.live_tries:
        counted.append(tried)
        only_flaky_missed = all(flaky.issuperset(each.missed) for each in counted)
        if went_wrong(counted) and only_flaky_missed:
            counted = []
    return counted


def further_try(evidence: Evidence, policy: Policy) -> TryLive | None:
    """Return a try of a lone miss and of the cases that an outage hit, or of others if no case asked."""
    assert evidence.requests
    tries = evidence.requests.live_tries
    last = tries[-1]
    if last.idle:
        return new_try(evidence, policy)
    pending = {*last.missed, *last.unanswered}
    outages = sum(bool(tried.unanswered) for tried in tries)
    if not pending or outages >= _MOST_OUTAGES:
        return None
    cases = [case for case in evidence.measurements.cases if case.id in pending]
    return TryLive(cases, new_try(evidence, policy).stretch)


def went_wrong(tries: Sequence[LiveTry]) -> bool:
    """Return whether the head missed twice, or once in a few cases. One miss in four may well be chance."""
    first = next((each for each in tries if not each.idle), LiveTry())
    size = len(first.held) + len(first.missed) + len(first.unanswered)
    tolerated = 1 if size >= _MOST_CASES else 0
    misses = sum(len(each.missed) for each in tries)
    return misses > tolerated


def setbacks(tries: Sequence[LiveTry]) -> int:
    """Return how many cases have missed or were idle. After each, the next try needs replies of its own."""
    return sum(len(each.missed) + len(each.idle) for each in tries)


def judge_try(step: TryLive, live: Measurements, replayed: Evidence, policy: Policy) -> LiveTry:
    """Return how the head did on new replies, against what each case could be counted on to score."""
    tried = watched = {case.id: case for case in step.cases}
    if not replayed.capabilities.single_cases:  # the new replies may have gone to other cases than were meant
        steady = _steady_cases(replayed, policy)
        watched = {case.id: case for case in replayed.measurements.cases if case.id in steady}

    worse_under: dict[str, list[str]] = defaultdict(list)
    floors = _floors(replayed.measurements, policy)
    for judgment, score in _scaled_scores(live, policy):
        floor = floors[judgment.case_id].get(judgment.criterion, 0)
        if judgment.case_id in watched and score < floor - _WORSE_BY:
            worse_under[judgment.case_id].append(judgment.criterion)

    failed = watched.keys() - {record.case_id for record in live.records}
    unanswered = set()
    cause = ""
    answered = {each.case_id for each in live.executions if each.output is not None}
    for record in _records_that_count(live, policy):
        case_id = record.case_id
        failure = record.failure
        if failure is None or case_id not in watched:
            continue
        is_graders = case_id in answered and not failure.permanent
        if failure.is_own and not is_graders:
            failed.add(case_id)
        else:
            unanswered.add(case_id)
            cause = failure.kind if is_hidden(watched[case_id]) else failure.summary
    missed = (failed | worse_under.keys()) - unanswered
    held = tried.keys() - missed - unanswered
    only_worse = {case_id: worse_under[case_id] for case_id in sorted(missed - failed)}
    return LiveTry(sorted(held), sorted(missed), sorted(unanswered), cause, worse_under=only_worse)


def without_a_request(tried: LiveTry, replayed: Evidence) -> LiveTry:
    """Return what a try shows if it sent no request. Its cases were idle, or missed if no other is left."""
    if tried.missed or tried.unanswered:
        return tried
    if _judged_ids(replayed) - _idle_ids(replayed) - set(tried.held):
        return LiveTry(idle=tried.held)
    return LiveTry(missed=sorted(_judged_ids(replayed)))


def unfinished(tries: Sequence[LiveTry]) -> Problem | None:
    """Return a problem while a case has not held, since a PASS must have been able to fail."""
    if not tries:
        return None
    last = tries[-1]
    if not (last.missed or last.unanswered):
        return None
    cause = last.cause or "the provider failed"
    message = (
        f"The head passed on recorded replies, but could not be tried on the provider ({cause}). "
        "Run again, which pays only for the requests that failed."
    )
    return Problem(RunState.RUN_ERROR, Cause.NOTHING_OBSERVED, message)


def notices_of_try(requests: Requests) -> Iterator[str]:
    if requests.head_is_live and requests.has_earlier_replies:
        yield Caveat(
            "An earlier commit with the same requests went wrong when it was tried on the provider. "
            "So the head too is decided on new replies alone, starting with that commit's."
        )
    elif requests.head_is_live:
        yield Caveat(
            "The head passed on recorded replies, but not when a few cases were tried on the provider. "
            "So it was run again on new replies alone, and decided on those."
        )
    if not requests.live_tries or unfinished(requests.live_tries):
        return
    held = {case_id for each in requests.live_tries for case_id in each.held}
    missed = {case_id for each in requests.live_tries for case_id in each.missed}
    if held:
        by_chance = f" A miss in {count(len(missed), 'case')} was put down to chance." if missed else ""
        yield f"The head also held up on new replies, in {count(len(held), 'case')}.{by_chance}"
    else:
        yield Caveat(
            "The head passed on recorded replies, and could not be tried on the provider, "
            "since this run has no key."
        )


def _judged_ids(evidence: Evidence) -> set[str]:
    """Return the ids of this run's cases, which for a shard are not the whole suite's."""
    return {each.case_id for each in evidence.measurements.judgments}


def _idle_ids(evidence: Evidence) -> set[str]:
    assert evidence.requests
    return {case_id for each in evidence.requests.live_tries for case_id in each.idle}


def _steady_cases(evidence: Evidence, policy: Policy) -> dict[str, float]:
    """Return the lowest floor of each case that never failed, and whose floor is about as high as any.

    Where the relay knows which cases were replayed, only those cases are returned.
    """
    assert evidence.requests
    candidates = _judged_ids(evidence) - _idle_ids(evidence)
    records = _records_that_count(evidence.measurements, policy)
    failed = {record.case_id for record in records if record.side == "head" and record.failure}
    answered = candidates - failed
    replayed = {case_id for case_id, case in evidence.requests.cases.items() if case.was_replayed}
    floors = _floors(evidence.measurements, policy)
    lowest = {}
    for case_id in replayed & answered or answered or candidates:
        lowest[case_id] = min(floors[case_id].values(), default=0)
    best = max(lowest.values(), default=0)
    return {case_id: floor for case_id, floor in lowest.items() if floor >= best - _WORSE_BY}


def _of_both_kinds(ranked: Sequence[Case], size: int) -> list[Case]:
    """Return the first cases, with a critical and an ordinary one among them if there is room.

    Critical cases matter most, but are often refusals, which any apology passes.
    """
    ordinary = [case for case in ranked if not case.critical]
    critical = [case for case in ranked if case.critical]
    leading = ordinary[:1] + critical[:1]
    others = [case for case in ranked if case not in leading]
    return (leading + others)[:size]


def _flaky_cases(evidence: Evidence, policy: Policy) -> set[str]:
    """Return the cases that missed only under criteria in which the base's further repeats go both ways.

    A case that fails all of those is not flaky: the provider no longer does as it did. Nor is one that is
    still as steady as any, since the next try could choose it again.
    """
    assert evidence.requests
    flaky = cases_that_may_be_flaky(evidence)
    if not flaky:
        return flaky
    measured = evidence.measurements.of_cases(flaky)
    further = defaultdict(list)
    for judgment, score in _scaled_scores(measured, policy):
        if judgment.side == "base" and judgment.repeat >= measured.repeats:
            further[judgment.case_id, judgment.criterion].append(score)
    varied = set()
    for key, scores in further.items():
        if max(scores) - min(scores) > _WORSE_BY:
            varied.add(key)
    for tried in evidence.requests.live_tries:
        for case_id, criteria in tried.worse_under.items():
            if any((case_id, criterion) not in varied for criterion in criteria):
                flaky.discard(case_id)
    return flaky - _steady_cases(evidence, policy).keys()


def _records_that_count(measured: Measurements, policy: Policy) -> list[Execution | Judgment]:
    """Return the executions, and the judgments that a rule reads."""
    ruled = {criterion.name for criterion in policy.ruled(measured.criteria)}
    judgments = [each for each in measured.judgments if each.criterion in ruled]
    return [*measured.executions, *judgments]


def _floors(measured: Measurements, policy: Policy) -> Mapping[str, dict[str, float]]:
    """Return by case and criterion the score that a case can be counted on for: its worst on either side.

    If every case has once done so badly that it could not miss, a case's floor is its usual score instead.
    """
    by_criterion: dict[str, dict[str, _RepeatScores]] = defaultdict(lambda: defaultdict(list))
    for judgment, score in _scaled_scores(measured, policy):
        by_case = by_criterion[judgment.criterion]
        by_case[judgment.case_id].append((judgment.repeat, score))
    floors: dict[str, dict[str, float]] = defaultdict(dict)
    for criterion, by_case in by_criterion.items():
        can_miss = any(_worst(scores) > _WORSE_BY for scores in by_case.values())
        for case_id, scores in by_case.items():
            floors[case_id][criterion] = _worst(scores) if can_miss else _usual(scores)
    return floors


def _worst(scores: _RepeatScores) -> float:
    return min(score for _, score in scores)


def _usual(scores: _RepeatScores) -> float:
    """Return the mean, or the first repeat's score if lower, since a tool's try replays that repeat."""
    mean = fmean(score for _, score in scores)
    of_first_repeat = [score for repeat, score in scores if repeat == 0]
    return min([mean, *of_first_repeat])


def _scaled_scores(measured: Measurements, policy: Policy) -> Iterator[tuple[Judgment, float]]:
    """Yield each judgment that a rule reads, with its score from 0 for the worst to 1. Duels are left out."""
    ranges = {}
    for criterion in policy.ruled(measured.criteria):
        if criterion.range is not None and not criterion.pairwise:
            ranges[criterion.name] = criterion.range
    for judgment in measured.judgments:
        if judgment.score is None or judgment.criterion not in ranges:
            continue
        low, high = ranges[judgment.criterion]
        score = (judgment.score - low) / (high - low)
        if policy.lower_is_better(judgment.criterion):
            score = 1 - score
        yield judgment, score
