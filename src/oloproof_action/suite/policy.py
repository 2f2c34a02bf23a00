"""release.yaml: the rules that a change must pass, and what each decision does to the merge."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, Self

from msgspec.structs import replace
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from oloproof_action.base.values import Json, as_text
from oloproof_action.records import (
    BROKEN_CASES,
    CRITICAL_CASES,
    EVIDENCE_REPLACED,
    SUITE_CHANGES,
    Bar,
    Case,
    Criterion,
    Decision,
)
from oloproof_action.suite.model import Name, Section

Kind = Literal[
    "interval_threshold",
    "observed_count",
    "non_inferiority",
    "superiority",
    "equivalence",
    "max_regressions",
    "max_ratio",
]
NotPass = Literal["FAIL", "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW"]
OnBreaks = Literal["show", "review", "fail"]

# The key that holds a rule's bar, and the kinds of rule that take it. The first kind is the default.
BARS: dict[str, tuple[Kind, ...]] = {
    "min": ("interval_threshold",),
    "max": ("interval_threshold",),
    "margin": ("non_inferiority", "equivalence"),
    "max_failures": ("observed_count",),
    "max_regressions": ("max_regressions", "observed_count"),
    "max_ratio": ("max_ratio",),
}


class Rule(Section):
    id: Name
    metric: Name
    """A criterion, the id of an entry under `metrics`, or for max_ratio a source such as cost_usd."""
    kind: Kind | None = None
    """Needed only for superiority and equivalence; the bar's key implies the others."""
    min: float | None = None
    max: float | None = None
    margin: NonNegativeFloat | None = None
    """The change that you can live with, in the metric's units: 0.05 is 5 points of a pass rate."""
    max_failures: NonNegativeInt | None = None
    max_regressions: NonNegativeInt | None = None
    max_ratio: PositiveFloat | None = None
    direction: Literal["min", "max"] = "min"
    """`max` where lower is better."""
    over: Literal["traffic", "suite"] = "traffic"
    """What the rule is about: all inputs that the cases stand for, or these cases, which repeats settle."""
    scope: str | None = None
    """Only these cases, as in slice/metadata.category=refund."""
    per: Name | None = None
    """One rule for each value of this slice, as in metadata.category."""
    min_support: PositiveInt | None = None
    """Fewer observed cases than this decide nothing."""
    max_missing_fraction: float | None = Field(None, ge=0, le=1)
    requires_manual_review: bool = False

    @property
    def bar_key(self) -> str | None:
        return next((key for key in BARS if getattr(self, key) is not None), None)

    @property
    def form(self) -> Kind:
        """The rule's kind, written or implied."""
        if self.bar_key is None:
            return "superiority"
        return "equivalence" if self.kind == "equivalence" else BARS[self.bar_key][0]

    @property
    def compares(self) -> bool:
        return self.form not in ("interval_threshold", "observed_count")

    @property
    def counts(self) -> bool:
        """Whether the rule counts cases. It then speaks of them alone, dev cases too, with no interval."""
        return self.form in ("observed_count", "max_regressions")

    @property
    def lower_is_better(self) -> bool:
        """Which way is better for this rule. Everything that asks derives it from here."""
        return self.direction == "max" or self.max is not None

    @property
    def bar(self) -> Bar:
        """Where the rule's interval, or its count, must lie."""
        margin = self.margin or 0.0
        match self.form:
            case "non_inferiority" | "superiority" if self.lower_is_better:
                return Bar(maximum=margin)
            case "non_inferiority" | "superiority":
                return Bar(minimum=0.0 - margin)
            case "equivalence":
                return Bar(0.0 - margin, margin)
            case "interval_threshold":
                return Bar(self.min, self.max)
            case _:
                return Bar(maximum=getattr(self, str(self.bar_key)))

    @property
    def slice(self) -> tuple[str, str] | None:
        if self.scope in (None, "global"):
            return None
        key, _, value = str(self.scope).removeprefix("slice/").partition("=")
        return key.strip(), value.strip()

    @model_validator(mode="after")
    def _has_one_bar(self) -> Self:
        given = [key for key in BARS if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"a rule takes one bar, but this one has {' and '.join(given)}: write two rules")
        if not given and self.kind != "superiority":
            wanted = [key for key, kinds in BARS.items() if self.kind in (None, *kinds)]
            raise ValueError(f"this rule has no bar: add {' or '.join(wanted)}")
        if given and self.kind not in (None, *BARS[given[0]]):
            raise ValueError(f"a rule of kind {self.kind} takes no {given[0]}: remove one of the two")
        if self.over == "suite" and self.counts:
            raise ValueError(
                "a count speaks of these cases already, and has no interval: remove `over: suite`"
            )
        if self.over == "suite" and self.form == "max_ratio":
            raise ValueError(
                "max_ratio bounds a median, and repeats settle only a mean: remove `over: suite`"
            )
        if self.slice and not all(self.slice):
            raise ValueError("write the scope as slice/KEY=VALUE, such as slice/metadata.category=refund")
        if self.id in (CRITICAL_CASES, BROKEN_CASES, SUITE_CHANGES, EVIDENCE_REPLACED):
            raise ValueError(f"'{self.id}' is a built-in rule: choose another id")
        return self


class Critical(Section):
    when: Literal["regressed", "failing"] = "regressed"
    ids: list[Name] = []
    """Cases whose id matches one of these patterns, such as auth-*, are critical too."""
    metadata: dict[str, Json] = {}
    """So are cases that have one of these values, such as {category: [authorization, privacy]}."""
    criteria: list[Name] = []
    """The pass/fail criteria that count for critical cases. Left out, those that a rule names."""

    @property
    def values(self) -> list[tuple[str, str]]:
        """Each key of `metadata`, with each value that it chooses."""
        pairs = []
        for key, chosen in self.metadata.items():
            for value in chosen if isinstance(chosen, list) else [chosen]:
                pairs.append((key, as_text(value)))
        return pairs

    def marked(self, cases: Sequence[Case]) -> Sequence[Case]:
        if not self.ids and not self.metadata:
            return cases
        return [replace(case, critical=True) if self.chooses(case) else case for case in cases]

    def chooses(self, case: Case) -> bool:
        if any(_matches(case, pattern) for pattern in self.ids):
            return True
        return any(case.slice_value(key) == value for key, value in self.values)

    def unmatched(self, cases: Sequence[Case]) -> list[str]:
        """Return the patterns and values that choose no case."""
        idle = []
        for pattern in self.ids:
            if not any(_matches(case, pattern) for case in cases):
                idle.append(pattern)
        for key, value in self.values:
            if not any(case.slice_value(key) == value for case in cases):
                idle.append(f"{key}={value}")
        return list(dict.fromkeys(idle))


def _matches(case: Case, pattern: str) -> bool:
    return pattern == case.id or fnmatchcase(case.id, pattern)


class Reruns(Section):
    repeats: int = Field(3, ge=1, le=100)
    error_budget: float = Field(0.005, gt=0, le=0.05)
    """The chance of a false PASS that all reruns together may add."""


class Approvals(Section):
    lift: list[NotPass] = ["MANUAL_REVIEW", "INSUFFICIENT_EVIDENCE"]
    allow_author: Literal["admin"] | bool = "admin"
    """Whether authors may approve their own pull request."""

    @property
    def liftable(self) -> tuple[Decision, ...]:
        return tuple(map(Decision, self.lift))


class Policy(Section):
    version: Literal[1] = 1
    """The version of this file's format."""
    confidence_level: float = Field(0.95, ge=0.5, le=0.9999)
    block_on: list[NotPass] = ["FAIL", "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW"]
    warn_on: list[NotPass] = []
    rules: list[Rule] = Field(min_length=1)
    max_repeats: int = Field(16, ge=1, le=1000)
    """The most repeats that a rule `over: suite` draws unasked. Left out, it is at least `replicates`."""
    confirm_calls: NonNegativeInt | None = None
    """The most calls for ordinary cases in doubt. Left out, it is two for each case, and at least 120."""
    confirmed_breaks: OnBreaks | None = None
    """What a case that broke does. Left out, it is `review` with a rule `over: suite`, and else `show`."""
    critical: Critical = Critical()
    reruns: Reruns = Reruns()
    approvals: Approvals = Approvals()
    require_validated_evaluators: bool = True
    minimum_evaluator_agreement: float = Field(0.70, ge=0, le=1)
    """The lower bound of a judge's agreement with people must reach this."""
    minimum_failures_caught: float = Field(0.5, ge=0, lt=1)
    """The lower bound of the share of labelled failures that a judge catches must reach this."""
    maximum_evaluator_bias: float = Field(0.35, ge=0, le=1)

    @property
    def alpha(self) -> float:
        """The chance of error on each side of an interval."""
        return round((1 - self.confidence_level) / 2, 12)

    @property
    def on_breaks(self) -> OnBreaks:
        """What a case that broke does, written or implied."""
        return self.confirmed_breaks or ("review" if self.has_rule_over("suite") else "show")

    @property
    def slice_keys(self) -> set[str]:
        """The keys by which rules, and `critical`, choose their cases."""
        keys = {rule.per for rule in self.rules if rule.per}
        keys |= {rule.slice[0] for rule in self.rules if rule.slice}
        return keys | self.critical.metadata.keys()

    @property
    def critical_names(self) -> set[str]:
        """The metrics that count for critical cases, as far as they are pass/fail criteria."""
        return set(self.critical.criteria) or {rule.metric for rule in self.rules}

    def calls_for_doubts(self, cases: int) -> int:
        """Return `confirm_calls`, written or implied by the size of the suite."""
        return max(2 * cases, 120) if self.confirm_calls is None else self.confirm_calls

    def has_rule_over(self, claim: Literal["traffic", "suite"]) -> bool:
        return any(rule.over == claim for rule in self.rules)

    def ruled(self, criteria: Sequence[Criterion]) -> list[Criterion]:
        """Return the criteria that a rule names, itself or as a part. The others are advisory."""
        return _named_with_parts({rule.metric for rule in self.rules}, criteria)

    def for_critical_cases(self, criteria: Sequence[Criterion]) -> list[Criterion]:
        """Return the criteria that count for critical cases."""
        named = _named_with_parts(self.critical_names, criteria)
        return [criterion for criterion in named if criterion.pass_fail]

    def blocking(self, criteria: Sequence[Criterion]) -> list[Criterion]:
        """Return the criteria that a rule names, or that count for critical cases."""
        chosen = [*self.ruled(criteria), *self.for_critical_cases(criteria)]
        return [criterion for criterion in criteria if criterion in chosen]

    def lower_is_better(self, metric: str) -> bool:
        """Return whether lower is better for a metric: only if every rule that takes a side says so."""
        return self._sides_taken(metric) == {True}

    def directed(self, criteria: Sequence[Criterion]) -> "Policy":
        """Return the policy with `direction: max` on criteria that are known to be better when lower.

        A criterion is left alone if any rule on it says that more is better.
        """
        lower = {criterion.name for criterion in criteria if criterion.lower_is_better}
        for rule in self.rules:
            says_more_is_better = rule.direction == "min" and "direction" in rule.model_fields_set
            if rule.min is not None or says_more_is_better:
                lower.discard(rule.metric)
        rules = []
        for rule in self.rules:
            if rule.metric in lower:
                rule = rule.model_copy(update={"direction": "max"})
            rules.append(rule)
        return self.model_copy(update={"rules": rules})

    def worst_score(self, criterion: Criterion) -> float | None:
        """Return the bad end of a criterion's range, or None if it has none or its rules disagree on it."""
        if criterion.range is None or len(self._sides_taken(criterion.name)) > 1:
            return None
        lowest, highest = criterion.range
        return highest if self.lower_is_better(criterion.name) else lowest

    def _sides_taken(self, metric: str) -> set[bool]:
        rules = [rule for rule in self.rules if rule.metric == metric]
        return {rule.lower_is_better for rule in rules if rule.lower_is_better or rule.form != "equivalence"}

    def alpha_at(self, rerun: int) -> float:
        """Return the chance of error that a rerun may spend: half of what is left of the error budget."""
        if rerun == 0:
            return self.alpha
        return min(self.alpha, self.reruns.error_budget / 2.0**rerun)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        both = [decision for decision in self.warn_on if decision in self.block_on]
        if both:
            rest = ", ".join(decision for decision in self.block_on if decision not in both)
            raise ValueError(
                f"{both[0]} is in both block_on and warn_on. To warn only, set block_on: [{rest}]"
            )
        return self


def _named_with_parts(names: set[str], criteria: Sequence[Criterion]) -> list[Criterion]:
    """Return the criteria that have one of these names, and the criteria that they combine."""
    wanted = set(names)
    for criterion in criteria:
        if criterion.name in names:
            wanted.update(criterion.parts)
    return [criterion for criterion in criteria if criterion.name in wanted]
