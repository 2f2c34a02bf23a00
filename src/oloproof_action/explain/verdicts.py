"""Each finding as a verdict: its decision and its action, with the words for them."""

from msgspec.structs import asdict, replace

from oloproof_action.base.text import count, these_cases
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
from oloproof_action.explain.steps import MOOT
from oloproof_action.explain.suite_changes import about_suite_changes
from oloproof_action.explain.undecided import about_undecided
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.metrics import summarise
from oloproof_action.plan.feasibility import fewest_units
from oloproof_action.records import BUILT_IN, Bar, Decision, Metric, Reason, Verdict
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
    built_in = [
        _verdict(each, BUILT_IN, _about_built_in(each, context), context) for each in findings.built_in
    ]
    return (*rules, *built_in)


def _verdict(finding: Finding, kind: str, advice: Advice, context: Context) -> Verdict:
    action = release(finding, context.policy, context.evidence)
    return Verdict(
        finding.id,
        kind,
        finding.decision,
        finding.reason,
        action=action,
        left_open=finding.left_open,
        **asdict(advice),
    )


def _of_rule(finding: RuleFinding, context: Context, with_plan: bool) -> Verdict:
    rule, measure, look = finding.rule, finding.measure, finding.look
    scope = finding.scoped.scope
    metric = summarise(context.samples, measure, scope, look, rule.lower_is_better) if measure else None
    over_traffic = smallest_suite = None
    if rule.over == "suite" and finding.sample and measure:  # what its cases say of other inputs
        wider = rule.model_copy(update={"over": "traffic"})
        alpha = context.policy.alpha
        sample = context.samples.for_interval(wider, measure, scope, look.repeats)
        over_traffic = sample.interval(alpha, alpha)
        smallest_suite = fewest_units(wider, measure.range, None, alpha)
    return replace(
        _verdict(finding, rule.form, _about_rule(finding, metric, context, with_plan), context),
        metric=metric,
        scope=scope,
        interval=finding.interval,
        count=None if finding.counted is None else len(finding.counted),
        bar=Bar() if finding.reason is Reason.NOTHING_CHANGED else finding.bar,
        confidence=look.confidence if finding.interval else None,
        rerun=look.rerun,
        over=rule.over,
        repeats=look.repeats if measure else None,
        over_traffic=over_traffic,
        smallest_suite=smallest_suite,
        cases=finding.counted or (),
        concealed=finding.scoped.concealed,
    )


def _about_built_in(finding: Finding, context: Context) -> Advice:
    match finding:
        case CriticalFinding():
            return about_critical_cases(finding, context)
        case BrokenCasesFinding():
            return replace(about_broken_cases(finding, context), cases=finding.cases)
        case SuiteChangesFinding():
            return about_suite_changes(finding)
    requests = context.evidence.requests
    return _REPLIES_REPLACED if requests and requests.first_repeat else _EVIDENCE_REPLACED


def _about_rule(finding: RuleFinding, metric: Metric | None, context: Context, with_plan: bool) -> Advice:
    overruled = finding.overruled
    if overruled and finding.reason is Reason.RULE_RELAXED:
        own_cause = _about_rule(overruled, metric, context, with_plan=False).explanation
        return Advice(
            "The head relaxes or removes this rule, which as the base has it would decide "
            f"{overruled.decision}. {own_cause}",
            "Restore the rule, or have a maintainer review the new bar.",
        )
    if overruled:
        return Advice(
            f"The policy asks a person to review this rule, which by itself would be {overruled.decision}."
        )
    if finding.left_open in MOOT:
        runs = count(finding.look.repeats, "run")
        return Advice(f"Left open after {runs} of these cases, because {MOOT[finding.left_open]}.")
    if finding.decision is Decision.MANUAL_REVIEW:
        return about_declined(finding, context)
    if finding.decision is Decision.INSUFFICIENT_EVIDENCE and metric:
        return about_undecided(finding, metric, context, with_plan)
    return Advice(_settled(finding))


def _settled(finding: RuleFinding) -> str:
    """Word a PASS or a FAIL."""
    rule = finding.rule
    what = phrases.measured(finding)
    passed = finding.decision is Decision.PASS
    if finding.reason is Reason.NOTHING_CHANGED:
        return "The system, the suite and the policy are the same as on the base."
    if finding.reason is Reason.SYSTEM_UNCHANGED:
        return "The system is unchanged, so it is neither better nor worse."
    if finding.counted is not None:
        verb = "scored worse" if rule.compares else "failed"
        cases = count(len(finding.counted), "case")
        return f"{cases} {verb} on {what}, with {finding.bar.maximum:g} allowed."
    where = ""
    if rule.over == "suite" and finding.sample:
        where = f" on {these_cases(finding.sample.cases)}"
    if rule.form == "superiority":
        return f"The evidence shows that {what} got {'better' if passed else 'worse'}{where}."
    if passed:
        return f"The evidence rules out {phrases.failure(finding)} in {what}{where}."
    if rule.form == "interval_threshold":
        return f"The evidence shows that {what} is {phrases.beyond_bar(finding)}{where}."
    return f"The evidence shows {phrases.failure(finding)} in {what}{where}."
