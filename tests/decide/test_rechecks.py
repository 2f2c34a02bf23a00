"""Telling a break from a flip, and what `broken-cases` makes of it."""

from dataclasses import replace

import pytest

from oloproof_action.decide.rechecks import rounds_needed
from oloproof_action.explain.steps import next_step
from oloproof_action.gather.draws import Allowance
from oloproof_action.records import (
    Breaks,
    Criterion,
    Decision,
    Execution,
    Failure,
    Origin,
    Purpose,
    Reason,
    Subject,
)
from support.drawn import (
    LABEL,
    MARGIN,
    concluded,
    evidence,
    findings,
    policy,
    repeats_in,
    verdict,
    with_criterion,
)
from support.scripted import Scripted, breaking, flipping

PASS, UNDECIDED, REVIEW, FAIL = Decision
TONE = MARGIN | {"id": "tone", "metric": "tone"}
STARS = Criterion("label", (1, 5), pass_fail=False)


def ids(*numbers):
    return tuple(f"c{n}" for n in numbers)


@pytest.mark.parametrize(("candidates", "rounds"), [(1, 4), (2, 5), (6, 5), (7, 6), (23, 6), (24, 7)])
def test_more_cases_to_recheck_need_more_rounds(candidates, rounds):
    assert rounds_needed(candidates, 0.025) == rounds


def test_a_break_is_confirmed_and_a_flip_is_dropped_after_one_round():
    source = Scripted(400, lambda *answer: breaking(1)(*answer) * flipping(2)(*answer))
    result = source.decide()
    assert result.breaks == Breaks(confirmed=ids(1), came_back=ids(2))
    assert (result.metrics["label"].regressed, result.metrics["label"].confirmed) == (ids(1, 2), ids(1))
    assert source.recheck_calls == 10 + 2
    assert (result.decision, [rule.id for rule in result.rules]) == (PASS, ["rule"])
    assert verdict(result).interval == verdict(Scripted(400, breaking(1, 2)).decide(confirm_calls=0)).interval


def test_a_case_that_the_repeats_in_hand_bring_back_costs_no_recheck():
    source = Scripted(50, flipping(0))
    assert source.decide(MARGIN | {"over": "suite"}).breaks == Breaks(came_back=ids(0))
    assert source.recheck_calls == 0


@pytest.mark.parametrize(("calls", "finished"), [(9, 0), (10, 1), (29, 2), (30, 3)])
def test_the_allowance_finishes_the_first_cases_and_begins_no_other(calls, finished):
    source = Scripted(400, breaking(5, 6, 7))
    broken = ids(5, 6, 7)
    assert source.decide(confirm_calls=calls).breaks == Breaks(broken[:finished], (), broken[finished:])
    assert source.recheck_calls == 10 * finished


def test_the_calls_that_a_flip_leaves_go_to_the_next_case():
    source = Scripted(400, lambda *answer: flipping(0)(*answer) * breaking(1)(*answer))
    assert source.decide(confirm_calls=12).breaks == Breaks(ids(1), ids(0))


def test_a_critical_case_has_its_own_repeats_outside_the_allowance():
    source = Scripted(400, breaking(0), lambda n: {"critical": n == 0})
    assert (source.decide().breaks.confirmed, source.recheck_calls) == (ids(0), 0)


@pytest.mark.parametrize(("repeats", "breaks"), [(6, Breaks(unchecked=ids(0))), (7, Breaks(ids(0)))])
def test_without_rechecks_only_many_repeats_in_hand_confirm(repeats, breaks):
    passes, fails = "1" * repeats, "0" * repeats
    assert concluded(evidence([f"{passes} {fails}"] + [f"{passes} {passes}"] * 49)).breaks == breaks


def lost_in_recheck(side, n, purpose, repeat):
    return None if purpose is Purpose.RECHECK else breaking(0)(side, n, purpose, repeat)


def never_answered(side, n, purpose, repeat):
    return None if (side, n) == ("head", 0) else 1.0


@pytest.mark.parametrize(
    ("setting", "scores", "calls", "decision", "reason"),
    [
        ("fail", breaking(0), 120, FAIL, Reason.CONFIRMED_BREAKS),
        ("review", breaking(0), 120, REVIEW, Reason.CONFIRMED_BREAKS),
        ("fail", flipping(0), 120, PASS, Reason.NO_CONFIRMED_BREAKS),
        ("fail", breaking(0), 7, UNDECIDED, Reason.BREAKS_UNCHECKED),
        ("review", lost_in_recheck, 120, UNDECIDED, Reason.BREAKS_UNCHECKED),
        ("review", never_answered, 120, UNDECIDED, Reason.BREAKS_UNCHECKED),
    ],
)
def test_broken_cases_applies_the_setting(setting, scores, calls, decision, reason):
    result = Scripted(400, scores).decide(confirmed_breaks=setting, confirm_calls=calls)
    assert (verdict(result, "broken-cases").reason, result.decision) == (reason, decision)


@pytest.mark.parametrize(
    ("size", "scores", "collapsed"),
    [
        (8, breaking(*range(8)), True),
        (12, breaking(*range(6)), True),
        (13, breaking(*range(6)), False),
        (3, breaking(*range(3)), False),
        (8, flipping(*range(8)), False),
    ],
)
def test_a_collapsed_slice_needs_a_review_under_any_setting(size, scores, collapsed):
    result = Scripted(
        600, scores, lambda n: {"metadata": {"category": "refunds" if n < size else n % 3}}
    ).decide()
    assert verdict(result).decision is PASS
    assert [rule.reason for rule in result.blocking] == [Reason.SLICE_COLLAPSED] * collapsed


KEY_ERROR, OWN_ERROR = Failure("KeyError", permanent=True), Failure("RuntimeError", "no handler")


def crashing(given, failure):
    """The same evidence, in which each missing answer is a call that ended in this failure."""
    executions = [
        Execution(each.side, each.case_id, each.repeat, failure=each.failure and failure)
        for each in given.measurements.judgments
    ]
    return replace(given, measurements=replace(given.measurements, executions=executions))


@pytest.mark.parametrize(
    ("inside", "failure", "collapsed"),
    [
        (["1 ?"] * 8, KEY_ERROR, 8),
        (["1 ?"] * 8, OWN_ERROR, 8),
        (["1 ?"] * 3 + ["1 0"] * 3, KEY_ERROR, 6),
        (["11 0?"] * 8, KEY_ERROR, 8),
        (["1 ?"] * 3, KEY_ERROR, 0),
        (["1 ?"] * 8, Failure("RateLimitError", origin=Origin.PROVIDER), 0),
        (["1 ?"] * 8, Failure("RuntimeError", "no handler for intent 'quota'"), 8),
        (["11 1?"] * 8, KEY_ERROR, 0),
        (["? ?"] * 8, KEY_ERROR, 0),
        (["1 ?"] * 4 + ["? 1"] * 4, KEY_ERROR, 0),
    ],
)
def test_a_slice_that_the_head_now_crashes_on_has_collapsed(inside, failure, collapsed):
    best = "1" * repeats_in(inside[0])
    given = evidence(inside + [f"{best} {best}"] * 200, first(len(inside)))
    decided = findings(crashing(given, failure)).get("broken-cases")
    assert (tuple(decided.cases) if decided else ()) == ids(*range(collapsed))


def test_a_crash_does_not_collapse_a_criterion_that_other_repeats_pass():
    given = evidence(["111 11?"] * 8 + ["111 111"] * 200, first(8))
    given = with_criterion(given, ["000 00?"] * 8 + ["111 111"] * 200, Criterion("tone"))
    assert "broken-cases" not in findings(crashing(given, KEY_ERROR), MARGIN, TONE)


def test_half_of_next_to_nothing_is_no_fall():
    percent = Criterion("label", (0, 100), pass_fail=False)
    assert broken_cases(["4 1"] * 8 + ["9 9"] * 60, case=first(8), criterion=percent) is None


def test_a_policy_may_not_take_the_id_of_the_built_in_rule():
    with pytest.raises(ValueError, match="built-in rule: choose another id"):
        policy(MARGIN | {"id": "broken-cases"})


def test_critical_cases_that_flip_once_collapse_no_slice():
    source = Scripted(600, flipping(*range(8)), lambda n: {"critical": n < 8, **first(8)(n)})
    assert Reason.SLICE_COLLAPSED not in [rule.reason for rule in source.decide().rules]


def test_the_errors_of_a_rerun_take_back_no_collapse():
    texts = ["11 ??"] * 5 + ["1? 11"] * 5 + ["11 11"] * 200
    given = crashing(evidence(texts, first(10), looks=(1, 2)), KEY_ERROR)
    decided = findings(given, MARGIN | {"margin": 0.01}, reruns={"repeats": 1})["broken-cases"]
    assert (decided.reason, tuple(decided.cases)) == (Reason.SLICE_COLLAPSED, ids(*range(5)))


@pytest.mark.parametrize(
    ("moved", "worse", "run_began", "drifted"),
    [(10, 10, 1.0, True), (8, 10, 1.0, True), (7, 10, 1.0, False), (9, 9, 1.0, False), (10, 10, 0.0, False)],
)
def test_a_stored_base_that_now_fails_too_is_drift(moved, worse, run_began, drifted):
    def scores(side, n, purpose, repeat):
        if side == "head":
            return float(n >= worse)
        return float(purpose is Purpose.LOOK or n >= moved)

    result = Scripted(40, scores, created_at=run_began).decide()
    assert (result.decision, result.breaks.drifted) == (FAIL, drifted)
    assert ("--fresh" in next_step(result, on_github=False)[0]) == drifted


@pytest.mark.parametrize(("over", "calls"), [("traffic", 80), ("suite", 640)])
def test_the_price_of_starting_afresh_after_drift_covers_every_planned_look(over, calls):
    def scores(side, n, purpose, repeat):
        return float(n >= 20 or (side, purpose) == ("base", Purpose.LOOK))

    step, caveat = next_step(Scripted(40, scores).decide(MARGIN | {"over": over}), on_github=False)
    assert f"(up to {calls} calls)" in step
    assert "approval" in caveat


def broken_cases(texts, *rules, case=lambda n: {}, criterion=LABEL, **keys):
    given = evidence(texts, case, criterion, can_recheck=True)
    return findings(given, *rules, **keys).get("broken-cases")


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("1+1111 0+0000", FAIL),
        ("1+111 0+000", UNDECIDED),
        ("1+1111 0+0001", PASS),
        ("1+1110 0+0000", PASS),
        ("1+111? 0+0000", UNDECIDED),
        ("1/111 0/000", FAIL),
        ("1/11? 0/000", UNDECIDED),
        ("1/111 0/001", PASS),
        ("11/111 10/000", FAIL),
        ("11 10", PASS),
        # What is missing keeps the rule open, unless the other repeats rule a break out.
        ("? 0", UNDECIDED),
        ("? ?", UNDECIDED),
        ("11 0?", UNDECIDED),
        ("1? 00", UNDECIDED),
        ("? 1", PASS),
        ("0 ?", PASS),
        ("11 1?", PASS),
        ("0? 00", PASS),
        ("- -", PASS),
    ],
)
@pytest.mark.parametrize("direction", ["min", "max"])
def test_a_case_broke_if_every_fresh_score_is_there_and_worse(text, decision, direction):
    texts = [text, " ".join(["1" * repeats_in(text)] * 2)]
    if direction == "max":
        texts = [each.translate(str.maketrans("01", "10")) for each in texts]
    decided = broken_cases(texts, MARGIN | {"direction": direction}, confirmed_breaks="fail")
    assert (decided.decision, list(decided.cases)) == (decision, ["c0"] * (decision is not PASS))


@pytest.mark.parametrize(("text", "decision"), [("5+4545 3+3333", FAIL), ("5+4545 3+3433", PASS)])
def test_a_graded_case_broke_if_its_best_on_the_head_is_below_its_worst_on_the_base(text, decision):
    assert broken_cases([text], criterion=STARS, confirmed_breaks="fail").decision is decision


@pytest.mark.parametrize(("other", "decision"), [("1+1 0+1", UNDECIDED), ("1/111 0/001", FAIL)])
def test_every_case_that_was_rechecked_raises_the_rounds_needed(other, decision):
    assert broken_cases(["1+1111 0+0000", other], confirmed_breaks="fail").decision is decision


@pytest.mark.parametrize(
    ("inside", "criterion", "broken"),
    [
        (["1 0"] * 5, LABEL, 5),
        (["1 0"] * 4 + ["1+1 0+1"] * 4, LABEL, 4),
        (["1 0"] * 4 + ["1+1 0+1"] * 5, LABEL, 0),
        (["1 0"] * 3 + ["1+1 0+1"] * 3, LABEL, 0),
        (["1 0"] * 5 + ["0 0", "? 0"] * 6, LABEL, 5),
        (["1111 0000"] * 3 + ["1101 0000"] * 5, LABEL, 8),
        (["1111 0000"] * 3 + ["1100 0000"] * 5, LABEL, 0),
        (["1+110 0+000"] * 5, LABEL, 5),
        (["1+110 0+001"] * 5, LABEL, 0),
        (["1+0 0+0"] * 5, LABEL, 0),
        (["1 0"] * 8, Criterion("label", judge=True), 0),
        (["5 1"] * 5, STARS, 5),
        (["5 2"] * 8, STARS, 8),
        (["5 3"] * 8, STARS, 0),
        (["3 2"] * 8, STARS, 0),
        (["54 22"] * 8, STARS, 8),
        (["5+552 2+222"] * 8, STARS, 8),
        (["5+555 2+444"] * 8, STARS, 0),
        (["55 23"] * 8, STARS, 0),
    ],
)
@pytest.mark.parametrize("direction", ["min", "max"])
def test_a_slice_collapses_when_four_and_half_of_what_passed_lost_most_of_their_score(
    inside, criterion, broken, direction
):
    best = ("5" if criterion is STARS else "1") * repeats_in(inside[0])
    texts = inside + [f"{best} {best}"] * 60
    if direction == "max":
        mirror = str.maketrans("1245", "5421") if criterion is STARS else str.maketrans("01", "10")
        texts = [text.translate(mirror) for text in texts]
    decided = broken_cases(
        texts, MARGIN | {"direction": direction}, case=first(len(inside)), criterion=criterion
    )
    expected = (REVIEW, Reason.SLICE_COLLAPSED, ids(*range(broken))) if broken else None
    assert (decided and (decided.decision, decided.reason, tuple(decided.cases))) == expected


def test_with_no_base_nothing_can_have_broken():
    assert "broken-cases" not in findings(evidence(["1 ?"], subject=Subject("run")), confirmed_breaks="fail")


def test_a_rerun_takes_back_no_confirmed_break():
    def scores(side, n, purpose, repeat):
        lucky = purpose is Purpose.LOOK and repeat == 2
        return float(side == "base" or n > 0 or lucky)

    source = Scripted(50, scores)
    result = source.decide(allowance=Allowance(reruns=1), confirmed_breaks="fail")
    assert source.looks == [1, 4]
    assert verdict(result, "broken-cases").decision is FAIL


def test_a_rerun_takes_back_no_critical_case_that_a_later_look_found():
    def scores(side, n, purpose, repeat):
        unlucky = purpose is Purpose.LOOK and (side, repeat) in (("head", 5), ("base", 12))
        return float(not unlucky) if n == 0 else breaking(1, 2)(side, n, purpose, repeat)

    source = Scripted(50, scores, lambda n: {"critical": n == 0})
    result = source.decide(MARGIN | {"over": "suite"}, allowance=Allowance(reruns=1))
    assert source.looks[-1] == 16
    assert verdict(result, "critical-cases").decision is REVIEW


@pytest.mark.parametrize(
    ("setting", "texts", "decision"),
    [
        ("review", ["11+1111 01+0000"], REVIEW),
        ("fail", ["11+1111 01+0000", "11 10"], FAIL),
        ("fail", ["11+1111 01+0000", "11 ??"], FAIL),
        ("fail", ["11+1 01+0"], PASS),
    ],
)
def test_a_break_that_the_first_run_confirmed_stands_and_one_that_it_left_open_may_come_back(
    setting, texts, decision
):
    given = evidence([*texts, "11 11"], looks=(1, 2), can_recheck=True)
    assert findings(given, confirmed_breaks=setting)["broken-cases"].decision is decision


def test_a_missing_answer_under_any_criterion_keeps_the_rule_open():
    given = with_criterion(evidence(["? 0", "1 1"]), ["1 1", "1 1"], Criterion("tone"))
    assert findings(given, MARGIN, TONE, confirmed_breaks="fail")["broken-cases"].decision is UNDECIDED


def first(size):
    """Put the first so many cases in one slice, and the rest in another."""
    return lambda n: {"metadata": {"category": n < size}}


def test_four_broken_cases_in_all_are_enough_for_a_collapse():
    [collapse] = broken_cases(["1+1 0+0"] * 4 + ["1+1 0+1"] + ["1 1"] * 60, case=first(5)).collapses
    assert (collapse.criterion, collapse.broken, collapse.passed_on_base) == (
        "label",
        list(ids(0, 1, 2, 3)),
        5,
    )


def test_breaks_outside_a_slice_do_not_count_toward_its_collapse():
    texts = ["1 0"] * 3 + ["1+1 0+1"] * 3 + ["1 0"] + ["1 1"] * 60
    assert broken_cases(texts, case=first(6)) is None


def test_a_pairwise_loss_is_never_confirmed_and_collapses_no_slice():
    preferred = Criterion("label", pass_fail=False, pairwise=True)
    texts = ["1+111111 0+000000"] * 8 + ["1 1"] * 60
    decided = broken_cases(texts, case=first(8), criterion=preferred, confirmed_breaks="fail")
    assert decided.reason is Reason.BREAKS_UNCHECKED


def test_a_chance_of_exactly_alpha_is_small_enough():
    assert rounds_needed(1, 1 / 20) == 3


def test_rounds_beyond_those_needed_take_no_break_back():
    assert broken_cases(["1+11111 0+00001"], confirmed_breaks="fail").decision is FAIL


def test_without_rechecks_a_case_that_came_back_is_not_confirmed_by_many_repeats():
    assert concluded(evidence(["11111111 00000001"])).breaks == Breaks(came_back=ids(0))


def test_a_criterion_without_a_range_does_not_hide_anothers_collapse():
    texts = ["1 0"] * 8 + ["1 1"] * 60
    given = with_criterion(evidence(texts, first(8), Criterion("tone", None, pass_fail=False)), texts, LABEL)
    [collapse] = findings(given, TONE, MARGIN)["broken-cases"].collapses
    assert collapse.criterion == "label"
