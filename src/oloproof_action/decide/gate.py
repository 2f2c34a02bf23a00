"""The whole gate: the policy's rules, then the built-in ones. A new built-in rule is added here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from oloproof_action.change.policies import Policies
from oloproof_action.decide.broken_cases import decide_broken_cases
from oloproof_action.decide.critical import decide_critical_cases
from oloproof_action.decide.findings import Finding, RuleFinding
from oloproof_action.decide.looks import decide_rules, stopping_looks
from oloproof_action.decide.rechecks import Rechecks, breaks, examine_worse_cases
from oloproof_action.decide.release import release
from oloproof_action.decide.scopes import ScopedRule
from oloproof_action.decide.suite_changes import decide_suite_changes
from oloproof_action.infer.inference import Samples
from oloproof_action.records import (
    EVIDENCE_REPLACED,
    WHOLE_SUITE,
    Action,
    Breaks,
    Decision,
    Evidence,
    Look,
    Measure,
    Reason,
)
from oloproof_action.suite.policy import Policy


@dataclass(frozen=True)
class Findings:
    rules: Sequence[RuleFinding]
    built_in: Sequence[Finding]
    last_look: Look  # the latest that any rule needed
    rechecks: Rechecks = Rechecks()
    breaks: Breaks = Breaks()

    @property
    def measures(self) -> list[Measure]:
        """What the rules measured."""
        return [finding.measure for finding in self.rules if finding.measure]


def decide(samples: Samples, policies: Policies) -> Findings:
    """Decide every rule that applies to this evidence."""
    evidence, policy = samples.evidence, policies.deciding
    if not evidence.measurements.cases:
        return _without_running(samples, policy, stopping_looks([], evidence, policy)[0])

    measured = decide_rules(samples, policy)
    stops = stopping_looks(measured, evidence, policy)
    rechecks = {stop: examine_worse_cases(samples, policy, stop.repeats) for stop in stops}
    rules = [_if_relaxed(finding, policies) for finding in measured]

    built_in: list[Finding] = []
    if critical := decide_critical_cases(samples, policy, stops):
        built_in.append(critical)
    if broken := decide_broken_cases(rechecks, samples, policy):
        built_in.append(broken)
    # This one comes after every rule that reads answers, since it asks whether any of them blocks.
    if replaced := _evidence_replaced([*rules, *built_in], evidence, policy):
        built_in.append(replaced)
    if changes := decide_suite_changes(measured, samples, policy):
        built_in.append(changes)
    last = stops[-1]
    return Findings(rules, built_in, last, rechecks[last], breaks(rechecks[last], evidence))


def _without_running(samples: Samples, policy: Policy, look: Look) -> Findings:
    """Decide a change that needed no call: nothing that matters changed, or the config is gone."""
    if changes := decide_suite_changes([], samples, policy):
        return Findings([], [changes], look)
    if not samples.evidence.subject.nothing_changed:
        return Findings([], [], look)
    scoped = [ScopedRule(rule.id, rule, WHOLE_SUITE) for rule in policy.rules]
    rules = [RuleFinding(each.id, Decision.PASS, Reason.NOTHING_CHANGED, each, look) for each in scoped]
    return Findings(rules, [], look)


def _if_relaxed(finding: RuleFinding, policies: Policies) -> RuleFinding:
    """Hand a person a rule of the base that does not pass, and that the head relaxes or removes."""
    against = finding.decision in (Decision.FAIL, Decision.INSUFFICIENT_EVIDENCE)
    if against and finding.rule in policies.relaxed:
        return replace(
            finding, decision=Decision.MANUAL_REVIEW, reason=Reason.RULE_RELAXED, overruled=finding
        )
    return finding


def _evidence_replaced(others: Sequence[Finding], evidence: Evidence, policy: Policy) -> Finding | None:
    """Ask for a review if new answers would let through what lost ones had blocked."""
    if not evidence.replaced:
        return None
    if any(release(finding, policy, evidence) is Action.BLOCK for finding in others):
        return None
    return Finding(EVIDENCE_REPLACED, Decision.MANUAL_REVIEW, Reason.EVIDENCE_REPLACED)
