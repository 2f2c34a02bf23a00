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
    """Whether a later look is worth taking for a rule. Identical sides leave nothing to settle."""
    return finding.is_open and not evidence.sides_identical


def stopping_looks(findings: Sequence[RuleFinding], evidence: Evidence, policy: Policy) -> list[Look]:
    """Return where the first run stopped, and then each rerun: the look that pools all that it needed.

    Built-in rules read every one of these, so that a rerun cannot take back what an earlier run found.
    """
    most_repeats = {0: evidence.measurements.looks[0]}
    for finding in findings:
        for look in looks_until_settled(finding, evidence, policy):
            most_repeats[look.rerun] = max(look.repeats, most_repeats.get(look.rerun, 0))
    stops = []
    repeats = 0
    for rerun in sorted(most_repeats):
        repeats = max(repeats, most_repeats[rerun])
        stops.append(Look(repeats, policy.alpha_at(rerun), rerun))
    return stops


def looks_until_settled(finding: RuleFinding, evidence: Evidence, policy: Policy) -> list[Look]:
    """Return the looks that a rule took on its way to this finding."""
    looks = looks_taken(finding.rule, evidence, policy)
    return looks[: looks.index(finding.look) + 1]


def _look_by_look(scoped: ScopedRule, samples: Samples, policy: Policy) -> RuleFinding:
    for look in looks_taken(scoped.rule, samples.evidence, policy):
        finding = decide_rule(scoped, look, samples, policy)
        if not wants_repeats(finding, samples.evidence):
            break
    return finding
