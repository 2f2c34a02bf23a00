"""Rules, run states and the release action, through real repositories and child processes."""

import pytest

from oloproof_action.records import Action, Decision, RunState
from support.project import rule

PASS, UNDECIDED, REVIEW, FAIL = Decision


def changed(project, before=None, **after):
    project.behave(**(before or {}))
    project.commit()
    project.behave(**after, touched=[1])
    return project.compare()


@pytest.mark.parametrize(
    ("after", "outcome", "exit_code"),
    [
        ({}, PASS, 0),
        ({"wrong": range(3)}, UNDECIDED, 3),
        ({"wrong": range(30)}, FAIL, 1),
        ({"crash": range(100)}, RunState.RUN_ERROR, 5),
    ],
)
def test_each_outcome_has_its_exit_code_and_only_pass_merges(project, after, outcome, exit_code):
    result = changed(project, **after)
    assert (result.outcome, result.exit_code) == (outcome, exit_code)
    assert (result.action is Action.ALLOW) == (outcome is PASS)


def test_the_worked_example(project):
    project.cases(50)
    result = changed(project, {"wrong": range(5)}, wrong=[0, 1, 2, 3, 10, 11])
    metric = result.metrics["label"]
    assert (metric.base.estimate, metric.head.estimate, metric.difference.estimate) == (0.9, 0.88, -0.02)
    assert (metric.difference.lower, metric.difference.upper) == pytest.approx(
        (-0.123640, 0.079592), abs=1e-6
    )
    assert (metric.regressed, metric.fixed) == (("c10", "c11"), ("c4",))
    assert rule(result).reason == "interval_overlaps_margin"
    assert 280 <= rule(result).cases_needed <= 340
    assert not rule(result).rerun_could_help
    assert rule(result).remedy.startswith("Fix the change") and not rule(result).other_ways


def test_a_case_without_an_expectation_is_not_eligible(project):
    project.cases(100, lambda n: {"expected": None} if n < 10 else {})
    head = changed(project, crash=[0]).metrics["label"].head
    assert (head.total, head.eligible, head.observed, head.missing) == (100, 90, 90, 0)


def test_groups_are_the_units_and_weigh_the_same(project):
    project.cases(100, lambda n: {"group_id": "big"} if n < 91 else {})
    result = changed(project, wrong=[99])
    assert result.metrics["label"].groups == 10
    assert result.metrics["label"].difference.estimate == -0.1
    assert "10 groups" in rule(result).explanation


def test_identical_inputs_are_one_group_and_one_call(project):
    project.cases(100, lambda n: {"input": {"n": n % 5}})
    result = changed(project)
    assert (result.decision, result.metrics["label"].groups, len(project.calls)) == (UNDECIDED, 5, 10)


def test_repeats_tell_flaky_from_broken_and_do_not_add_cases(project):
    project.config(replicates=8)
    project.cases(10)
    metric = changed(project, wrong=[0], coin=[1, 2, 3]).metrics["label"]
    assert metric.head.observed == 10
    assert set(metric.flaky) == set(metric.dispersion["head"]) <= {"c1", "c2", "c3"}
    assert metric.flaky and "c0" in metric.regressed


def test_every_criterion_passes_only_where_all_parts_do(project):
    short = {"type": "regex", "criterion": "short", "field": "label", "pattern": "^no$"}
    label = {"type": "exact_match", "criterion": "label", "field": "label"}
    project.config(
        evaluators=[label, short],
        metrics=[{"id": "all", "type": "every_criterion", "criteria": ["label", "short"]}],
    )
    project.cases(10, lambda n: {"expected": {"label": "no" if n < 4 else "yes"}})
    project.policy({"id": "all", "metric": "all", "max_failures": 0})
    project.behave(wrong=range(1, 6), crash=[9])
    head = project.run().metrics["all"].head
    assert (head.observed, head.missing, head.estimate) == (9, 1, pytest.approx(3 / 9))


USAGE_APP = """
def answer(case):
    tokens = FACTOR * (100 + case["n"])
    return {"label": "yes", "model": "m", "usage": {"prompt_tokens": tokens, "completion_tokens": tokens}}
FACTOR = %s
"""


def test_rules_on_latency_tokens_and_cost(project):
    metrics = [
        {"id": "p90", "type": "quantile", "source": "latency_ms", "quantile": 0.9},
        {"id": "p99", "type": "quantile", "source": "latency_ms", "quantile": 0.99},
        {"id": "capped", "type": "mean", "source": "total_tokens", "range": [0, 1000]},
        {"id": "overrun", "type": "mean", "source": "total_tokens", "range": [0, 500]},
    ]
    project.config(metrics=metrics, pricing=[{"model": "m", "input_per_mtok": 1, "output_per_mtok": 3}])
    expected = {
        "fast": ({"metric": "p90", "max": 30_000}, "upper_bound_meets_maximum"),
        "tail": ({"metric": "p99", "max": 30_000}, "interval_overlaps_threshold"),
        "dearer": ({"metric": "cost_usd", "max_ratio": 1.5}, "lower_bound_above_maximum"),
        "not-much-dearer": ({"metric": "total_tokens", "max_ratio": 2.5}, "upper_bound_meets_maximum"),
        "mean": ({"metric": "capped", "max": 700}, "upper_bound_meets_maximum"),
        "no-cap": ({"metric": "cost_usd", "max": 1}, "no_declared_range"),
        "past-cap": ({"metric": "overrun", "max": 500}, "score_out_of_range"),
    }
    project.policy(*({"id": name, **keys} for name, (keys, _) in expected.items()))
    project.write("app.py", USAGE_APP % 1)
    project.commit()
    project.write("app.py", USAGE_APP % 2)
    result = project.compare()
    assert {found.id: found.reason for found in result.rules} == {
        name: r for name, (_, r) in expected.items()
    }
    assert rule(result, "tail").cases_needed >= 368
    assert result.metrics["cost_usd"].head.estimate == pytest.approx(299 * 4e-6)
    project.cases(100, lambda n: {"group_id": f"g{n // 2}"})
    assert rule(project.compare(), "fast").reason == "unsupported_dependence_structure"


@pytest.mark.parametrize(
    ("cases", "before", "after", "cause", "remedy"),
    [
        (
            100,
            {},
            {"crash": range(4)},
            "4 cases are missing (KeyError), and recovering them would",
            "not retried",
        ),
        (100, {}, {"outage": range(4)}, "4 cases are missing (ConnectionError)", "A rerun tries them again"),
        (100, {}, {"crash": range(3), "outage": [9]}, "(mostly KeyError)", "a rerun tries only 1 of them"),
        (100, {"crash": range(4)}, {"wrong": range(4)}, "4 cases are missing", "The base's own code fails"),
        (50, {}, {"wrong": range(6), "outage": range(6, 30)}, "would probably fail this rule", "A rerun"),
        (30, {}, {"crash": [0]}, "recovering the 1 missing case would probably not be enough", "Add cases"),
    ],
)
def test_missing_cases_get_their_cause_and_remedy_in_three_sentences(
    project, cases, before, after, cause, remedy
):
    project.cases(cases)
    project.outage(True)
    found = rule(changed(project, before, **after))
    assert found.decision is UNDECIDED
    assert cause in found.explanation and remedy in found.remedy
    assert found.rerun_could_help == ("rerun" in remedy)
    assert len(f"{found.explanation} {found.remedy}".split(". ")) <= 3


def test_a_run_warns_before_its_calls_about_a_rule_that_cannot_pass(project):
    project.cases(20)
    changed(project)
    assert any("72" in line for line in project.logged)


def test_a_tiny_suite_is_not_offered_a_useless_margin(project):
    project.cases(5)
    remedy = rule(changed(project)).remedy
    assert remedy.startswith("Add cases") and "margin" not in remedy


def test_an_unchanged_system_gets_no_warning_about_its_comparisons(project):
    project.cases(20)
    project.commit()
    project.cases(21)
    assert (project.compare().decision, project.logged) == (PASS, [])


def test_cases_that_a_per_rule_leaves_out_are_counted(project):
    project.cases(30, lambda n: {"metadata": {"shop": n % 2, **({"category": n % 3} if n >= 10 else {})}})
    each = {"metric": "label", "max_failures": 0, "per": "metadata.category"}
    project.policy(
        {"id": "all", **each},
        {"id": "one-shop", **each, "scope": "slice/metadata.shop=0"},
        {"id": "by-shop", **each, "per": "metadata.shop"},
    )
    assert project.run().notices == (
        "Rule `all` leaves out 10 cases with no metadata.category.",
        "Rule `one-shop` leaves out 5 cases with no metadata.category.",
    )
