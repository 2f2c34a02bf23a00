"""Rules look by look. A rule is frozen at the look that settles it, so a later one cannot undo it."""

from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.rules import decide_rule
from oloproof_action.decide.scopes import ScopedRule, scoped_rules
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.schedule import schedule
from oloproof_action.records import Evidence, Look
from oloproof_action.suite.policy import Policy, Rule


def decide_rules(samples: Samples, policy: Policy) -> list[RuleFinding]:
    """Decide each rule of the policy at the first look that settles it, or else at its last."""
    scoped = scoped_rules(rules_in_force(samples.evidence, policy), samples.evidence.measurements.cases)
    return [_look_by_look(each, samples, policy) for each in scoped]


def rules_in_force(evidence: Evidence, policy: Policy) -> list[Rule]:
    """Return the rules that this run decides: with no base to run, only those that need none."""
    if evidence.subject.command == "run":
        return [rule for rule in policy.rules if not rule.compares]
    return policy.rules


def wants_repeats(finding: RuleFinding, evidence: Evidence) -> bool:
    """Return whether a later look is worth taking for a rule. Identical sides leave nothing to settle."""
    if finding.rule.over == "suite" and evidence.repeats_count_as_one:
        return False
    return finding.is_open and not evidence.sides_identical


def looks_to_come(finding: RuleFinding, samples: Samples, policy: Policy, reruns: int) -> list[Look]:
    """Return the looks that a rule has yet to take, in a first run and so many reruns."""
    looks = schedule(finding.rule, finding.scoped.scope, samples, policy, reruns)
    return [look for look in looks if look.repeats > finding.look.repeats]


def _look_by_look(scoped: ScopedRule, samples: Samples, policy: Policy) -> RuleFinding:
    measured = samples.evidence.measurements
    looks = schedule(scoped.rule, scoped.scope, samples, policy, measured.reruns)
    taken = [look for look in looks if look.repeats <= measured.repeats]
    for look in taken or [Look(measured.repeats, looks[0].alpha, is_preview=True)]:
        finding = decide_rule(scoped, look, samples, policy)
        if not wants_repeats(finding, samples.evidence):
            break
    return finding
