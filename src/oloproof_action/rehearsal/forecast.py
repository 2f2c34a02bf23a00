"""Plays pull requests through the real loop and the real decision, on the scores of a rehearsal. No call."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.gather.draws import Allowance
from oloproof_action.gather.simulated import SimulatedSource
from oloproof_action.records import Case, Criterion, Evidence, Failure, Judgment, Result, Side, Subject
from oloproof_action.records.measurements import TIED
from oloproof_action.suite.policy import Policy, Rule

Scores = dict[str, float | Failure | None]  # of one answer, by criterion
Answers = Callable[[Side, str, int], Scores]  # gives a side's scores for a case's id and a repeat

_MOST_EDITS, _FEWEST_EDITS = 100, 10
_CASES_IN_ALL_EDITS = 5000  # a large suite is slow to simulate, and varies less


class Forecast(NamedTuple):
    """What becomes of edits that touch every case and make none worse."""

    rules: dict[str, Rule]  # that they were held to, by id
    blocked: float  # the share of the edits
    blocked_by: dict[str, float]  # the same for each rule, by id
    passes: float  # over all cases that the two sides take together, on average


class Simulator:
    def __init__(self, real: Evidence, replicates: int) -> None:
        self.real = real
        self._allowance = Allowance(replicates)
        self._observed = _by_case(real.measurements.judgments, "head")
        self.flaky = [case_id for case_id, repeats in self._observed.items() if _vary(repeats)]

    def unchanged(self, policy: Policy, trusts_judges: bool) -> Result:
        """Return the result of an edit after which every case scores as it first did."""
        return self._played(policy, lambda side, case_id, repeat: self._observed[case_id][0], trusts_judges)

    def planted(self, policy: Policy, judgments: Sequence[Judgment]) -> Result:
        """Return the result of a head that is judged so. Only a pairwise judge scores the base too."""
        planted = {"base": _by_case(judgments, "base"), "head": _by_case(judgments, "head")}

        def answers(side: Side, case_id: str, repeat: int) -> Scores:
            observed = self._observed[case_id][0]
            if case_id not in planted[side]:
                return observed
            return observed | planted[side][case_id][0]

        return self._played(policy, answers)

    def harmless(self, policy: Policy, progress: Callable[[int, int], None]) -> Forecast:
        cases = len(self._observed)
        edits = min(_MOST_EDITS, max(_FEWEST_EDITS, _CASES_IN_ALL_EDITS // cases)) if self.flaky else 1
        blocked, calls = 0, 0
        times = Counter(dict.fromkeys((rule.id for rule in policy.rules), 0))
        for number in range(edits):
            result = self._played(policy, self._noisy(random.Random(number)))
            blocked += bool(result.blocking or result.problem)
            times.update(rule.id for rule in result.blocking)
            calls += len(result.evidence.measurements.executions)
            progress(number + 1, edits)
        blocked_by = {rule_id: times[rule_id] / edits for rule_id in times}
        rules = {rule.id: rule for rule in policy.rules}
        return Forecast(rules, blocked / edits, blocked_by, calls / edits / cases)

    def _noisy(self, chance: random.Random) -> Answers:
        """Return scores that are drawn from each case's own repeats, alike on both sides.

        Two repeats differ with the chance 2p(1 − p), and drawing from them has the variance 1/4, which
        on average is half of p(1 − p). So as many steady cases as were flaky are made flaky too.
        """
        pools = dict(self._observed)
        steady = [case_id for case_id in pools if case_id not in self.flaky]
        shuffled = chance.sample(steady, len(steady))
        for case_id, flaky in zip(shuffled, self.flaky, strict=False):
            pools[case_id] = pools[flaky]
        return cache(lambda side, case_id, repeat: chance.choice(pools[case_id]))

    def _played(self, policy: Policy, answers: Answers, trusts_judges: bool = True) -> Result:
        def score(side: Side, case: Case, criterion: Criterion, repeat: int) -> float | Failure | None:
            given = answers(side, case.id, repeat).get(criterion.name)
            return TIED if criterion.pairwise and given is None else given

        criteria = self.real.measurements.criteria
        if trusts_judges:
            criteria = [replace(criterion, judge=False) for criterion in criteria]
        # Simulated answers have no latency or cost, so a rule on those is left out.
        names = {criterion.name for criterion in criteria}
        rules = [rule for rule in policy.rules if rule.metric in names]
        policies = Policies(policy.model_copy(update={"rules": rules}))
        known = Evidence(
            Subject("compare", slices=self.real.subject.slices),
            replace(self.real.measurements, criteria=criteria, executions=(), judgments=()),
            capabilities=self.real.capabilities,
        )
        evidence = pipeline.gather(SimulatedSource(known, score), policies, self._allowance)
        return pipeline.conclude(evidence, policies)


def _by_case(judgments: Sequence[Judgment], side: Side) -> dict[str, list[Scores]]:
    """Return the scores of each repeat of a side, by case id."""
    answers: dict[str, dict[int, Scores]] = defaultdict(lambda: defaultdict(dict))
    for each in judgments:
        if each.side == side:
            scores = answers[each.case_id][each.repeat]
            scores[each.criterion] = each.failure or each.score
    return {case_id: list(repeats.values()) for case_id, repeats in answers.items()}


def _vary(repeats: list[Scores]) -> bool:
    """Return whether a case's repeats differ in a score, or in whether they have one."""
    seen = set()
    for scores in repeats:
        scored = {name: score for name, score in scores.items() if not isinstance(score, Failure)}
        seen.add(frozenset(scored.items()))
    return len(seen) > 1
