"""Plays pull requests through the real loop and the real decision, on the scores of a rehearsal. No call."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.gather.draws import Allowance
from oloproof_action.gather.simulated import Scorer, SimulatedSource
from oloproof_action.records import Case, Criterion, Evidence, Failure, Judgment, Result, Side, Subject
from oloproof_action.records.measurements import TIED
from oloproof_action.suite.policy import Policy

Scores = Mapping[str, float | Failure | None]  # of one answer, by criterion
Observed = Mapping[str, Sequence[Scores]]  # of each repeat, by case id

_MOST_EDITS, _FEWEST_EDITS = 100, 10
_CASES_IN_ALL_EDITS = 5000  # a large suite is slow to simulate, and varies less


@dataclass(frozen=True)
class Forecast:
    """What becomes of edits that touch every case and make none worse."""

    blocked: float  # the share of them
    blocked_by: Mapping[str, float]  # the same for each rule, by its id
    passes: float  # over all cases that the two sides take together, on average


def by_case(judgments: Iterable[Judgment], side: Side = "head") -> Observed:
    answers: dict[str, dict[int, dict[str, float | Failure | None]]] = defaultdict(lambda: defaultdict(dict))
    for each in judgments:
        if each.side == side:
            answers[each.case_id][each.repeat][each.criterion] = each.failure or each.score
    return {case_id: list(repeats.values()) for case_id, repeats in answers.items()}


class Simulator:
    def __init__(self, real: Evidence, replicates: int) -> None:
        self._real = real
        self._allowance = Allowance(replicates)
        self._observed = by_case(real.measurements.judgments)
        self.flaky = [case_id for case_id, repeats in self._observed.items() if _vary(repeats)]

    def unchanged(self, policy: Policy, trusts_judges: bool) -> Result:
        """Return the result of an edit after which every case scores as it first did."""
        return self._played(policy, _fixed(self._observed, self._observed), trusts_judges)[0]

    def planted(self, policy: Policy, judgments: Sequence[Judgment]) -> Result:
        """Return the result of a head that is judged so. Only a pairwise judge gives the base's too."""
        pairs = by_case(judgments, "base")
        base = {}
        for case_id, repeats in self._observed.items():
            base[case_id] = [{**repeats[0], **pairs.get(case_id, [{}])[0]}]
        return self._played(policy, _fixed(base, {**self._observed, **by_case(judgments)}), True)[0]

    def harmless(self, policy: Policy, progress: Callable[[int, int], None]) -> Forecast:
        cases = len(self._observed)
        edits = min(_MOST_EDITS, max(_FEWEST_EDITS, _CASES_IN_ALL_EDITS // cases)) if self.flaky else 1
        blocked, calls = 0, 0
        blocked_by: Counter[str] = Counter()
        for number in range(edits):
            result, made = self._played(policy, self._noisy(random.Random(number)), True)
            blocked += bool(result.blocking or result.problem)
            blocked_by.update(rule.id for rule in result.blocking)
            calls += made
            progress(number + 1, edits)
        shares = {rule_id: times / edits for rule_id, times in blocked_by.items()}
        return Forecast(blocked / edits, shares, calls / edits / cases)

    def _noisy(self, chance: random.Random) -> Scorer:
        """Return scores that are drawn from each case's own repeats, alike on both sides.

        Two repeats differ with the chance 2p(1 − p), and drawing from them has the variance 1/4, which
        on average is half of p(1 − p). So as many steady cases as were flaky are made flaky too.
        """
        pools = dict(self._observed)
        steady = [case_id for case_id in pools if case_id not in self.flaky]
        for case_id, flaky in zip(chance.sample(steady, len(steady)), self.flaky, strict=False):
            pools[case_id] = pools[flaky]
        drawn: dict[tuple[Side, str, int], Scores] = {}

        def score(side: Side, case: Case, criterion: Criterion, repeat: int) -> float | Failure | None:
            key = (side, case.id, repeat)
            if key not in drawn:
                drawn[key] = chance.choice(pools[case.id])
            return _score_in(drawn[key], criterion)

        return score

    def _played(self, policy: Policy, score: Scorer, trusts_judges: bool) -> tuple[Result, int]:
        measured = self._real.measurements
        criteria = measured.criteria
        if trusts_judges:
            criteria = [replace(criterion, judge=False) for criterion in criteria]
        # Simulated answers have no latency or cost, so a rule on those is left out.
        names = {criterion.name for criterion in criteria}
        rules = [rule for rule in policy.rules if rule.metric in names]
        policies = Policies(policy.model_copy(update={"rules": rules}))
        known = Evidence(
            Subject("compare", slices=self._real.subject.slices),
            replace(measured, criteria=criteria, executions=(), judgments=()),
            capabilities=self._real.capabilities,
        )
        source = SimulatedSource(known, score)
        return pipeline.conclude(pipeline.gather(source, policies, self._allowance), policies), source.calls


def _fixed(base: Observed, head: Observed) -> Scorer:
    def score(side: Side, case: Case, criterion: Criterion, repeat: int) -> float | Failure | None:
        return _score_in((base if side == "base" else head)[case.id][0], criterion)

    return score


def _score_in(scores: Scores, criterion: Criterion) -> float | Failure | None:
    score = scores.get(criterion.name)
    return TIED if criterion.pairwise and score is None else score


def _vary(repeats: Sequence[Scores]) -> bool:
    """Return whether a case's repeats differ in a score, or in whether they have one."""
    seen = set()
    for scores in repeats:
        seen.add(frozenset(item for item in scores.items() if not isinstance(item[1], Failure)))
    return len(seen) > 1
