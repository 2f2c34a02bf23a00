"""A policy's rules as they are applied: one for each value of a `per:` slice, each with its bar."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from oloproof_action.records import Bar, Case, Decision, Interval
from oloproof_action.suite.policy import Rule


@dataclass(frozen=True)
class Applied:
    id: str
    rule: Rule
    slices: tuple[tuple[str, str], ...]  # (key, value); its cases are those in all of them
    family: int = 1  # how many rules its `per:` made, which share the chance of a false FAIL

    @property
    def scope(self) -> str | None:
        return " and ".join(f"{key}={value}" for key, value in self.slices) or None

    def covers(self, case: Case) -> bool:
        return all(case.slice_value(key) == value for key, value in self.slices)


def expand(rules: Iterable[Rule], cases: Sequence[Case]) -> Iterator[Applied]:
    for rule in rules:
        whole = Applied(rule.id, rule, (rule.slice,) if rule.slice else ())
        if rule.per is None:
            yield whole
            continue
        counted = (case for case in cases if rule.counts or case.split != "dev")
        found = {case.slice_value(rule.per) for case in counted if whole.covers(case)}
        values = sorted(value for value in found if value is not None)
        for value in values:
            yield Applied(f"{rule.id}/{value}", rule, (*whole.slices, (rule.per, value)), len(values))
        if not values:  # it must not vanish, and so pass, because of a misspelt key
            yield Applied(rule.id, rule, (*whole.slices, (rule.per, "(any)")))


def bar_of(rule: Rule) -> Bar:
    margin = rule.margin or 0.0
    match rule.form:
        case "non_inferiority" | "superiority":
            return Bar(maximum=margin) if rule.direction == "max" else Bar(minimum=0.0 - margin)
        case "equivalence":
            return Bar(0.0 - margin, margin)
        case "interval_threshold":
            return Bar(rule.min, rule.max)
        case _:
            return Bar(maximum=getattr(rule, str(rule.bar_key)))


def hold(interval: Interval, bar: Bar) -> Decision:
    """PASS if all of the interval is within the bar, and FAIL if none of it is."""
    infinity = float("inf")
    lower = -infinity if interval.lower is None else interval.lower
    upper = infinity if interval.upper is None else interval.upper
    minimum = -infinity if bar.minimum is None else bar.minimum
    maximum = infinity if bar.maximum is None else bar.maximum
    if minimum <= lower and upper <= maximum:
        return Decision.PASS
    return Decision.FAIL if upper < minimum or lower > maximum else Decision.INSUFFICIENT_EVIDENCE
