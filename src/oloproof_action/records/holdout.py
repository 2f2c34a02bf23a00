"""Which cases no report, plan or message may show. report/holdout.py takes them out of a result."""

from collections.abc import Iterable

from oloproof_action.records.case import Case


def is_hidden(case: Case) -> bool:
    """Return whether a case may only be counted. A critical case is shown, since it can block by itself."""
    return case.split == "holdout" and not case.critical


def visible_values(cases: Iterable[Case], key: str) -> set[str]:
    """Return the values of a slice that may be shown. A value of hidden cases alone would tell of them."""
    values = (case.slice_value(key) for case in cases if not is_hidden(case))
    return {value for value in values if value is not None}


def slice_aliases(cases: Iterable[Case], key: str, values: Iterable[str]) -> dict[str, str]:
    """Return what stands in words for each of a slice's values that may not be shown."""
    visible = visible_values(cases, key)
    hidden = [value for value in values if value not in visible]
    return {value: f"(holdout slice {number})" for number, value in enumerate(hidden, 1)}
