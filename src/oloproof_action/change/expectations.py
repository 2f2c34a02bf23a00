"""The cases whose expectation a change edits. The base is not to blame for missing the new one."""

from oloproof_action.base.values import digest
from oloproof_action.change.change import Change
from oloproof_action.records import Case


def before_edits(change: Change) -> dict[str, Case]:
    """Return the base's version of each case whose expectation the head edits, by its id on the head."""
    base_cases = change.base.cases if change.base else None
    head_cases = change.head.cases
    if base_cases is None or base_cases is head_cases:
        return {}
    by_id = {case.id: case for case in base_cases}
    kept = {case.id for case in head_cases}
    # A new id does not make a new case of the same input.
    by_input = {case.input_key: case for case in base_cases if case.id not in kept}
    edited = {}
    for case in head_cases:
        before = by_id.get(case.id) or by_input.get(case.input_key)
        if before and digest(before.expected) != digest(case.expected):
            edited[case.id] = before
    return edited


def newly_critical(change: Change) -> tuple[str, ...]:
    """Return the ids of the cases that only the head's cases or policy make critical."""
    base = change.base
    if base is None or base.cases is None:
        return ()
    before = base.policy.critical.marked(base.cases) if base.policy else base.cases
    already = {case.id for case in before if case.critical}
    after = change.policies.deciding.critical.marked(change.head.cases)
    return tuple(case.id for case in after if case.critical and case.id not in already)
