"""One case's scores under one criterion, repeat by repeat, and how surely they fell."""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, cached_property, partial
from operator import attrgetter
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.infer.exact import chance_of_fall
from oloproof_action.infer.scores import TIE
from oloproof_action.records import Criterion, Measurements, Side, Tally

# A steady grader gives a reworded answer a slightly different score every time. That is no break.
_LEAST_FALL = 0.1  # of a graded criterion's range


class Gap(Enum):
    """Why a repeat has no score."""

    CRASH = auto()  # the system's own error
    MISSING = auto()  # any other cause


Score = float | Gap


class CaseScores(Struct, frozen=True, dict=True):
    """Both sides' scores. They are negated where lower is better, so that higher always is."""

    criterion: Criterion
    sign: int
    base: tuple[Score, ...]
    head: tuple[Score, ...]

    def __hash__(self) -> int:
        return hash((self.base, self.head))  # a criterion may hold a list

    @property
    def repeats(self) -> int:
        """How many repeats both sides have."""
        return min(len(self.base), len(self.head))

    @property
    def worst(self) -> float:
        return min(self._ends)

    @property
    def best(self) -> float:
        return max(self._ends)

    @cached_property
    def has_gaps(self) -> bool:
        return any(isinstance(score, Gap) for score in self.base + self.head)

    @property
    def is_blind(self) -> bool:
        """Whether nothing at all is known of one side."""
        return {Gap.MISSING} in (set(self.base), set(self.head))

    @property
    def change(self) -> float:
        """The head's mean less the base's, over the repeats that both have. A crash is the worst score."""
        both = self.first(self.repeats)
        base = both.known("base")
        head = both.known("head")
        if not base or not head:
            return 0.0
        before = fmean(base)
        after = fmean(head)
        if math.isclose(before, after, abs_tol=TIE):
            return 0.0
        return after - before

    @property
    def fell_every_time(self) -> bool:
        always_lower = _are_all_below(self.known("head"), self.known("base"))
        return always_lower and self.chance_at_least() < 1

    def first(self, repeats: int) -> "CaseScores":
        return CaseScores(self.criterion, self.sign, self.base[:repeats], self.head[:repeats])

    def swapped(self) -> "CaseScores":
        return replace(self, base=self.head, head=self.base)

    def without_crashes(self) -> "CaseScores":
        """Return the scores with the head's crashes as missing ones, so that only wrong answers count."""
        return replace(self, head=_crashes_as_missing(self.head))

    def known(self, side: Side) -> list[float]:
        """Return a side's scores without the missing ones. A crash is the worst score."""
        scores = [score for score in getattr(self, side) if score is not Gap.MISSING]
        return self._filled(scores, self.worst)

    def chance_at_most(self) -> float:
        """Return the chance of such a fall between alike sides, if what is missing helps the head."""
        base = self._filled(self.base, missing=self.worst)
        head = self._filled(self.head, missing=self.best)
        return self._chance(base, head)

    def chance_at_least(self) -> float:
        """Return the chance of such a fall between alike sides, if what is missing harms the head."""
        of_base = self.base
        if self._fell_wherever_answered:
            of_base = _crashes_as_missing(of_base)
        base = self._filled(of_base, missing=self.best)
        head = self._filled(self.head, missing=self.worst)
        return self._chance(base, head)

    def tally(self, side: Side) -> Tally:
        repeats = getattr(self, side)[: len(self.head)]
        scores = [score for score in repeats if not isinstance(score, Gap)]
        mean = self.sign * fmean(scores) + 0.0 if scores else None  # the sum turns −0.0 into 0.0
        passed = scores.count(self.best)
        crashes = repeats.count(Gap.CRASH)
        return Tally(len(repeats), len(scores), passed, mean, crashes)

    @property
    def _ends(self) -> tuple[float, float]:
        """The ends of the criterion's range, with the sign that the scores have."""
        bottom, top = self.criterion.range or (-math.inf, math.inf)
        return self.sign * bottom, self.sign * top

    @property
    def _fell_wherever_answered(self) -> bool:
        """Whether the base crashes, the head does not, and each answer of the head is worse than the base's.

        Those crashes excuse nothing: a stored base crashes ever after its model is retired.
        """
        if Gap.CRASH not in self.base or Gap.CRASH in self.head:
            return False
        base = [score for score in self.base if not isinstance(score, Gap)]
        return _are_all_below(self.known("head"), base)

    def _filled(self, scores: Sequence[Score], missing: float) -> list[float]:
        stand_ins = {Gap.MISSING: missing, Gap.CRASH: self.worst}
        return [stand_ins[score] if isinstance(score, Gap) else score for score in scores]

    def _chance(self, base: list[float], head: list[float]) -> float:
        if not base or not head:
            return 1.0
        is_graded = self.criterion.range and not self.criterion.pass_fail
        if is_graded:
            fall = fmean(base) - fmean(head)
            width = self.best - self.worst
            if fall < _LEAST_FALL * width - TIE:
                return 1.0
        return chance_of_fall(base, head)


def _are_all_below(head: Sequence[float], base: Sequence[float]) -> bool:
    return bool(base and head) and max(head) < min(base)


def _crashes_as_missing(scores: Sequence[Score]) -> tuple[Score, ...]:
    return tuple(Gap.MISSING if each is Gap.CRASH else each for each in scores)


def scores_by_case(
    measured: Measurements, criterion: Criterion, lower_is_better: bool
) -> dict[str, CaseScores]:
    """Return the scores of each case that a criterion applies to, by the case's id."""
    crashed = set()
    for execution in measured.executions:
        if execution.failure and execution.failure.is_own:
            crashed.add((execution.side, execution.case_id, execution.repeat))

    sign = -1 if lower_is_better else 1
    repeats: dict[Side, dict[str, tuple[Score, ...]]] = {
        "base": defaultdict(tuple),
        "head": defaultdict(tuple),
    }
    applies = set()
    for judgment in sorted(measured.judgments, key=attrgetter("repeat")):
        if judgment.criterion != criterion.name:
            continue
        score: Score = Gap.MISSING
        if judgment.score is not None:
            score = sign * judgment.score
        elif (judgment.side, judgment.case_id, judgment.repeat) in crashed:
            score = Gap.CRASH
        repeats[judgment.side][judgment.case_id] += (score,)
        if judgment.score is not None or judgment.failure:
            applies.add(judgment.case_id)

    # Most cases of a large suite have the same few scores, and share one record of them.
    case_scores = cache(partial(CaseScores, criterion, sign))
    return {id: case_scores(repeats["base"][id], repeats["head"][id]) for id in applies}
