"""The built-in rule `critical-cases`: a better average never hides a broken critical case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from oloproof_action.decide import trust
from oloproof_action.decide.findings import Finding
from oloproof_action.infer.inference import Samples
from oloproof_action.records import (
    CRITICAL_CASES,
    Decision,
    Evidence,
    Judgment,
    Look,
    Purpose,
    Reason,
    Side,
    pooled,
)
from oloproof_action.suite.policy import Policy


@dataclass(frozen=True)
class Tally:
    """How one side did on one case, under one criterion."""

    failed: int = 0
    observed: int = 0
    missing: tuple[Judgment, ...] = ()

    def worse_than(self, other: "Tally") -> bool:
        return self.failed * other.observed > other.failed * self.observed


@dataclass(frozen=True)
class CriticalCase:
    """A critical case that failed at least once, or could not be checked."""

    case_id: str
    decision: Decision
    reason: Reason
    criterion: str = ""
    base: Tally = Tally()
    head: Tally = Tally()
    missing: tuple[Judgment, ...] = ()  # those that keep it from being decided
    is_new: bool = False  # the change adds it, or makes it critical


@dataclass(frozen=True)
class CriticalFinding(Finding):
    cases: Sequence[CriticalCase] = ()  # the most severe first
    compared: bool = False  # with the base; otherwise any failure counts


def decide_critical_cases(samples: Samples, policy: Policy, stops: Sequence[Look]) -> CriticalFinding | None:
    """Give the rule the decision of its worst case. Without critical cases there is no such rule."""
    evidence = samples.evidence
    if not any(case.critical for case in evidence.measurements.cases):
        if policy.critical.ids or policy.critical.metadata:
            return CriticalFinding(CRITICAL_CASES, Decision.INSUFFICIENT_EVIDENCE, Reason.NO_ELIGIBLE_CASES)
        return None

    # A later look can bring a break to light, but it cannot take one back.
    worst: dict[str, CriticalCase] = {}
    first = evidence.measurements.looks[0]
    for case in _cases_of_note(samples, policy, sorted({first, *(stop.repeats for stop in stops)})):
        if case.decision.severity >= worst.get(case.case_id, case).decision.severity:
            worst[case.case_id] = case
    cases = sorted(worst.values(), key=lambda case: -case.decision.severity)
    compared = _compares(evidence, policy)
    if not cases:
        return CriticalFinding(CRITICAL_CASES, Decision.PASS, Reason.CRITICAL_CASES_HOLD, cases, compared)
    return CriticalFinding(CRITICAL_CASES, cases[0].decision, cases[0].reason, cases, compared)


def to_confirm(samples: Samples, policy: Policy) -> set[str]:
    """Return the ids of the critical cases that fail on the head and have no confirming repeats yet.

    That the base failed too clears no case: its stored answer may have been an unlucky one.
    """
    evidence = samples.evidence
    if not _compares(evidence, policy) or evidence.sides_identical:
        return set()
    suspects = set()
    for case_id, by_criterion in _judgments(samples, policy).items():
        for judgments in by_criterion:
            _, head = _tallies(judgments, policy)
            if head.failed and not _confirming(judgments):
                suspects.add(case_id)
    return suspects


def _confirming(judgments: Sequence[Judgment]) -> list[Judgment]:
    return [judgment for judgment in judgments if judgment.purpose is Purpose.CONFIRMATION]


def _compares(evidence: Evidence, policy: Policy) -> bool:
    return "base" in evidence.sides and policy.critical.when == "regressed"


def _judgments(samples: Samples, policy: Policy) -> dict[str, list[Sequence[Judgment]]]:
    """Return each critical case's judgments, under each pass/fail criterion that a rule names."""
    measured = samples.evidence.measurements
    names = {criterion.name for criterion in policy.ruled(measured.criteria) if criterion.pass_fail}
    by_case: dict[str, list[Sequence[Judgment]]] = {case.id: [] for case in measured.cases if case.critical}
    for (case_id, criterion), judgments in samples.judgments_of(by_case).items():
        if criterion in names and any(judgment.applies for judgment in judgments):
            by_case[case_id].append(judgments)
    return by_case


def _cases_of_note(samples: Samples, policy: Policy, looks: Sequence[int]) -> Iterator[CriticalCase]:
    evidence = samples.evidence
    compared = _compares(evidence, policy)
    new = {*evidence.suite_changes.added_cases, *evidence.suite_changes.newly_critical}
    for case_id, by_criterion in _judgments(samples, policy).items():
        if not by_criterion:
            yield CriticalCase(case_id, Decision.INSUFFICIENT_EVIDENCE, Reason.CRITICAL_CASE_UNJUDGED)
        for judgments, repeats in product(by_criterion, looks):
            if case := _decide_case(judgments, repeats, compared, case_id in new, policy):
                yield _if_trusted(case, evidence, policy)


def _decide_case(
    judgments: Sequence[Judgment], repeats: int, compared: bool, is_new: bool, policy: Policy
) -> CriticalCase | None:
    """Decide one case under one criterion at one look. None means that the head always passed it."""
    counted = list(pooled(judgments, range(repeats)))
    base, head = _tallies(counted, policy)
    fresh = counted  # where nothing can be confirmed, the repeats in hand decide
    if head.failed and _confirming(judgments):
        fresh = _confirming(judgments)
        base, head = _tallies([*counted, *fresh], policy)

    missing = head.missing
    if compared and head.failed:  # a head that always passes cannot be worse, whatever became of the base
        missing += base.missing

    if head.failed and not compared:
        decision, reason = Decision.FAIL, Reason.CRITICAL_CASE_FAILING
    elif _broke_every_time(*_tallies(fresh, policy)):
        decision, reason = Decision.FAIL, Reason.CRITICAL_CASE_REGRESSED
    elif head.failed and is_new:
        decision, reason = Decision.MANUAL_REVIEW, Reason.CRITICAL_CASE_NEW
    elif missing:
        decision, reason = Decision.INSUFFICIENT_EVIDENCE, Reason.CRITICAL_CASE_MISSING
    elif head.worse_than(base):
        decision, reason = Decision.MANUAL_REVIEW, Reason.CRITICAL_CASE_UNSTABLE
    elif head.failed:
        decision, reason = Decision.PASS, Reason.CRITICAL_CASES_HOLD
    else:
        return None
    return CriticalCase(
        judgments[0].case_id, decision, reason, judgments[0].criterion, base, head, missing, is_new
    )


def _broke_every_time(base: Tally, head: Tally) -> bool:
    if base.missing or head.missing or not base.observed:
        return False
    return base.failed == 0 and head.failed == head.observed


def _tallies(judgments: Sequence[Judgment], policy: Policy) -> tuple[Tally, Tally]:
    def tally(side: Side) -> Tally:
        own = [judgment for judgment in judgments if judgment.side == side]
        missing = tuple(judgment for judgment in own if judgment.score is None)
        failed = sum(judgment.score == _failing_score(judgment, policy) for judgment in own)
        return Tally(failed, len(own) - len(missing), missing)

    return tally("base"), tally("head")


def _failing_score(judgment: Judgment, policy: Policy) -> int:
    return 1 if policy.lower_is_better(judgment.criterion) else 0


def _if_trusted(case: CriticalCase, evidence: Evidence, policy: Policy) -> CriticalCase:
    """Turn a veto into a review if the grading behind it cannot be relied on."""
    if case.decision not in (Decision.FAIL, Decision.MANUAL_REVIEW):
        return case
    distrust = trust.distrust(case.criterion, evidence.measurements.criteria, policy)
    if distrust and distrust.overrides(case.decision):
        return replace(case, decision=Decision.MANUAL_REVIEW, reason=Reason.EVALUATOR_NOT_VALIDATED)
    return case
