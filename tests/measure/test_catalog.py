from oloproof_action.measure.catalog import evaluator_class
from oloproof_action.measure.evaluator import Evaluator
from oloproof_action.suite.evaluators import TYPED_SPECS


def test_every_type_that_a_config_accepts_has_an_evaluator():
    for spec in TYPED_SPECS:
        assert issubclass(evaluator_class(spec), Evaluator)
