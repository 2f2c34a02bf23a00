"""One metric's scores, case by case: repeats averaged first, and whatever is missing bounded."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oloproof_action.infer.gaffke import Floats
from oloproof_action.infer.groups import group_labels, slice_members
from oloproof_action.records import (
    Criterion,
    Execution,
    Measurements,
    Purpose,
    Range,
    Side,
    Subject,
    UsageMetric,
)
from oloproof_action.suite.artifacts import Artifacts, Unrecorded

Positions = NDArray[np.intp]  # of cases in the suite
Flags = NDArray[np.bool_]

# A repeat as it is tallied: its case's position, its score or NaN, and whether the metric applies.
_Row = tuple[int, float, bool]


@dataclass(frozen=True)
class Scores:
    """One side. Every array has an entry for each case of the suite."""

    mean: Floats  # NaN unless every repeat was observed
    low: Floats  # the mean with each missing repeat at the bottom of the range
    high: Floats  # and at the top
    spread: Floats  # the standard deviation of the observed repeats
    least: Floats  # the lowest observed repeat
    most: Floats  # and the highest
    applies: Flags

    @cached_property
    def observed(self) -> Flags:
        return ~np.isnan(self.mean)


@dataclass(frozen=True)
class Table:
    name: str
    unit: str
    range: Range | None
    head: Scores
    base: Scores | None
    quantile: float | None
    off_scale: bool  # a value lies outside the declared range

    @cached_property
    def eligible(self) -> Flags:
        """Applying on one side is enough, so that "not applicable" cannot shrink the denominator."""
        return self.head.applies | self.base.applies if self.base else self.head.applies

    @property
    def pass_fail(self) -> bool:
        return self.unit == "rate"

    @property
    def graded(self) -> bool:
        return self.unit in ("rate", "score")

    def failing(self, lower_is_better: bool) -> Flags:
        """Of a pass/fail criterion: the cases that had the bad outcome in any repeat on the head."""
        return self.head.most > 0 if lower_is_better else self.head.least < 1


class Tables:
    """Every metric's table, over the repeats that one look pools."""

    def __init__(
        self, subject: Subject, measurements: Measurements, look: int, sides: Sequence[Side]
    ) -> None:
        self.cases = measurements.cases
        self.repeats = measurements.looks[look]
        self.groups = np.array(group_labels(self.cases), dtype=np.intp)
        self.counted = np.array([case.split != "dev" for case in self.cases], dtype=bool)
        self.everything = np.arange(len(self.cases))
        self._subject, self._measurements, self._sides = subject, measurements, sides
        self._position = {case.id: position for position, case in enumerate(self.cases)}
        self._tables: dict[str, Table] = {}
        self._slices: dict[str, Mapping[str, Positions]] = {}

    def of(self, metric: Criterion | UsageMetric) -> Table:
        name = metric.name if isinstance(metric, Criterion) else metric.id
        if name not in self._tables:
            if isinstance(metric, Criterion):
                rows = {side: self._judged[name, side] for side in self._sides}
                unit, quantile = "rate" if metric.pass_fail else "score", None
            else:
                rows = {side: list(self._used(metric.source, side)) for side in self._sides}
                unit, quantile = metric.source, metric.quantile
            low, high = metric.range or (-np.inf, np.inf)
            off_scale = any(score < low or score > high for side in rows.values() for _, score, _ in side)
            scores = {side: _tally(rows[side], len(self.cases), low, high) for side in rows}
            table = Table(name, unit, metric.range, scores["head"], scores.get("base"), quantile, off_scale)
            self._tables[name] = table
        return self._tables[name]

    def slice(self, key: str) -> Mapping[str, Positions]:
        """The cases for each value of a slice."""
        if key not in self._slices:
            found = slice_members(self.cases, key)
            self._slices[key] = {value: np.array(positions) for value, positions in found.items()}
        return self._slices[key]

    def within(self, *slices: tuple[str, str]) -> Positions:
        chosen = self.everything
        for number, (key, value) in enumerate(slices):
            members = self.slice(key).get(value, chosen[:0])
            chosen = np.intersect1d(chosen, members) if number else members
        return chosen

    def count_groups(self, positions: Positions) -> int:
        return len(set(self.groups[positions].tolist()))

    def ids(self, positions: Positions) -> tuple[str, ...]:
        return tuple(self.cases[position].id for position in positions.tolist())

    @cached_property
    def _judged(self) -> Mapping[tuple[str, Side], list[_Row]]:
        rows = defaultdict(list)
        for j in self._measurements.judgments:
            if j.purpose is Purpose.LOOK and j.repeat < self.repeats:
                score = np.nan if j.score is None else j.score
                applies = j.score is not None or j.failure is not None
                rows[j.criterion, j.side].append((self._position[j.case_id], score, applies))
        return rows

    def _used(self, source: str, side: Side) -> Iterator[_Row]:
        artifacts = Artifacts(self._subject.artifacts)
        for execution in self._measurements.executions:
            if (
                execution.side == side
                and execution.purpose is Purpose.LOOK
                and execution.repeat < self.repeats
            ):
                amount = None if execution.failure else _amount(execution, source, artifacts)
                yield self._position[execution.case_id], np.nan if amount is None else amount, True


def _amount(execution: Execution, source: str, artifacts: Artifacts) -> float | None:
    if source == "total_tokens":
        read, written = execution.input_tokens, execution.output_tokens
        return None if read is None or written is None else read + written
    try:
        if source == "agent_steps":
            return len(artifacts.entries(execution.output, "agent_trajectory"))
        if source == "agent_tool_calls":
            return len(artifacts.tools(execution.output))
    except Unrecorded:
        return None
    amount: float | None = getattr(execution, source)
    return amount


def _tally(rows: list[_Row], cases: int, bottom: float, top: float) -> Scores:
    columns = np.array(rows, dtype=float).reshape(-1, 3)
    case, score = columns[:, 0].astype(np.intp), columns[:, 1]
    seen = ~np.isnan(score)

    def total(weights: Floats | Flags) -> Floats:
        return np.bincount(case, weights, cases).astype(float)

    repeats = np.maximum(np.bincount(case, minlength=cases), 1)
    observed, summed = total(seen), total(np.where(seen, score, 0))
    missing = repeats - observed
    average = summed / np.maximum(observed, 1)
    least, most = np.full(cases, np.inf), np.full(cases, -np.inf)
    np.minimum.at(least, case[seen], score[seen])
    np.maximum.at(most, case[seen], score[seen])
    squares = total(np.where(seen, score - average[case], 0) ** 2)
    return Scores(
        mean=np.where(missing > 0, np.nan, average),
        low=(summed + missing * np.where(missing > 0, bottom, 0)) / repeats,
        high=(summed + missing * np.where(missing > 0, top, 0)) / repeats,
        spread=np.where(most > least, np.sqrt(squares / np.maximum(observed - 1, 1)), 0),
        least=least,
        most=most,
        applies=total(columns[:, 2]) > 0,
    )
