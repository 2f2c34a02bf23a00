"""Telling a broken case from chance, and what `broken-cases` makes of it."""

import pytest
from msgspec.structs import replace

from oloproof_action.decide.case_tests import examine_cases
from oloproof_action.gather.draws import Allowance
from oloproof_action.infer.inference import infer
from oloproof_action.records import Criterion, Decision, Move, Reason, Refusal, Subject, Tally
from support.drawn import LABEL, MARGIN, concluded, evidence, findings, policy, verdict, with_criterion
from support.scripted import CRASH, OUTAGE, Scripted, breaking, flipping

PASS, UNDECIDED, REVIEW, FAIL = Decision
SUITE = MARGIN | {"over": "suite"}
TONE = MARGIN | {"id": "tone", "metric": "tone"}
STARS = Criterion("label", (1, 5), pass_fail=False)


def moves(result):
    return {case.case_id: case.move for case in result.breaks.cases}


def on_head(pattern, base="1"):
    """Scores by which case c0 goes round these marks, and all else always passes."""
    marks = {"0": 0.0, "1": 1.0, "?": OUTAGE, "!": CRASH}

    def score(side, n, repeat):
        own = pattern if side == "head" else base
        return marks[own[repeat % len(own)]] if n == 0 else 1.0

    return score


def test_a_case_in_doubt_is_repeated_until_it_is_shown_broken_or_cleared():
    source = Scripted(100, lambda *answer: breaking(1)(*answer) * flipping(2)(*answer))
    result = source.decide()
    assert moves(result) == {"c1": Move.BROKE, "c2": Move.WORSE}
    assert [source.repeats_of(n) for n in range(3)] == [(1, 1), (8, 8), (8, 8)]
    assert (result.metrics["label"].regressed, result.metrics["label"].confirmed) == (("c1", "c2"), ("c1",))
    assert verdict(result).interval == verdict(Scripted(100, breaking(1, 2)).decide(confirm_calls=0)).interval


@pytest.mark.parametrize(
    ("cases", "head", "repeats"), [(107, "0", 8), (108, "0", 9), (1000, "0", 10), (1000, "00001", 16)]
)
def test_a_large_suite_draws_only_the_repeats_that_show_a_dead_case_broken(cases, head, repeats):
    source = Scripted(cases, on_head(head))
    assert (moves(source.decide()), source.repeats_of(0)) == ({"c0": Move.BROKE}, (repeats, repeats))


def test_a_moved_case_says_how_each_side_did():
    [case] = Scripted(50, on_head("00001")).decide().breaks.cases
    assert (case.base, case.head) == (Tally(16, 16, 16, 1.0), Tally(16, 16, 3, 3 / 16))


@pytest.mark.parametrize(
    ("head", "base", "move", "repeats"),
    [
        ("0", "1", Move.BROKE, 8),
        ("00001", "1", Move.BROKE, 16),
        ("01", "1", Move.BROKE, 32),
        ("0", "1110", Move.BROKE, 16),
        ("0111", "1", Move.WORSE, 8),
        ("01", "10", None, 2),
        ("1", "0", Move.BETTER, 1),
        ("!", "1", Move.CRASHES, 8),
        ("!0", "1", Move.CRASHES, 8),
        ("0000000!", "1", Move.CRASHES, 8),
        ("!", "!", None, 1),
        ("!", "0", None, 1),
        ("?", "1", Move.UNCHECKED, 4),
        ("0", "?", Move.UNCHECKED, 4),
        ("?", "0", None, 1),
        ("?111", "1", None, 8),
        ("?0000000", "1", Move.BROKE, 16),
    ],
)
def test_what_becomes_of_a_case(head, base, move, repeats):
    source = Scripted(50, on_head(head, base))
    assert (moves(source.decide()).get("c0"), source.repeats_of(0)) == (move, (repeats, repeats))


@pytest.mark.parametrize(
    ("setting", "head", "decision", "reason"),
    [
        ("fail", "0", FAIL, Reason.CONFIRMED_BREAKS),
        ("review", "0", REVIEW, Reason.CONFIRMED_BREAKS),
        ("fail", "!", REVIEW, Reason.CASES_CRASH),
        ("fail", "0111", PASS, Reason.NO_CONFIRMED_BREAKS),
        ("review", "?", UNDECIDED, Reason.BREAKS_UNCHECKED),
    ],
)
def test_broken_cases_applies_the_setting(setting, head, decision, reason):
    result = Scripted(200, on_head(head)).decide(confirmed_breaks=setting)
    assert (verdict(result, "broken-cases").reason, result.decision) == (reason, decision)


def test_a_base_that_can_no_longer_answer_clears_no_case():
    """Its stored answers passed. Then its model was retired, and each new call is an error of its own."""
    result = Scripted(50, on_head("0", base="1111" + "!" * 28)).decide(confirmed_breaks="review")
    assert verdict(result, "broken-cases").reason is Reason.BREAKS_UNCHECKED


def test_a_case_that_crashes_stays_missing_in_the_metric():
    metric = Scripted(200, on_head("!")).decide().metrics["label"]
    assert (metric.missing, metric.regressed, metric.confirmed) == (("c0",), (), ())


@pytest.mark.parametrize(("rule", "decision"), [(SUITE, REVIEW), (MARGIN, PASS)])
def test_a_break_asks_for_a_review_by_default_under_a_rule_over_the_suite(rule, decision):
    assert Scripted(200, breaking(0)).decide(rule).decision is decision


@pytest.mark.parametrize(("calls", "finished"), [(13, 0), (14, 1), (41, 2), (42, 3)])
def test_confirm_calls_finishes_some_cases_and_begins_no_other(calls, finished):
    source = Scripted(100, breaking(5, 6, 7))
    assert source.decide(confirm_calls=calls).breaks.ids(Move.BROKE) == ["c5", "c6", "c7"][:finished]
    assert source.calls == 200 + 14 * finished


def test_a_large_suites_flips_do_not_use_up_the_calls_before_a_dead_case_is_reached():
    source = Scripted(500, lambda *answer: flipping(*range(40))(*answer) * breaking(499)(*answer))
    assert source.decide(SUITE | {"margin": 0.2}).breaks.ids(Move.BROKE) == ["c499"]


def test_the_most_suspect_case_comes_first():
    source = Scripted(50, lambda *answer: flipping(0)(*answer) * breaking(9)(*answer))
    result = source.decide(allowance=Allowance(replicates=2), confirm_calls=12)
    assert moves(result) == {"c9": Move.BROKE, "c0": Move.WORSE}


def test_the_calls_that_a_flip_leaves_go_to_the_next_case():
    source = Scripted(100, lambda *answer: flipping(0)(*answer) * breaking(1)(*answer))
    assert source.decide(confirm_calls=20).breaks.ids(Move.BROKE) == ["c1"]


@pytest.mark.parametrize(("single_cases", "decision"), [(True, UNDECIDED), (False, PASS)])
def test_a_case_that_the_run_left_in_doubt_does_not_pass_unless_it_cannot_be_repeated(single_cases, decision):
    given = evidence(["11 00"] + ["11 11"] * 49, single_cases=single_cases)
    assert findings(given, confirmed_breaks="review")["broken-cases"].decision is decision


@pytest.mark.parametrize(
    ("scores", "keys", "looks", "decision"),
    [
        (breaking(1), {}, [1, 2, 4, 8, 16], REVIEW),
        (flipping(1), {}, [1, 2], PASS),
        (breaking(1), {"confirmed_breaks": "show"}, [1], PASS),
        (breaking(0), {"confirmed_breaks": "show"}, [1, 2, 4, 8], FAIL),
    ],
)
def test_a_tool_is_run_again_only_while_a_case_that_would_block_fails_every_time(
    scores, keys, looks, decision
):
    source = Scripted(200, scores, lambda n: {"critical": n == 0}, single_cases=False)
    assert (source.decide(SUITE, **keys).decision, source.looks) == (decision, looks)


def move_of(text, others=49, criterion=LABEL, rules=(MARGIN,), **fields):
    best = f"{criterion.range[1]:g}"
    given = evidence([text] + [f"{best} {best}"] * others, criterion=criterion, **fields)
    return moves(concluded(given, *rules)).get("c0")


@pytest.mark.parametrize(("others", "move"), [(106, Move.BROKE), (107, Move.WORSE)])
def test_alpha_is_shared_among_all_cases_and_three_stages(others, move):
    assert move_of("11111111 00000000", others) is move


def test_alpha_is_shared_among_criteria_too():
    given = evidence(["11111111 00000000"] + ["1 1"] * 59)
    given = with_criterion(given, ["11111111 11111111"] + ["1 1"] * 59, Criterion("tone"))
    assert (moves(concluded(given)), moves(concluded(given, MARGIN, TONE))) == (
        {"c0": Move.BROKE},
        {"c0": Move.WORSE},
    )


@pytest.mark.parametrize(("command", "move"), [("scores", Move.BROKE), ("compare", Move.WORSE)])
def test_two_files_are_tested_once_on_all_of_their_repeats(command, move):
    assert move_of("1111111 0000000", subject=Subject(command)) is move


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("11111111 00000000", Move.BROKE),
        ("1111111100000000 0000000011111111", Move.BROKE),
        ("11111111 00000001", Move.WORSE),
        ("00000000 11111111", Move.FIXED),
        ("00000001 11111111", Move.BETTER),
        ("1111111? 00000000", Move.UNCHECKED),
        ("-------- --------", None),
    ],
)
@pytest.mark.parametrize("direction", ["min", "max"])
def test_only_the_test_calls_a_case_broken_or_fixed(text, move, direction):
    if direction == "max":
        text = text.translate(str.maketrans("01", "10"))
    assert move_of(text, rules=[MARGIN | {"direction": direction}]) is move


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("54545454 33233323", Move.BROKE),
        ("54545454 33233343", Move.WORSE),
        (f"{'5454' * 4} {'3343' * 4}", Move.BROKE),
    ],
)
def test_graded_scores_get_a_permutation_test(text, move):
    assert move_of(text, criterion=STARS) is move


@pytest.mark.parametrize(("score", "move", "repeats"), [(0.85, Move.WORSE, 1), (0.8, Move.BROKE, 8)])
def test_a_steady_score_must_lose_a_tenth_of_its_range_to_break(score, move, repeats):
    def scores(side, n, repeat):
        return score if (side, n) == ("head", 0) else 0.9

    source = Scripted(50, scores, criterion=Criterion("label", pass_fail=False))
    assert (moves(source.decide())["c0"], source.repeats_of(0)) == (move, (repeats, repeats))


def test_a_break_that_only_further_repeats_show_is_among_the_regressed():
    metric = concluded(evidence([f"0{'1' * 15} 1{'0' * 15}", "1 1"])).metrics["label"]
    assert (metric.regressed, metric.confirmed, metric.fixed) == (("c0",), ("c0",), ())


def test_with_no_base_nothing_can_have_broken():
    assert "broken-cases" not in findings(evidence(["1 ?"], subject=Subject("run")), confirmed_breaks="fail")


def test_a_rerun_takes_back_no_break():
    source = Scripted(50, lambda side, n, repeat: float(side == "base" or n > 0 or repeat >= 8))
    result = source.decide(SUITE | {"margin": 0.02}, allowance=Allowance(reruns=1))
    assert source.looks[-1] > 8 and verdict(result, "broken-cases").decision is REVIEW


def test_a_missing_answer_under_any_criterion_keeps_the_rule_open():
    given = with_criterion(evidence(["? 0", "1 1"]), ["1 1", "1 1"], Criterion("tone"))
    assert findings(given, MARGIN, TONE, confirmed_breaks="fail")["broken-cases"].decision is UNDECIDED


def test_a_policy_may_not_take_the_id_of_the_built_in_rule():
    with pytest.raises(ValueError, match="built-in rule: choose another id"):
        policy(MARGIN | {"id": "broken-cases"})


DEAD = "11111111 00000000"  # whose chance is 1 in 12,870


def with_critical(cases, critical, criteria=()):
    """The first case dies under `label`, and the cases whose numbers are in `critical` are critical."""
    given = evidence([DEAD] + ["1 1"] * (cases - 1), lambda n: {"critical": n in critical})
    for criterion in criteria:
        given = with_criterion(given, ["11111111 11111111"] + ["1 1"] * (cases - 1), criterion)
    return given


@pytest.mark.parametrize(
    ("cases", "critical", "keys", "move"),
    [
        (54, [1], {}, Move.BROKE),
        (55, [1], {}, Move.WORSE),
        (107, [1], {"critical": {"when": "failing"}}, Move.BROKE),
        (200, range(40), {}, Move.BROKE),
        (200, range(41), {}, Move.WORSE),
    ],
)
def test_critical_and_ordinary_cases_each_share_half_of_alpha(cases, critical, keys, move):
    assert moves(concluded(with_critical(cases, critical), **keys))["c0"] is move


@pytest.mark.parametrize(
    ("cases", "critical", "move"),
    [(27, [1], Move.BROKE), (28, [1], Move.WORSE), (27, [0], Move.BROKE), (28, [0], Move.WORSE)],
)
def test_a_critical_case_is_ordinary_under_a_criterion_that_does_not_count_for_it(cases, critical, move):
    given = with_critical(cases, critical, [Criterion("tone")])
    assert moves(concluded(given, MARGIN, TONE, critical={"criteria": ["tone"]}))["c0"] is move


def test_a_criterion_that_counts_only_for_critical_cases_breaks_no_other():
    given = with_critical(10, [1], [Criterion("tone")])
    assert moves(concluded(given, TONE, critical={"criteria": ["label"]})) == {}


def test_a_case_that_neither_side_answered_may_have_broken():
    assert move_of("? ?") is Move.UNCHECKED


def test_a_fall_between_two_stages_with_nothing_missing_is_only_worse():
    assert move_of("111111111111 000000010000") is Move.WORSE


def test_a_case_is_shown_once_with_its_worst_move():
    given = with_criterion(evidence(["1 1", DEAD]), ["1 1", "00000000 00000001"], Criterion("tone"))
    result = concluded(given, MARGIN, TONE)
    assert moves(result) == {"c1": Move.BROKE}
    assert [metric.confirmed for metric in result.metrics.values()] == [("c1",), ()]


def test_a_break_is_confirmed_in_its_own_slice_alone():
    result = concluded(evidence([DEAD, "1 1"], lambda n: {"metadata": {"category": n}}))
    assert [row.metric.confirmed for row in result.slices] == [("c0",), ()]


@pytest.mark.parametrize(("head", "move"), [("00000000", Move.WORSE), ("11111111", None)])
def test_an_unvalidated_judge_calls_no_critical_case_broken(head, move):
    texts = [f"11111111 {head}", *["1 1"] * 20]
    given = evidence(texts, lambda n: {"critical": n == 0}, Criterion("label", judge=True))
    (test,) = examine_cases(infer(given), policy())
    assert (test.move, test.chance < 0.001) == (move, move is not None)


@pytest.mark.parametrize("criterion", [Criterion("label", judge=True), replace(LABEL, pairwise=True)])
def test_scores_that_cannot_show_a_break_buy_no_repeats(criterion):
    source = Scripted(200, breaking(0), criterion=criterion)
    assert (moves(source.decide()), source.repeats_of(0)) == ({"c0": Move.WORSE}, (1, 1))


@pytest.mark.parametrize(("calls", "repeats"), [(29, 1), (30, 9)])
def test_a_case_is_begun_only_if_the_calls_reach_the_stage_at_which_it_could_break(calls, repeats):
    source = Scripted(200, breaking(0))
    source.decide(confirm_calls=calls)
    assert source.repeats_of(0) == (repeats, repeats)


def test_calls_are_set_aside_for_a_case_that_still_passes_now_and_then():
    def score(side, n, repeat):
        return float(side == "base" or n > 1 or repeat % 5 == 4)

    result = Scripted(200, score).decide(confirm_calls=40, confirmed_breaks="fail")
    assert result.decision is FAIL


def test_critical_cases_take_none_of_the_calls_for_doubts():
    source = Scripted(
        50, lambda *answer: flipping(0)(*answer) * breaking(9)(*answer), lambda n: {"critical": n < 3}
    )
    assert source.decide(confirm_calls=14).breaks.ids(Move.BROKE) == ["c9"]


@pytest.mark.parametrize("label", [DEAD, "11111111 00000111"])
def test_a_case_takes_calls_for_one_criterion_at_most_and_none_once_it_broke(label):
    given = evidence([label, "1 0", "1 1"], single_cases=True)
    given = with_criterion(given, ["11111111 00000011", "1 1", "1 1"], Criterion("tone"))
    calls = 14 + 14 + (0 if label == DEAD else 16)  # those spent, those for c1, and c0's next stage
    tests = examine_cases(infer(given), policy(MARGIN, TONE, confirm_calls=calls))
    due = {test.case.id for test in tests if test.is_due}
    assert due == ({"c1"} if label == DEAD else {"c0", "c1"})


def test_a_case_that_broke_leaves_the_calls_to_the_next_even_if_another_criterion_is_in_doubt():
    given = evidence([DEAD, "1 0", "1 1"], single_cases=True)
    given = with_criterion(given, ["11111111 00000111", "1 0", "1 1"], Criterion("tone"))
    tests = examine_cases(infer(given), policy(MARGIN, TONE, confirm_calls=14 + 16))
    assert {test.case.id for test in tests if test.is_due} == {"c1"}


def test_a_case_in_doubt_under_two_criteria_is_paid_for_once():
    given = with_criterion(evidence(["1 0"] * 2, single_cases=True), ["1 0"] * 2, Criterion("tone"))
    tests = examine_cases(infer(given), policy(MARGIN, TONE, confirm_calls=2 * 14))
    assert {test.case.id for test in tests if test.is_due} == {"c0", "c1"}


def test_a_break_stands_in_a_tool_that_stopped_early():
    stopped = Criterion("label", refusal=Refusal(Reason.TOOL_STOPPED_EARLY, "It stopped."))
    assert move_of(DEAD, criterion=stopped) is Move.BROKE


def test_a_break_counts_only_under_a_criterion_that_a_rule_names():
    given = with_critical(10, [0], [Criterion("tone")])
    decided = findings(given, TONE, critical={"criteria": ["label"]}, confirmed_breaks="fail")
    assert (decided["critical-cases"].decision, decided["broken-cases"].decision) == (FAIL, PASS)
