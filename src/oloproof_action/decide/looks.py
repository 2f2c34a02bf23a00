"""Every rule, look by look. A rule is frozen at the look that settles it, so a rerun cannot undo it."""

from dataclasses import replace
from functools import cache

from oloproof_action.decide import refusals
from oloproof_action.decide.findings import FAIL, PASS, Finding, examine
from oloproof_action.decide.rules import Applied, expand
from oloproof_action.decide.state import outage_in_rerun
from oloproof_action.infer.metrics import summarise
from oloproof_action.infer.scores import Table, Tables
from oloproof_action.records import (
    Criterion,
    Decision,
    Evidence,
    Interval,
    Measurements,
    Metric,
    Problem,
    Purpose,
    Refusal,
)
from oloproof_action.suite.change.policies import Policies
from oloproof_action.suite.checks import find_metric, misfit


class Looks:
    def __init__(self, evidence: Evidence, policies: Policies) -> None:
        self.evidence, self.policies, self.policy = evidence, policies, policies.deciding
        self.subject, self.measurements = evidence.subject, evidence.measurements
        self.sides = evidence.sides
        self.tables = cache(lambda look: Tables(self.subject, self.measurements, look, self.sides))
        self.metric = cache(self._metric)
        rules = [rule for rule in self.policy.rules if self.subject.command != "run" or not rule.compares]
        self.last = 0
        self.findings = [self._find(applied) for applied in expand(rules, self.measurements.cases)]
        self.outage: Problem | None = None
        while self.unsettled and self.last + 1 < len(self.measurements.looks):
            self.last += 1
            self.outage = outage_in_rerun(evidence, self.last)
            self.findings = [self._find(f.applied) if f.repeats_could_settle else f for f in self.findings]

    @property
    def unsettled(self) -> bool:
        """Whether a rerun has anything to draw repeats for. With an unchanged system nothing blocks."""
        if self.evidence.problem or self.outage or self.subject.system_unchanged:
            return False
        return any(f.repeats_could_settle for f in self.findings)

    @property
    def ruled_criteria(self) -> list[Criterion]:
        return self.policy.ruled(self.measurements.criteria)

    def pooled(self) -> Measurements:
        """Without the repeats of looks that turned out not to be needed, which a shard may have drawn."""
        measured, repeats = self.measurements, self.measurements.looks[self.last]
        return replace(
            measured,
            executions=[
                e for e in measured.executions if e.purpose is not Purpose.LOOK or e.repeat < repeats
            ],
            judgments=[j for j in measured.judgments if j.purpose is not Purpose.LOOK or j.repeat < repeats],
            looks=measured.looks[: self.last + 1],
        )

    def table(self, name: str, look: int) -> Table | None:
        found = find_metric(name, self.measurements.criteria, self.subject.usage_metrics)
        return self.tables(look).of(found) if found else None

    def _metric(
        self, name: str, look: int, slices: tuple[tuple[str, str], ...], lower_is_better: bool
    ) -> Metric:
        tables, table = self.tables(look), self.table(name, look)
        assert table is not None
        alpha, unchanged = self.policy.alpha_at(look), self.subject.system_unchanged
        return summarise(tables, table, tables.within(*slices), alpha, lower_is_better, unchanged)

    def _find(self, applied: Applied) -> Finding:
        found = self._examine(applied)
        if applied.rule.requires_manual_review and found.decision not in (FAIL, Decision.MANUAL_REVIEW):
            sentence = (
                f"The policy asks a person to review this rule, which by itself would be {found.decision}."
            )
            return _declined(found, Refusal("policy_requires_review", sentence))
        return found

    def _examine(self, applied: Applied) -> Finding:
        rule, criteria = applied.rule, self.measurements.criteria
        table = self.table(rule.metric, self.last)
        blank = Finding(applied, PASS, "", self.last)
        if table is None or misfit(rule, criteria, self.subject.usage_metrics):
            refusal = refusals.of_criterion(rule.metric, criteria, self.policy)
            sentence = (
                f"The head no longer measures `{rule.metric}` as this rule of the base's policy needs. "
                "Restore the metric, or have a maintainer review its removal."
            )
            return _declined(blank, refusal or Refusal("metric_removed", sentence))
        blank = replace(blank, table=table)
        if rule.compares and self.evidence.base_problem:
            sentence = "The base could not be evaluated, so there is nothing to compare the head with."
            return _declined(blank, Refusal("no_baseline", sentence))
        found = examine(applied, self.tables(self.last), table, self.last, self.policy.alpha_at(self.last))
        if rule.compares and self.subject.system_unchanged:
            return _unchanged(blank)
        refusal = refusals.of_criterion(rule.metric, criteria, self.policy) or refusals.of_sample(found)
        return _declined(found, refusal) if refusal and refusals.overrides(refusal, found.decision) else found


def _declined(found: Finding, refusal: Refusal) -> Finding:
    return replace(found, decision=Decision.MANUAL_REVIEW, reason=refusal.reason, refusal=refusal)


def _unchanged(blank: Finding) -> Finding:
    """One system on both sides: the difference is exactly zero, and the ratio exactly one."""
    form = blank.applied.rule.form
    if form == "max_regressions":
        return replace(blank, reason="system_unchanged", counted=())
    exact = 1.0 if form == "max_ratio" else 0.0
    demands_gain = form == "superiority" or (form == "max_ratio" and (blank.bar.maximum or 0) < 1)
    decision = FAIL if demands_gain else PASS
    return replace(
        blank, decision=decision, reason="system_unchanged", interval=Interval(exact, exact, exact)
    )
