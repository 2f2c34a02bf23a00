"""Every kind of rule on and beside its bar."""

import math

import pytest

from oloproof_action.decide.bars import decide_interval, within_bar
from oloproof_action.errors import Cause
from oloproof_action.infer.gaffke import lower_bound, upper_bound
from oloproof_action.records import (
    Bar,
    Criterion,
    Decision,
    Interval,
    Problem,
    Reason,
    Requests,
    RunState,
    Subject,
    UsageMetric,
)
from support.drawn import MARGIN, ONE_SYSTEM, costing, evidence, finding, findings

PASS, UNDECIDED, REVIEW, FAIL = Decision
LOWER = {"direction": "max"}
BETTER = {"kind": "superiority"}
SAME = {"kind": "equivalence", "margin": 0.05}
ABOVE_ONE, BELOW_ONE = math.nextafter(1, 2), math.nextafter(1, 0)


@pytest.mark.parametrize(
    ("lower", "upper", "bar", "decision"),
    [
        (1, 2, Bar(minimum=1), PASS),
        (BELOW_ONE, 2, Bar(minimum=1), UNDECIDED),
        (0, 1, Bar(minimum=1), UNDECIDED),
        (0, BELOW_ONE, Bar(minimum=1), FAIL),
        (0, 1, Bar(maximum=1), PASS),
        (0, ABOVE_ONE, Bar(maximum=1), UNDECIDED),
        (1, 2, Bar(maximum=1), UNDECIDED),
        (ABOVE_ONE, 2, Bar(maximum=1), FAIL),
        (-1, 1, Bar(-1, 1), PASS),
        (-2, 2, Bar(-1, 1), UNDECIDED),
        (2, 3, Bar(-1, 1), FAIL),
        (-3, -2, Bar(-1, 1), FAIL),
        (1, None, Bar(minimum=1), PASS),
        (None, 2, Bar(minimum=1), UNDECIDED),
        (None, 1, Bar(maximum=1), PASS),
        (0, None, Bar(maximum=1), UNDECIDED),
    ],
)
def test_an_interval_passes_on_its_bar_and_fails_only_beyond_it(lower, upper, bar, decision):
    assert decide_interval(Interval(None, lower, upper), bar) is decision
    assert within_bar(lower, upper, bar) == (decision is PASS)


@pytest.mark.parametrize(
    ("texts", "bar", "decision", "reason"),
    [
        # 0.9 ** 36 and 0.95 ** 72 are the first powers below 2.5%.
        (["0 1"] * 36, {"min": 0.9}, PASS, "lower_bound_meets_minimum"),
        (["0 1"] * 35, {"min": 0.9}, UNDECIDED, "interval_overlaps_threshold"),
        (["1 0"] * 35, {"min": 0.1}, UNDECIDED, "interval_overlaps_threshold"),
        (["1 0"] * 36, {"min": 0.1}, FAIL, "upper_bound_below_minimum"),
        (["1 0"] * 36, {"max": 0.1}, PASS, "upper_bound_meets_maximum"),
        (["1 0"] * 35, {"max": 0.1}, UNDECIDED, "interval_overlaps_threshold"),
        (["0 1"] * 36, {"max": 0.9}, FAIL, "lower_bound_above_maximum"),
        (["1 1"] * 72, MARGIN, PASS, "lower_bound_above_margin"),
        (["1 1"] * 71, MARGIN, UNDECIDED, "interval_overlaps_margin"),
        (["1 0"] * 5, MARGIN, UNDECIDED, "interval_overlaps_margin"),
        (["1 0"] * 6, MARGIN, FAIL, "upper_bound_below_margin"),
        (["0 0"] * 72, MARGIN | LOWER, PASS, "upper_bound_below_margin"),
        (["0 0"] * 71, MARGIN | LOWER, UNDECIDED, "interval_overlaps_margin"),
        (["0 1"] * 6, MARGIN | LOWER, FAIL, "lower_bound_above_margin"),
        (["0 1"] * 6, BETTER, PASS, "difference_above_zero"),
        (["0 1"] * 5, BETTER, UNDECIDED, "interval_overlaps_zero"),
        (["1 0"] * 6, BETTER, FAIL, "difference_below_zero"),
        (["1 0"] * 6, BETTER | LOWER, PASS, "difference_below_zero"),
        (["0 1"] * 6, BETTER | LOWER, FAIL, "difference_above_zero"),
        (["1 1"] * 72, SAME, PASS, "interval_within_margins"),
        (["1 1"] * 71, SAME, UNDECIDED, "interval_overlaps_margins"),
        (["1 0"] * 6, SAME, FAIL, "interval_outside_margins"),
        (["0 1"] * 6, SAME, FAIL, "interval_outside_margins"),
    ],
)
def test_one_case_decides_each_rule_on_a_mean(texts, bar, decision, reason):
    decided = finding(evidence(texts), bar)
    assert (decided.decision, decided.reason, decided.is_open) == (decision, reason, decision is UNDECIDED)


@pytest.mark.parametrize(
    ("texts", "bar", "decision", "counted", "open_cases"),
    [
        (["0 0"], {"max_failures": 1}, PASS, 1, 0),
        (["0 0", "1 0"], {"max_failures": 1}, FAIL, 2, 0),
        (["? 1"], {"max_failures": 0}, PASS, 0, 0),
        (["1 ?"], {"max_failures": 1}, PASS, 0, 1),
        (["1 ?", "1 0"], {"max_failures": 1}, UNDECIDED, 1, 1),
        (["1 ?", "1 0"], {"max_failures": 0}, FAIL, 1, 1),
        (["11 10"], {"max_failures": 0}, FAIL, 1, 0),
        (["11 0?"], {"max_failures": 0}, FAIL, 1, 0),
        (["00 01"], {"max_failures": 0} | LOWER, FAIL, 1, 0),
        (["1 0"], {"max_failures": 0} | LOWER, PASS, 0, 0),
        (["1 0"], {"max_regressions": 1}, PASS, 1, 0),
        (["1 0", "0 1"], {"max_regressions": 0}, FAIL, 1, 0),
        (["0 0", "0 1"], {"max_regressions": 0}, PASS, 0, 0),
        (["11 10"], {"max_regressions": 0}, FAIL, 1, 0),
        (["10 01"], {"max_regressions": 0}, PASS, 0, 0),
        (["? 0"], {"max_regressions": 0}, UNDECIDED, 0, 1),
        (["1 ?"], {"max_regressions": 0}, UNDECIDED, 0, 1),
        (["1 -"], {"max_regressions": 0}, UNDECIDED, 0, 1),
        (["? 1", "0 ?", "- -"], {"max_regressions": 0}, PASS, 0, 0),
        (["0? 10", "10 1?"], {"max_regressions": 0}, PASS, 0, 0),
        (["0 1"], {"max_regressions": 0} | LOWER, FAIL, 1, 0),
        (["1 0", "? 0", "1 ?"], {"max_regressions": 0} | LOWER, PASS, 0, 0),
        (["? 1", "0 ?"], {"max_regressions": 1} | LOWER, UNDECIDED, 0, 2),
    ],
)
def test_a_count_is_open_only_where_a_missing_case_could_change_it(texts, bar, decision, counted, open_cases):
    sound = ("0" if "direction" in bar else "1") * len(texts[0].split()[0])
    decided = finding(evidence([*texts, f"{sound} {sound}"]), bar)
    assert (decided.decision, len(decided.counted), len(decided.missing)) == (decision, counted, open_cases)
    counts = "failures" if "max_failures" in bar else "regressions"
    reasons = {PASS: f"observed_{counts}_within_limit", FAIL: f"observed_{counts}_exceed_limit"}
    assert decided.reason == reasons.get(decision, "missing_could_change_outcome")
    assert not decided.is_open


NINE_OF_TEN = ["1 1"] * 9 + ["1 ?"]


@pytest.mark.parametrize("rule", [{"min": 0.1}, {"margin": 0.9}, {"max_failures": 5}, {"max_regressions": 5}])
@pytest.mark.parametrize(
    ("keys", "reason", "missing"),
    [
        ({"min_support": 9}, None, ("c9",)),
        ({"min_support": 10}, Reason.INSUFFICIENT_SUPPORT, ("c9",)),
        ({"min_support": 11}, Reason.INSUFFICIENT_SUPPORT, ()),
        ({"max_missing_fraction": 0.1}, None, ("c9",)),
        ({"max_missing_fraction": 0.09}, Reason.MISSINGNESS_EXCEEDS_POLICY, ("c9",)),
        ({"max_missing_fraction": 0}, Reason.MISSINGNESS_EXCEEDS_POLICY, ("c9",)),
    ],
)
def test_too_little_support_keeps_a_rule_from_passing(rule, keys, reason, missing):
    decided = finding(evidence(NINE_OF_TEN), rule | keys)
    assert (decided.decision, decided.missing) == (UNDECIDED if reason else PASS, missing)
    assert reason in (None, decided.reason)


@pytest.mark.parametrize("keys", [{"min_support": 99}, {"max_missing_fraction": 0}])
def test_a_fail_stands_whatever_is_missing(keys):
    assert finding(evidence(["1 0"] * 20 + ["1 ?"]), MARGIN | keys).decision is FAIL


@pytest.mark.parametrize(
    ("bar", "decision"), [({"max_regressions": 5}, UNDECIDED), ({"max_failures": 5}, PASS)]
)
def test_a_missing_base_counts_against_support_only_in_a_comparison(bar, decision):
    assert finding(evidence(["1 1", "? 1"]), bar | {"min_support": 2}).decision is decision


@pytest.mark.parametrize(("share", "decision"), [(0.05, PASS), (0.04, UNDECIDED)])
def test_over_the_suite_a_case_is_missing_by_its_share_of_repeats(share, decision):
    given = evidence(["11 11"] * 9 + ["11 1?"])
    assert finding(given, {"min": 0.1, "over": "suite", "max_missing_fraction": share}).decision is decision


@pytest.mark.parametrize("bar", [{"min": 0}, {"margin": 0.9}, {"max_failures": 9}, {"max_regressions": 9}])
@pytest.mark.parametrize(
    ("text", "keys", "reason"),
    [
        ("1 1", {"scope": "slice/metadata.category=none"}, Reason.NO_ELIGIBLE_CASES),
        ("1 1", {"per": "metadata.categry"}, Reason.NO_ELIGIBLE_CASES),
        ("- -", {"scope": "slice/metadata.category=0"}, Reason.NO_ELIGIBLE_CASES),
        ("1 ?", {"scope": "slice/metadata.category=0"}, Reason.NO_OBSERVATIONS),
    ],
)
def test_nothing_passes_vacuously(bar, text, keys, reason):
    decided = finding(evidence([text, "1 1"], lambda n: {"metadata": {"category": n}}), bar | keys)
    assert (decided.decision, decided.reason) == (UNDECIDED, reason)


def test_crashing_on_the_hard_cases_claims_no_gain():
    given = evidence(["0 ?"] * 10 + ["1 1"] * 40)
    assert {finding(given, bar).decision for bar in (BETTER, {"min": 0.9})} == {UNDECIDED}


def test_dev_cases_are_counted_but_enter_no_interval():
    given = evidence(["1 0"] * 20 + ["1 1"] * 72, lambda n: {"split": "dev" if n < 20 else "holdout"})
    each = {"metric": "label", "per": "split"}
    decided = findings(
        given, each | {"id": "mean", "margin": 0.05}, each | {"id": "count", "max_regressions": 0}
    )
    assert {rule: found.decision for rule, found in decided.items()} == {
        "mean/holdout": PASS,
        "count/dev": FAIL,
        "count/holdout": PASS,
    }
    assert finding(given, MARGIN).decision is PASS


def test_a_rule_per_slice_divides_only_its_scope():
    shops = [
        {"shop": 0, "category": "a"},
        {"shop": 1, "category": "a"},
        {"shop": 1, "category": "b"},
        {"shop": 0},
    ]
    given = evidence(["1 1", "1 0", "1 0", "1 0"], lambda n: {"metadata": shops[n]})
    rule = {"id": "rule", "metric": "label", "max_failures": 0, "scope": "slice/metadata.shop=0"}
    decided = findings(given, rule | {"per": "metadata.category"})
    assert {rule: found.decision for rule, found in decided.items()} == {"rule/a": PASS}


@pytest.mark.parametrize(
    ("text", "size", "bar", "alone", "in_family", "alphas"),
    [
        ("1 0", 6, MARGIN, FAIL, UNDECIDED, (0.025, 0.0125)),
        ("1 0", 7, MARGIN, FAIL, FAIL, (0.025, 0.0125)),
        ("0 1", 6, MARGIN | LOWER, FAIL, UNDECIDED, (0.0125, 0.025)),
        ("0 1", 6, SAME, FAIL, UNDECIDED, (0.0125, 0.0125)),
        ("1 1", 72, SAME, PASS, PASS, (0.025, 0.025)),
    ],
)
def test_a_family_shares_the_chance_of_a_false_fail_alone(text, size, bar, alone, in_family, alphas):
    given = evidence([text] * size + ["1 1"], lambda n: {"metadata": {"category": "ab"[n == size]}})
    member = findings(given, MARGIN | bar | {"per": "metadata.category"})["rule/a"]
    assert finding(given, bar | {"scope": "slice/metadata.category=a"}).decision is alone
    assert member.decision is in_family
    changes = [int(text[2]) - int(text[0])] * size
    bounds = lower_bound(changes, -1, alphas[0]), upper_bound(changes, 1, alphas[1])
    assert (member.interval.lower, member.interval.upper) == bounds


MEDIAN = UsageMetric("median", "cost_usd", 0.5)
CAPPED = UsageMetric("capped", "cost_usd", range=(0, 10))


@pytest.mark.parametrize(
    ("costs", "metric", "bar", "reason"),
    [
        ([(9, 2)] * 6, "median", {"max": 2}, "upper_bound_meets_maximum"),
        ([(9, 2)] * 5, "median", {"max": 2}, "interval_overlaps_threshold"),
        ([(9, 2)] * 6 + [(9, None)], "median", {"max": 2}, "interval_overlaps_threshold"),
        ([(1, 2)] * 6, "median", {"max": 1.9}, "lower_bound_above_maximum"),
        ([(2, 3)] * 6, "cost_usd", {"max_ratio": 1.5}, "upper_bound_meets_maximum"),
        ([(2, 3)] * 6, "cost_usd", {"max_ratio": 1.49}, "lower_bound_above_maximum"),
        ([(0.002, 0.003)] * 6, "cost_usd", {"max_ratio": 1.49}, "lower_bound_above_maximum"),
        ([(0, 0)] * 6, "cost_usd", {"max_ratio": 1}, "upper_bound_meets_maximum"),
        ([(0, 0)] * 6, "cost_usd", {"max_ratio": 0.99}, "lower_bound_above_maximum"),
        ([(0, 0.001)] * 6, "cost_usd", {"max_ratio": 1000}, "lower_bound_above_maximum"),
        ([(2, 2)] * 6 + [(None, 2)], "cost_usd", {"max_ratio": 2}, "interval_overlaps_threshold"),
        ([(0, 10)] + [(0, 0)] * 20, "capped", {"max": 5}, "upper_bound_meets_maximum"),
        ([(0, 11)] + [(0, 0)] * 20, "capped", {"max": 5}, "score_out_of_range"),
        ([(-1, 0)] + [(0, 0)] * 20, "capped", {"max": 5}, "score_out_of_range"),
        ([(0, 0)] * 20, "cost_usd", {"max": 5}, "no_declared_range"),
    ],
)
def test_rules_on_usage_which_no_rerun_narrows(costs, metric, bar, reason):
    decided = finding(costing(costs, MEDIAN, CAPPED), bar | {"metric": metric})
    assert (decided.reason, decided.is_open) == (reason, False)
    assert (decided.decision is REVIEW) == reason.endswith("range")


def test_repeats_narrow_a_mean_of_usage_over_the_suite():
    assert finding(costing([(1, 1)], CAPPED), {"metric": "capped", "max": 2, "over": "suite"}).is_open


def test_a_quantile_of_grouped_cases_declines():
    given = costing([(1, 1)] * 20, MEDIAN, case=lambda n: {"group_id": str(max(n, 1))})
    decided = finding(given, {"metric": "median", "max": 2})
    assert (decided.decision, decided.reason) == (REVIEW, Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE)
    assert decided.interval == Interval(1, None, None)


@pytest.mark.parametrize(
    ("bar", "decision", "exact"),
    [
        (MARGIN, PASS, 0),
        ({"margin": 0}, PASS, 0),
        (SAME, PASS, 0),
        (BETTER, FAIL, 0),
        ({"metric": "cost_usd", "max_ratio": 1}, PASS, 1),
        ({"metric": "cost_usd", "max_ratio": 0.99}, FAIL, 1),
        ({"max_regressions": 0}, PASS, None),
    ],
)
def test_a_system_is_exactly_as_good_as_itself(bar, decision, exact):
    decided = finding(evidence(["1 1", "? ?"], subject=ONE_SYSTEM), bar)
    assert (decided.decision, decided.reason) == (decision, Reason.SYSTEM_UNCHANGED)
    assert decided.interval == (None if exact is None else Interval(exact, exact, exact))
    assert decided.counted == (() if exact is None else None)


def test_an_unchanged_system_must_still_reach_a_floor():
    assert finding(evidence(["0 0"] * 9, subject=ONE_SYSTEM), {"min": 0.5}).decision is FAIL


def test_without_a_baseline_only_comparisons_decline():
    given = evidence(["1 1"] * 72, base_stop=Problem(RunState.RUN_ERROR, Cause.NO_BASELINE, "It crashed."))
    assert (finding(given, MARGIN).decision, finding(given, MARGIN).reason) == (REVIEW, Reason.NO_BASELINE)
    assert finding(given, {"min": 0.9}).decision is PASS


def test_a_run_with_no_base_leaves_comparisons_out():
    floor = {"id": "floor", "metric": "label", "min": 0.1}
    assert list(findings(evidence(["1 1"], subject=Subject("run")), MARGIN, floor)) == ["floor"]


@pytest.mark.parametrize("bar", [MARGIN | {"metric": "gone"}, {"max_failures": 0}])
def test_a_rule_whose_metric_is_gone_or_no_longer_fits_declines(bar):
    decided = finding(evidence(["5 5"] * 80, criterion=Criterion("label", (1, 5), pass_fail=False)), bar)
    assert (decided.decision, decided.reason) == (REVIEW, Reason.METRIC_REMOVED)


@pytest.mark.parametrize(
    ("texts", "reason", "overruled"),
    [
        (["1 1"] * 72, Reason.POLICY_REQUIRES_REVIEW, PASS),
        (["1 1"] * 71, Reason.POLICY_REQUIRES_REVIEW, UNDECIDED),
        (["1 0"] * 6, Reason.UPPER_BOUND_BELOW_MARGIN, None),
        (["2 2"] * 6, Reason.SCORE_OUT_OF_RANGE, None),
    ],
)
def test_a_review_that_the_policy_asks_for_replaces_no_fail_and_no_other_review(texts, reason, overruled):
    decided = finding(evidence(texts), MARGIN | {"requires_manual_review": True})
    assert (decided.reason, decided.overruled and decided.overruled.decision) == (reason, overruled)
    assert decided.decision in (REVIEW, FAIL)


@pytest.mark.parametrize(
    ("text", "size", "bar", "certain"),
    [
        ("1 0", 6, {"margin": 0.9}, True),
        ("1 0", 5, {"margin": 0.9}, False),
        ("0 1", 6, {"margin": 0.9} | LOWER, True),
        ("0 1", 5, {"margin": 0.9} | LOWER, False),
        ("1 0", 6, SAME, False),
    ],
)
def test_harm_is_certain_when_a_margins_whole_interval_is_past_zero(text, size, bar, certain):
    assert finding(evidence([text] * size), bar).harm_is_certain is certain


@pytest.mark.parametrize(("text", "decision"), [("3 3", PASS), ("3 ?", UNDECIDED), ("? 3", UNDECIDED)])
@pytest.mark.parametrize("direction", ["min", "max"])
def test_without_a_range_a_missing_score_could_be_anything(text, decision, direction):
    given = evidence([text, "3 3"], criterion=Criterion("label", None, pass_fail=False))
    rule = {"id": "rule", "metric": "label", "max_regressions": 0, "direction": direction}
    assert [each.decision for each in findings(given, rule, confirmed_breaks="fail").values()] == [
        decision
    ] * 2


@pytest.mark.parametrize(("bar", "free_end"), [({"min": 0.9}, "lower"), ({"max": 0.1}, "upper")])
def test_a_family_leaves_alone_the_bound_that_could_pass(bar, free_end):
    given = evidence(["1 1", "0 0"] * 20, lambda n: {"metadata": {"category": n < 20}})
    rule = {"id": "rule", "metric": "label"} | bar
    alone = findings(evidence(["1 1", "0 0"] * 10), rule)["rule"].interval
    in_family = findings(given, rule | {"per": "metadata.category"})["rule/true"].interval
    assert in_family != alone and getattr(in_family, free_end) == getattr(alone, free_end)


@pytest.mark.parametrize(("wrong", "is_asked"), [(0, True), (100, False)])
def test_replaced_evidence_needs_a_review_only_where_no_rule_blocks(wrong, is_asked):
    given = evidence(["1 0"] * wrong + ["1 1"] * 200, replaced=True)
    rules = (
        {"id": "margin", "metric": "label", "margin": 0.05},
        {"id": "floor", "metric": "label", "min": 0.1},
    )
    assert ("evidence-replaced" in findings(given, *rules)) is is_asked


@pytest.mark.parametrize(
    ("seen", "text", "declines"),
    [
        (Requests(asked_no_model=["head"]), "1 1", True),
        (Requests(cached_repeats=["head"]), "11 11", True),
        (Requests(cached_repeats=["head"]), "1 1", False),
        (Requests(), "11 11", False),
    ],
)
def test_answers_that_came_from_no_model_decide_nothing(seen, text, declines):
    decided = finding(evidence([text] * 100, requests=seen), {"margin": 0.05})
    assert (decided.reason is Reason.MODEL_NOT_ASKED) is declines
