"""Which workflow run can be repeated, and which rerun is asked for."""

import pytest

from oloproof_action.github.command import Refused
from oloproof_action.github.payloads import WorkflowRun
from oloproof_action.github.rerun_rules import check_can_rerun, request_for
from support.ledgers import NOON, RUN_ID, SECOND, asked, command, finished, ledger, started

FINISHED = WorkflowRun(RUN_ID, attempt=1, finished=True, created=NOON, started=NOON)
RESTARTED = FINISHED._replace(attempt=2, finished=False)
THIRTY_DAYS = 30 * 86_400 * SECOND


@pytest.mark.parametrize(
    ("run", "entries"),
    [
        (FINISHED, []),
        (FINISHED, [started()]),  # its runner died
        (FINISHED._replace(created=NOON - THIRTY_DAYS), []),
        (FINISHED._replace(created=None), []),
        (FINISHED._replace(attempt=50), []),
        (RESTARTED, [finished()]),  # by another suite's job, for the same comment
        (RESTARTED._replace(started=NOON + SECOND), [finished()]),
    ],
)
def test_a_finished_run_within_githubs_limits_can_be_repeated(run, entries):
    assert check_can_rerun(command(), ledger(*entries), run) is None


@pytest.mark.parametrize(
    ("run", "entries", "refusal"),
    [
        (FINISHED._replace(created=NOON - THIRTY_DAYS - SECOND), [], "30 days"),
        (FINISHED._replace(attempt=51), [], "50 times"),
        (RESTARTED, [], "in progress"),
        (RESTARTED, [finished(), started(run_attempt=2)], "in progress"),
        (RESTARTED, [finished(run_attempt=2)], "in progress"),
        (RESTARTED, [finished(run_attempt=3)], "in progress"),
        (RESTARTED._replace(started=NOON - SECOND), [finished()], "in progress"),
        (RESTARTED._replace(started=None), [finished()], "in progress"),
    ],
)
def test_a_run_that_is_under_way_or_past_githubs_limits_is_refused(run, entries, refusal):
    with pytest.raises(Refused, match=refusal):
        check_can_rerun(command(), ledger(*entries), run)


@pytest.mark.parametrize(
    ("entries", "fresh", "reruns"),
    [
        ([], False, 1),
        ([asked(reruns=2)], False, 3),
        ([asked(reruns=2), finished(reruns=1)], False, 3),
        ([finished(reruns=3)], False, 4),  # reruns that were drawn on an earlier head
        ([asked(reruns=2), finished(reruns=2)], True, 0),
    ],
)
def test_a_rerun_asks_for_one_more_look_than_any_so_far(entries, fresh, reruns):
    assert request_for(command(), ledger(*entries), fresh) == asked(99, fresh=fresh, reruns=reruns)
