"""A case's keys, set in a row under the names that its dataset uses for them. Pure."""

from collections.abc import Mapping, Sequence

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.suite.formats.columns import Columns, find_column


def with_keys(row: Mapping[str, Json], keys: Mapping[str, Json], columns: Columns) -> dict[str, Json]:
    """Return the row with these keys set. Those that it has keep their place and their spelling."""
    updated = dict(row)
    for key, value in keys.items():
        unmapped = {key: value}
        for path, column in columns.items():
            part = dig(unmapped, path)
            if part is not ABSENT:
                name = find_column(updated, column)
                updated = with_value(updated, [name] if name else column.split("."), part)
                unmapped = _without(unmapped, path.split("."))
        if unmapped:
            updated[find_column(updated, key) or key] = unmapped[key]
    return updated


def with_value(whole: Json, steps: Sequence[str], value: Json) -> Json:
    """Return a copy of `whole` that has the value at the end of these steps."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(whole, list) and dig(whole, step) is not ABSENT:
        items = list(whole)
        index = int(step)
        items[index] = with_value(items[index], rest, value)
        return items
    keys = whole if isinstance(whole, dict) else {}
    return keys | {step: with_value(keys.get(step), rest, value)}


def _without(whole: Json, steps: Sequence[str]) -> Json:
    """Return a copy of `whole` without what is at these steps, or any object that this leaves empty."""
    if not isinstance(whole, dict):
        return whole
    step, rest = steps[0], steps[1:]
    remainder = _without(whole[step], rest) if rest else {}
    if remainder:
        return whole | {step: remainder}
    return {key: value for key, value in whole.items() if key != step}
