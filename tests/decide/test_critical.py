"""`critical-cases`, case by case."""

import pytest

from oloproof_action.gather.draws import Allowance, next_draw
from oloproof_action.infer.inference import infer
from oloproof_action.records import Action, Criterion, Decision, Purpose, Reason, Subject, SuiteChanges
from support.drawn import (
    MARGIN,
    ONE_SYSTEM,
    concluded,
    evidence,
    findings,
    policy,
    repeats_in,
    verdict,
    with_criterion,
)

PASS, UNDECIDED, REVIEW, FAIL = Decision
TONE = MARGIN | {"id": "tone", "metric": "tone"}


def with_critical(text, **fields):
    repeats = repeats_in(text)
    sound = f"{'1' * repeats} {'1' * repeats}"
    return evidence([text, *[sound] * 9], lambda n: {"critical": n == 0}, **fields)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1 1", Reason.CRITICAL_CASES_HOLD),
        ("? 1", Reason.CRITICAL_CASES_HOLD),
        ("1/111 0/000", Reason.CRITICAL_CASE_REGRESSED),
        ("0/111 0/000", Reason.CRITICAL_CASE_REGRESSED),
        ("?/111 0/000", Reason.CRITICAL_CASE_REGRESSED),
        ("11/111 10/000", Reason.CRITICAL_CASE_REGRESSED),
        ("1/110 0/000", Reason.CRITICAL_CASE_UNSTABLE),
        ("1/111 0/001", Reason.CRITICAL_CASE_UNSTABLE),
        ("0/111 0/011", Reason.CRITICAL_CASE_UNSTABLE),
        ("0/000 0/000", Reason.CRITICAL_CASES_HOLD),
        ("1/110 0/111", Reason.CRITICAL_CASES_HOLD),
        ("1/11? 0/000", Reason.CRITICAL_CASE_MISSING),
        ("1/111 0/00?", Reason.CRITICAL_CASE_MISSING),
        ("1 ?", Reason.CRITICAL_CASE_MISSING),
        ("1 -", Reason.CRITICAL_CASE_MISSING),
        ("- -", Reason.CRITICAL_CASE_UNJUDGED),
        ("11 00", Reason.CRITICAL_CASE_REGRESSED),
        ("10 00", Reason.CRITICAL_CASE_UNSTABLE),
    ],
)
def test_fresh_repeats_decide_a_fail_and_all_repeats_decide_the_rest(text, reason):
    assert verdict(concluded(with_critical(text)), "critical-cases").reason is reason


@pytest.mark.parametrize("changes", [SuiteChanges(added_cases=["c0"]), SuiteChanges(newly_critical=["c0"])])
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0/000 0/000", Reason.CRITICAL_CASE_NEW),
        ("? 0", Reason.CRITICAL_CASE_NEW),
        ("1/111 0/000", Reason.CRITICAL_CASE_REGRESSED),
        ("0 1", Reason.CRITICAL_CASES_HOLD),
    ],
)
def test_a_new_critical_case_that_fails_needs_a_review(changes, text, reason):
    assert verdict(concluded(with_critical(text, suite_changes=changes)), "critical-cases").reason is reason


@pytest.mark.parametrize("when", ["regressed", "failing"])
def test_a_new_critical_case_that_fails_blocks_although_the_system_is_unchanged(when):
    given = with_critical("0 0", subject=ONE_SYSTEM, suite_changes=SuiteChanges(added_cases=["c0"]))
    assert verdict(concluded(given, critical={"when": when}), "critical-cases").action is Action.BLOCK


@pytest.mark.parametrize(
    ("text", "confirms"),
    [("1 0", True), ("0 0", True), ("0 1", False), ("1 ?", False), ("0/000 0/000", False)],
)
def test_any_critical_case_that_fails_on_the_head_is_confirmed_once(text, confirms):
    draw = next_draw(infer(with_critical(text)), policy(), Allowance())
    asked = draw and ([case.id for case in draw.cases], draw.repeats, draw.purpose)
    assert asked == ((["c0"], range(3), Purpose.CONFIRMATION) if confirms else None)


def test_nothing_is_confirmed_where_that_could_change_nothing():
    assert next_draw(infer(with_critical("0 0", subject=ONE_SYSTEM)), policy(), Allowance()) is None
    assert next_draw(infer(with_critical("1 0")), policy(critical={"when": "failing"}), Allowance()) is None


def test_confirming_repeats_enter_no_interval():
    confirmed, plain = (verdict(concluded(with_critical(text))) for text in ("1/000 0/111", "1 0"))
    assert confirmed.interval == plain.interval
    assert confirmed.interval.estimate == -0.1


def veto(texts, *rules, fields=None, **keys):
    given = evidence(texts, lambda n: {"critical": n > 0}, **(fields or {}))
    return findings(given, *rules, **keys)["critical-cases"]


@pytest.mark.parametrize(
    ("texts", "decision", "order"),
    [
        (["1 1", "0 0"], PASS, ["c2"]),
        (["0 0", "- -"], UNDECIDED, ["c2", "c1"]),
        (["1 ?", "1/111 0/001"], REVIEW, ["c2", "c1"]),
        (["1/111 0/001", "1 0", "1 ?"], FAIL, ["c2", "c1", "c3"]),
    ],
)
def test_the_worst_critical_case_decides_and_no_other_case_counts(texts, decision, order):
    decided = veto(["1 0", *texts])
    assert (decided.decision, [case.case_id for case in decided.cases]) == (decision, order)


@pytest.mark.parametrize(
    ("text", "decision"), [("0 0", FAIL), ("? 0", FAIL), ("0 1", PASS), ("0 ?", UNDECIDED)]
)
@pytest.mark.parametrize("keys", [{"critical": {"when": "failing"}}, {"fields": {"subject": Subject("run")}}])
def test_without_a_comparison_any_failure_vetoes(text, decision, keys):
    assert veto(["1 1", text], **keys).decision is decision


@pytest.mark.parametrize(("text", "decision"), [("0/000 1/111", FAIL), ("1 0", PASS)])
def test_where_lower_is_better_a_hit_is_the_failure(text, decision):
    rare = {"id": "rare", "metric": "label", "max": 0.2}
    assert veto(["0 0", text], rare, MARGIN | {"kind": "equivalence"}).decision is decision


@pytest.mark.parametrize(("text", "decision"), [("11 01", FAIL), ("11 10", REVIEW), ("10 11", PASS)])
def test_a_later_look_can_show_a_break_but_takes_none_back(text, decision):
    assert veto(["10 01", text], fields={"looks": (1, 2)}).decision is decision


@pytest.mark.parametrize(
    ("other", "rules", "decision"),
    [
        (Criterion("tone"), [MARGIN], PASS),
        (Criterion("tone"), [MARGIN, TONE], FAIL),
        (Criterion("tone", pass_fail=False), [MARGIN, TONE], PASS),
    ],
)
def test_only_a_pass_fail_criterion_that_a_rule_names_vetoes(other, rules, decision):
    given = with_criterion(evidence(["1 1"], lambda n: {"critical": True}), ["1 0"], other)
    assert findings(given, *rules)["critical-cases"].decision is decision


@pytest.mark.parametrize("choice", [{"ids": ["auht-*"]}, {"metadata": {"category": "privcy"}}])
def test_a_choice_that_matches_no_case_does_not_pass(choice):
    decided = veto(["1 1"], critical=choice)
    assert (decided.decision, decided.reason) == (UNDECIDED, Reason.NO_ELIGIBLE_CASES)


def test_one_that_already_failed_is_shown_and_does_not_block():
    decided = verdict(concluded(with_critical("0/000 0/000")), "critical-cases")
    assert (decided.action, len(decided.items)) == (Action.ALLOW, 1)
