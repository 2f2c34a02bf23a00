"""The evidence as rules and reports ask for it. Each table is made once, when it is first needed."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from oloproof_action.infer import samples
from oloproof_action.infer.case_scores import CaseScores, scores_by_case
from oloproof_action.infer.index import CaseIndex, Positions
from oloproof_action.infer.samples import Count, Sample, Values
from oloproof_action.infer.scores import ScoreTable, score_table
from oloproof_action.records import Criterion, Evidence, Measure, Scope
from oloproof_action.suite.checks import find_metric
from oloproof_action.suite.policy import Rule


def infer(evidence: Evidence) -> "Samples":
    """Return the samples that this evidence gives."""
    return Samples(evidence)


class Samples:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._tables: dict[tuple[str, int, bool], ScoreTable] = {}
        self._by_case: dict[tuple[str, bool], dict[str, CaseScores]] = {}

    @cached_property
    def index(self) -> CaseIndex:
        return CaseIndex(self.evidence.measurements.cases)

    def renewed(self, evidence: Evidence) -> "Samples":
        """Return the samples of the same run's later evidence. Tables of the repeats so far still hold."""
        renewed = Samples(evidence)
        before = self.evidence.measurements
        after = evidence.measurements
        drawn = len(before.draws)
        keeps_draws = after.draws[:drawn] == before.draws
        only_grew = keeps_draws and after.cases is before.cases
        if not only_grew or evidence.sides != self.evidence.sides:
            return renewed
        renewed.index = self.index
        renewed._tables = self._tables
        repeated: set[str] = set()
        for draw in after.draws[drawn:]:
            if draw.case_ids is None:
                return renewed
            repeated.update(draw.case_ids)
        # Only single cases were drawn, so all others have the scores that they had.
        of_repeated = after.of_cases(repeated)
        criteria = {criterion.name: criterion for criterion in after.criteria}
        for (name, lower_is_better), earlier in self._by_case.items():
            later = scores_by_case(of_repeated, criteria[name], lower_is_better)
            renewed._by_case[name, lower_is_better] = earlier | later
        return renewed

    def scores_by_case(self, criterion: Criterion, lower_is_better: bool) -> Mapping[str, CaseScores]:
        """Return all repeats of each case that a criterion applies to, by the case's id."""
        key = (criterion.name, lower_is_better)
        if key not in self._by_case:
            self._by_case[key] = scores_by_case(self.evidence.measurements, criterion, lower_is_better)
        return self._by_case[key]

    def measure(self, name: str) -> Measure | None:
        """Return the criterion or usage metric of this name, if the head has one."""
        return find_metric(name, self.evidence.measurements.criteria, self.evidence.subject.usage_metrics)

    def table(self, measure: Measure, repeats: int, apart: bool = False) -> ScoreTable:
        key = (measure.name, repeats, apart and repeats > 1)
        if key not in self._tables:
            self._tables[key] = score_table(self.evidence, measure, repeats, self.index.positions, apart)
        return self._tables[key]

    def for_interval(
        self, rule: Rule, measure: Measure, scope: Scope, repeats: int, without: Collection[str] = ()
    ) -> Sample:
        """Return the sample that a rule bounds, over traffic or over the suite."""
        table = self.table(measure, repeats)
        at = self.counted(table, scope)
        if without:
            is_kept = [case_id not in without for case_id in self.index.ids(at)]
            at = at[is_kept]
        if rule.over == "traffic":
            return samples.sample_of(_values(rule, table), self.index, at)
        by_repeat = self.table(measure, repeats, apart=True)
        return samples.sample_of(_values(rule, by_repeat), self.index, at, repeats)

    def for_count(self, rule: Rule, measure: Measure, scope: Scope, repeats: int) -> Count:
        """Return the cases that a count rule counts, dev cases included."""
        table = self.table(measure, repeats)
        at = self.eligible(table, scope)
        if not rule.compares or table.base is None:
            return samples.failures(self.index, table, at, rule.lower_is_better)
        return samples.regressions(self.index, table, table.base, at, rule.lower_is_better)

    def all_at_worst(self, criterion: Criterion, scope: Scope, repeats: int, rule: Rule) -> int:
        """Return how many cases a rule counts in a scope, if no answer beats the worst score. Else 0."""
        table = self.table(criterion, repeats)
        if rule.counts:
            at = self.eligible(table, scope)
        else:
            at = self.counted(table, scope)
        return len(at) if table.is_all_worst(at, rule.lower_is_better) else 0

    def share_missing_on_head(self, rule: Rule, measure: Measure, scope: Scope, repeats: int) -> float:
        """Return the share of the head's cases that is missing; over the suite, of its repeats."""
        at = self.counted(self.table(measure, repeats), scope)
        table = self.table(measure, repeats, apart=rule.over == "suite")
        unobserved = ~table.head.observed
        if measure.pairwise:  # or the base's errors would count too
            unobserved &= table.head.applies
        missing = unobserved.reshape(len(self.index.cases), -1)[at]
        return int(missing.sum()) / max(missing.size, 1)

    def eligible(self, table: ScoreTable, scope: Scope) -> Positions:
        """Return the cases in a scope that the metric applies to."""
        at = self.index.within(scope)
        return at[table.eligible[at]]

    def counted(self, table: ScoreTable, scope: Scope) -> Positions:
        """Return the eligible cases that enter intervals."""
        at = self.eligible(table, scope)
        return np.extract(self.index.enters_intervals[at], at)

    def groups(self, measure: Measure, scope: Scope) -> int:
        """Return how many independent cases or groups give an interval one unit for each repeat."""
        if measure.pairwise:  # it judges every case, but none without a base
            at = self.index.within(scope)
            return self.index.count_groups(np.extract(self.index.enters_intervals[at], at))
        table = self.table(measure, self.evidence.measurements.first_repeats)
        return self.index.count_groups(self.counted(table, scope))


def _values(rule: Rule, table: ScoreTable) -> Values:
    """Return what a rule is about: the head's scores, their change, or their ratio."""
    if not rule.compares or table.base is None:
        return samples.one_side(table, table.head)
    if rule.form == "max_ratio":
        return samples.ratio(table, table.base)
    return samples.difference(table, table.base)
