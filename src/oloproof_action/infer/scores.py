"""One metric's scores, case by case: repeats averaged first, and whatever is missing bounded."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from oloproof_action.base.values import Json
from oloproof_action.infer.gaffke import Floats
from oloproof_action.infer.index import Positions
from oloproof_action.providers.artifacts import Artifacts, Unrecorded
from oloproof_action.records import Criterion, Evidence, Execution, Measure, Range, Side, pooled

Flags = NDArray[np.bool_]

# Means of the same scores in another order can differ by this much.
TIE = 1e-9


class Scores(Struct, frozen=True, dict=True):
    """One side's scores. Every array has an entry for each case of the suite."""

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

    @cached_property
    def has_score(self) -> Flags:
        """The cases with at least one observed repeat."""
        return np.isfinite(self.least)


class ScoreTable(Struct, frozen=True, dict=True):
    """One metric's scores on each side."""

    measure: Measure
    head: Scores
    base: Scores | None
    off_scale: bool  # a value lies outside the declared range

    @cached_property
    def eligible(self) -> Flags:
        """The cases that the metric applies to. One side is enough, or a head could shrink the count."""
        if self.base is None:
            return self.head.applies
        return self.head.applies | self.base.applies

    @property
    def span(self) -> Range | None:
        """The range that every score is known to lie in."""
        return None if self.off_scale else self.measure.range

    def failing(self, lower_is_better: bool) -> Flags:
        """Flag the cases that had a pass/fail criterion's bad outcome in any repeat on the head."""
        if lower_is_better:
            return self.head.most > 0
        return self.head.least < 1

    def base_beats_worst(self, lower_is_better: bool) -> Flags:
        """Flag the cases that the base passed: it has a score, and never the worst of the range."""
        if self.base is None or self.measure.range is None:
            return np.zeros_like(self.eligible)
        bottom, top = self.measure.range
        if lower_is_better:
            never_worst = self.base.most < top
        else:
            never_worst = self.base.least > bottom
        return self.base.has_score & never_worst

    def is_all_worst(self, at: Positions, lower_is_better: bool) -> bool:
        """Return whether these cases have scores, and every score on either side is the worst possible."""
        if self.measure.range is None:
            return False
        bottom, top = self.measure.range
        sides = [self.head, self.base] if self.base else [self.head]
        if lower_is_better:
            lowest = min(scores.least[at].min(initial=np.inf) for scores in sides)
            return bool(lowest == top)
        highest = max(scores.most[at].max(initial=-np.inf) for scores in sides)
        return bool(highest == bottom)


def got_worse(before: Floats, after: Floats, lower_is_better: bool) -> Flags:
    """Flag the scores that moved the wrong way. One that is NaN on either side did not."""
    if lower_is_better:
        return after > before + TIE
    return after < before - TIE


# One repeat of one case: the case's position, the repeat, its score if observed, and whether it applies.
_Row = tuple[int, int, float | None, bool]


def score_table(
    evidence: Evidence, measure: Measure, repeats: int, positions: Mapping[str, int], apart: bool = False
) -> ScoreTable:
    """Tabulate a metric over its first `repeats` repeats. `positions` gives each case's place.

    With `apart`, repeats are not averaged: repeat r of the case at p has the place p × repeats + r.
    """
    bottom, top = measure.range or (-np.inf, np.inf)
    scores: dict[Side, Scores] = {}
    off_scale = False
    for side in evidence.sides:
        rows = _rows(evidence, measure, side, range(repeats), positions)
        columns = np.array(rows, dtype=float).reshape(-1, 4).T  # None becomes NaN
        place, repeat, score, applies = columns
        places = len(positions)
        if apart:
            place = place * repeats + repeat
            places *= repeats
        scores[side] = _averaged(place, score, applies, places, bottom, top)
        off_scale |= bool(np.any(scores[side].least < bottom))
        off_scale |= bool(np.any(scores[side].most > top))
    return ScoreTable(measure, scores["head"], scores.get("base"), off_scale)


def _rows(
    evidence: Evidence, measure: Measure, side: Side, repeats: range, positions: Mapping[str, int]
) -> list[_Row]:
    rows: list[_Row] = []
    if isinstance(measure, Criterion):
        for each in evidence.measurements.judgments:
            if each.side == side and each.repeat in repeats and each.criterion == measure.name:
                applies = each.score is not None or each.applies  # which is slow to ask
                rows.append((positions[each.case_id], each.repeat, each.score, applies))
        return rows
    artifacts = Artifacts(evidence.subject.artifacts)
    inputs = {case.id: case.input for case in evidence.measurements.cases}
    for execution in pooled(evidence.measurements.executions, repeats):
        if execution.side == side:
            amount = _amount(execution, measure.source, artifacts, inputs[execution.case_id])
            rows.append((positions[execution.case_id], execution.repeat, amount, True))
    return rows


def _amount(execution: Execution, source: str, artifacts: Artifacts, given: Json) -> float | None:
    """Return what one call used, or None if that is not known."""
    if execution.failure:
        return None
    if source == "total_tokens":
        if execution.input_tokens is None or execution.output_tokens is None:
            return None
        return execution.input_tokens + execution.output_tokens
    try:
        if source == "agent_steps":
            return artifacts.step_count(execution.output, given)
        if source == "agent_tool_calls":
            return len(artifacts.tool_calls(execution.output, given))
    except Unrecorded:
        return None
    amount: float | None = getattr(execution, source)
    return amount


def _averaged(place: Floats, score: Floats, applies: Floats, cases: int, bottom: float, top: float) -> Scores:
    """Average the scores that share a place."""
    case = place.astype(np.intp)
    seen = ~np.isnan(score)

    def by_case(weights: Floats | Flags) -> Floats:
        return np.bincount(case, weights, cases).astype(float)

    repeats = np.maximum(np.bincount(case, minlength=cases), 1)
    observed = by_case(seen)
    missing = repeats - observed
    total = by_case(np.where(seen, score, 0))
    average = total / np.maximum(observed, 1)
    least = np.full(cases, np.inf)
    most = np.full(cases, -np.inf)
    np.minimum.at(least, case[seen], score[seen])
    np.maximum.at(most, case[seen], score[seen])
    deviations = np.where(seen, score - average[case], 0)
    variance = by_case(deviations**2) / np.maximum(observed - 1, 1)
    has_gaps = missing > 0
    return Scores(
        mean=np.where(has_gaps, np.nan, average),
        low=(total + missing * np.where(has_gaps, bottom, 0)) / repeats,
        high=(total + missing * np.where(has_gaps, top, 0)) / repeats,
        spread=np.where(most > least, np.sqrt(variance), 0),
        least=least,
        most=most,
        applies=by_case(applies) > 0,
    )
