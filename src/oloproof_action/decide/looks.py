"""Rules look by look. A rule is frozen at the look that settles it, so a rerun cannot undo it."""

from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.rules import decide_rule
from oloproof_action.decide.scopes import ScopedRule, scoped_rules
from oloproof_action.infer.inference import Samples
from oloproof_action.records import Evidence, Look
from oloproof_action.suite.policy import Policy


def decide_rules(samples: Samples, policy: Policy) -> list[RuleFinding]:
    """Decide each rule of the policy at the first look that settles it, or else at its last."""
    evidence = samples.evidence
    rules = policy.rules
    if evidence.subject.command == "run":
        rules = [rule for rule in rules if not rule.compares]
    scoped = scoped_rules(rules, evidence.measurements.cases)
    return [_look_by_look(each, samples, policy) for each in scoped]


def looks_taken(evidence: Evidence, policy: Policy) -> list[Look]:
    """Return the first look, then one for each rerun. Later ones pool more repeats, at a stricter level."""
    return [
        Look(repeats, policy.alpha_at(rerun), rerun)
        for rerun, repeats in enumerate(evidence.measurements.looks)
    ]


def wants_repeats(finding: RuleFinding, evidence: Evidence) -> bool:
    """Whether a later look is worth taking for a rule. With an unchanged system no rule blocks."""
    return finding.is_open and not evidence.sides_identical


def _look_by_look(scoped: ScopedRule, samples: Samples, policy: Policy) -> RuleFinding:
    for look in looks_taken(samples.evidence, policy):
        finding = decide_rule(scoped, look, samples, policy)
        if not wants_repeats(finding, samples.evidence):
            break
    return finding
