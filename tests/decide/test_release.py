"""What a decision does to the merge, and what an approval lifts."""

import pytest
from msgspec.structs import replace

from oloproof_action.decide.critical import CriticalCase, CriticalFinding, Tally
from oloproof_action.decide.findings import Finding
from oloproof_action.decide.release import approve, release
from oloproof_action.errors import Cause
from oloproof_action.gather.stops import stopped
from oloproof_action.records import (
    Action,
    Approval,
    Criterion,
    Decision,
    Evidence,
    FinishedShard,
    Inherited,
    Problem,
    Reason,
    Result,
    RunState,
    Stopped,
    Trial,
)
from support.drawn import MARGIN, ONE_SYSTEM, concluded, evidence, finding, policy

PASS, UNDECIDED, REVIEW, FAIL = Decision
ALLOW, WARN, BLOCK = Action
LENIENT = {"block_on": ["FAIL"]}
WARNING = LENIENT | {"warn_on": ["INSUFFICIENT_EVIDENCE"]}
APPROVAL = Approval("someone", "why not", "abc")


@pytest.mark.parametrize(
    ("keys", "texts", "decision", "action"),
    [
        ({}, ["1 1"] * 72, PASS, ALLOW),
        ({}, ["1 1"] * 9, UNDECIDED, BLOCK),
        (LENIENT, ["1 1"] * 9, UNDECIDED, ALLOW),
        (WARNING, ["1 1"] * 9, UNDECIDED, WARN),
        (WARNING, ["0 0"] * 9, REVIEW, ALLOW),
        (LENIENT, ["1 0"] * 9, FAIL, BLOCK),
        ({"block_on": []}, ["1 0"] * 9, FAIL, ALLOW),
        # A head that crashes on more than a tenth is not waved through, unless nothing ever blocks.
        (LENIENT, ["1 1"] * 9 + ["1 !"], UNDECIDED, ALLOW),
        (LENIENT, ["1 1"] * 8 + ["1 !"], UNDECIDED, BLOCK),
        (LENIENT, ["1 1"] * 8 + ["! 1"], UNDECIDED, ALLOW),
        (LENIENT, ["1 1"] * 8 + ["- -"], UNDECIDED, ALLOW),
        ({"block_on": []}, ["1 1"] * 8 + ["1 !"], UNDECIDED, ALLOW),
    ],
)
def test_the_policy_changes_the_action_and_not_the_decision(keys, texts, decision, action):
    given = evidence(texts)
    decided = finding(given, MARGIN, **keys)
    assert (decided.decision, release(decided, policy(**keys), given)) == (decision, action)


@pytest.mark.parametrize(("over", "share"), [("traffic", 0.5), ("suite", 0.25)])
def test_what_is_missing_on_the_head_is_counted_in_the_rules_own_units(over, share):
    assert finding(evidence(["11 11", "11 1!"]), MARGIN | {"over": over}).share_missing_on_head == share


def test_one_missing_case_is_all_of_a_scope_of_one():
    given = evidence(["1 !", "1 1"], lambda n: {"metadata": {"category": n}})
    assert finding(given, MARGIN | {"scope": "slice/metadata.category=0"}).share_missing_on_head == 1


def critical_review(reason, is_new):
    case = CriticalCase("c0", reason, head=Tally(2, 2, 1), is_new=is_new)
    return CriticalFinding("critical-cases", REVIEW, reason, [case])


@pytest.mark.parametrize(
    ("review", "keys", "changed", "unchanged"),
    [
        (Finding("suite-changes", REVIEW, Reason.SUITE_CHANGED), LENIENT, BLOCK, BLOCK),
        (Finding("suite-changes", REVIEW, Reason.SUITE_CHANGED), {"block_on": []}, ALLOW, ALLOW),
        (critical_review(Reason.CRITICAL_CASE_UNSTABLE, is_new=False), LENIENT, BLOCK, WARN),
        (critical_review(Reason.CRITICAL_CASE_NEW, is_new=True), LENIENT, BLOCK, BLOCK),
    ],
)
def test_a_built_in_rule_blocks_under_any_policy_that_blocks_at_all(review, keys, changed, unchanged):
    assert release(review, policy(**keys), Evidence()) is changed
    assert release(review, policy(**keys), Evidence(ONE_SYSTEM)) is unchanged


@pytest.mark.parametrize(("bar", "action"), [({"max_failures": 0}, WARN), ({"kind": "superiority"}, BLOCK)])
def test_an_unchanged_system_is_blocked_only_by_a_rule_about_the_change(bar, action):
    given = evidence(["0 0", "1 1"], subject=ONE_SYSTEM)
    assert release(finding(given, bar), policy(), given) is action


def undecided_and_failed(**keys):
    count = {"id": "count", "metric": "label", "max_regressions": 0}
    return concluded(evidence(["1 0", "1 1"]), MARGIN, count, **keys)


@pytest.mark.parametrize(
    ("keys", "approved", "lifted", "exit_code"),
    [
        ({}, {"rule": UNDECIDED, "count": FAIL}, ["rule"], 1),
        ({}, {"rule": REVIEW}, [], 1),
        ({}, {"another": UNDECIDED}, [], 1),
        (WARNING, {"rule": UNDECIDED}, [], 1),
        ({"approvals": {"lift": ["FAIL"]}}, {"rule": UNDECIDED, "count": FAIL}, ["count"], 3),
        (LENIENT | {"approvals": {"lift": ["FAIL"]}}, {"count": FAIL}, ["count"], 0),
    ],
)
def test_an_approval_lifts_only_the_blocks_that_it_was_given_for(keys, approved, lifted, exit_code):
    result = approve(undecided_and_failed(**keys), APPROVAL, approved)
    assert [rule.id for rule in result.rules if rule.lifted and rule.action is ALLOW] == lifted
    assert (result.decision, result.exit_code) == (FAIL, exit_code)
    assert result.approval == (APPROVAL if lifted else None)


def test_an_approval_lifts_a_block_that_a_merge_group_inherited():
    result = concluded(evidence(["1 1"]))
    inherited = replace(result, ending=Inherited(UNDECIDED, result.rules, [UNDECIDED]))
    assert approve(inherited, APPROVAL, {"rule": UNDECIDED}).action is ALLOW


@pytest.mark.parametrize("cause", Cause)
def test_the_only_broken_run_that_an_approval_lets_through_is_one_without_secrets(cause):
    result = approve(stopped(Problem(RunState.RUN_ERROR, cause, "It stopped.")), APPROVAL, {})
    assert (result.action is ALLOW) == (cause is Cause.MISSING_SECRETS)


@pytest.mark.parametrize(("text", "share"), [("1 !", 0.5), ("! -", 0)])
def test_a_pair_that_the_base_left_unjudged_is_not_missing_on_the_head(text, share):
    given = evidence([text, "1 1"], criterion=Criterion("label", pass_fail=False, pairwise=True))
    assert finding(given, MARGIN).share_missing_on_head == share


def test_an_inherited_decision_stands_without_rules_of_its_own():
    assert Result(Evidence(), Inherited(Decision.PASS, [])).decision is Decision.PASS


@pytest.mark.parametrize(
    ("ending", "exit_code"),
    [
        (Stopped(Problem(RunState.CONFIG_ERROR, Cause.NO_BASELINE, "")), 2),
        (Stopped(Problem(RunState.RUN_ERROR, Cause.NO_BASELINE, "")), 5),
        (FinishedShard(""), 0),
        (Trial(1), 0),
    ],
)
def test_a_run_without_a_decision_blocks_and_its_exit_code_says_why(ending, exit_code):
    result = Result(Evidence(), ending)
    assert (result.decision, result.action, result.exit_code) == (None, Action.BLOCK, exit_code)
