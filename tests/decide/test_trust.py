"""Whose scores may decide."""

import pytest
from msgspec.structs import replace

from oloproof_action.decide.trust import Flaw, flaw
from oloproof_action.infer.agreement import agreement, failures_caught
from oloproof_action.records import Criterion, Decision, Move, Reason, Refusal, Validation
from support.drawn import MARGIN, concluded, evidence, finding, findings, policy, with_criterion

PASS, UNDECIDED, REVIEW, FAIL = Decision
SOUND = Validation(labels=60, agreed=58, bias=0, failures=20, caught=19)
UNVALIDATED = Criterion("label", judge=True)
PASSING, FAILING = ["1 1"] * 72, ["1 0"] * 6


def refused(reason):
    return Criterion("label", refusal=Refusal(reason, "The importer's words."))


@pytest.mark.parametrize(
    ("measured", "expected"),
    [
        ({}, None),
        ({"blind": True}, Flaw.BLIND),
        ({"bias": 0.35}, None),
        ({"bias": -0.35}, None),
        ({"bias": 0.36}, Flaw.BIAS),
        ({"bias": -0.36}, Flaw.BIAS),
        ({"labels": 11, "agreed": 11}, None),
        ({"labels": 10, "agreed": 10}, Flaw.AGREEMENT),
        ({"agreed": 0}, Flaw.AGREEMENT),
        ({"failures": 6, "caught": 6}, None),
        ({"failures": 5, "caught": 5}, Flaw.FAILURES_CAUGHT),
        ({"failures": 15, "caught": 0}, Flaw.FAILURES_CAUGHT),
        ({"failures": 0, "caught": 0}, Flaw.FAILURES_CAUGHT),
        ({"failures": None, "caught": 0}, None),
    ],
)
def test_a_judge_on_and_beside_each_default_bar(measured, expected):
    assert flaw(replace(SOUND, **measured), policy()) is expected


def test_a_lower_bound_that_is_exactly_the_policys_minimum_clears_it():
    exact = policy(
        minimum_evaluator_agreement=agreement(SOUND, 0.025).lower,
        minimum_failures_caught=failures_caught(SOUND, 0.025).lower,
    )
    assert flaw(SOUND, exact) is None


def test_a_policy_may_ask_for_no_failures_caught():
    catches_none = replace(SOUND, caught=0)
    assert flaw(catches_none, policy(minimum_failures_caught=0)) is None


@pytest.mark.parametrize(
    ("criterion", "texts", "decision", "reason"),
    [
        (UNVALIDATED, PASSING, REVIEW, Reason.EVALUATOR_NOT_VALIDATED),
        (UNVALIDATED, FAILING, REVIEW, Reason.EVALUATOR_NOT_VALIDATED),
        (replace(UNVALIDATED, validation=SOUND), PASSING, PASS, Reason.LOWER_BOUND_ABOVE_MARGIN),
        (refused(Reason.JUDGES_DIFFER), FAILING, REVIEW, Reason.JUDGES_DIFFER),
        (refused(Reason.TOOL_STOPPED_EARLY), PASSING, REVIEW, Reason.TOOL_STOPPED_EARLY),
        (refused(Reason.TOOL_STOPPED_EARLY), FAILING, FAIL, Reason.UPPER_BOUND_BELOW_MARGIN),
        (replace(refused(Reason.SCALES_DIFFER), range=(0, 0.01)), PASSING, REVIEW, Reason.SCALES_DIFFER),
    ],
)
def test_scores_that_cannot_be_relied_on_decide_nothing(criterion, texts, decision, reason):
    decided = finding(evidence(texts, criterion=criterion), MARGIN)
    assert (decided.decision, decided.reason) == (decision, reason)
    assert decided.distrusted == (criterion if decision is REVIEW else None)


def test_a_policy_may_let_an_unvalidated_judge_decide():
    given = evidence(PASSING, criterion=UNVALIDATED)
    assert finding(given, MARGIN, require_validated_evaluators=False).decision is PASS


@pytest.mark.parametrize(("parts", "decision"), [(["plain", "tone"], REVIEW), (["plain"], PASS)])
def test_a_combined_criterion_is_trusted_only_if_each_part_is(parts, decision):
    given = evidence(PASSING, criterion=Criterion("label", parts=parts))
    given = with_criterion(given, PASSING, Criterion("plain"))
    given = with_criterion(given, PASSING, Criterion("tone", judge=True))
    assert finding(given, MARGIN).decision is decision


@pytest.mark.parametrize(
    ("criterion", "text", "decision", "reason"),
    [
        (UNVALIDATED, "11111111 00000000", REVIEW, Reason.EVALUATOR_NOT_VALIDATED),
        (UNVALIDATED, "11111111 00001111", REVIEW, Reason.EVALUATOR_NOT_VALIDATED),
        (UNVALIDATED, "00000000 00000000", PASS, Reason.CRITICAL_CASES_HOLD),
        (refused(Reason.TOOL_STOPPED_EARLY), "11111111 00000000", FAIL, Reason.CRITICAL_CASE_REGRESSED),
    ],
)
def test_a_veto_that_cannot_be_relied_on_is_a_review(criterion, text, decision, reason):
    veto = findings(evidence([text], lambda n: {"critical": True}, criterion))["critical-cases"]
    assert (veto.decision, veto.reason) == (decision, reason)


def test_an_unvalidated_judge_confirms_no_break_of_a_critical_case():
    given = evidence(["11111111 00000000"], lambda n: {"critical": True}, UNVALIDATED, single_cases=True)
    assert concluded(given, confirmed_breaks="fail").breaks.ids(Move.BROKE) == []


@pytest.mark.parametrize(
    ("texts", "decision"), [(PASSING, REVIEW), (PASSING[1:], UNDECIDED), (FAILING, FAIL)]
)
def test_edited_tests_put_only_a_pass_in_doubt(texts, decision):
    assert finding(evidence(texts, criterion=refused(Reason.SUITE_CHANGED)), MARGIN).decision is decision


@pytest.mark.parametrize(
    ("contradicted", "agreed", "decision"), [(2, 2, PASS), (3, 2, REVIEW), (1, 0, REVIEW), (0, 0, PASS)]
)
def test_a_pairwise_judge_is_distrusted_if_most_of_its_orders_contradict(contradicted, agreed, decision):
    given = evidence(PASSING, criterion=Criterion("label", pass_fail=False, pairwise=True))
    orders = dict(enumerate([True] * contradicted + [False] * agreed))
    judgments = [
        replace(each, orders_contradict=orders.get(n)) for n, each in enumerate(given.measurements.judgments)
    ]
    given = replace(given, measurements=replace(given.measurements, judgments=judgments))
    decided = finding(with_criterion(given, PASSING, Criterion("plain")), MARGIN)
    assert decided.decision is decision
    assert (decided.reason is Reason.JUDGE_CONTRADICTS_ITSELF) == (decision is REVIEW)
