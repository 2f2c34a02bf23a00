"""The built-in rule `broken-cases`: a slice that collapsed, and whatever `confirmed_breaks` asks for."""

from collections.abc import Sequence
from itertools import chain

from oloproof_action.decide.case_tests import CaseTest, case_ids, is_testable
from oloproof_action.decide.collapses import Collapse, find_collapses
from oloproof_action.decide.findings import Finding
from oloproof_action.infer.inference import Samples
from oloproof_action.records import BROKEN_CASES, Decision, Move, Reason
from oloproof_action.suite.policy import Policy


class BrokenCasesFinding(Finding, frozen=True):
    cases: Sequence[str] = ()  # the ids behind the reason
    collapses: Sequence[Collapse] = ()


def decide_broken_cases(
    tests: Sequence[CaseTest], samples: Samples, policy: Policy
) -> BrokenCasesFinding | None:
    """Decide on the cases that broke. Under `show` there is no such rule unless a slice collapsed."""
    evidence = samples.evidence
    ruled = policy.ruled(evidence.measurements.criteria)
    testable = [criterion for criterion in ruled if is_testable(criterion, evidence, policy)]
    if "base" not in evidence.sides or not testable:
        return None
    tests = [test for test in tests if test.criterion in testable]

    broken = case_ids(tests, Move.BROKE)
    if broken and policy.on_breaks == "fail":
        return BrokenCasesFinding(BROKEN_CASES, Decision.FAIL, Reason.CONFIRMED_BREAKS, broken)
    if collapses := find_collapses(tests, samples, policy):
        collapsed = chain.from_iterable(collapse.broken for collapse in collapses)
        cases = list(dict.fromkeys(collapsed))
        reason = Reason.SLICE_COLLAPSED
        return BrokenCasesFinding(BROKEN_CASES, Decision.MANUAL_REVIEW, reason, cases, collapses)
    if policy.on_breaks == "show":
        return None
    if cases := case_ids(tests, Move.BROKE, Move.CRASHES):
        reason = Reason.CONFIRMED_BREAKS if broken else Reason.CASES_CRASH
        return BrokenCasesFinding(BROKEN_CASES, Decision.MANUAL_REVIEW, reason, cases)
    if cases := case_ids(tests, Move.UNCHECKED):
        return BrokenCasesFinding(
            BROKEN_CASES, Decision.INSUFFICIENT_EVIDENCE, Reason.BREAKS_UNCHECKED, cases
        )
    return BrokenCasesFinding(BROKEN_CASES, Decision.PASS, Reason.NO_CONFIRMED_BREAKS)
