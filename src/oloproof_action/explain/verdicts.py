"""Each finding as a verdict: its decision and its action, with the words for them."""

from oloproof_action.base.text import count
from oloproof_action.decide.broken_cases import BrokenCasesFinding
from oloproof_action.decide.critical import CriticalFinding
from oloproof_action.decide.findings import Finding, RuleFinding
from oloproof_action.decide.gate import Findings
from oloproof_action.decide.release import release
from oloproof_action.decide.suite_changes import SuiteChangesFinding
from oloproof_action.explain import phrases
from oloproof_action.explain.advice import Advice, Context
from oloproof_action.explain.broken_cases import about_broken_cases
from oloproof_action.explain.critical import about_critical_cases
from oloproof_action.explain.declined import about_declined
from oloproof_action.explain.remedies import on_these_cases, wider_claim
from oloproof_action.explain.suite_changes import about_suite_changes
from oloproof_action.explain.undecided import about_undecided, left_open
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.metrics import summarise
from oloproof_action.records import BUILT_IN, Bar, Decision, LeftOpen, Metric, Reason, Verdict
from oloproof_action.suite.policy import Policy

# How many undecided rules get a plan. Each takes a moment, and nobody acts on hundreds.
_PLANS = 20

_EVIDENCE_REPLACED = Advice(
    "These same files were blocked before, on answers that have since been discarded or lost, "
    "and drawing new ones until they pass would let any change through.",
    "Check that the earlier answers really were garbage.",
)
_REPLIES_REPLACED = Advice(
    "These same files, or others that sent the model the same requests, were blocked before. The replies "
    "have since been discarded or lost, and drawing new ones until they pass would let any change through.",
    "Check that the earlier replies really were garbage, or that the code which reads them was mended.",
)


def explain(findings: Findings, samples: Samples, policy: Policy) -> tuple[Verdict, ...]:
    """Return a verdict for every finding."""
    context = Context(samples, policy, findings.tests)
    undecided = [each.id for each in findings.rules if each.decision is Decision.INSUFFICIENT_EVIDENCE]
    planned = set(undecided[:_PLANS])
    rules = [_of_rule(finding, context, finding.id in planned) for finding in findings.rules]
    built_in = [_of_built_in(finding, context) for finding in findings.built_in]
    return (*rules, *built_in)


def _of_rule(finding: RuleFinding, context: Context, with_plan: bool) -> Verdict:
    rule, scope, look = finding.rule, finding.scoped.scope, finding.look
    metric = None
    if finding.measure:
        metric = summarise(context.samples, finding.measure, scope, look, rule.lower_is_better)
    advice = _about_rule(finding, metric, context, with_plan)
    wider = wider_claim(finding, context)
    return Verdict(
        finding.id,
        rule.form,
        finding.decision,
        finding.reason,
        advice.cause,
        advice.remedy,
        action=release(finding, context.policy, context.evidence),
        metric=metric,
        scope=scope,
        interval=finding.interval,
        count=None if finding.counted is None else len(finding.counted),
        bar=Bar() if finding.reason is Reason.NOTHING_CHANGED else finding.bar,
        confidence=look.confidence if finding.interval else None,
        rerun=look.rerun,
        over=rule.over,
        repeats=look.repeats if finding.measure else None,
        over_traffic=wider.interval,
        smallest_suite=wider.smallest_suite,
        other_ways=advice.other_ways,
        cases_needed=advice.cases_needed,
        rerun_could_help=advice.rerun_could_help,
        remedy_is_rerun=advice.remedy_is_rerun,
        cases=finding.counted or (),
        details=advice.details,
        left_open=finding.left_open,
        concealed=finding.scoped.concealed,
    )


def _of_built_in(finding: Finding, context: Context) -> Verdict:
    match finding:
        case CriticalFinding():
            advice = about_critical_cases(finding, context)
        case BrokenCasesFinding():
            advice = about_broken_cases(finding, context)
        case SuiteChangesFinding():
            advice = about_suite_changes(finding)
        case _ if context.evidence.requests and context.evidence.requests.first_repeat:
            advice = _REPLIES_REPLACED
        case _:
            advice = _EVIDENCE_REPLACED
    return Verdict(
        finding.id,
        BUILT_IN,
        finding.decision,
        finding.reason,
        advice.cause,
        advice.remedy,
        action=release(finding, context.policy, context.evidence),
        rerun_could_help=advice.rerun_could_help,
        remedy_is_rerun=advice.remedy_is_rerun,
        other_ways=advice.other_ways,
        cases=advice.cases,
        details=advice.details,
        left_open=finding.left_open,
    )


def _about_rule(finding: RuleFinding, metric: Metric | None, context: Context, with_plan: bool) -> Advice:
    overruled = finding.overruled
    if overruled and finding.reason is Reason.RULE_RELAXED:
        own_cause = _about_rule(overruled, metric, context, with_plan=False).cause
        return Advice(
            "The head relaxes or removes this rule, which as the base has it would decide "
            f"{overruled.decision}. {own_cause}",
            "Restore the rule, or have a maintainer review the new bar.",
        )
    if overruled:
        return Advice(
            f"The policy asks a person to review this rule, which by itself would be {overruled.decision}."
        )
    if finding.left_open in (LeftOpen.ALREADY_FAILED, LeftOpen.CASES_BROKE):
        return left_open(finding)
    if finding.decision is Decision.MANUAL_REVIEW:
        return about_declined(finding, context)
    if finding.decision is Decision.INSUFFICIENT_EVIDENCE and metric:
        return about_undecided(finding, metric, context, with_plan)
    return Advice(_settled(finding))


def _settled(finding: RuleFinding) -> str:
    """Word a PASS or a FAIL."""
    rule, what = finding.rule, phrases.measured(finding)
    passed = finding.decision is Decision.PASS
    if finding.reason is Reason.NOTHING_CHANGED:
        return "The system, the suite and the policy are the same as on the base."
    if finding.reason is Reason.SYSTEM_UNCHANGED:
        return "The system is unchanged, so it is neither better nor worse."
    if finding.counted is not None:
        verb = "scored worse" if rule.compares else "failed"
        return (
            f"{count(len(finding.counted), 'case')} {verb} on {what}, with {finding.bar.maximum:g} allowed."
        )
    where = on_these_cases(finding)
    if rule.form == "superiority":
        return f"The evidence shows that {what} got {'better' if passed else 'worse'}{where}."
    if passed:
        return f"The evidence rules out {phrases.failure(finding)} in {what}{where}."
    if rule.form == "interval_threshold":
        return f"The evidence shows that {what} is {phrases.beyond_bar(finding)}{where}."
    return f"The evidence shows {phrases.failure(finding)} in {what}{where}."
