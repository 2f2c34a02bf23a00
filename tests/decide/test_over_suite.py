"""Rules about these cases alone, which draw their own repeats."""

import pytest
from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.explain.steps import by_urgency
from oloproof_action.gather.draws import Allowance
from oloproof_action.infer.gaffke import lower_bound
from oloproof_action.infer.schedule import planned_looks
from oloproof_action.records import Decision, LeftOpen, RunState, Subject
from support.drawn import MARGIN, ONE_SYSTEM, concluded, evidence, policy, verdict
from support.scripted import OUTAGE, Scripted, breaking, flipping

PASS, UNDECIDED, REVIEW, FAIL = Decision
SUITE = MARGIN | {"over": "suite"}
TRAFFIC = MARGIN | {"id": "traffic"}


@pytest.mark.parametrize(
    ("cases", "first", "most", "sizes"),
    [
        (104, 1, 16, [1, 2, 4, 8, 16]),
        (103, 1, 16, [2, 4, 8, 16]),
        (50, 1, 16, [2, 4, 8, 16]),
        (49, 1, 16, [4, 8, 16]),
        (5, 1, 16, [16]),
        (4, 1, 16, [1, 2, 4, 8, 16]),
        (50, 3, 8, [3, 6, 8]),
        (50, 1, 1, [1]),
        (50, 10, 8, [10]),
    ],
)
def test_the_planned_looks_double_from_the_first_that_could_pass_and_share_alpha(cases, first, most, sizes):
    deciding = policy(SUITE, max_repeats=most)
    looks = planned_looks(deciding.rules[0], (0, 1), cases, first, deciding)
    assert [(look.repeats, look.alpha) for look in looks] == [(size, 0.025 / len(sizes)) for size in sizes]


@pytest.mark.parametrize(
    ("size", "scores", "decision", "looks"),
    [
        (104, breaking(), PASS, [1]),
        (50, breaking(), PASS, [1, 2]),
        (20, breaking(), PASS, [1, 8]),
        (50, flipping(0), PASS, [1, 2, 4]),
        (50, breaking(*range(8)), FAIL, [1, 2]),
        (50, breaking(*range(5)), FAIL, [1, 2, 4, 8]),
    ],
)
def test_the_run_draws_until_the_rule_is_settled(size, scores, decision, looks):
    source = Scripted(size, scores)
    rule = verdict(source.decide(SUITE))
    assert (rule.decision, source.looks) == (decision, looks)
    assert (rule.over, rule.repeats, rule.left_open) == ("suite", looks[-1], None)


@pytest.mark.parametrize(
    ("scores", "keys", "why", "looks"),
    [
        (breaking(1), {}, LeftOpen.CASES_BROKE, [1, 2]),
        (breaking(1), {"confirmed_breaks": "fail"}, LeftOpen.ALREADY_FAILED, [1, 2]),
        (breaking(0), {}, LeftOpen.ALREADY_FAILED, [1, 2]),
        (breaking(1, 2), {"confirmed_breaks": "show"}, LeftOpen.UNLIKELY_TO_SETTLE, [1, 2]),
        (breaking(1), {"confirmed_breaks": "show"}, None, [1, 2, 4, 8]),
        (breaking(1), {"block_on": []}, None, [1, 2, 4, 8]),
        (breaking(0), {"approvals": {"lift": ["FAIL"]}, "confirmed_breaks": "show"}, None, [1, 2, 4, 8]),
    ],
)
def test_the_run_stops_when_more_cannot_matter_and_the_rule_says_so(scores, keys, why, looks):
    source = Scripted(50, scores, lambda n: {"critical": n == 0})
    result = source.decide(SUITE, **keys)
    assert (verdict(result).left_open, source.looks) == (why, looks)
    if why in (LeftOpen.CASES_BROKE, LeftOpen.ALREADY_FAILED):
        assert by_urgency(result)[0].id != "rule" and verdict(result).explanation.startswith("Left open")


def test_a_fail_that_the_head_turns_into_a_review_does_not_end_the_checks_of_critical_cases():
    source = Scripted(200, breaking(*range(40)), lambda n: {"critical": n == 0})
    policies = Policies(policy(SUITE | {"margin": 0.5}), policy(SUITE))
    result = pipeline.conclude(pipeline.gather(source, policies, Allowance()), policies)
    assert (verdict(result).decision, verdict(result, "critical-cases").decision) == (REVIEW, FAIL)


def test_an_unlucky_start_of_a_harmless_change_is_not_given_up():
    def scores(side, n, repeat):
        if n < 12:  # coin flips that agree between the sides
            return float(repeat % 2)
        return float(side == "base" or n >= 20 or repeat != n % 4)

    assert Scripted(50, scores).decide(SUITE).decision is PASS


def test_no_answer_is_drawn_twice():
    source = Scripted(50, flipping(0, 1, 2), lambda n: {"critical": n < 2})
    answers = [
        (each.side, each.case_id, each.repeat)
        for each in source.decide(SUITE).evidence.measurements.executions
    ]
    assert len(answers) == len(set(answers)) > 50 * 2 * source.looks[-1]


def test_a_pass_says_what_it_is_about_beside_the_claim_for_other_inputs():
    result = Scripted(50, breaking()).decide(SUITE)
    rule = verdict(result)
    assert rule.explanation.endswith("on these 50 cases.")
    assert (round(rule.over_traffic.lower, 3), rule.smallest_suite) == (-0.071, 72)
    assert "No answer varied in 2 repeats" in result.notices[0]
    assert Scripted(50, flipping(0)).decide(SUITE).notices == ()


def test_each_repeat_of_a_group_is_one_observation_and_a_missing_one_is_bounded_alone():
    given = evidence(["11 1?", "11 10", "11 11"], lambda n: {"group_id": "ab"[n > 1]})
    rule = verdict(concluded(given, SUITE))
    assert rule.interval.lower == lower_bound([0, -1, 0, 0], -1, 0.025 / 4)


def test_a_rule_over_traffic_stays_at_its_first_look():
    both = Scripted(80, flipping(0, 1)).decide(SUITE, TRAFFIC)
    alone = Scripted(80, flipping(0, 1)).decide(TRAFFIC)
    assert verdict(both).repeats > 1
    assert verdict(both, "traffic").interval == verdict(alone, "traffic").interval


def test_a_rerun_goes_on_regardless_and_doubles_the_repeats_under_the_error_budget():
    source = Scripted(50, breaking(0, 1))
    result = source.decide(SUITE, TRAFFIC, allowance=Allowance(reruns=1))
    assert source.looks == [1, 2, 4, 8, 16, 32]
    assert (verdict(result).repeats, verdict(result).confidence) == (32, 0.995)
    assert verdict(result, "traffic").repeats == 4


def test_a_rerun_that_settles_a_planned_look_is_remembered():
    source = Scripted(50, breaking(0))
    result = source.decide(SUITE, allowance=Allowance(reruns=1))
    assert (verdict(result).decision, source.looks, result.rerun) == (PASS, [1, 2, 4, 8], 1)


def test_a_shard_draws_every_look_and_repeats_its_own_cases_in_doubt():
    source = Scripted(200, breaking(0), shard=(1, 2))
    source.decide(SUITE, allowance=Allowance(reruns=1), max_repeats=2)
    assert (source.looks, source.repeats_of(0), source.repeats_of(1)) == ([1, 2, 4], (9, 9), (4, 4))


def test_an_unchanged_system_draws_one_look():
    source = Scripted(50, breaking(), subject=ONE_SYSTEM)
    assert (source.decide(SUITE).decision, source.looks) == (PASS, [1])


@pytest.mark.parametrize(("size", "looks"), [(200, [1, 2]), (50, [1, 2, 4]), (25, [1, 4, 8]), (4, [1])])
def test_a_push_to_main_stores_the_second_planned_look_and_the_critical_cases(size, looks):
    source = Scripted(size, breaking(), lambda n: {"critical": n == 0}, subject=Subject("run"))
    source.decide(SUITE, allowance=Allowance(for_later=True))
    assert (source.looks, source.repeats_of(0)[1]) == (looks, 8)


def test_two_files_are_one_look_at_the_whole_alpha():
    rule = verdict(concluded(evidence(["11 11"] * 36, subject=Subject("scores")), SUITE))
    assert (rule.decision, rule.confidence) == (PASS, 0.95)


def test_an_outage_in_a_later_look_is_no_verdict():
    source = Scripted(50, lambda side, n, repeat: OUTAGE if repeat else 1.0)
    assert (source.decide(SUITE).run_state, source.looks) == (RunState.RUN_ERROR, [1, 2])


def test_an_outage_is_noticed_although_some_cases_had_those_repeats_before_it():
    def scores(side, n, repeat):
        return OUTAGE if n and repeat > 1 else flipping(0)(side, n, repeat)

    source = Scripted(50, scores)
    assert (source.decide(SUITE).run_state, source.looks) == (RunState.RUN_ERROR, [1, 2, 4])


@pytest.mark.parametrize(
    ("before", "after", "weakenings"),
    [
        (policy(MARGIN), policy(SUITE, confirmed_breaks="show"), ["rule rule: over traffic → suite"]),
        (policy(SUITE), policy(MARGIN, confirmed_breaks="review"), []),
        (policy(SUITE), policy(MARGIN), ["confirmed_breaks review → show"]),
        (policy(SUITE), policy(SUITE, max_repeats=32), ["max_repeats 16 → 32"]),
        (policy(), policy(confirm_calls=0), ["confirm_calls none → 0"]),
        (policy(confirm_calls=200), policy(confirm_calls=100), ["confirm_calls 200 → 100"]),
        (
            policy(confirmed_breaks="fail"),
            policy(confirmed_breaks="review"),
            ["confirmed_breaks fail → review"],
        ),
    ],
)
def test_the_claim_and_its_looks_are_part_of_the_bar(before, after, weakenings):
    policies = Policies(after, before)
    assert list(policies.weakenings()) == weakenings
    for key in ("max_repeats", "confirm_calls", "on_breaks"):
        assert getattr(policies.deciding, key) == getattr(before, key)


@pytest.mark.parametrize("bar", [{"max_failures": 0}, {"max_regressions": 0}, {"max_ratio": 1.2}])
def test_only_a_rule_on_a_mean_can_be_over_the_suite(bar):
    with pytest.raises(ValueError, match="remove `over: suite`"):
        policy({"id": "rule", "metric": "label", "over": "suite", **bar})


def test_scores_that_vary_show_varying_answers_where_a_file_holds_no_outputs():
    source = Scripted(50, flipping(0))
    given = source.decide(SUITE).evidence
    executions = [replace(each, output=None) for each in given.measurements.executions]
    scores_alone = replace(given, measurements=replace(given.measurements, executions=executions))
    assert concluded(scores_alone, SUITE).notices == ()


@pytest.mark.parametrize(("rules", "may_be_left_out"), [([TRAFFIC], False), ([SUITE], True)])
def test_only_a_rerun_over_the_suite_is_decided_without_what_the_budget_refuses(rules, may_be_left_out):
    source = Scripted(50, breaking(0, 1))
    source.decide(*rules, allowance=Allowance(reruns=1))
    assert {draw.optional for draw in source.draws if draw.rerun} == {may_be_left_out}


@pytest.mark.parametrize(
    ("down", "state", "decision"),
    [
        (["base"], RunState.COMPLETE, Decision.MANUAL_REVIEW),
        (["head"], RunState.RUN_ERROR, None),
        (["base", "head"], RunState.RUN_ERROR, None),
    ],
)
def test_a_side_that_answers_only_its_first_repeat_is_a_side_that_cannot_be_run(down, state, decision):
    def score(side, n, repeat):
        return OUTAGE if repeat and side in down else 1.0

    result = Scripted(50, score).decide(SUITE)
    assert (result.run_state, result.decision) == (state, decision)
