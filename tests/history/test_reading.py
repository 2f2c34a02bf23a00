"""What a history says of the branch, and of single cases."""

import pytest

from oloproof_action.history.case_records import case_pasts, troubled_cases
from oloproof_action.history.past_run import Commit
from oloproof_action.history.trend import trend_of
from oloproof_action.records import Standing
from oloproof_action.report import charts, history, terminal
from support.past_runs import failing_first, past_run


def runs_of_one_case(scores, **fields):
    return [past_run(n, [score, 1.0], **fields) for n, score in enumerate(scores)]


def printed(runs, reveal_holdout=False):
    return as_text(history.of_branch(trend_of(runs, "main"), troubled_cases(runs), reveal_holdout))


def as_text(report):
    return " ".join(terminal.write(report, history.LIMITS, colour=False).split())


@pytest.mark.parametrize(
    ("scores", "standing"),
    [
        ([1, 1, 1], Standing.SOUND),
        ([1, 0, 1], Standing.SOUND),
        ([1, None, 1], Standing.SOUND),
        ([0, None, 0], Standing.ALWAYS_FAILING),
        ([0, 1, 0, 0], Standing.BEGAN_TO_FAIL),
        ([1, 0, 1, 0], Standing.FLAKY),
        ([1, 0.5, 1], Standing.FLAKY),
        ([0.5] + [1] * 20, Standing.SOUND),
    ],
)
def test_a_cases_standing_follows_from_its_outcomes(scores, standing):
    [past] = case_pasts(runs_of_one_case(scores), ["c0"])
    assert past.standing is standing


def test_a_case_that_flips_while_the_system_stays_the_same_is_flaky():
    [past] = troubled_cases(runs_of_one_case([1, 0], fingerprint="one"))
    assert past.standing is Standing.FLAKY


def test_the_commit_at_which_a_case_began_to_fail_is_named():
    runs = runs_of_one_case([1, 1, None, 0, 0])
    assert "c0 began to fail label at 0000003 (Change 3); it last passed at 0000001." in printed(runs)


@pytest.mark.parametrize(
    ("scores", "may_be_chance"), [([1, 1, 0], True), ([0, 1, 0], True), ([1, 0, 0], False)]
)
def test_a_commit_is_not_blamed_outright_for_a_failure_that_no_later_one_has_shown(scores, may_be_chance):
    assert ("may be chance" in printed(runs_of_one_case(scores))) == may_be_chance


def test_a_case_that_fails_since_it_was_edited_is_not_blamed_on_the_system():
    runs = [
        past_run(0, [1.0], fingerprint="one"),
        past_run(1, [0.0], fingerprint="one", case_keys=["edited"]),
    ]
    assert "at 0000001 (Change 1), when the case or its grading changed" in printed(runs)
    own = as_text(history.of_case(trend_of(runs, "main"), case_pasts(runs, ["c0"])))
    assert "0000001 2023-11-14 fail Change 1 the case or its grading changed 0000000" in own


def test_changes_to_the_suite_and_to_a_rubric_are_marked():
    runs = [
        past_run(0, [1.0]),
        past_run(1, [1.0]),
        past_run(2, [1.0, 1.0]),
        past_run(3, [1.0, 1.0], grader="new"),
    ]
    marks = ["; ".join(history.changes(point)) for point in trend_of(runs, "main").points]
    assert marks == ["", "", "the suite changed", "the rubric or evaluator of label changed"]


def test_a_holdout_case_is_counted_and_not_named():
    runs = runs_of_one_case([1, 0], hidden=[0])
    assert "c0" not in printed(runs) and "1 holdout case" in printed(runs)
    assert "c0 began to fail" in printed(runs, reveal_holdout=True)


def test_a_slide_is_told_with_both_figures():
    text = printed([past_run(0, failing_first(0)), past_run(1, failing_first(10))])
    assert "label was 100.0% at its best, in 0000000, and is 90.0% in 0000001, on the same 100 cases" in text


def test_a_slide_names_the_cases_that_got_worse_but_not_a_holdout_case():
    text = printed([past_run(0, failing_first(0)), past_run(1, failing_first(10), hidden=[1])])
    assert "Worse since then: c0, c2, c3, c4, c5 and 4 more." in text


def test_the_chart_has_a_dot_for_each_run_and_a_commits_title_stays_text():
    hostile = Commit("a" * 40, "</title><script>alert(1)</script>", 0)
    runs = [past_run(0, [1.0]), past_run(1, [0.0], commit=hostile), past_run(2, [1.0], grader="new")]
    chart = charts.of_trend(trend_of(runs, "main"))
    assert [chart.count(part) for part in ("<circle", '"step"', '"bar"', "<script")] == [3, 1, 1, 0]
