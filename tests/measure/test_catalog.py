from oloproof_action.measure.catalog import EVALUATORS
from oloproof_action.suite.evaluators import TYPED_SPECS


def test_every_type_that_a_config_accepts_has_an_evaluator():
    assert set(TYPED_SPECS) == set(EVALUATORS)
