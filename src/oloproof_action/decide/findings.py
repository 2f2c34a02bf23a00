"""One rule at one look: its decision and reason code, before any words."""

from dataclasses import dataclass, replace

from oloproof_action.decide.rules import Applied, bar_of, hold
from oloproof_action.infer import samples
from oloproof_action.infer.metrics import TIE
from oloproof_action.infer.samples import Sample
from oloproof_action.infer.scores import Positions, Table, Tables
from oloproof_action.records import Bar, Decision, Interval, Refusal

PASS, FAIL, UNDECIDED = Decision.PASS, Decision.FAIL, Decision.INSUFFICIENT_EVIDENCE

# The reason codes for PASS, FAIL and INSUFFICIENT_EVIDENCE, by kind of rule and side of its bar.
_FLOOR = ("lower_bound_meets_minimum", "upper_bound_below_minimum", "interval_overlaps_threshold")
_CEILING = ("upper_bound_meets_maximum", "lower_bound_above_maximum", "interval_overlaps_threshold")
_REASONS = {
    ("interval_threshold", "min"): _FLOOR,
    ("interval_threshold", "max"): _CEILING,
    ("max_ratio", "max"): _CEILING,
    ("non_inferiority", "min"): (
        "lower_bound_above_margin",
        "upper_bound_below_margin",
        "interval_overlaps_margin",
    ),
    ("non_inferiority", "max"): (
        "upper_bound_below_margin",
        "lower_bound_above_margin",
        "interval_overlaps_margin",
    ),
    ("superiority", "min"): ("difference_above_zero", "difference_below_zero", "interval_overlaps_zero"),
    ("superiority", "max"): ("difference_below_zero", "difference_above_zero", "interval_overlaps_zero"),
    ("equivalence", "min"): (
        "interval_within_margins",
        "interval_outside_margins",
        "interval_overlaps_margins",
    ),
}


@dataclass(frozen=True)
class Finding:
    applied: Applied
    decision: Decision
    reason: str
    look: int = 0
    table: Table | None = None
    sample: Sample | None = None
    interval: Interval | None = None
    counted: tuple[str, ...] | None = None  # the cases that a count rule counts
    missing: tuple[str, ...] = ()  # those that keep the rule open, on a side that it reads
    refusal: Refusal | None = None

    @property
    def bar(self) -> Bar:
        return bar_of(self.applied.rule)

    @property
    def harm_is_certain(self) -> bool:
        """The whole interval of the change lies on the bad side of zero."""
        if self.applied.rule.form != "non_inferiority" or self.interval is None:
            return False
        return (self.interval.lower or 0) > 0 if self.bar.minimum is None else (self.interval.upper or 0) < 0

    @property
    def repeats_could_settle(self) -> bool:
        return self.table is not None and self.table.graded and self.reason.startswith("interval_overlaps")


def examine(applied: Applied, tables: Tables, table: Table, look: int, alpha: float) -> Finding:
    rule, cases = applied.rule, tables.within(*applied.slices)
    cases = cases[table.eligible[cases]] if rule.counts else samples.counted(tables, table, cases)
    found = Finding(applied, UNDECIDED, "no_eligible_cases", look, table)
    if not (size := len(cases)):
        return found
    seen = table.head.observed & table.base.observed if table.base and rule.compares else table.head.observed
    missing = tables.ids(cases[~seen[cases]])
    found = replace(found, missing=missing)
    if rule.counts:
        found = _count(found, tables, table, cases)
    else:
        found = _bound(found, sample_of(applied, tables, table, cases), alpha)
    if found.decision is FAIL:
        return found
    if len(missing) == size:
        reason = "no_observations"
    elif rule.max_missing_fraction is not None and len(missing) / size > rule.max_missing_fraction:
        reason = "missingness_exceeds_policy"
    elif rule.min_support and size - len(missing) < rule.min_support:
        reason, missing = "insufficient_support", missing if size >= rule.min_support else ()
    else:
        return found
    return replace(found, decision=UNDECIDED, reason=reason, missing=missing)


def sample_of(applied: Applied, tables: Tables, table: Table, cases: Positions) -> Sample:
    if not applied.rule.compares or table.base is None:
        return samples.one_side(tables, table, table.head, cases)
    compare = samples.ratio if applied.rule.form == "max_ratio" else samples.difference
    return compare(tables, table, table.base, cases)


def _bound(found: Finding, sample: Sample, alpha: float) -> Finding:
    bar, family = found.bar, found.applied.family
    interval = sample.interval(alpha, alpha)
    if family > 1 and hold(interval, bar) is not PASS:
        # Any one of a family's rules fails the gate, so the bound that could fail it is stricter.
        strict = alpha / family
        interval = sample.interval(
            alpha if bar.maximum is None else strict, alpha if bar.minimum is None else strict
        )
    decision = hold(interval, bar)
    codes = _REASONS[found.applied.rule.form, "max" if bar.minimum is None else "min"]
    reason = codes[(PASS, FAIL, UNDECIDED).index(decision)]
    return replace(found, decision=decision, reason=reason, sample=sample, interval=interval)


def _count(found: Finding, tables: Tables, table: Table, cases: Positions) -> Finding:
    rule, head, base = found.applied.rule, table.head, table.base
    if base is None or not rule.compares:
        noun, known, possible = "failures", table.failing(rule.lower_is_better), ~head.observed
    elif rule.direction == "max":
        noun, known, possible = "regressions", head.mean > base.mean + TIE, head.high > base.low + TIE
    else:
        noun, known, possible = "regressions", head.mean < base.mean - TIE, head.low < base.high - TIE
    counted, unknown = tables.ids(cases[known[cases]]), tables.ids(cases[(possible & ~known)[cases]])
    decision = hold(Interval(None, len(counted), len(counted) + len(unknown)), found.bar)
    reason = {PASS: f"observed_{noun}_within_limit", FAIL: f"observed_{noun}_exceed_limit"}
    return replace(
        found,
        decision=decision,
        reason=reason.get(decision, "missing_could_change_outcome"),
        counted=counted,
        missing=unknown if decision is UNDECIDED else found.missing,
    )
