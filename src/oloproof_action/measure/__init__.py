"""Link 2: evaluators and judges turn executions into judgments."""

from oloproof_action.measure.measurer import Measurer, criteria

__all__ = ["Measurer", "criteria"]
