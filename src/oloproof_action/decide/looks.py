"""Rules look by look. A rule is frozen at the look that settles it, so a later one cannot undo it."""

from collections.abc import Sequence

from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.rules import decide_rule
from oloproof_action.decide.scopes import ScopedRule, scoped_rules
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.schedule import looks_taken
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
    """Whether a later look is worth taking for a rule. With an unchanged system no rule blocks."""
    return finding.is_open and not evidence.sides_identical


def last_look(findings: Sequence[RuleFinding], evidence: Evidence, policy: Policy) -> Look:
    """Return the look that pools all that any rule needed, at the level of a rule over traffic."""
    repeats = max((finding.look.repeats for finding in findings), default=evidence.measurements.looks[0])
    rerun = max((finding.look.rerun for finding in findings), default=0)
    return Look(repeats, policy.alpha_at(rerun), rerun)


def _look_by_look(scoped: ScopedRule, samples: Samples, policy: Policy) -> RuleFinding:
    for look in looks_taken(scoped.rule, samples.evidence, policy):
        finding = decide_rule(scoped, look, samples, policy)
        if not wants_repeats(finding, samples.evidence):
            break
    return finding
