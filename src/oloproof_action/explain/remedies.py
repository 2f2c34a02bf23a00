"""What would settle a rule whose interval straddles its bar: more repeats, more cases, or another bar."""

import math

from msgspec.structs import replace

from oloproof_action.base.text import count
from oloproof_action.decide.bars import within_bar
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.looks import wants_repeats
from oloproof_action.explain.advice import FIX_OR_UPDATE, IF_IT_WAS_AN_OUTAGE, Advice, Context, try_again
from oloproof_action.explain.gaps import lost_to_errors
from oloproof_action.explain.prices import price_of_calls, price_of_repeats
from oloproof_action.infer import planner
from oloproof_action.infer.minimums import outward
from oloproof_action.infer.schedule import could_pass, planned_looks, rerun_look
from oloproof_action.plan.feasibility import fewest_units
from oloproof_action.records import Bar, Criterion, Look, Metric, Move

_MOST_RERUNS = 2  # that are worth advising; over the suite each doubles the repeats


class OpenRule:
    """A rule that has a sample and an interval, and is undecided."""

    def __init__(self, finding: RuleFinding, metric: Metric, context: Context) -> None:
        assert finding.measure and finding.sample and finding.interval
        self.finding = finding
        self.metric = metric
        self.context = context
        self.rule = finding.rule
        self.measure = finding.measure
        self.sample = finding.sample
        self.interval = finding.interval
        self.repeats = finding.look.repeats
        self.evidence = context.evidence
        estimate = finding.interval.estimate
        self.is_on_the_wrong_side = not within_bar(estimate, estimate, finding.bar)
        self.can_rerun = not context.from_files and wants_repeats(finding, context.evidence)

    def fewest_units(self, alpha: float) -> int | None:
        """Return how many cases or groups even a flawless result needs to pass the rule."""
        return fewest_units(self.rule, self.measure.range, self.sample.quantile, alpha)

    def advice(self, cause: str, with_plan: bool) -> Advice:
        """Return the cause with the cheapest way forward and its price, and then the other ways."""
        advice = self._more_evidence(cause, with_plan)
        broken = {test.case.id for test in self.context.tests if test.move is Move.BROKE}
        if broken.intersection(self.metric.regressed):  # no more evidence and no wider margin would mend them
            return Advice(cause, FIX_OR_UPDATE, advice.cases_needed)
        if self.is_on_the_wrong_side:
            more = f"More repeats ({self._price_of_reruns(1)})" if self.can_rerun else "More evidence"
            return Advice(cause, f"{more} would probably show a FAIL, so improve the change first.")
        if self.rule.over == "suite" and self.evidence.cut_short:
            # Up to `max_repeats`, or past it the doubling that a rerun began.
            left = max(self.context.policy.max_repeats - self.repeats, 0) or self.repeats
            cost = price_of_repeats(left, self.evidence)
            return try_again(cause, f"The next run goes on from these repeats (up to {cost}).")
        if self.sample.missing and lost_to_errors(self.finding, self.context):  # no rerun retries them
            return replace(advice, other_ways=[*advice.other_ways, IF_IT_WAS_AN_OUTAGE])
        offers = [self._narrower_claim(), self._supported_bar()]
        ways = [*advice.other_ways, *filter(None, offers)]
        if reruns := self._reruns_to_settle():
            if advice.cases_needed:
                ways.insert(0, advice.remedy)
            how_many = "A rerun" if reruns == 1 else f"{reruns} reruns"
            cost = self._price_of_reruns(reruns)
            rerun = try_again(cause, f"{how_many} ({cost}) would probably settle it.")
            return replace(rerun, cases_needed=advice.cases_needed, other_ways=ways)
        if self.finding.harm_is_certain:
            return replace(advice, remedy=FIX_OR_UPDATE, other_ways=[advice.remedy, *ways])
        return replace(advice, other_ways=ways)

    def _more_evidence(self, cause: str, with_plan: bool) -> Advice:
        """Return what to add, and for a rule over traffic the size of suite that would pass."""
        if self.rule.over == "suite":
            return Advice(cause, self._beyond_reruns())
        if not with_plan:
            return Advice(cause, "Add cases.")
        plan = self._plan()
        return self._more_cases(cause, plan) if plan else Advice(cause, self._without_a_plan())

    def _beyond_reruns(self) -> str:
        if self.context.from_files:
            return "Score more repeats of each case, on both sides."
        if self.evidence.repeats_count_as_one:
            return "Add cases, or set `system.http.start`, so that each repeat gets a new server."
        remedy = "Read the cases that moved, and have a maintainer decide."
        if self.can_rerun:
            cost = self._price_of_reruns(_MOST_RERUNS)
            remedy += f" Even {_MOST_RERUNS} reruns ({cost}) would probably not settle it."
        return remedy

    def _more_cases(self, cause: str, plan: planner.Plan) -> Advice:
        sample = self.sample
        measured = self.evidence.measurements
        more = max(plan.total - sample.units, 1)
        added = math.ceil(more * sample.cases / sample.units)
        total = len(measured.cases) + added
        if sample.grouped:
            groups = count(sample.units + more, "group")
            remedy = f"Add groups: about {groups} ({count(total, 'case')}) in all"
        elif sample.cases < len(measured.cases):
            remedy = f"Add cases that count toward it: about {more:,} more ({total:,} in all)"
        else:
            remedy = f"Add cases: about {total:,} in all"
        if not self.context.from_files:
            calls = added * measured.first_repeats * len(self.evidence.sides)
            remedy += f" (another {price_of_calls(calls, self.evidence)})"
        remedy += " would probably settle it"
        remedy += ", once none is missing." if sample.missing else "."
        assumption = f"A suite of {count(total, 'case')} passes 4 times in 5, {plan.assumption}."
        return Advice(cause, remedy, total, other_ways=[assumption])

    def _plan(self) -> planner.Plan | None:
        sample = self.sample
        bar = self.rule.bar
        # After a rerun the values pool its repeats, and so would be held to its stricter level.
        alpha = self.finding.look.alpha
        if sample.quantile is None:
            # A plan assumes that nothing really changed, unless that is known to be false.
            maybe_no_change = self.rule.compares and not self.finding.harm_is_certain
            return planner.cases_needed(sample.values, sample.span or (0, 1), bar, alpha, maybe_no_change)
        # A quantile meets its bar when enough of the cases do, which is a pass rate with a floor.
        if bar.minimum is None:
            within = sample.values <= (bar.maximum or 0)
            share = sample.quantile
        else:
            within = sample.values >= bar.minimum
            share = 1 - sample.quantile
        return planner.cases_needed(within.astype(float), (0.0, 1.0), Bar(share), alpha, paired=False)

    def _without_a_plan(self) -> str:
        rule, measure = self.rule, self.measure
        if rule.form == "superiority":
            return "More cases like these would not help: add cases that the change improves."
        if measure.pairwise and not rule.margin:
            return "More cases cannot prove that nothing got worse: give the rule a margin above 0."
        can_count = isinstance(measure, Criterion) and (rule.compares or measure.pass_fail)
        if self.fewest_units(self.context.policy.alpha) is not None or not can_count:
            return "No suite of a practical size would settle it."
        key = "max_regressions" if rule.compares else "max_failures"
        direction = ", direction: max" if rule.lower_is_better else ""
        return f"More cases cannot prove perfection; `{key}: 0{direction}` demands it of these cases only."

    def _narrower_claim(self) -> str:
        """Offer `over: suite` to a rule over traffic, if repeats of its cases could pass it."""
        rule = self.rule
        scale = self.measure.range
        groups = self.sample.groups
        if rule.over == "suite" or self.sample.quantile or scale is None:
            return ""
        first_repeats = self.evidence.measurements.first_repeats
        looks = planned_looks(rule, scale, groups, first_repeats, self.context.policy)
        if not could_pass(rule, scale, groups, looks[0]):
            return ""
        offer = "Ask only about these cases, with `over: suite`"
        if self.context.from_files:
            return f"{offer} in a policy and repeats in both files."
        most = looks[-1].repeats - self.repeats
        if most <= 0:
            return f"{offer} (no more calls)."
        return f"{offer} (up to {price_of_repeats(most, self.evidence)})."

    def _supported_bar(self) -> str:
        """Offer the tightest bar that the interval meets, unless a case broke or that bar is worthless."""
        key = self.rule.bar_key
        value = self._bar_met()
        if value is None or key is None:
            return ""
        if any(test.move in (Move.BROKE, Move.CRASHES) for test in self.context.tests):
            return ""
        span = self.sample.span
        if span and not span[0] < value < span[1]:
            return ""  # it would ask for nothing
        if self.measure.range and not self.sample.quantile:
            low, high = self.measure.range
            eased_by = abs(value - getattr(self.rule, key))
            if eased_by > (high - low) / 4:
                return ""  # it would ask for far less than its owner wanted
        accept = "Accept" if self.context.from_files else "Have a maintainer accept"
        return f"{accept} the bar that the data does support, `{key}: {value:g}`."

    def _bar_met(self) -> float | None:
        bar = self.rule.bar
        ends = []
        limits = (bar.minimum, bar.maximum)
        bounds = (self.interval.lower, self.interval.upper)
        for limit, end in zip(limits, bounds, strict=True):
            if limit is None:
                continue
            if end is None:
                return None
            ends.append(end)
        if self.rule.margin is None:
            return outward(ends[0], up=bar.minimum is None)
        return outward(max(map(abs, ends)), up=True)

    def _reruns_to_settle(self) -> int:
        """Return how many more reruns would have a fair chance of settling the rule, or 0 if none would."""
        if not self.can_rerun:
            return 0
        if self.rule.over == "traffic":
            return int(self._has_enough_noisy_cases())
        return next(filter(self._would_be_narrow_enough, range(1, _MOST_RERUNS + 1)), 0)

    def _price_of_reruns(self, reruns: int) -> str:
        return price_of_repeats(self._look_after(reruns).repeats - self.repeats, self.evidence)

    def _look_after(self, reruns: int) -> Look:
        in_all = self.evidence.measurements.reruns + reruns
        return rerun_look(self.rule, in_all, self.evidence, self.context.policy)

    def _would_be_narrow_enough(self, reruns: int) -> bool:
        """Return whether the interval would clear its bar, once narrowed by the root of the repeats."""
        estimate, lower, upper = self.interval.estimate, self.interval.lower, self.interval.upper
        if estimate is None or lower is None or upper is None:
            return False
        factor = math.sqrt(self.repeats / self._look_after(reruns).repeats)
        lower = estimate - (estimate - lower) * factor
        upper = estimate + (upper - estimate) * factor
        return within_bar(lower, upper, self.rule.bar)

    def _has_enough_noisy_cases(self) -> bool:
        """Return whether a rerun could help over traffic: it averages out flips, but adds no case."""
        fewest = self.fewest_units(self._look_after(1).alpha)
        if fewest is None or self.sample.units < fewest:
            return False
        may_be_chance = self.rule.compares and self.repeats == 1 and not self.finding.harm_is_certain
        return bool(self.metric.flaky or (may_be_chance and self.metric.regressed))
