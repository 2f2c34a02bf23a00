"""Which cases belong together: in a group, which is one independent unit, or in a slice."""

from collections import defaultdict
from collections.abc import Sequence

from oloproof_action.records import Case


def group_labels(cases: Sequence[Case]) -> list[int]:
    """Return for each case the position of the first case of its group.

    A group's cases share a `group_id` or an input, directly or through others.
    """
    leader = list(range(len(cases)))

    def find(position: int) -> int:
        while leader[position] != position:
            leader[position] = leader[leader[position]]
            position = leader[position]
        return position

    group_ids = [case.group_id for case in cases]
    input_keys = [case.input_key for case in cases]
    for keys in (group_ids, input_keys):
        first: dict[str, int] = {}
        for position, key in enumerate(keys):
            earlier = first.setdefault(key, position) if key else position
            if earlier != position:
                one, other = find(earlier), find(position)
                leader[max(one, other)] = min(one, other)
    return [find(position) for position in range(len(cases))]


def slice_members(cases: Sequence[Case], key: str) -> dict[str, list[int]]:
    """Return the positions of the cases that have each value."""
    found = defaultdict(list)
    for position, case in enumerate(cases):
        if (value := case.slice_value(key)) is not None:
            found[value].append(position)
    return dict(sorted(found.items()))
