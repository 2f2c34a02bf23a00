"""Rules about these cases alone, which draw their own repeats."""

from dataclasses import replace

import pytest

from oloproof_action.change.policies import Policies
from oloproof_action.gather.draws import Allowance
from oloproof_action.infer.gaffke import lower_bound
from oloproof_action.infer.schedule import planned_looks
from oloproof_action.records import Decision, RunState, Subject
from support.drawn import MARGIN, ONE_SYSTEM, concluded, evidence, policy, verdict
from support.scripted import Scripted, breaking, flipping

PASS, UNDECIDED, REVIEW, FAIL = Decision
SUITE = MARGIN | {"over": "suite"}
TRAFFIC = MARGIN | {"id": "traffic"}


@pytest.mark.parametrize(
    ("first", "most", "sizes"),
    [(1, 8, [1, 2, 4, 8]), (3, 8, [3, 6, 8]), (1, 1, [1]), (10, 8, [10]), (2, 16, [2, 4, 8, 16])],
)
def test_the_planned_looks_double_and_share_alpha_equally(first, most, sizes):
    looks = planned_looks(first, policy(max_repeats=most))
    assert [(look.repeats, look.alpha) for look in looks] == [(size, 0.025 / len(sizes)) for size in sizes]


@pytest.mark.parametrize(
    ("size", "scores", "decision", "looks"),
    [
        (99, breaking(), PASS, [1]),
        (98, breaking(), PASS, [1, 2]),
        (50, flipping(0), PASS, [1, 2, 4]),
        (50, breaking(*range(8)), FAIL, [1, 2]),
        (50, breaking(0, 1), UNDECIDED, [1, 2, 4, 8]),
    ],
)
def test_the_run_draws_until_the_rule_is_settled(size, scores, decision, looks):
    source = Scripted(size, scores)
    rule = verdict(source.decide(SUITE))
    assert (rule.decision, source.looks) == (decision, looks)
    assert (rule.over, rule.repeats, rule.confidence) == ("suite", looks[-1], 0.9875)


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
    assert rule.interval.lower == lower_bound([0, -1, 0, 0], -1, 0.025 / 3)


def test_a_rule_over_traffic_stays_at_its_first_look():
    both = Scripted(80, flipping(0, 1)).decide(SUITE, TRAFFIC)
    alone = Scripted(80, flipping(0, 1)).decide(TRAFFIC)
    assert verdict(both).repeats > 1
    assert verdict(both, "traffic").interval == verdict(alone, "traffic").interval


def test_a_rerun_doubles_the_repeats_under_the_error_budget():
    source = Scripted(50, breaking(0, 1))
    result = source.decide(SUITE, TRAFFIC, allowance=Allowance(reruns=2))
    assert source.looks == [1, 2, 4, 8, 16, 32]
    assert (verdict(result).repeats, verdict(result).confidence) == (32, 0.9975)
    assert verdict(result, "traffic").repeats == 7


def test_a_shard_draws_every_look_and_rechecks_nothing():
    source = Scripted(200, breaking(0), shard=(1, 2), can_recheck=False)
    source.decide(SUITE, allowance=Allowance(reruns=1))
    assert (source.looks, source.recheck_calls) == ([1, 2, 4, 8, 16], 0)


def test_an_unchanged_system_draws_one_look():
    source = Scripted(50, breaking(), subject=ONE_SYSTEM)
    assert (source.decide(SUITE).decision, source.looks) == (PASS, [1])


@pytest.mark.parametrize(("size", "looks"), [(200, [1]), (50, [1, 2]), (25, [1, 2, 4]), (5, [1])])
def test_a_push_to_main_stores_the_first_look_at_which_no_change_would_pass(size, looks):
    source = Scripted(size, breaking(), subject=Subject("run"))
    source.decide(SUITE, allowance=Allowance(for_later=True))
    assert source.looks == looks


def test_two_files_are_one_look_at_the_whole_alpha():
    rule = verdict(concluded(evidence(["11 11"] * 36, subject=Subject("scores")), SUITE))
    assert (rule.decision, rule.confidence) == (PASS, 0.95)


def test_an_outage_in_a_later_look_is_no_verdict():
    source = Scripted(50, lambda side, n, purpose, repeat: None if repeat else 1.0)
    assert (source.decide(SUITE).run_state, source.looks) == (RunState.RUN_ERROR, [1, 2])


@pytest.mark.parametrize(
    ("before", "after", "weakenings"),
    [
        (policy(MARGIN), policy(SUITE), ["rule rule: over traffic → suite"]),
        (policy(SUITE), policy(MARGIN), []),
        (policy(SUITE), policy(SUITE, max_repeats=16), ["max_repeats 8 → 16"]),
        (policy(), policy(confirm_calls=0), ["confirm_calls 120 → 0"]),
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
    for key in ("max_repeats", "confirm_calls", "confirmed_breaks"):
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
    assert [draw.optional for draw in source.draws if draw.rerun] == [may_be_left_out]
