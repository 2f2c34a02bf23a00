"""Whether a case broke, or only had bad luck.

A case in doubt gets more repeats, and an exact one-sided test reads the first k scores of each side. The same
repeats raise the doubt and settle it, so α is shared among all cases, criteria and values of k, whether in
doubt or not. That keeps within α the chance that any unchanged case is called broken.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.decide import trust
from oloproof_action.infer.case_scores import CaseScores
from oloproof_action.infer.inference import Samples
from oloproof_action.records import (
    WHOLE_SUITE,
    Breaks,
    Case,
    Criterion,
    Decision,
    Evidence,
    Metric,
    Move,
    MovedCase,
    Overview,
    Scope,
)
from oloproof_action.suite.policy import Policy

CRITICAL_REPEATS = 8  # that the head gives every critical case
_BLIND_REPEATS = 4  # a side that has no score in so many will hardly get one in more


class _Plan(Struct, frozen=True):
    """When a kind of case is tested, and while it is worth more repeats."""

    tested_at: Sequence[int]
    goes_on: Mapping[int, float]  # from so many repeats to twice as many, while p is at most this

    def next_repeats(self, scores: CaseScores, chance: float) -> int:
        """Return the repeats that a case should have next, or 0 if it has had enough."""
        for stage, limit in self.goes_on.items():
            if stage <= scores.repeats < 2 * stage and chance <= limit:
                may_break_at_first_test = scores.repeats < self.tested_at[0] and scores.fell_every_time
                return min(2 * stage, self.tested_at[0]) if may_break_at_first_test else 2 * stage
        return 0

    def at_level(self, level: float) -> "_Plan":
        """Return the plan with its first test no earlier than it could show a break at this level of a test.

        In a large suite, a case that fails every time then takes one or two more repeats, and not eight.
        """
        first, second, *later = self.tested_at
        while first + 1 < second and not _can_show_a_break(first, level):
            first += 1
        return _Plan((first, second, *later), self.goes_on)

    def repeats_to_reserve(self, level: float) -> int:
        """Return the first doubling that could show a break. A case that passes now and then needs it all."""
        enough = [repeats for repeats in self.tested_at if _can_show_a_break(repeats, level)]
        return min(enough, default=self.tested_at[-1])


_ORDINARY = _Plan((8, 16, 32), {1: 0.5, 2: 0.5, 4: 0.5, 8: 0.15, 16: 0.03})
_CRITICAL = _Plan((8, 16, 32, 64), {8: 0.5, 16: 0.5, 32: 0.12})


class CaseTest(Struct, frozen=True):
    """One case under one criterion."""

    case: Case
    scores: CaseScores
    is_critical: bool = False  # it is tested as a critical case
    move: Move | None = None
    chance: float = 1.0  # of such a fall between alike sides, if all that is missing speaks against the head
    wanted: int = 0  # the repeats that it needs next on each side, while it is in doubt
    calls_to_tell: int = 0  # the further calls to set aside, so that it could then be shown broken
    is_due: bool = False  # it is in doubt, and the run may draw those repeats

    @property
    def criterion(self) -> Criterion:
        return self.scores.criterion


def examine_cases(samples: Samples, policy: Policy) -> list[CaseTest]:
    """Test each case whose sides differ, and each critical one, under every criterion that can block."""
    evidence = samples.evidence
    if "base" not in evidence.sides:
        return []
    tests = _test_each_case(samples, policy)
    if not evidence.capabilities.single_cases:
        return tests
    affordable = _affordable(tests, evidence, policy)
    for position, test in enumerate(tests):
        if test.wanted and (test.case.critical or test.case.id in affordable):
            tests[position] = replace(test, move=Move.UNCHECKED, is_due=True)
    return tests


def is_testable(criterion: Criterion, evidence: Evidence, policy: Policy) -> bool:
    """Return whether a fall under this criterion can show a break. An answer that lost a duel may be good."""
    distrust = trust.distrust(criterion.name, evidence.measurements.criteria, policy)
    return not criterion.pairwise and not (distrust and distrust.overrides(Decision.FAIL))


def breaks(tests: Sequence[CaseTest], evidence: Evidence) -> Breaks:
    """Return the cases that moved, each with the worst of its moves."""
    moved: dict[str, MovedCase] = {}
    for move in Move:
        for test in tests:
            case = test.case
            if test.move is move and case.id not in moved:
                base = test.scores.tally("base")
                head = test.scores.tally("head")
                moved[case.id] = MovedCase(case.id, test.criterion.name, move, base, head, case.critical)
    return Breaks(tuple(moved.values()), evidence.base_renewed)


def with_broken(overview: Overview, tests: Sequence[CaseTest]) -> Overview:
    """Tell each metric and slice which of its cases broke, even where only their further repeats show it."""
    broken = [test for test in tests if test.move is Move.BROKE]

    def told(metric: Metric, scope: Scope) -> Metric:
        own = [test.case for test in broken if test.criterion.name == metric.name]
        ids = tuple(case.id for case in own if scope.covers(case))
        regressed = tuple(dict.fromkeys([*metric.regressed, *ids]))
        fixed = tuple(case_id for case_id in metric.fixed if case_id not in ids)
        return replace(metric, confirmed=ids, regressed=regressed, fixed=fixed)

    metrics = {name: told(metric, WHOLE_SUITE) for name, metric in overview.metrics.items()}
    slices = []
    for row in overview.slices:
        scope = WHOLE_SUITE.narrowed(row.key, row.value)
        slices.append(replace(row, metric=told(row.metric, scope)))
    return replace(overview, metrics=metrics, slices=tuple(slices))


def case_ids(tests: Sequence[CaseTest], *moves: Move) -> list[str]:
    moved = [test.case.id for test in tests if test.move in moves]
    return list(dict.fromkeys(moved))


def _test_each_case(samples: Samples, policy: Policy) -> list[CaseTest]:
    evidence = samples.evidence
    measured = evidence.measurements
    ruled = policy.ruled(measured.criteria)
    critical_cases = sum(case.critical for case in measured.cases)
    for_critical = []
    alpha = policy.alpha
    if critical_cases and policy.critical.when == "regressed":
        for_critical = policy.for_critical_cases(measured.criteria)
    if for_critical:
        alpha /= 2  # for each kind of case
    for_both = [criterion for criterion in ruled if criterion in for_critical]
    critical_tests = critical_cases * len(for_critical)
    ruled_tests = len(measured.cases) * len(ruled)
    ordinary_tests = ruled_tests - critical_cases * len(for_both)

    by_criterion = []
    for criterion in policy.blocking(measured.criteria):
        by_criterion.append(samples.scores_by_case(criterion, policy.lower_is_better(criterion.name)))
    tests = []
    for case in measured.cases:
        for by_case in by_criterion:
            scores = by_case.get(case.id)
            if scores is None:
                continue
            if case.critical and scores.criterion in for_critical:
                test = CaseTest(case, scores, is_critical=True)
                level = alpha / critical_tests
            elif (scores.base != scores.head or scores.has_gaps) and scores.criterion in ruled:
                test = CaseTest(case, scores)
                level = alpha / ordinary_tests
            else:
                continue
            tests.append(_tested(test, level, evidence, policy))
    return tests


def _tested(test: CaseTest, level: float, evidence: Evidence, policy: Policy) -> CaseTest:
    """Return the test with its outcome. `level` is this case's and criterion's share of α."""
    if evidence.sides_identical:
        return test
    can_break = is_testable(test.criterion, evidence, policy)
    if not test.is_critical and not can_break:
        return replace(test, move=_by_the_means(test.scores))
    is_final = not evidence.capabilities.more_repeats
    move, chance, wanted = _outcome(test.scores, test.is_critical, level, is_final)
    if move is Move.BROKE and not can_break:
        move = Move.WORSE  # so sure a fall of a critical case still asks for a review
    calls = 0
    if wanted:
        plan = _CRITICAL if test.is_critical else _ORDINARY
        repeats_to_tell = max(wanted, plan.repeats_to_reserve(level / len(plan.tested_at)))
        calls = 2 * (repeats_to_tell - test.scores.repeats)
    return CaseTest(test.case, test.scores, test.is_critical, move, chance, wanted, calls)


@cache
def _can_show_a_break(repeats: int, level: float) -> bool:
    """Return whether a case that fell every time in so many repeats is significant at this level."""
    return 1 / math.comb(2 * repeats, repeats) <= level


@lru_cache(maxsize=65536)  # most cases' scores are the same after a draw as before it
def _outcome(
    scores: CaseScores, is_critical: bool, level: float, is_final: bool
) -> tuple[Move | None, float, int]:
    """Return a case's move, the chance of its fall, and the repeats that it wants next.

    Final scores, such as a file's, are tested once. Other scores are tested at each stage that they reach.
    """
    plan = _CRITICAL if is_critical else _ORDINARY
    level /= 1 if is_final else len(plan.tested_at)
    plan = plan.at_level(level)
    paired = scores.first(min(scores.repeats, plan.tested_at[-1]))
    chance = paired.chance_at_least()
    tested_at = [paired.repeats] if is_final else plan.tested_at
    stages = [scores.first(repeats) for repeats in tested_at if repeats <= scores.repeats]
    fallen = [stage for stage in stages if stage.chance_at_most() <= level]
    if any(stage.without_crashes().chance_at_most() <= level for stage in fallen):
        return Move.BROKE, chance, 0
    if fallen:
        return Move.CRASHES, chance, 0
    if any(stage.swapped().chance_at_most() <= level for stage in stages):
        return Move.FIXED, chance, 0

    wanted = plan.next_repeats(scores, chance)
    lacks_critical_repeats = is_critical and scores.repeats < CRITICAL_REPEATS
    if lacks_critical_repeats and set(scores.head) != {scores.best}:
        wanted = CRITICAL_REPEATS
    elif scores.is_blind and scores.repeats >= _BLIND_REPEATS:
        wanted = 0
    may_hide_a_break = chance <= level or (scores.is_blind and chance < 1)
    if scores.has_gaps and may_hide_a_break:
        return Move.UNCHECKED, chance, wanted
    return _by_the_means(scores), chance, wanted


def _by_the_means(scores: CaseScores) -> Move | None:
    change = scores.change
    if change == 0:
        return None
    return Move.WORSE if change < 0 else Move.BETTER


def _affordable(tests: Sequence[CaseTest], evidence: Evidence, policy: Policy) -> set[str]:
    """Return the ordinary cases in doubt that `confirm_calls` covers, taking the most suspect first.

    A case is taken only if the calls could show it broken. Repeats that a look reads cost nothing here.
    """
    measured = evidence.measurements
    critical = {case.id for case in measured.cases if case.critical}
    calls_left = policy.calls_for_doubts(len(measured.cases))
    for (side, case_id), repeats in measured.cases_ahead().items():
        if side == "head" and case_id not in critical:
            calls_left -= 2 * (repeats - measured.repeats)

    broken = set(case_ids(tests, Move.BROKE, Move.CRASHES))
    in_doubt = [test for test in tests if test.wanted and not test.case.critical]
    affordable = set()
    for test in sorted(in_doubt, key=lambda test: (test.chance, test.scores.change)):
        if test.case.id in broken or test.case.id in affordable:
            continue
        if test.calls_to_tell <= calls_left:
            calls_left -= test.calls_to_tell
            affordable.add(test.case.id)
    return affordable
