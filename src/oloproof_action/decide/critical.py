"""The built-in rule `critical-cases`: a better average never hides a broken critical case."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.decide import trust
from oloproof_action.decide.case_tests import CRITICAL_REPEATS, CaseTest
from oloproof_action.decide.findings import Finding
from oloproof_action.infer.case_scores import scores_by_case
from oloproof_action.records import CRITICAL_CASES, Decision, Evidence, Move, Reason, Tally
from oloproof_action.suite.policy import Policy

# The chance, shared among the critical cases, at which a fall that is not proven needs a review.
_SUSPECT = 0.1

_DECISIONS = {
    Reason.CRITICAL_CASE_REGRESSED: Decision.FAIL,
    Reason.CRITICAL_CASE_FAILING: Decision.FAIL,
    Reason.CRITICAL_CASE_CRASHES: Decision.MANUAL_REVIEW,
    Reason.CRITICAL_CASE_NEW: Decision.MANUAL_REVIEW,
    Reason.CRITICAL_CASE_UNSTABLE: Decision.MANUAL_REVIEW,
    Reason.EVALUATOR_NOT_VALIDATED: Decision.MANUAL_REVIEW,
    Reason.CRITICAL_CASE_MISSING: Decision.INSUFFICIENT_EVIDENCE,
    Reason.CRITICAL_CASE_UNJUDGED: Decision.INSUFFICIENT_EVIDENCE,
    Reason.CRITICAL_CASE_UNCHECKED: Decision.INSUFFICIENT_EVIDENCE,
    Reason.CRITICAL_CASES_HOLD: Decision.PASS,
}


class CriticalCase(Struct, frozen=True):
    """A critical case that failed at least once, or could not be checked."""

    case_id: str
    reason: Reason
    criterion: str = ""
    base: Tally = Tally()
    head: Tally = Tally()
    is_new: bool = False  # the change adds it, or makes it critical

    @property
    def decision(self) -> Decision:
        return _DECISIONS[self.reason]


class CriticalFinding(Finding, frozen=True):
    cases: Sequence[CriticalCase] = ()  # the most severe first
    compared: bool = False  # with the base; otherwise the head's failures count by themselves


def decide_critical_cases(
    tests: Sequence[CaseTest], evidence: Evidence, policy: Policy, repeats: int
) -> CriticalFinding | None:
    """Return the rule with the decision of its worst case, or None if the suite has no critical cases.

    `repeats` is how many the policy's rules read.
    """
    critical = [case.id for case in evidence.measurements.cases if case.critical]
    if not critical:
        if policy.critical.ids or policy.critical.metadata:
            return CriticalFinding(CRITICAL_CASES, Decision.INSUFFICIENT_EVIDENCE, Reason.NO_ELIGIBLE_CASES)
        return None

    compared = "base" in evidence.sides and policy.critical.when == "regressed"
    if compared:
        tests = [test for test in tests if test.is_critical]
    else:
        tests = _untested(evidence, policy)
    judged = {test.case.id for test in tests}
    noted = [CriticalCase(id, Reason.CRITICAL_CASE_UNJUDGED) for id in critical if id not in judged]
    for test in tests:
        if policy.critical.when == "failing":
            test = replace(test, scores=test.scores.first(repeats))
            reason = _without_tolerance(test)
        elif compared:
            reason = _against_the_base(test, evidence, _SUSPECT / len(critical))
        else:
            reason = _on_the_head_alone(test, evidence, Reason.CRITICAL_CASE_FAILING)
        base = test.scores.tally("base")
        head = test.scores.tally("head")
        if reason or head.failed:
            reason = _if_trusted(reason or Reason.CRITICAL_CASES_HOLD, test, evidence, policy)
            is_new = _is_new(test, evidence)
            noted.append(CriticalCase(test.case.id, reason, test.criterion.name, base, head, is_new))

    cases = _worst_of_each(noted)
    reason = cases[0].reason if cases else Reason.CRITICAL_CASES_HOLD
    return CriticalFinding(CRITICAL_CASES, _DECISIONS[reason], reason, cases, compared)


def _worst_of_each(noted: Sequence[CriticalCase]) -> list[CriticalCase]:
    """Return each case once, under the criterion on which it fares worst. The worst case comes first."""
    reasons = list(_DECISIONS)
    worst: dict[str, CriticalCase] = {}
    for case in sorted(noted, key=lambda case: reasons.index(case.reason)):
        worst.setdefault(case.case_id, case)
    return list(worst.values())


def short_of_repeats(evidence: Evidence, policy: Policy, every_one: bool) -> set[str]:
    """Return the critical cases that should have more repeats on the head, before any is compared.

    Without `every_one`, return only the cases that have failed and are judged without a base.
    """
    if not evidence.capabilities.single_cases or policy.critical.when == "failing":
        return set()
    short = set()
    for test in _untested(evidence, policy):
        is_alone = "base" not in evidence.sides or _is_new(test, evidence)
        is_needed = every_one or (is_alone and test.scores.tally("head").failed)
        if is_needed and len(test.scores.head) < CRITICAL_REPEATS:
            short.add(test.case.id)
    return short


def _untested(evidence: Evidence, policy: Policy) -> list[CaseTest]:
    """Return each critical case with its scores, under each criterion that counts for critical cases."""
    measured = evidence.measurements
    critical = {case.id: case for case in measured.cases if case.critical}
    if not critical:
        return []
    of_critical = measured.of_cases(critical.keys())
    tests = []
    for criterion in policy.for_critical_cases(measured.criteria):
        by_case = scores_by_case(of_critical, criterion, policy.lower_is_better(criterion.name))
        for case_id, scores in by_case.items():
            tests.append(CaseTest(critical[case_id], scores, is_critical=True))
    return tests


def _against_the_base(test: CaseTest, evidence: Evidence, suspect: float) -> Reason | None:
    """Return what speaks against a critical case. A fall with a chance of at most `suspect` does."""
    scores = test.scores
    if test.move is Move.BROKE:
        return Reason.CRITICAL_CASE_REGRESSED
    if test.move is Move.CRASHES:
        return Reason.CRITICAL_CASE_CRASHES
    if test.is_due:
        return Reason.CRITICAL_CASE_UNCHECKED
    if _is_new(test, evidence) and (reason := _on_the_head_alone(test, evidence, Reason.CRITICAL_CASE_NEW)):
        return reason
    # A source that cannot repeat it alone leaves too few repeats to tell this from a break.
    if test.wanted and scores.fell_every_time:
        return Reason.CRITICAL_CASE_UNSTABLE
    if test.chance <= suspect:
        rests_on_gaps = scores.has_gaps and scores.first(scores.repeats).chance_at_most() > suspect
        return Reason.CRITICAL_CASE_MISSING if rests_on_gaps else Reason.CRITICAL_CASE_UNSTABLE
    if test.move is Move.UNCHECKED or not scores.tally("head").scored:
        return Reason.CRITICAL_CASE_MISSING
    return None


def _on_the_head_alone(test: CaseTest, evidence: Evidence, if_it_fails: Reason) -> Reason | None:
    """Return what speaks against a case that has no base to excuse it. It must fail more often than not."""
    head = test.scores.tally("head")
    if head.failed and evidence.capabilities.single_cases and head.repeats < CRITICAL_REPEATS:
        return Reason.CRITICAL_CASE_UNCHECKED
    if 2 * head.failed > head.repeats:
        return if_it_fails
    if 2 * head.passed < head.repeats:
        return Reason.CRITICAL_CASE_MISSING
    return None


def _without_tolerance(test: CaseTest) -> Reason | None:
    head = test.scores.tally("head")
    if head.failed:
        return Reason.CRITICAL_CASE_FAILING
    return Reason.CRITICAL_CASE_MISSING if head.scored < head.repeats else None


def _is_new(test: CaseTest, evidence: Evidence) -> bool:
    changes = evidence.suite_changes
    return test.case.id in changes.added_cases or test.case.id in changes.newly_critical


def _if_trusted(reason: Reason, test: CaseTest, evidence: Evidence, policy: Policy) -> Reason:
    """Turn a veto into a review if the grading behind it cannot be relied on."""
    decision = _DECISIONS[reason]
    if decision not in (Decision.FAIL, Decision.MANUAL_REVIEW):
        return reason
    distrust = trust.distrust(test.criterion.name, evidence.measurements.criteria, policy)
    if distrust and distrust.overrides(decision):
        return Reason.EVALUATOR_NOT_VALIDATED
    return reason
