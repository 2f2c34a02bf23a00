"""Why a rule is undecided, and the cheapest way to settle it. Cause and remedy fit in three sentences."""

from oloproof_action.base.text import count
from oloproof_action.decide.bars import decide_interval, within_bar
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.explain import phrases, remedies
from oloproof_action.explain.advice import FIX_OR_UPDATE, IF_IT_WAS_AN_OUTAGE, Advice, Context, try_again
from oloproof_action.explain.gaps import about_missing, lost_to_errors
from oloproof_action.explain.phrases import amount
from oloproof_action.explain.prices import price_of_repeats
from oloproof_action.infer.minimums import outward
from oloproof_action.infer.samples import Sample
from oloproof_action.records import Decision, Interval, LeftOpen, Metric, Move, Reason

_ALL_ABOUT_MISSING = {
    Reason.MISSINGNESS_EXCEEDS_POLICY: "more than the rule's max_missing_fraction allows",
    Reason.NO_OBSERVATIONS: "so nothing could be measured",
    Reason.MISSING_COULD_CHANGE_OUTCOME: "and recovering them would settle the count",
}


def left_open(finding: RuleFinding) -> Advice:
    """Explain a rule whose further looks could not have changed what must be done."""
    why = "another rule fails" if finding.left_open is LeftOpen.ALREADY_FAILED else "cases broke"
    return Advice(f"Left open after {count(finding.look.repeats, 'run')} of these cases, because {why}.")


def about_undecided(finding: RuleFinding, metric: Metric, context: Context, with_plan: bool) -> Advice:
    """Explain an INSUFFICIENT_EVIDENCE. Only `with_plan` does it work out how many cases would pass."""
    sample, interval, what = finding.sample, finding.interval, phrases.measured(finding)
    if finding.reason in _ALL_ABOUT_MISSING:
        return about_missing(finding, context, _ALL_ABOUT_MISSING[finding.reason])
    if finding.reason is Reason.INSUFFICIENT_SUPPORT:
        asked = count(finding.rule.min_support or 0, "observed case")
        if finding.missing:
            return about_missing(finding, context, f"and the rule asks for {asked}")
        return Advice(f"The rule asks for {asked}, and {what} has fewer.", "Add cases.")
    if sample is None or interval is None:
        return Advice(f"No case counts toward {what}.", "Add cases that it applies to, or correct the rule.")

    cause = _cause(finding, sample, interval, metric, context)
    if sample.missing:
        alpha = finding.look.alpha
        recovered = decide_interval(sample.recovered().interval(alpha, alpha), finding.bar)
        if recovered is not Decision.INSUFFICIENT_EVIDENCE:
            consequence = f"and recovering them would probably {recovered.lower()} this rule"
            return about_missing(finding, context, consequence)
        cause += f"; recovering the {count(len(sample.missing), 'missing case')} would probably not be enough"
    if finding.left_open:
        cause += ". The run stopped early, since its remaining repeats would probably not settle that"
    return _with_remedy(f"{cause}.", finding, metric, context, with_plan)


def _with_remedy(
    cause: str, finding: RuleFinding, metric: Metric, context: Context, with_plan: bool
) -> Advice:
    """Add the cheapest way forward to the cause, with its price, and then the others."""
    sample, interval = finding.sample, finding.interval
    assert sample and interval
    more, needed, assumptions = remedies.more_evidence(finding, sample, context, with_plan)
    if any(test.move is Move.BROKE and test.case.id in metric.regressed for test in context.tests):
        return Advice(cause, FIX_OR_UPDATE, needed)  # no more evidence and no wider margin would mend them
    if _on_the_wrong_side(finding, interval):
        cost = remedies.price_of_reruns(1, finding, context)
        more = f"More repeats ({cost})" if cost else "More evidence"
        return Advice(cause, f"{more} would probably show a FAIL, so improve the change first.")
    if finding.rule.over == "suite" and context.evidence.cut_short:
        left = price_of_repeats(_repeats_left(finding, context), context.evidence)
        return try_again(cause, f"The next run goes on from these repeats (up to {left}).")

    if sample.missing and lost_to_errors(finding, context):  # a rerun would be paid for, and not retry these
        return Advice(cause, more, needed, other_ways=[*assumptions, IF_IT_WAS_AN_OUTAGE])
    others = [*assumptions, *remedies.other_bars(finding, sample, interval, context)]
    reruns = remedies.reruns_to_settle(finding, metric, context)
    if not reruns and finding.harm_is_certain:
        return Advice(cause, FIX_OR_UPDATE, needed, other_ways=[more, *others])
    if not reruns:
        return Advice(cause, more, needed, other_ways=others)
    cost = remedies.price_of_reruns(reruns, finding, context)
    how_many = "A rerun" if reruns == 1 else f"{reruns} reruns"
    remedy = f"{how_many} ({cost}) would probably settle it."
    ways = [more, *others] if needed else others
    return Advice(cause, remedy, needed, rerun_could_help=True, remedy_is_rerun=True, other_ways=ways)


def _repeats_left(finding: RuleFinding, context: Context) -> int:
    """Count the repeats still to draw: up to `max_repeats`, or past it the doubling that a rerun began."""
    drawn = finding.look.repeats
    if drawn < context.policy.max_repeats:
        return context.policy.max_repeats - drawn
    return drawn


def _on_the_wrong_side(finding: RuleFinding, interval: Interval) -> bool:
    return not within_bar(interval.estimate, interval.estimate, finding.bar)


def _cause(finding: RuleFinding, sample: Sample, interval: Interval, metric: Metric, context: Context) -> str:
    rule, what, failure = finding.rule, phrases.measured(finding), phrases.failure(finding)
    units = count(sample.cases, "case")
    if sample.grouped:
        units = f"{count(sample.groups, 'group')} ({units})"
    if rule.over == "suite":
        units = f"{count(finding.look.repeats, 'run')} of these {units}"
    if finding.harm_is_certain:
        return _certain_harm(finding, interval)
    if rule.compares and metric.graded and not (metric.regressed or metric.fixed or sample.missing):
        if rule.form == "superiority":
            return "No case changed, so nothing shows an improvement"
        return f"No case changed, but {units} cannot rule out {failure}"
    if _on_the_wrong_side(finding, interval):
        return f"The evidence points to {failure} in {what}, but {units} cannot confirm it"
    if rule.form == "superiority":
        return f"{units} cannot show that {what} really got better"
    fewest = remedies.fewest_units(finding, sample, context.policy.alpha)
    if rule.over == "traffic" and (fewest is None or sample.units < fewest):
        return f"{units} cannot rule out {failure} in {what}{_what_it_takes(finding, interval, fewest)}"
    if not rule.compares:
        level = amount(finding, interval.estimate or 0)
        return f"At {level}, {what} is too close to its bar for {units} to decide"
    if metric.flaky:
        noise = f"{len(metric.flaky):,} of {count(sample.cases, 'case')} vary from run to run"
        return f"{noise}, so {count(finding.look.repeats, 'run')} cannot rule out {failure}"
    return f"{units} cannot rule out {failure} in {what}"


def _certain_harm(finding: RuleFinding, interval: Interval) -> str:
    least, most = sorted((abs(interval.lower or 0), abs(interval.upper or 0)))
    at_least = amount(finding, outward(least, up=False))
    at_most = amount(finding, outward(most, up=True))
    allowed = amount(finding, finding.rule.margin or 0)
    harm = f"The {phrases.harm(finding)} in {phrases.measured(finding)}"
    return f"{harm} is certain, but its size is not: between {at_least} and {at_most}, with {allowed} allowed"


def _what_it_takes(finding: RuleFinding, interval: Interval, fewest: int | None) -> str:
    rule, change = finding.rule, interval.estimate or 0
    is_ahead = change < 0 if rule.lower_is_better else change > 0
    if not fewest or (rule.form == "non_inferiority" and is_ahead):  # a head that is ahead may need fewer
        return ""
    even = "every case is flawless" if rule.margin is None else "no case changes"
    return f", which takes {fewest:,} even when {even}"
