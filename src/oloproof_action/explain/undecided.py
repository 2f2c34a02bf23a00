"""Why a rule is undecided, and the cheapest way to settle it. Cause and remedy fit in three sentences."""

from oloproof_action.base.text import count
from oloproof_action.decide.bars import decide_interval
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.explain import phrases
from oloproof_action.explain.advice import Advice, Context
from oloproof_action.explain.gaps import about_missing
from oloproof_action.explain.phrases import amount
from oloproof_action.explain.remedies import OpenRule
from oloproof_action.infer.minimums import outward
from oloproof_action.records import Decision, Interval, Metric, Reason
from oloproof_action.suite.policy import Rule

_ALL_ABOUT_MISSING = {
    Reason.MISSINGNESS_EXCEEDS_POLICY: "more than the rule's max_missing_fraction allows",
    Reason.NO_OBSERVATIONS: "so nothing could be measured",
    Reason.MISSING_COULD_CHANGE_OUTCOME: "and recovering them would settle the count",
}


def about_undecided(finding: RuleFinding, metric: Metric, context: Context, with_plan: bool) -> Advice:
    """Explain an INSUFFICIENT_EVIDENCE. Only `with_plan` does it work out how many cases would pass."""
    sample = finding.sample
    what = phrases.measured(finding)
    if finding.reason in _ALL_ABOUT_MISSING:
        return about_missing(finding, context, _ALL_ABOUT_MISSING[finding.reason])
    if finding.reason is Reason.INSUFFICIENT_SUPPORT:
        asked = count(finding.rule.min_support or 0, "observed case")
        if finding.missing:
            return about_missing(finding, context, f"and the rule asks for {asked}")
        return Advice(f"The rule asks for {asked}, and {what} has fewer.", "Add cases.")
    if sample is None or finding.interval is None:
        return Advice(f"No case counts toward {what}.", "Add cases that it applies to, or correct the rule.")

    open_rule = OpenRule(finding, metric, context)
    cause = _cause(open_rule)
    if sample.missing:
        alpha = finding.look.alpha
        recovered = decide_interval(sample.recovered().interval(alpha, alpha), finding.bar)
        if recovered is not Decision.INSUFFICIENT_EVIDENCE:
            consequence = f"and recovering them would probably {recovered.lower()} this rule"
            return about_missing(finding, context, consequence)
        cause += f"; recovering the {count(len(sample.missing), 'missing case')} would probably not be enough"
    if finding.left_open:
        cause += ". The run stopped early, since its remaining repeats would probably not settle that"
    return open_rule.advice(f"{cause}.", with_plan)


def _cause(open_rule: OpenRule) -> str:
    finding, sample, metric = open_rule.finding, open_rule.sample, open_rule.metric
    if finding.harm_is_certain:
        return _certain_harm(finding, open_rule.interval)
    rule = finding.rule
    what = phrases.measured(finding)
    failure = phrases.failure(finding)
    runs = count(open_rule.repeats, "run")
    estimate = open_rule.interval.estimate or 0
    units = count(sample.cases, "case")
    if sample.grouped:
        units = f"{count(sample.groups, 'group')} ({units})"
    if rule.over == "suite":
        units = f"{runs} of these {units}"
    none_changed = not (metric.regressed or metric.fixed or sample.missing)
    if rule.compares and metric.graded and none_changed:
        if rule.form == "superiority":
            return "No case changed, so nothing shows an improvement"
        return f"No case changed, but {units} cannot rule out {failure}"
    if open_rule.is_on_the_wrong_side:
        return f"The evidence points to {failure} in {what}, but {units} cannot confirm it"
    if rule.form == "superiority":
        return f"{units} cannot show that {what} really got better"
    fewest = open_rule.fewest_units(open_rule.context.policy.alpha)
    if rule.over == "traffic" and (fewest is None or sample.units < fewest):
        return f"{units} cannot rule out {failure} in {what}{_what_it_takes(rule, estimate, fewest)}"
    if not rule.compares:
        return f"At {amount(finding, estimate)}, {what} is too close to its bar for {units} to decide"
    if metric.flaky:
        noise = f"{len(metric.flaky):,} of {count(sample.cases, 'case')} vary from run to run"
        return f"{noise}, so {runs} cannot rule out {failure}"
    return f"{units} cannot rule out {failure} in {what}"


def _certain_harm(finding: RuleFinding, interval: Interval) -> str:
    ends = (interval.lower or 0, interval.upper or 0)
    least, most = sorted(map(abs, ends))
    at_least = amount(finding, outward(least, up=False))
    at_most = amount(finding, outward(most, up=True))
    allowed = amount(finding, finding.rule.margin or 0)
    harm = f"The {phrases.harm(finding)} in {phrases.measured(finding)}"
    return f"{harm} is certain, but its size is not: between {at_least} and {at_most}, with {allowed} allowed"


def _what_it_takes(rule: Rule, change: float, fewest: int | None) -> str:
    is_ahead = change < 0 if rule.lower_is_better else change > 0
    if not fewest or (rule.form == "non_inferiority" and is_ahead):  # a head that is ahead may need fewer
        return ""
    even = "every case is flawless" if rule.margin is None else "no case changes"
    return f", which takes {fewest:,} even when {even}"
