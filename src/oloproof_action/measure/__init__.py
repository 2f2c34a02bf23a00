"""Link 2: evaluators and judges turn executions into judgments."""

from oloproof_action.measure.catalog import criteria, eligible_cases, notices
from oloproof_action.measure.combine import with_combined
from oloproof_action.measure.measurer import Measurer

__all__ = ["Measurer", "criteria", "eligible_cases", "notices", "with_combined"]
