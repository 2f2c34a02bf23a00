"""When a branch is said to have slid."""

import numpy as np
import pytest

from oloproof_action.history.slides import find_slides
from support.past_runs import failing_first, past_run


def slides(*runs):
    return list(find_slides(runs))


def test_five_drops_within_the_margin_add_up_to_a_slide():
    runs = [past_run(n, failing_first(8 * n, 400)) for n in range(6)]
    assert [bool(slides(*runs[: n + 1])) for n in range(6)] == [False, False, False, True, True, True]
    [slide] = slides(*runs)
    assert (slide.best, slide.latest, slide.cases, slide.best_commit) == (1, 0.9, 400, runs[0].commit.id)


@pytest.mark.parametrize(("cases", "chance"), [(50, 0.5), (50, 0.85), (200, 0.7)])
def test_thirty_noisy_runs_of_one_system_rarely_warn(cases, chance):
    random = np.random.default_rng(cases)
    warned = beyond_margin = 0
    for _ in range(60):
        scores = (random.random((30, cases)) < chance).astype(float)
        warned += bool(slides(*(past_run(n, row) for n, row in enumerate(scores.tolist()))))
        beyond_margin += scores.mean(axis=1).max() - scores[-1].mean() > 0.05
    assert warned <= 3 and beyond_margin >= 30


def test_the_same_drop_needs_more_evidence_after_more_runs():
    best, latest = past_run(0, failing_first(0)), past_run(99, failing_first(7))
    between = [past_run(n, failing_first(3)) for n in range(1, 30)]
    assert slides(best, latest) and not slides(best, *between, latest)


def test_commits_that_reused_the_same_answers_count_as_one_run():
    same = [past_run(n, failing_first(0), fingerprint="one", answered_at=1) for n in range(30)]
    [slide] = slides(*same, past_run(99, failing_first(7)))
    assert slide.best_commit == same[-1].commit.id


@pytest.mark.parametrize(
    "latest",
    [
        past_run(1, failing_first(20), margin=0.2),
        past_run(1, failing_first(20), grader="a stricter rubric"),
        past_run(1, failing_first(20), case_keys=["edited"] * 20 + ["key"] * 80),
        past_run(1, failing_first(0) + [0.0] * 50),
        past_run(1, [None] * 20 + [1.0] * 80),
        past_run(1, failing_first(20), groups=[0] * 20 + list(range(20, 100)), margin=0),
        past_run(1, failing_first(20), lower_is_better=True),
        past_run(1, failing_first(20), rules=[]),
    ],
    ids=["at the margin", "regraded", "edited", "added", "missing", "one group", "improved", "no margin"],
)
def test_what_is_no_drop_on_the_same_cases_is_no_slide(latest):
    assert slides(past_run(0, failing_first(0)), latest) == []


def test_a_rise_is_a_slide_where_lower_is_better():
    [slide] = slides(past_run(0, [0.0] * 100), past_run(1, failing_first(80), lower_is_better=True))
    assert (slide.best, slide.latest) == (0, 0.2)


def test_a_tiny_early_suite_does_not_hide_a_slide_from_a_later_best():
    tiny, best = past_run(0, [1.0, 1.0]), past_run(1, failing_first(0))
    [slide] = slides(tiny, best, past_run(2, failing_first(15)))
    assert (slide.best_commit, slide.cases) == (best.commit.id, 100)
