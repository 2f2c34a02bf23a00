"""What the evidence says of itself, before any rule reads it."""

import pytest
from msgspec.structs import replace

from oloproof_action.errors import Cause
from oloproof_action.records import Capabilities, Execution, Failure, SuiteChanges
from support.drawn import LABEL, ONE_SYSTEM, evidence


def with_executions(given, executions):
    return replace(given, measurements=replace(given.measurements, executions=executions))


@pytest.mark.parametrize(
    ("texts", "cause"),
    [(["? 1", "? 1"], Cause.NOTHING_JUDGED), (["? 1", "1 1"], None), (["- 1", "- 1"], None), (["1 ?"], None)],
)
def test_a_base_with_no_verdict_at_all_is_no_baseline(texts, cause):
    given = evidence(texts)
    assert (given.base_problem and given.base_problem.reason) is cause
    assert ("base" in given.sides) is (cause is None)


def test_a_base_with_no_answer_at_all_is_no_baseline():
    executions = [Execution("base", "c0", 0, failure=Failure("crash")), Execution("head", "c0", 0)]
    assert with_executions(evidence(["? 1"]), executions).base_problem.reason is Cause.NOTHING_OBSERVED


def test_a_shards_few_cases_may_all_fail_on_a_sound_base():
    assert evidence(["? 1"], shard=(1, 2)).base_problem is None


@pytest.mark.parametrize(("failed_side", "is_an_outage"), [("head", False), ("base", True)])
def test_a_pair_that_a_side_did_not_answer_is_no_outage_of_its_judge(failed_side, is_an_outage):
    executions = [Execution(failed_side, "c0", 0, failure=Failure("crash")), Execution("head", "c1", 0)]
    given = evidence(["? ?", "- -"], criterion=replace(LABEL, pairwise=True))
    assert bool(with_executions(given, executions).outage_of("head")) is is_an_outage


@pytest.mark.parametrize(("text", "are_identical"), [("1 0", False), ("1 1", True)])
def test_an_edited_expectation_can_part_the_sides_of_one_system(text, are_identical):
    edited = SuiteChanges(earlier_expectations={"c0": "yes"})
    assert evidence([text], subject=ONE_SYSTEM, suite_changes=edited).sides_identical is are_identical


@pytest.mark.parametrize(
    ("outputs", "new_processes", "count_as_one"),
    [
        ("aa", False, True),
        ("a!", False, True),
        ("ab", False, False),
        ("aa", True, False),
        ("a", False, False),
    ],
)
def test_repeats_that_never_vary_in_one_process_count_as_one(outputs, new_processes, count_as_one):
    executions = []
    for repeat, output in enumerate(outputs):
        failure = Failure("crash") if output == "!" else None
        executions.append(Execution("head", "c0", repeat, output, failure))
    marks = "1" * len(outputs)
    given = replace(evidence([f"{marks} {marks}"]), capabilities=Capabilities(new_processes=new_processes))
    assert with_executions(given, executions).repeats_count_as_one is count_as_one
