"""The base's policy decides, with whatever the head tightens, and each loosening is named."""

import pytest

from oloproof_action.change.policies import Policies
from oloproof_action.records import Criterion
from support.drawn import MARGIN, policy

SUITE = MARGIN | {"over": "suite"}
FLOOR = {"id": "floor", "metric": "tone", "min": 0.5}
FAIL, UNDECIDED, REVIEW = "FAIL", "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW"


def two(base, head):
    def written(keys):
        keys = dict(keys)
        return policy(*keys.pop("rules", [SUITE, FLOOR]), **keys)

    return Policies(head=written(head), base=written(base))


@pytest.mark.parametrize(
    ("strict", "lenient", "named"),
    [
        ({"confidence_level": 0.99}, {}, "confidence_level 0.99 → 0.95"),
        ({}, {"require_validated_evaluators": False}, "require_validated_evaluators true → false"),
        ({}, {"maximum_evaluator_bias": 0.5}, "maximum_evaluator_bias 0.35 → 0.50"),
        ({}, {"block_on": [FAIL, REVIEW]}, f"block_on no longer has {UNDECIDED}"),
        ({"critical": {"when": "failing"}}, {}, "critical.when failing → regressed"),
        ({"critical": {"ids": ["a*"]}}, {}, "critical.ids no longer has a*"),
        ({"critical": {"metadata": {"kind": "auth"}}}, {}, "critical.metadata no longer has kind=auth"),
        ({"confirm_calls": 100}, {"confirm_calls": 99}, "confirm_calls 100 → 99"),
        ({}, {"confirmed_breaks": "show"}, "confirmed_breaks review → show"),
    ],
)
def test_the_stricter_setting_decides_and_only_a_loosening_is_named(strict, lenient, named):
    loosened, tightened = two(strict, lenient), two(lenient, strict)
    assert (list(loosened.weakenings()), list(tightened.weakenings())) == ([named], [])
    assert list(two(strict, strict).weakenings()) == []
    for policies in (loosened, tightened):
        assert list(Policies(head=policies.deciding, base=loosened.base).weakenings()) == []


@pytest.mark.parametrize(
    ("base", "head", "named"),
    [
        ({}, {"reruns": {"error_budget": 0.01}}, ["reruns.error_budget 0.005 → 0.01"]),
        ({}, {"approvals": {"lift": [FAIL, REVIEW]}}, [f"approvals.lift gains {FAIL}"]),
        ({}, {"approvals": {"allow_author": True}}, ["approvals.allow_author admin → true"]),
        ({}, {"approvals": {"allow_author": False}}, []),
        ({}, {"max_repeats": 32}, ["max_repeats 16 → 32"]),
        ({"rules": [MARGIN]}, {"rules": [MARGIN], "max_repeats": 32}, []),
        ({}, {"confirm_calls": 500}, ["confirm_calls none → 500"]),
        ({"confirm_calls": 500}, {}, ["confirm_calls 500 → none"]),
        ({}, {"critical": {"criteria": ["label"]}}, ["critical.criteria no longer has tone"]),
        ({"critical": {"criteria": ["safe"]}}, {}, ["critical.criteria no longer has safe"]),
        (
            {"block_on": [FAIL], "warn_on": [REVIEW]},
            {"block_on": [FAIL]},
            [f"warn_on no longer has {REVIEW}"],
        ),
        ({"block_on": [FAIL], "warn_on": [REVIEW]}, {"block_on": [FAIL, REVIEW]}, []),
    ],
)
def test_other_settings_are_named_where_they_could_let_more_through(base, head, named):
    assert list(two(base, head).weakenings()) == named


@pytest.mark.parametrize(("base", "head"), [(["label"], []), ([], ["label"])])
def test_every_criterion_that_counts_for_critical_cases_on_either_side_counts(base, head):
    policies = two({"critical": {"criteria": base}}, {"critical": {"criteria": head}})
    assert policies.deciding.critical_names == {"label", "tone"}


@pytest.mark.parametrize(("base", "head"), [(["safe"], []), ([], ["safe"])])
def test_a_criterion_that_only_one_sides_critical_cases_name_counts(base, head):
    policies = two({"critical": {"criteria": base}}, {"critical": {"criteria": head}})
    assert policies.deciding.critical_names == {"label", "tone", "safe"}


def test_a_direction_that_a_tool_shows_for_one_criterion_reaches_both_policies():
    criteria = [Criterion("label"), Criterion("tone", lower_is_better=True)]
    rules = {"rules": [MARGIN, MARGIN | {"id": "calm", "metric": "tone"}]}
    directed = two(rules, rules).directed(criteria)
    assert directed.base.lower_is_better("tone") and directed.head.lower_is_better("tone")
    assert not directed.deciding.lower_is_better("label")
    assert Policies(policy(*rules["rules"])).directed(criteria).deciding.lower_is_better("tone")


def test_a_default_that_is_written_out_is_another_policy():
    assert two({}, {}).are_written_alike
    assert not two({}, {"confidence_level": 0.95}).are_written_alike


@pytest.mark.parametrize(
    ("rule", "added"),
    [(FLOOR, {"max_missing_fraction": 0.1}), (FLOOR | {"requires_manual_review": True}, {})],
)
def test_a_new_limit_and_a_review_that_was_always_asked_for_are_no_weakening(rule, added):
    base = {"rules": [rule], "block_on": [FAIL]}
    assert list(two(base, base | {"rules": [rule | added]}).weakenings()) == []


@pytest.mark.parametrize(("rule", "repeats"), [(SUITE, 16), (MARGIN, 32)])
def test_the_head_sets_max_repeats_only_where_the_base_plans_no_looks(rule, repeats):
    assert two({"rules": [rule]}, {"rules": [SUITE], "max_repeats": 32}).deciding.max_repeats == repeats


@pytest.mark.parametrize(
    ("rule", "named", "deciding"),
    [
        (MARGIN | {"margin": 0.02, "min_support": 9}, [], ["rule"]),
        (MARGIN | {"id": "renamed", "min_support": 5}, [], ["renamed"]),
        (MARGIN | {"margin": 0.1, "min_support": 5}, ["rule rule: margin 0.05 → 0.10"], ["rule"]),
        (MARGIN | {"min_support": 4}, ["rule rule: min_support 5 → 4"], ["rule"]),
        (MARGIN | {"margin": 0.02}, ["rule rule: min_support 5 → none"], ["rule", "rule (head)"]),
        (SUITE | {"min_support": 5}, ["rule rule: over traffic → suite"], ["rule"]),
        (
            MARGIN | {"metric": "tone", "min_support": 5},
            ["rule rule: metric label → tone"],
            ["rule", "rule (head)"],
        ),
        (MARGIN | {"id": "other", "margin": 0.1}, ["rule rule removed"], ["rule", "other"]),
    ],
)
def test_a_rule_that_the_head_relaxes_still_decides(rule, named, deciding):
    policies = two({"rules": [MARGIN | {"min_support": 5}, FLOOR]}, {"rules": [rule, FLOOR]})
    assert list(policies.weakenings()) == named
    assert [each.id for each in policies.deciding.rules] == [*deciding, "floor"]


@pytest.mark.parametrize(
    ("head", "becomes"),
    [
        ({"confidence_level": 0.99}, UNDECIDED),
        ({"minimum_evaluator_agreement": 0.9}, REVIEW),
        ({"rules": [MARGIN, FLOOR], "confirmed_breaks": "review"}, UNDECIDED),
        ({"rules": [SUITE | {"requires_manual_review": True}, FLOOR]}, REVIEW),
        ({"rules": [SUITE, FLOOR, MARGIN | {"id": "too", "requires_manual_review": True}]}, None),
        ({}, None),
    ],
)
@pytest.mark.parametrize("block_on", [[], [FAIL], [FAIL, REVIEW], [FAIL, UNDECIDED]])
def test_a_stricter_edit_is_named_if_it_can_turn_a_block_into_a_decision_that_is_allowed(
    head, becomes, block_on
):
    named = list(two({"block_on": block_on}, {"block_on": block_on} | head).weakenings())
    assert len(named) == bool(becomes and block_on and becomes not in block_on)
    assert all(f"into {becomes}" in each for each in named)
