"""The suite's cases by position: which are in a scope, in a group, or left out of intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from oloproof_action.infer.groups import group_labels, slice_members
from oloproof_action.records import Case, Scope

Positions = NDArray[np.intp]  # of cases in the suite


class CaseIndex:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.positions = {case.id: position for position, case in enumerate(cases)}
        self.groups = np.array(group_labels(cases), dtype=np.intp)
        self.enters_intervals = np.array([case.enters_intervals for case in cases], dtype=bool)
        self._slices: dict[str, Mapping[str, list[int]]] = {}
        self._scopes: dict[Scope, Positions] = {}

    def slice(self, key: str) -> Mapping[str, list[int]]:
        """Return the positions of the cases that have each value of a slice."""
        if key not in self._slices:
            self._slices[key] = slice_members(self.cases, key)
        return self._slices[key]

    def within(self, scope: Scope) -> Positions:
        """Return the positions of the cases that a scope covers."""
        if not scope.slices:
            return np.arange(len(self.cases))
        if scope not in self._scopes:
            key, value = scope.slices[-1]
            candidates = self.slice(key).get(value, [])
            covered = [position for position in candidates if scope.covers(self.cases[position])]
            self._scopes[scope] = np.array(covered, dtype=np.intp)
        return self._scopes[scope]

    def count_groups(self, positions: Positions) -> int:
        return len(set(self.groups[positions].tolist()))

    def ids(self, positions: Positions) -> tuple[str, ...]:
        return tuple(self.cases[position].id for position in positions.tolist())
