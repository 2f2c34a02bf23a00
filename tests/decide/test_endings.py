"""Evidence that is no whole run ends without a decision."""

import pytest
from msgspec.structs import replace

from oloproof_action.errors import CannotRun, Cause
from oloproof_action.gather.endings import early_ending, problem_in
from oloproof_action.gather.stops import problem_of
from oloproof_action.records import UNATTEMPTED, Drawn, Evidence, Failure, FinishedShard, RunState
from support.drawn import evidence


def test_one_case_that_was_not_attempted_makes_the_run_partial():
    given = evidence(["1 1", "1 1"])
    *graded, last = given.measurements.judgments
    judgments = [*graded, replace(last, score=None, failure=Failure(UNATTEMPTED))]
    problem = problem_in(replace(given, measurements=replace(given.measurements, judgments=judgments)))
    assert (problem.state, problem.message) == (RunState.PARTIAL, "1 of 2 cases were not attempted.")


@pytest.mark.parametrize(
    ("texts", "is_broken"), [(["1 ?", "1 ?"], True), (["1 ?", "1 1"], False), (["? 1"], False)]
)
def test_a_head_without_any_score_is_a_broken_run(texts, is_broken):
    assert (problem_in(evidence(texts)) is not None) == is_broken


def test_so_is_a_head_without_any_score_in_a_later_look():
    given = evidence(["11 1?", "11 1?"])
    later = replace(given, measurements=replace(given.measurements, draws=[Drawn(1), Drawn(2)]))
    assert problem_in(later).message.startswith("Further repeats failed.")


def test_a_shard_may_have_no_score_and_ends_undecided_unless_nothing_had_to_run():
    assert isinstance(early_ending(evidence(["1 ?"], shard=(1, 2))), FinishedShard)
    assert early_ending(Evidence(shard=(1, 2))) is None


def test_a_budget_leaves_a_run_partial_and_any_other_cause_an_error():
    assert problem_of(CannotRun("Spent.", reason=Cause.BUDGET)).state is RunState.PARTIAL
    assert problem_of(CannotRun("No Python.")).state is RunState.RUN_ERROR
