"""What a later run takes from a tool's stored run, and what it asks for again."""

from dataclasses import replace

import pytest

from oloproof_action.importers.first_reading import may_be_misread
from oloproof_action.importers.rows import READING, Imported
from oloproof_action.importers.runs import gaps_filled, has_gaps, with_faults_kept
from oloproof_action.records import Case, Criterion, Execution, Failure, Judgment


def run(score=None, reason="", case="refund", criteria=("pass",), failure=None, **answer):
    return Imported(
        cases=[Case(case)],
        criteria=[Criterion(name) for name in criteria],
        executions=[Execution("base", case, 0, **answer)],
        judgments=[Judgment("base", case, 0, criteria[-1], score, failure, reason)],
    )


@pytest.mark.parametrize(
    ("stored", "is_in_doubt"),
    [
        (run(1), False),
        (run(0, criteria=["score"]), False),
        (run(0, "assert 'no' == 'yes'", "evals.test_faq::test_answer[1]"), False),
        (run(0, "Expected output to contain", output="no"), False),
        (run(failure=Failure("timeout")), False),
        (run(0, "Test timed out in 5000ms.", "faq.test.js::refund"), True),
        (run(0, "expect(received).toBe(expected)", "faq::a name that tests may share"), True),
        (run(0, "ExceptionGroup: 2 errors", "test_answer"), True),
        (run(0, "API error: 503", output="yes"), True),
        (run(0, "Grade not found in model output: ", output="yes"), True),
        (run(0, output=""), True),
        (run(2, criteria=["pass", "words"], output="yes"), True),
        (run(1, criteria=["pass", "toxicity", "toxicity_passed"]), True),
    ],
)
def test_only_a_run_of_the_first_release_with_a_doubtful_score_is_made_again(stored, is_in_doubt):
    assert may_be_misread(stored, tokens_matter=False) is is_in_doubt
    assert not may_be_misread(replace(stored, reading=READING), tokens_matter=True)


def test_its_tokens_are_in_doubt_only_where_a_metric_reads_them():
    assert [may_be_misread(run(1, input_tokens=300), matter) for matter in (False, True)] == [False, True]


@pytest.mark.parametrize(
    ("failure", "output", "is_gap"),
    [
        (Failure("RuntimeError", "RuntimeError: bad state"), None, False),
        (Failure("RuntimeError", "RuntimeError: provider returned 503"), None, True),
        (Failure("timeout"), None, True),
        (Failure("unscored"), None, True),
        (Failure("error", "Could not extract JSON from the grader's reply"), "yes", True),
    ],
)
def test_a_rerun_asks_again_for_the_heads_outages_and_graders_but_not_its_faults(failure, output, is_gap):
    assert has_gaps(with_faults_kept(run(failure=failure, output=output))) is is_gap


def test_a_rerun_does_not_go_past_the_error_in_the_code_that_stopped_a_tool():
    stopped = replace(run(failure=Failure("timeout")), stopped=Failure("tool stopped early", permanent=True))
    assert gaps_filled(stopped, run(1, case="later")) == stopped
