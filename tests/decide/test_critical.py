"""`critical-cases`, case by case."""

import pytest

from oloproof_action.records import Action, Purpose, Reason, SuiteChanges
from oloproof_action.runs.draws import Allowance, next_draw
from support.drawn import ONE_SYSTEM, concluded, evidence, policy, verdict


def with_critical(text, **fields):
    repeats = len(text.split()[0].partition("/")[0])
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


def test_that_review_blocks_although_the_system_is_unchanged():
    given = with_critical("0 0", subject=ONE_SYSTEM, suite_changes=SuiteChanges(added_cases=["c0"]))
    assert verdict(concluded(given), "critical-cases").action is Action.BLOCK


@pytest.mark.parametrize(
    ("text", "confirms"),
    [("1 0", True), ("0 0", True), ("0 1", False), ("1 ?", False), ("0/000 0/000", False)],
)
def test_any_critical_case_that_fails_on_the_head_is_confirmed_once(text, confirms):
    draw = next_draw(with_critical(text), policy(), Allowance())
    asked = draw and ([case.id for case in draw.cases], draw.repeats, draw.purpose)
    assert asked == ((["c0"], range(3), Purpose.CONFIRMATION) if confirms else None)


def test_nothing_is_confirmed_where_that_could_change_nothing():
    assert next_draw(with_critical("0 0", subject=ONE_SYSTEM), policy(), Allowance()) is None
    assert next_draw(with_critical("1 0"), policy(critical={"when": "failing"}), Allowance()) is None


def test_confirming_repeats_enter_no_interval():
    confirmed, plain = (verdict(concluded(with_critical(text))) for text in ("1/000 0/111", "1 0"))
    assert confirmed.interval == plain.interval
    assert confirmed.interval.estimate == -0.1
