import numpy as np
import pytest

from oloproof_action.infer.gaffke import lower_bound
from oloproof_action.infer.minimums import smallest_room, smallest_suite
from oloproof_action.infer.planner import Plan, cases_needed
from oloproof_action.records import Bar

ALPHA = 0.025
CHANGE = (-1.0, 1.0)
MARGIN = Bar(minimum=-0.05)
TWO_BROKE_ONE_FIXED = np.repeat([1, -1, 0], [1, 2, 47])


@pytest.mark.parametrize(("room", "size"), [(0.1, 36), (0.05, 72), (0.02, 183), (0.99, 1)])
def test_the_smallest_suite_is_the_first_whose_ties_pass(room, size):
    assert smallest_suite(room, ALPHA) == size
    assert lower_bound([0] * (size - 1), -1, ALPHA) < -room <= lower_bound([0] * size, -1, ALPHA)


def test_no_room_and_all_the_room():
    assert [smallest_suite(room, ALPHA) for room in (-0.1, 0, 1, 2)] == [None, None, 1, 1]
    assert smallest_room(0, ALPHA) == 1


@pytest.mark.parametrize("units", [1, 50, 72, 5000])
def test_the_smallest_room_passes_and_needs_every_unit(units):
    room = smallest_room(units, ALPHA)
    assert lower_bound([0] * units, -1, ALPHA) >= -room
    assert smallest_suite(room, ALPHA) == units


def test_a_plan_states_its_assumption():
    assert cases_needed(TWO_BROKE_ONE_FIXED, CHANGE, MARGIN, ALPHA, paired=True) == Plan(
        310, "if nothing really changed and 8% of cases keep flipping"
    )


def test_a_ceiling_mirrors_a_floor():
    passes = np.repeat([1, 0], [45, 5])
    floor = cases_needed(passes, (0, 1), Bar(minimum=0.8), ALPHA, paired=False)
    ceiling = cases_needed(1 - passes, (0, 1), Bar(maximum=0.2), ALPHA, paired=False)
    assert floor == ceiling
    assert 50 < floor.total < 150


def test_equivalence_needs_no_fewer_cases_than_either_of_its_ends():
    values = np.repeat([1, -1, 0], [3, 3, 44])
    both, one = (cases_needed(values, CHANGE, bar, ALPHA, True).total for bar in (Bar(-0.05, 0.05), MARGIN))
    assert both > one


def test_a_flawless_floor_needs_the_smallest_suite():
    assert cases_needed([1] * 20, (0, 1), Bar(minimum=0.95), ALPHA, paired=False).total == 72


def test_superiority_assumes_the_gain_that_was_seen():
    plan = cases_needed(-TWO_BROKE_ONE_FIXED, CHANGE, Bar(minimum=0), ALPHA, paired=True)
    assert plan.assumption == "if the change seen so far holds for new cases"
    assert 800 < plan.total < 1600


@pytest.mark.parametrize(
    ("values", "span", "bar", "paired"),
    [
        ([], (0, 1), Bar(minimum=0.8), False),
        ([1] * 7 + [0] * 3, (0, 1), Bar(minimum=0.8), False),
        ([1] * 8 + [0] * 2, (0, 1), Bar(minimum=0.8), False),
        ([1] * 50, (0, 1), Bar(minimum=1), False),
        ([0] * 50, CHANGE, Bar(minimum=0), True),
        (TWO_BROKE_ONE_FIXED, CHANGE, Bar(minimum=0), True),
        (TWO_BROKE_ONE_FIXED, CHANGE, Bar(minimum=-1e-5), True),
    ],
)
def test_no_plan_where_no_size_would_do(values, span, bar, paired):
    assert cases_needed(values, span, bar, ALPHA, paired) is None


@pytest.mark.parametrize("values", [[], [0], [-1], [0.25], [0.01] * 30, [0] * 30])
def test_degenerate_differences_still_get_a_plan(values):
    assert cases_needed(values, CHANGE, MARGIN, ALPHA, paired=True).total >= 60
