"""A rule that could not have failed declines."""

import pytest
from msgspec.structs import replace

from oloproof_action.records import Criterion, Decision, Execution, Reason
from support.drawn import MARGIN, ONE_SYSTEM, concluded, evidence, verdict

PASS, UNDECIDED, REVIEW, FAIL = Decision
COUNT = {"id": "rule", "metric": "label", "max_regressions": 0}
IN_A = {"scope": "slice/metadata.category=a"}


@pytest.mark.parametrize(
    ("texts", "rule", "decision"),
    [
        (["0 0"] * 80, MARGIN, REVIEW),
        (["0 0"] * 8, MARGIN, REVIEW),
        (["0 0"] * 80, COUNT, REVIEW),
        (["0 0"] * 80, MARGIN | {"kind": "equivalence"}, REVIEW),
        (["0 0"] * 79 + ["0 ?"], COUNT, REVIEW),
        (["1 1"] * 80, MARGIN | {"direction": "max"}, REVIEW),
        (["0 0"] * 80, MARGIN | {"direction": "max"}, PASS),
        (["0 0"] * 79 + ["0 1"], MARGIN, PASS),
        (["0 0"] * 79 + ["1 0"], MARGIN | {"margin": 0.1}, PASS),
        (["00 00"] * 79 + ["00 01"], MARGIN, PASS),
        (["0 0"] * 80, {"id": "rule", "metric": "label", "min": 0.5}, FAIL),
    ],
)
def test_a_rule_declines_where_every_answer_is_the_worst_and_a_fail_stands(texts, rule, decision):
    decided = verdict(concluded(evidence(texts), rule))
    assert decided.decision is decision
    assert (decided.reason is Reason.NOTHING_PASSES) == (decision is REVIEW)


@pytest.mark.parametrize(("text", "decision"), [("1 1", REVIEW), ("2 2", PASS)])
def test_a_score_declines_only_at_the_bottom_of_its_range(text, decision):
    given = evidence([text] * 80, criterion=Criterion("label", (1, 5), pass_fail=False))
    assert concluded(given, MARGIN | {"margin": 0.5}).decision is decision


@pytest.mark.parametrize(
    ("size", "others", "decision"), [(19, "1 1", PASS), (20, "1 1", REVIEW), (3, "0 0", REVIEW)]
)
def test_a_small_scope_is_spared_inside_a_criterion_that_works(size, others, decision):
    given = evidence(["0 0"] * size + [others] * 9, lambda n: {"metadata": {"category": "ab"[n >= size]}})
    assert concluded(given, COUNT | IN_A).decision is decision


def test_dev_cases_that_pass_do_not_vouch_for_an_interval_that_leaves_them_out():
    given = evidence(["1 1"] + ["0 0"] * 80, lambda n: {"split": None if n else "dev"})
    assert concluded(given).decision is REVIEW


def test_it_declines_for_an_unchanged_system_too():
    assert concluded(evidence(["0 0"] * 80, subject=ONE_SYSTEM)).decision is REVIEW


def test_it_shows_the_expectation_and_the_answer_of_a_case_that_is_no_holdout():
    given = evidence(["0 0"] * 3, lambda n: {"expected": 14, "split": None if n else "holdout"})
    executions = [Execution("head", f"c{n}", 0, "14") for n in range(3)]
    measured = replace(given.measurements, executions=executions)
    decided = verdict(concluded(replace(given, measurements=measured)))
    assert decided.items == ('For example, c1 expects 14, got "14"',)


def test_an_answer_that_is_not_the_promised_json_is_the_slip_whatever_is_expected():
    given = evidence(["0 0"], lambda n: {"expected": ["grey", "gray"]})
    measured = replace(given.measurements, executions=[Execution("head", "c0", 0, "grey", malformed=True)])
    assert "not JSON" in verdict(concluded(replace(given, measurements=measured))).remedy


@pytest.mark.parametrize(("other", "decision"), [("- -", REVIEW), ("1 1", PASS)])
def test_a_scope_of_one_case_is_spared_only_if_another_case_passes(other, decision):
    given = evidence(["0 0", other], lambda n: {"metadata": {"category": "ab"[n]}})
    assert concluded(given, COUNT | IN_A).decision is decision


@pytest.mark.parametrize("direction", ["min", "max"])
def test_an_empty_scope_is_undecided_and_no_slip_in_the_grading(direction):
    rule = COUNT | IN_A | {"direction": direction}
    assert verdict(concluded(evidence(["1 1"]), rule)).reason is Reason.NO_ELIGIBLE_CASES


def test_a_dev_case_that_passes_vouches_for_a_count():
    given = evidence(["1 1"] + ["0 0"] * 9, lambda n: {"split": None if n else "dev"})
    assert concluded(given, COUNT).decision is PASS
