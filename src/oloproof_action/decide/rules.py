"""One rule of the policy at one look: what it decides, or why it declines."""

from msgspec.structs import replace

from oloproof_action.decide import trust
from oloproof_action.decide.bars import decide_interval, within_bar
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.reasons import reason_for
from oloproof_action.decide.scopes import ScopedRule
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.samples import Count, Sample
from oloproof_action.records import WHOLE_SUITE, Criterion, Decision, Interval, Look, Measure, Reason
from oloproof_action.suite.checks import misfit
from oloproof_action.suite.policy import Policy

# Fewer cases than this may all be hard ones. More, with not one pass, point to a slip in the grading.
_SMALL_SCOPE = 20


def decide_rule(scoped: ScopedRule, look: Look, samples: Samples, policy: Policy) -> RuleFinding:
    """Decide a rule from the repeats that one look pools."""
    finding = _by_the_evidence(scoped, look, samples, policy)
    if finding.decision in (Decision.FAIL, Decision.MANUAL_REVIEW):
        return finding
    if _nothing_passes(finding, samples):
        return _declined(finding, Reason.NOTHING_PASSES)
    if scoped.rule.requires_manual_review:
        return replace(_declined(finding, Reason.POLICY_REQUIRES_REVIEW), overruled=finding)
    return finding


def _by_the_evidence(scoped: ScopedRule, look: Look, samples: Samples, policy: Policy) -> RuleFinding:
    rule = scoped.rule
    evidence = samples.evidence
    criteria = evidence.measurements.criteria
    contradiction = trust.self_contradiction(rule.metric, evidence.measurements, look.repeats)
    distrust = contradiction or trust.distrust(rule.metric, criteria, policy)
    finding = RuleFinding(scoped.id, Decision.INSUFFICIENT_EVIDENCE, Reason.NO_ELIGIBLE_CASES, scoped, look)

    measure = samples.measure(rule.metric)
    if measure is None or misfit(rule, criteria, evidence.subject.usage_metrics):
        if distrust:
            return _distrusted(finding, distrust)
        return _declined(finding, Reason.METRIC_REMOVED)
    share_missing = samples.share_missing_on_head(rule, measure, scoped.scope, look.repeats)
    finding = replace(finding, measure=measure, share_missing_on_head=share_missing)

    if rule.compares and evidence.base_problem:
        return _declined(finding, Reason.NO_BASELINE)
    if rule.compares and evidence.sides_identical:
        return _with_one_system(finding)
    if trust.asked_no_model(evidence, look.repeats):
        return _declined(finding, Reason.MODEL_NOT_ASKED)

    if rule.counts:
        finding = _by_count(finding, samples.for_count(rule, measure, scoped.scope, look.repeats))
    else:
        finding = _by_interval(finding, samples.for_interval(rule, measure, scoped.scope, look.repeats))

    if distrust and distrust.overrides(finding.decision):
        return _distrusted(finding, distrust)
    if distrust:
        return finding
    if finding.sample and (reason := _why_no_interval(finding.sample, measure)):
        return _declined(finding, reason)
    return finding


def _by_interval(finding: RuleFinding, sample: Sample) -> RuleFinding:
    if not sample.cases:
        return finding
    bar = finding.bar
    alpha = finding.look.alpha
    family = finding.scoped.family
    interval = sample.interval(alpha, alpha)
    if family > 1 and decide_interval(interval, bar) is not Decision.PASS:
        # Any one of a family's rules fails the gate, so the bound that could fail it is stricter.
        alpha_lower = alpha if bar.maximum is None else alpha / family
        alpha_upper = alpha if bar.minimum is None else alpha / family
        interval = sample.interval(alpha_lower, alpha_upper)
    decision = decide_interval(interval, bar)
    if finding.look.is_preview:
        decision = Decision.INSUFFICIENT_EVIDENCE
    finding = _decided(finding, decision)
    return _if_supported(replace(finding, sample=sample, interval=interval, missing=sample.missing), sample)


def _by_count(finding: RuleFinding, count: Count) -> RuleFinding:
    if not count.cases:
        return finding
    at_least = len(count.certain)
    at_most = at_least + len(count.possible)
    finding = _decided(finding, decide_interval(Interval(None, at_least, at_most), finding.bar))
    return _if_supported(replace(finding, counted=count.certain, missing=count.possible), count)


def _if_supported(finding: RuleFinding, sample: Sample | Count) -> RuleFinding:
    """Leave the rule undecided if too little was observed. A FAIL stands whatever is missing."""
    rule = finding.rule
    missing = sample.missing
    observed = sample.observed_cases
    share_missing = (sample.cases - observed) / sample.cases
    if finding.decision is Decision.FAIL:
        return finding
    if observed == 0:
        reason = Reason.NO_OBSERVATIONS
    elif rule.max_missing_fraction is not None and share_missing > rule.max_missing_fraction:
        reason = Reason.MISSINGNESS_EXCEEDS_POLICY
    elif rule.min_support and observed < rule.min_support:
        reason = Reason.INSUFFICIENT_SUPPORT
        if sample.cases < rule.min_support:
            missing = ()  # recovering them would not be enough
    else:
        return finding
    return replace(finding, decision=Decision.INSUFFICIENT_EVIDENCE, reason=reason, missing=missing)


def _why_no_interval(sample: Sample, measure: Measure) -> Reason | None:
    """Return why no valid interval exists for this sample, if none does."""
    if sample.quantile is not None:
        return Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE if sample.grouped else None
    if measure.range is None:
        return Reason.NO_DECLARED_RANGE
    if sample.span is None:
        return Reason.SCORE_OUT_OF_RANGE
    return None


def _nothing_passes(finding: RuleFinding, samples: Samples) -> bool:
    """Return whether every answer has the worst score on both sides, so that no drop could have shown."""
    criterion = finding.measure
    if not isinstance(criterion, Criterion):
        return False
    repeats = finding.look.repeats
    cases = samples.all_at_worst(criterion, finding.scoped.scope, repeats, finding.rule)
    if 0 < cases < _SMALL_SCOPE:
        return samples.all_at_worst(criterion, WHOLE_SUITE, repeats, finding.rule) > 0
    return cases > 0


def _with_one_system(finding: RuleFinding) -> RuleFinding:
    """Decide a comparison of a system with itself: the difference is exactly zero, and the ratio one."""
    finding = replace(finding, decision=Decision.PASS, reason=Reason.SYSTEM_UNCHANGED)
    if finding.rule.counts:
        return replace(finding, counted=())
    exact = 1.0 if finding.rule.form == "max_ratio" else 0.0
    finding = replace(finding, interval=Interval(exact, exact, exact))
    if finding.rule.form == "superiority" or not within_bar(exact, exact, finding.bar):
        return replace(finding, decision=Decision.FAIL)  # the rule demands a gain
    return finding


def _decided(finding: RuleFinding, decision: Decision) -> RuleFinding:
    return replace(finding, decision=decision, reason=reason_for(finding.rule, decision))


def _declined(finding: RuleFinding, reason: Reason) -> RuleFinding:
    return replace(finding, decision=Decision.MANUAL_REVIEW, reason=reason)


def _distrusted(finding: RuleFinding, distrust: trust.Distrust) -> RuleFinding:
    return replace(_declined(finding, distrust.reason), distrusted=distrust.criterion)
