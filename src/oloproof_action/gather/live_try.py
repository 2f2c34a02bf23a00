"""Before a head passes on recorded replies, a few cases are tried on the provider itself.

A recording cannot show that the model is retired, that a header matters, or that a gateway routes elsewhere.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from oloproof_action.base.text import count
from oloproof_action.base.values import digest
from oloproof_action.errors import CannotRun, Cause
from oloproof_action.gather.opening import open_source
from oloproof_action.gather.preparation import Prepared
from oloproof_action.records import UNATTEMPTED, Case, Caveat, Draw, Evidence, Spending
from oloproof_action.resources import Resources
from oloproof_action.suite.policy import Policy

_MOST_CASES = 5
_WORSE_BY = 0.25  # of a criterion's range

_NOT_TRIED = "The head passed on recorded replies, and could not be tried on the provider, since {}."
_WENT_WRONG = Caveat(
    "The head passed on recorded replies, but not when a few cases were tried on the provider. "
    "So it was run again on new replies alone, and decided on those."
)


def try_live(replayed: Evidence, prepared: Prepared, resources: Resources) -> tuple[Evidence, bool]:
    """Return the evidence with the try's cost and its notice, and whether the try went wrong."""
    policy = prepared.policies.deciding
    if resources.replays_without_key:
        return _with_notice(replayed, Caveat(_NOT_TRIED.format("this run has no key"))), False
    cases = _cases_to_try(replayed, policy, prepared.head_replies.owner)
    try:
        live = _live_evidence(cases, prepared, resources)
        went_wrong = _went_wrong(len(cases), live, replayed, policy)
    except CannotRun as error:
        live, went_wrong = Evidence(), error.reason is not Cause.BUDGET
    replayed = replace(replayed, spending=spending_of_both(replayed, live, resources))
    if went_wrong:
        return replayed, True
    if resources.budget.exhausted:
        return _with_notice(replayed, Caveat(_NOT_TRIED.format("the budget was used up"))), False
    return _with_notice(
        replayed, f"The head also held up on new replies, in {count(len(cases), 'case')}."
    ), False


def without_recordings(prepared: Prepared) -> Prepared:
    """Return the same comparison, with a head that is given no recorded reply."""
    replies = replace(prepared.head_replies, is_taken_over=False, live_requests=math.inf)
    return replace(prepared, head_replies=replies)


def in_place_of(replayed: Evidence, live: Evidence, resources: Resources) -> Evidence:
    """Return the evidence of a head that was run again without recordings, with what both runs cost."""
    spending = spending_of_both(replayed, live, resources)
    return _with_notice(replace(live, spending=spending), _WENT_WRONG)


def _with_notice(evidence: Evidence, notice: str) -> Evidence:
    return replace(evidence, notices=(*evidence.notices, notice))


def spending_of_both(first: Evidence, second: Evidence, resources: Resources) -> Spending:
    """Each source has its own account of the judges, and the budget has counted all the other calls."""
    return resources.budget.spending(Spending.total([first.spending, second.spending]))


def _cases_to_try(evidence: Evidence, policy: Policy, owner: str) -> list[Case]:
    """Return the cases to try: a tenth of the suite at most, of those that were replayed and scored best.

    Heads whose replies have one `owner` get the same cases, or a comment would be a new choice of them.
    """
    assert evidence.requests
    worst = _worst_scores(evidence, policy)
    replayed = {case_id for case_id, case in evidence.requests.cases.items() if case.was_replayed}
    judged = {each.case_id for each in evidence.measurements.judgments}  # a shard has only its own
    answered = judged - _failed(evidence)
    ids = replayed & answered or answered or judged
    cases = [case for case in evidence.measurements.cases if case.id in ids]

    def rank(case: Case) -> tuple[float, str]:
        lowest = min(worst[case.id].values(), default=0)
        return -lowest, digest([owner, case.id])

    return sorted(cases, key=rank)[: size_of_try(len(judged))]


def size_of_try(cases: int) -> int:
    """Return how many cases of a suite are tried live."""
    return min(max(cases // 10, 1), _MOST_CASES)


def _live_evidence(cases: Sequence[Case], prepared: Prepared, resources: Resources) -> Evidence:
    """Return what the head alone gives for these cases, on new replies.

    A tool must run every case, so each model gets only as many new requests as there are cases.
    """
    live_requests = len(cases) if prepared.suite.config.system.results else math.inf
    replies = replace(prepared.head_replies, live_requests=live_requests)
    head_alone = replace(prepared, systems={"head": prepared.systems["head"]}, head_replies=replies)
    own = replace(resources, stopping=threading.Event())  # a try that cannot run must not stop the run
    with closing(open_source(head_alone, own)) as source:
        # As a part of the suite, so that its failures are stored even if every case fails.
        source.collect(Draw(cases, range(1), is_whole=False))
        return source.evidence()


def _went_wrong(tried: int, live: Evidence, replayed: Evidence, policy: Policy) -> bool:
    """Return whether more than a quarter of the cases that were tried did worse than they ever had.

    One of five may well do so by chance.
    """
    before = _worst_scores(replayed, policy)
    now = _worst_scores(live, policy)
    wrong = set()
    for case_id, scores in now.items():
        if any(score < before[case_id].get(name, 0) - _WORSE_BY for name, score in scores.items()):
            wrong.add(case_id)
    unattempted = _unattempted(live)
    wrong |= _failed(live) - _failed(replayed) - unattempted
    return len(wrong) > max(tried - len(unattempted), 0) / 4


def _failed(evidence: Evidence) -> set[str]:
    return {each.case_id for each in evidence.measurements.judgments if each.side == "head" and each.failure}


def _unattempted(evidence: Evidence) -> set[str]:
    judgments = evidence.measurements.judgments
    return {each.case_id for each in judgments if each.failure and each.failure.kind == UNATTEMPTED}


def _worst_scores(evidence: Evidence, policy: Policy) -> defaultdict[str, dict[str, float]]:
    """Return each case's worst score on either side under each criterion, from 0 for the worst to 1."""
    criteria = {each.name: each for each in policy.ruled(evidence.measurements.criteria)}
    worst: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for judgment in evidence.measurements.judgments:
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
