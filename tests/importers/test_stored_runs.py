"""What a later run takes from a tool's stored run, and what it asks for again."""

import pytest
from msgspec.structs import replace

from oloproof_action.importers.rows import Imported
from oloproof_action.importers.runs import gaps, gaps_filled, with_faults_kept
from oloproof_action.records import Case, Criterion, Execution, Failure, Judgment, Origin
from oloproof_action.systems.failed_calls import RetryRule


def run(score=None, reason="", case="refund", criteria=("pass",), failure=None, **answer):
    return Imported(
        cases=[Case(case)],
        criteria=[Criterion(name) for name in criteria],
        executions=[Execution("base", case, 0, **answer)],
        judgments=[Judgment("base", case, 0, criteria[-1], score, failure, reason)],
    )


@pytest.mark.parametrize(
    ("failure", "output", "is_gap"),
    [
        (Failure("RuntimeError", "RuntimeError: bad state"), None, False),
        (Failure("RuntimeError", "RuntimeError: provider returned 503"), None, False),
        (Failure("timeout"), None, False),
        (Failure("RateLimitError", origin=Origin.PROVIDER), None, True),
        (Failure("unscored"), None, True),
        (Failure("error", "Could not extract JSON from the grader's reply"), "yes", True),
        (Failure("grader error", "API error: the answer only quotes one"), "yes", False),
    ],
)
def test_a_rerun_asks_again_for_the_heads_outages_and_graders_but_not_its_faults(failure, output, is_gap):
    assert (
        bool(gaps(with_faults_kept(run(failure=failure, output=output), RetryRule("head").keeps))) is is_gap
    )


def test_a_rerun_does_not_go_past_the_error_in_the_code_that_stopped_a_tool():
    stopped = replace(run(failure=Failure("timeout")), stopped=Failure("tool stopped early", permanent=True))
    assert gaps_filled(stopped, run(1, case="later")) == stopped
