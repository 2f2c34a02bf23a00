"""Holdout cases appear only as numbers, so that nobody tunes to them."""

from collections.abc import Set
from dataclasses import replace

from oloproof_action.records import CRITICAL_CASES, Decided, Result


def conceal(result: Result, reveal: bool) -> tuple[Result, Set[str]]:
    """The result without the slices that only holdout cases are in, and the ids that no report may list."""
    cases = result.evidence.measurements.cases
    hidden = {case.id for case in cases if case.split == "holdout" and not case.critical}
    hidden.difference_update(*(rule.cases for rule in result.rules if rule.id == CRITICAL_CASES))
    if reveal or not hidden:
        return result, frozenset()
    keys = {row.key for row in result.slices}
    public = {(key, case.slice_value(key)) for key in keys for case in cases if case.id not in hidden}
    if isinstance(result.ending, Decided):
        overview = replace(
            result.overview, slices=[row for row in result.slices if (row.key, row.value) in public]
        )
        result = replace(result, ending=replace(result.ending, overview=overview))
    return result, hidden
