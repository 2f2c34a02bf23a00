"""Why a rule is undecided, and the cheapest way to settle it. Cause and remedy fit in three sentences."""

from oloproof_action.decide import phrases, remedies
from oloproof_action.decide.findings import FAIL, PASS, Finding
from oloproof_action.decide.gaps import about_missing
from oloproof_action.decide.looks import Looks
from oloproof_action.decide.phrases import Advice, amount
from oloproof_action.decide.rules import hold
from oloproof_action.infer.minimums import outward
from oloproof_action.infer.samples import Sample
from oloproof_action.records import Interval, Metric
from oloproof_action.wording import count

_ALL_ABOUT_MISSING = {
    "missingness_exceeds_policy": "more than the rule's max_missing_fraction allows",
    "no_observations": "so nothing could be measured",
    "missing_could_change_outcome": "and recovering them would settle the count",
}


def advise(found: Finding, metric: Metric, looks: Looks, with_plan: bool) -> Advice:
    sample, interval, what = found.sample, found.interval, phrases.subject(found)
    if found.reason in _ALL_ABOUT_MISSING:
        return about_missing(found, looks, _ALL_ABOUT_MISSING[found.reason])
    if found.reason == "insufficient_support":
        asked = count(found.applied.rule.min_support or 0, "observed case")
        if found.missing:
            return about_missing(found, looks, f"and the rule asks for {asked}")
        return Advice(f"The rule asks for {asked}, and {what} has fewer.", "Add cases.")
    if sample is None or interval is None:
        return Advice(f"No case counts toward {what}.", "Add cases that it applies to, or correct the rule.")
    alpha = looks.policy.alpha_at(found.look)
    recovered = hold(sample.recovered().interval(alpha, alpha), found.bar) if sample.missing else None
    if recovered in (PASS, FAIL):
        outcome = "pass" if recovered is PASS else "fail"
        return about_missing(found, looks, f"and recovering them would probably {outcome} this rule")

    cause = _cause(found, sample, interval, metric, looks)
    if sample.missing:
        cause += f"; recovering the {count(sample.missing, 'missing case')} would probably not be enough"
    rerun = remedies.repeats_could_help(found, sample, metric, looks)
    if _on_the_wrong_side(found, interval):
        remedy = "More cases would probably show a FAIL, so improve the change first."
        return Advice(f"{cause}.", remedy, rerun=rerun and bool(metric.flaky))
    needed, more_cases = remedies.more_cases(found, sample, looks) if with_plan else (None, "Add cases.")
    if rerun:
        opening = "A rerun" if metric.flaky else "If answers vary from run to run, a rerun"
        return Advice(f"{cause}.", f"{opening} adds repeats that may settle it. {more_cases}", needed, True)
    easier = remedies.supported_bar(found, sample, interval, looks)
    return Advice(f"{cause}.", f"{more_cases} {easier}".strip(), needed)


def _on_the_wrong_side(found: Finding, interval: Interval) -> bool:
    estimate = interval.estimate
    return hold(Interval(estimate, estimate, estimate), found.bar) is not PASS


def _cause(found: Finding, sample: Sample, interval: Interval, metric: Metric, looks: Looks) -> str:
    rule, what, failure = found.applied.rule, phrases.subject(found), phrases.failure(found)
    units = count(sample.cases, "case")
    if sample.grouped:
        units = f"{count(sample.units, 'group')} ({units})"
    if found.harm_is_certain:
        least, most = sorted((abs(interval.lower or 0), abs(interval.upper or 0)))
        size = (
            f"between {amount(found, outward(least, up=False))} and {amount(found, outward(most, up=True))}"
        )
        allowed = amount(found, rule.margin or 0)
        harm = f"The {phrases.harm(found)} in {what}"
        return f"{harm} is certain, but its size is not: {size}, with {allowed} allowed"
    if rule.compares and metric.graded and not (metric.regressed or metric.fixed or sample.missing):
        if rule.form == "superiority":
            return "No case changed, so nothing shows an improvement"
        return f"No case changed, but {units} cannot rule out {failure}"
    if rule.form == "superiority" and not _on_the_wrong_side(found, interval):
        return f"{units} cannot show that {what} really got better"
    if _on_the_wrong_side(found, interval):
        return f"The evidence points to {failure} in {what}, but {units} cannot confirm it"
    fewest = remedies.fewest_units(found, sample, looks.policy.alpha)
    if fewest is None or sample.units < fewest:
        even = "no case changes" if rule.margin is not None else "every case is flawless"
        # A head that is ahead may need fewer than one that changed nothing.
        gain = (interval.estimate or 0) * (-1 if rule.lower_is_better else 1)
        worth_saying = fewest and (rule.form != "non_inferiority" or gain <= 0)
        takes = f", which takes {fewest:,} even when {even}" if worth_saying else ""
        return f"{units} cannot rule out {failure} in {what}{takes}"
    if not rule.compares:
        measured = amount(found, interval.estimate or 0)
        return f"At {measured}, {what} is too close to its bar for {units} to decide"
    noise = f", with {count(len(metric.flaky), 'case')} varying between repeats" if metric.flaky else ""
    return f"{units} cannot rule out {failure} in {what}{noise}"
