"""What a rule's number is about: these cases, or the traffic that they stand for."""

from dataclasses import dataclass

from oloproof_action.base.text import these_cases
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.explain.advice import Context
from oloproof_action.explain.prices import price_of_repeats
from oloproof_action.infer.samples import Sample
from oloproof_action.infer.schedule import planned_looks
from oloproof_action.plan.feasibility import fewest_units
from oloproof_action.plan.looks import first_look_that_could_pass
from oloproof_action.records import Interval


@dataclass(frozen=True)
class WiderClaim:
    """What the cases of a rule over the suite say about other inputs. It decides nothing."""

    interval: Interval | None = None
    smallest_suite: int | None = None  # that could pass the same bar over traffic


def wider_claim(finding: RuleFinding, context: Context) -> WiderClaim:
    measure, alpha = finding.measure, context.policy.alpha
    if finding.rule.over != "suite" or finding.sample is None or measure is None:
        return WiderClaim()
    rule = finding.rule.model_copy(update={"over": "traffic"})
    sample = context.samples.for_interval(rule, measure, finding.scoped.scope, finding.look.repeats)
    return WiderClaim(sample.interval(alpha, alpha), fewest_units(rule, measure.range, None, alpha))


def on_these_cases(finding: RuleFinding) -> str:
    """Word the limit of a claim over the suite, " on these 50 cases", or nothing for one over traffic."""
    if finding.rule.over != "suite" or finding.sample is None:
        return ""
    return f" on {these_cases(finding.sample.cases)}"


def narrower_claim(finding: RuleFinding, sample: Sample, context: Context) -> str:
    """Word `over: suite` as a way forward for a rule over traffic, if repeats of its cases could pass it."""
    measure, policy = finding.measure, context.policy
    if finding.rule.over == "suite" or sample.quantile or measure is None or measure.range is None:
        return ""
    first = context.evidence.measurements.looks[0]
    if not first_look_that_could_pass(finding.rule, measure.range, sample.groups, first, policy):
        return ""
    offer = "ask only about these cases, with `over: suite`"
    if context.from_files:
        return f"{offer} in a policy and repeats in both files"
    most = planned_looks(first, policy)[-1].repeats - finding.look.repeats
    if most <= 0:
        return f"{offer} (no more calls)"
    return f"{offer} (up to {price_of_repeats(most, context.evidence)})"
