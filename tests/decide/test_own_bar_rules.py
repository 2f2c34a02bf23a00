"""The findings that keep a change from lowering its own bar, or rolling the dice again."""

import pytest
from msgspec.structs import replace

from oloproof_action.change.policies import Policies
from oloproof_action.decide.gate import decide
from oloproof_action.decide.suite_changes import Regrouping
from oloproof_action.infer.inference import infer
from oloproof_action.records import (
    Criterion,
    Decision,
    Evidence,
    Reason,
    Subject,
    SuiteChanges,
    UsageMetric,
)
from support.drawn import MARGIN, ONE_SYSTEM, costing, evidence, findings, policy, with_criterion

PASS, UNDECIDED, REVIEW, FAIL = Decision
FLOOR = {"id": "rule", "metric": "label", "min": 0.9}
LENIENT = {"block_on": ["FAIL"]}


def added_after(own, total):
    return SuiteChanges(added_cases=[f"c{n}" for n in range(own, total)])


def dilutions(decided):
    changes = decided.get("suite-changes")
    return [dilution.estimates for dilution in changes.dilutions] if changes else []


@pytest.mark.parametrize(
    ("own", "added", "rule", "keys", "decision", "estimates"),
    [
        (["1 0"] + ["1 1"] * 19, 120, MARGIN, {}, PASS, []),
        (["1 0"] + ["1 1"] * 18, 120, MARGIN, {}, PASS, [(-1 / 19, -1 / 19)]),
        (["1 ?"] + ["1 1"] * 18, 120, MARGIN, {}, PASS, [(-1 / 19, 0)]),
        (["0 0"] + ["1 1"] * 9, 60, FLOOR, {}, PASS, []),
        (["0 0"] + ["1 1"] * 8, 60, FLOOR, {}, PASS, [(8 / 9, 8 / 9)]),
        ([], 72, MARGIN, {}, PASS, []),
        # An undecided rule is diluted only where that lets a FAIL merge.
        (["1 0"] * 6, 60, MARGIN, LENIENT, UNDECIDED, [None]),
        (["1 0"] * 9 + ["1 1"], 90, MARGIN, LENIENT, UNDECIDED, [None]),
        (["1 1"], 9, {"id": "rule", "metric": "label", "max_failures": 0}, {}, PASS, []),
        (["1 0"] * 5, 60, MARGIN, LENIENT, UNDECIDED, []),
        (["1 0"] * 6, 60, MARGIN, {}, UNDECIDED, []),
        (["1 0"] * 6, 60, MARGIN, {"block_on": []}, UNDECIDED, [None]),
        (["1 0"] * 9, 1, MARGIN, {"block_on": []}, FAIL, []),
    ],
)
def test_added_cases_cannot_carry_a_rule_that_the_bases_own_break(
    own, added, rule, keys, decision, estimates
):
    texts = own + ["1 1"] * added
    decided = findings(evidence(texts, suite_changes=added_after(len(own), len(texts))), rule, **keys)
    assert decided["rule"].decision is decision
    assert dilutions(decided) == [each and pytest.approx(each) for each in estimates]


def test_added_cases_cannot_carry_a_rule_over_the_suite():
    given = evidence(["11 10"] + ["11 11"] * 79, suite_changes=added_after(5, 80))
    assert dilutions(findings(given, MARGIN | {"over": "suite"})) == [(-0.1, -0.1)]


def test_an_unchanged_system_dilutes_nothing():
    given = evidence(["0 0"] + ["1 1"] * 80, subject=ONE_SYSTEM, suite_changes=added_after(1, 81))
    assert list(findings(given, FLOOR)) == ["rule"]


@pytest.mark.parametrize(
    ("own", "bar", "diluted"),
    [
        ([5, 5, 9], {"max": 5}, False),
        ([5, 9], {"max": 5}, True),
        ([5, None], {"max": 5}, True),
        ([5, 5, 1], {"min": 4}, False),
        ([5, 1], {"min": 4}, True),
        ([5, None], {"min": 0}, True),
    ],
)
def test_added_cases_cannot_carry_a_quantile(own, bar, diluted):
    costs = [(5, cost) for cost in [*own, *[5] * 20]]
    median = UsageMetric("median", "cost_usd", 0.5)
    given = costing(costs, median, suite_changes=added_after(len(own), len(costs)))
    decided = findings(given, {"id": "rule", "metric": "median"} | bar)
    assert (decided["rule"].decision, bool(dilutions(decided))) == (PASS, diluted)


@pytest.mark.parametrize(("input_key", "regrouping"), [("1", Regrouping(3, 2)), ("0", None), ("new", None)])
def test_an_added_case_cannot_tie_the_bases_groups_together(input_key, regrouping):
    def case(n):
        return {"group_id": str(n % 3), "input_key": input_key if n == 3 else str(n)}

    changes = findings(evidence(["1 1"] * 4, case, suite_changes=added_after(3, 4))).get("suite-changes")
    assert (changes and changes.regrouping) == regrouping


@pytest.mark.parametrize(
    ("text", "met"),
    [("00 11", True), ("11 10", False), ("00 1?", True), ("11 ??", None), ("1111 1101", True)],
)
def test_an_edited_expectation_needs_a_review_that_says_whether_the_head_meets_it(text, met):
    given = evidence(["11 11", text], suite_changes=SuiteChanges(earlier_expectations={"c1": "old"}))
    changes = findings(with_criterion(given, ["00 00"] * 2, Criterion("advisory")))["suite-changes"]
    assert (changes.decision, changes.reason) == (REVIEW, Reason.SUITE_CHANGED)
    assert [(edit.case.id, edit.before, edit.met) for edit in changes.edits] == [("c1", "old", met)]


@pytest.mark.parametrize(
    ("texts", "decision", "overruled"),
    [(["1 1"] * 72, PASS, None), (["1 1"] * 71, REVIEW, UNDECIDED), (["1 0"] * 6, REVIEW, FAIL)],
)
def test_a_relaxed_rule_decides_as_the_base_has_it_and_goes_to_a_person(texts, decision, overruled):
    policies = Policies(head=policy(MARGIN | {"margin": 0.9}), base=policy())
    [decided] = decide(infer(evidence(texts)), policies).rules
    assert (decided.decision, decided.overruled and decided.overruled.decision) == (decision, overruled)
    assert (decided.reason is Reason.RULE_RELAXED) == (decision is REVIEW)


@pytest.mark.parametrize(
    ("nothing_changed", "weakenings", "expected"),
    [
        (True, [], {"rule": (PASS, Reason.NOTHING_CHANGED)}),
        (True, ["config removed"], {"suite-changes": (REVIEW, Reason.SUITE_CHANGED)}),
        (False, [], {}),
    ],
)
def test_without_running_only_a_change_of_nothing_passes(nothing_changed, weakenings, expected):
    given = Evidence(Subject(nothing_changed=nothing_changed), suite_changes=SuiteChanges(weakenings))
    assert {rule: (found.decision, found.reason) for rule, found in findings(given).items()} == expected


@pytest.mark.parametrize(
    ("fields", "size", "keys", "reason"),
    [
        ({"replaced": True}, 72, {}, Reason.EVIDENCE_REPLACED),
        ({"replaced": True}, 71, LENIENT, Reason.EVIDENCE_REPLACED),
        ({"replaced": True}, 71, {}, None),
    ],
)
def test_new_answers_that_would_merge_what_lost_ones_blocked_need_a_review(fields, size, keys, reason):
    replaced = findings(replace(evidence(["1 1"] * size), **fields), **keys).get("evidence-replaced")
    assert (replaced and (replaced.decision, replaced.reason)) == (reason and (REVIEW, reason))
