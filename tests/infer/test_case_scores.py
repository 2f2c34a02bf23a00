"""One case's scores, and whether they fell."""

import pytest

from oloproof_action.infer.case_scores import CaseScores, Gap, scores_by_case
from oloproof_action.records import Criterion
from support.drawn import LABEL, evidence, with_criterion

CRASH = Gap.CRASH
TENS = Criterion("label", (10, 20), pass_fail=False)


@pytest.mark.parametrize(
    ("base", "head", "fell"),
    [
        ((20, 19), (15, 17), True),
        ((20, 15), (15, 17), False),
        ((20, 20), (19, 19), True),
        ((20, 20), (19.5, 19.5), False),  # by less than a tenth of the range
        ((20, 20), (Gap.MISSING,), False),
    ],
)
def test_a_case_fell_every_time_if_each_answer_is_clearly_below_all_of_the_bases(base, head, fell):
    assert CaseScores(TENS, 1, base, head).fell_every_time is fell


@pytest.mark.parametrize(
    ("base", "head", "chance"),
    [
        ((1, CRASH), (0, 0), 1 / 6),
        ((1, CRASH), (0, CRASH), 1 / 2),
        ((1, CRASH), (0, 1), 1),
        ((), (0,), 1),
        ((1,), (), 1),
    ],
)
def test_the_bases_crashes_excuse_no_head_that_is_worse_wherever_both_answered(base, head, chance):
    assert CaseScores(LABEL, 1, base, head).chance_at_least() == pytest.approx(chance)


def test_a_pass_fail_case_has_no_least_fall():
    assert CaseScores(LABEL, 1, (1,) * 64, (0,) * 6 + (1,) * 58).chance_at_most() < 0.02


@pytest.mark.parametrize(("base", "head", "change"), [((12,), (11,), -1), ((0.1, 0.2), (0.15, 0.15), 0)])
def test_the_change_is_the_heads_mean_less_the_bases_without_rounding_errors(base, head, change):
    assert CaseScores(TENS, 1, base, head).change == change


def test_a_case_has_the_scores_of_one_criterion_where_that_applies():
    given = with_criterion(evidence(["1 0", "? ?", "- -"]), ["0 1"] * 3, Criterion("tone"))
    scores = scores_by_case(given.measurements, LABEL, lower_is_better=False)
    assert {id: each.head for id, each in scores.items()} == {"c0": (0,), "c1": (Gap.MISSING,)}
