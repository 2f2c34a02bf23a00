import pytest

from oloproof_action.change.policies import Policies
from oloproof_action.decide.trust import Flaw, flaw
from oloproof_action.infer.agreement import failures_needed
from oloproof_action.records import Validation
from oloproof_action.suite.policy import Policy

RULES = [{"id": "floor", "metric": "it", "min": 0.5}]


@pytest.mark.parametrize(
    ("caught", "failures", "more"),
    [(6, 6, 0), (5, 5, 1), (0, 0, 6), (1, 2, 7), (9, 10, 0), (12, 20, 90), (10, 20, None), (1, 15, None)],
)
def test_the_lower_bound_of_failures_caught_must_reach_the_bar(caught, failures, more):
    validation = Validation(200, 190, 0, failures=failures, caught=caught)
    assert flaw(validation, Policy(rules=RULES)) == (None if more == 0 else Flaw.FAILURES_CAUGHT)
    assert failures_needed(validation, 0.5, 0.025) == more
    assert flaw(validation, Policy(rules=RULES, minimum_failures_caught=0)) is None


def test_a_change_cannot_lower_the_share_of_failures_that_its_judge_must_catch():
    policies = Policies(head=Policy(rules=RULES, minimum_failures_caught=0.1), base=Policy(rules=RULES))
    assert policies.deciding.minimum_failures_caught == 0.5
