"""The whole gate: the policy's rules, then the built-in ones. A new built-in rule is added here."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.change.policies import Policies
from oloproof_action.decide.broken_cases import decide_broken_cases
from oloproof_action.decide.case_tests import CaseTest, examine_cases
from oloproof_action.decide.critical import decide_critical_cases
from oloproof_action.decide.findings import Finding, RuleFinding
from oloproof_action.decide.looks import decide_rules
from oloproof_action.decide.release import blocks_on_the_base, release
from oloproof_action.decide.scopes import ScopedRule
from oloproof_action.decide.stopping import has_looks_to_come, why_stop
from oloproof_action.decide.suite_changes import decide_suite_changes
from oloproof_action.infer.inference import Samples
from oloproof_action.records import (
    EVIDENCE_REPLACED,
    WHOLE_SUITE,
    Action,
    Decision,
    Evidence,
    LeftOpen,
    Look,
    Measure,
    Reason,
)
from oloproof_action.suite.policy import Policy

_UNCHECKED = (Reason.CRITICAL_CASE_UNCHECKED, Reason.BREAKS_UNCHECKED)


class Findings(Struct, frozen=True):
    rules: Sequence[RuleFinding]
    built_in: Sequence[Finding]
    last_look: Look  # of all the repeats that every case has
    tests: Sequence[CaseTest] = ()
    stop: LeftOpen | None = None  # why no further look is worth its price
    block_on_the_base: bool = False  # some finding blocks, and rests on the base's answers

    @property
    def measured(self) -> list[RuleFinding]:
        """The rules as the evidence decides them, whether or not the head relaxes them."""
        measured = []
        for finding in self.rules:
            if finding.overruled and finding.reason is Reason.RULE_RELAXED:
                finding = finding.overruled
            measured.append(finding)
        return measured

    @property
    def measures(self) -> list[Measure]:
        """What the rules measured."""
        return [finding.measure for finding in self.rules if finding.measure]


def decide(samples: Samples, policies: Policies) -> Findings:
    """Decide every rule that applies to this evidence."""
    evidence = samples.evidence
    policy = policies.deciding
    if not evidence.measurements.cases:
        return _without_running(samples, policy, Look(evidence.measurements.repeats, policy.alpha))

    measured = decide_rules(samples, policy)
    rules = [_if_relaxed(finding, policies) for finding in measured]
    tests = examine_cases(samples, policy)
    built_in = _with_what_stands(_about_cases(tests, measured, samples, policy), samples, policy)

    stop = why_stop(rules, built_in, samples, policy)
    for position, finding in enumerate(rules):
        if stop and has_looks_to_come(finding, samples, policy):
            rules[position] = replace(finding, left_open=stop)
    for position, about_cases in enumerate(built_in):
        if stop is LeftOpen.ALREADY_FAILED and about_cases.reason in _UNCHECKED:
            built_in[position] = replace(about_cases, left_open=stop)

    # This rule comes after every rule that reads answers, since it asks whether any of them blocks.
    if replaced := _evidence_replaced([*rules, *built_in], evidence, policy):
        built_in.append(replaced)
    if changes := decide_suite_changes(measured, samples, policy):
        built_in.append(changes)
    last_rerun = max((finding.look.rerun for finding in rules), default=0)
    alpha = policy.alpha_at(last_rerun)
    last_look = Look(evidence.measurements.repeats, alpha, evidence.measurements.reruns)
    findings = [*rules, *built_in]
    on_the_base = any(blocks_on_the_base(finding, policy, evidence) for finding in findings)
    return Findings(rules, built_in, last_look, tests, stop, on_the_base)


def _about_cases(
    tests: Sequence[CaseTest], rules: Sequence[RuleFinding], samples: Samples, policy: Policy
) -> list[Finding]:
    """Decide the two built-in rules that read single cases."""
    evidence = samples.evidence
    repeats = max((finding.look.repeats for finding in rules), default=evidence.measurements.first_repeats)
    critical = decide_critical_cases(tests, evidence, policy, repeats)
    broken = decide_broken_cases(tests, samples, policy)
    return [finding for finding in (critical, broken) if finding]


def _with_what_stands(latest: Sequence[Finding], samples: Samples, policy: Policy) -> list[Finding]:
    """Keep what the run before each rerun held against single cases. A rerun cannot take that back."""
    findings = {finding.id: finding for finding in latest}
    measured = samples.evidence.measurements
    for rerun in range(measured.reruns):
        then = Samples(replace(samples.evidence, measurements=measured.until(rerun)))
        tests = examine_cases(then, policy)
        for earlier in _about_cases(tests, decide_rules(then, policy), then, policy):
            if earlier.decision in (Decision.PASS, Decision.INSUFFICIENT_EVIDENCE):
                continue
            now = findings.get(earlier.id)
            if now is None or earlier.decision.severity > now.decision.severity:
                findings[earlier.id] = earlier
    return list(findings.values())


def _without_running(samples: Samples, policy: Policy, look: Look) -> Findings:
    """Decide a change that needed no call: nothing that matters changed, or the config is gone."""
    if changes := decide_suite_changes([], samples, policy):
        return Findings([], [changes], look)
    if not samples.evidence.subject.nothing_changed:
        return Findings([], [], look)
    rules = []
    for rule in policy.rules:
        scoped = ScopedRule(rule.id, rule, WHOLE_SUITE)
        rules.append(RuleFinding(rule.id, Decision.PASS, Reason.NOTHING_CHANGED, scoped, look))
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
    """Ask for a review if new answers would let through a change that lost answers had blocked."""
    if not evidence.replaced:
        return None
    if any(release(finding, policy, evidence) is Action.BLOCK for finding in others):
        return None
    return Finding(EVIDENCE_REPLACED, Decision.MANUAL_REVIEW, Reason.EVIDENCE_REPLACED)
