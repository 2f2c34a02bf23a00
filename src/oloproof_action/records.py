"""The frozen records that the links hand on, in the order in which they are made."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from oloproof_action.errors import ConfigError
from oloproof_action.values import ABSENT, Json, as_text, dig

Side = Literal["base", "head"]
Range = tuple[float, float]
Shard = tuple[int, int]  # I of N, from 1


class Decision(StrEnum):
    """Listed from the mildest to the most severe."""

    PASS = "PASS"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"
    FAIL = "FAIL"

    @property
    def severity(self) -> int:
        return list(Decision).index(self)


class Action(StrEnum):
    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


class RunState(StrEnum):
    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    RUN_ERROR = "RUN_ERROR"
    CANCELLED = "CANCELLED"
    CONFIG_ERROR = "CONFIG_ERROR"


# The suite

CATEGORY = "metadata.category"  # the slice that reports use unless the config names others


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    input: Json = None
    input_key: str = ""  # digest of the input; empty where an imported file does not give the input
    expected: Json = None  # None: the case has no expectation
    metadata: Mapping[str, Json] = field(default_factory=dict)
    group_id: str | None = None
    critical: bool = False
    split: Literal["dev", "holdout"] | None = None
    source: str | None = None
    policy_version: str | None = None
    rationale: str | None = None
    file: str | None = None  # from the repository's root
    line: int | None = None
    untyped: bool = False  # came from a spreadsheet, whose cells cannot tell 14 from "14"

    def slice_value(self, key: str) -> str | None:
        """This case's value for a slice such as `metadata.category` or `policy_version`."""
        if key in ("group_id", "split", "source", "policy_version", "critical"):
            value = getattr(self, key)
        elif not self.metadata:
            return None
        else:
            path = key.removeprefix("metadata.")
            if (value := dig(self.metadata, path)) is ABSENT:
                value = dig(self.metadata, path.lower())  # a spreadsheet's headers are read in lower case
        return None if value is ABSENT or value is None else as_text(value)


# Link 1: observe

# A budget or an absent shard kept the call from being made. Any such call makes the run PARTIAL.
UNATTEMPTED = "unattempted"


class Purpose(StrEnum):
    """Why a call was made. Each purpose numbers its own repeats from 0."""

    LOOK = "look"  # one of the repeats that intervals pool
    CONFIRMATION = "confirmation"  # a fresh try of a critical case, which enters no interval


@dataclass(frozen=True)
class Draw:
    """A request for more evidence: these repeats of these cases, on both sides."""

    cases: Sequence[Case]
    repeats: range
    purpose: Purpose = Purpose.LOOK


@dataclass(frozen=True, slots=True)
class Failure:
    """Why there is no output, or no verdict."""

    kind: str  # a short class of error: `KeyError`, `timeout`, `HTTP 500`, `crash`, `truncated`
    message: str = ""
    permanent: bool = False  # points at the code, so it is not retried under the same fingerprint
    detail: str = ""  # a traceback or a command's last output

    @property
    def summary(self) -> str:
        return f"{self.kind}: {self.message}".rstrip(":. ")

    @staticmethod
    def example(failed: Sequence[tuple[Case, "Failure"]]) -> "Failure":
        """One that may be shown. Of a holdout case's, only the kind may."""
        visible = (failure for case, failure in failed if case.split != "holdout")
        return next(visible, Failure(failed[0][1].kind))


_CODE_ERROR = re.compile(
    "(Lookup|Key|Index|Type|Value|JSONDecode|Unicode(En|De)code|Attribute|Name|UnboundLocal"
    "|Arithmetic|ZeroDivision|Overflow|Assertion)Error"
)


def points_at_code(exception: str) -> bool:
    """By the exception's name, for one that another tool reports."""
    return bool(_CODE_ERROR.fullmatch(exception.rpartition(".")[2]))


@dataclass(frozen=True, slots=True)
class Execution:
    side: Side
    case_id: str
    repeat: int
    output: Json = None
    failure: Failure | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    created_at: float = 0.0  # when the call was made, in seconds since 1970
    reused: bool = False  # came from the store
    failed_attempts: int = 0  # earlier runs in which this call failed
    purpose: Purpose = Purpose.LOOK


# Link 2: measure


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why the method declines to decide on a criterion."""

    reason: str
    sentence: str


@dataclass(frozen=True, slots=True)
class Interval:
    """A bound is None where it is infinite; the estimate, where nothing was observed."""

    estimate: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True, slots=True)
class Validation:
    """How a judge compared with people's labels, as counts, so that any policy can set its bar."""

    labels: int
    agreed: int
    bias: float  # mean of judge − person, as a share of the range
    blind: bool = False  # it gave every output one verdict, where people told them apart


@dataclass(frozen=True, slots=True)
class Criterion:
    name: str
    range: Range | None = (0.0, 1.0)  # None: no range was declared
    pass_fail: bool = True
    judge: bool = False  # a model gives the verdicts, so it must be validated before it decides
    validation: Validation | None = None
    refusal: Refusal | None = None
    parts: Sequence[str] = ()  # for `every_criterion`, the criteria that must all pass


@dataclass(frozen=True, slots=True)
class Judgment:
    """Observed if it has a score, missing if it has a failure, and otherwise not applicable."""

    side: Side
    case_id: str
    repeat: int
    criterion: str
    score: float | None = None  # pass is 1 and fail is 0
    failure: Failure | None = None
    reason: str = ""
    purpose: Purpose = Purpose.LOOK


@dataclass(frozen=True)
class Measurements:
    """One judgment for every side, case, repeat and criterion, and the executions behind them."""

    cases: Sequence[Case] = ()
    criteria: Sequence[Criterion] = ()
    executions: Sequence[Execution] = ()  # may be empty for an imported file that has only scores
    judgments: Sequence[Judgment] = ()
    looks: Sequence[int] = (1,)  # repeats pooled at each look: (1, 4) after one rerun


@dataclass(frozen=True)
class Spending:
    """What this run really called. Stored evidence costs nothing and counts as saved."""

    system_calls: int = 0
    judge_calls: int = 0
    judge_input_tokens: int = 0
    judge_output_tokens: int = 0
    judge_usd: float | None = None  # None without `pricing`
    judge_reused: int = 0
    judge_usd_saved: float | None = None

    @staticmethod
    def total(parts: Sequence["Spending"]) -> "Spending":
        """An amount that no part knows stays None."""
        amounts = {name: [getattr(part, name) for part in parts] for name in vars(Spending())}
        known = {name: [each for each in found if each is not None] for name, found in amounts.items()}
        return Spending(**{name: sum(found) for name, found in known.items() if found})


# What the links need to know about the change


@dataclass(frozen=True, slots=True)
class UsageMetric:
    """A quantile of latency, tokens, cost or steps; or their mean, if `quantile` is None."""

    id: str
    source: str
    quantile: float | None = None
    range: Range | None = None


def parse_shard(text: str, setting: str) -> Shard | None:
    """None for no text. An error names the `setting` that gave it."""
    if not text:
        return None
    if not (match := re.fullmatch(r"([1-9]\d{0,3})/([1-9]\d{0,3})", text.strip())):
        raise ConfigError(f"{setting} takes I/N with I from 1 to N, such as 2/4.")
    if int(match[1]) > int(match[2]):
        raise ConfigError(f"{setting} is {text}, but there are only {match[2]} shards.")
    return int(match[1]), int(match[2])


@dataclass(frozen=True)
class Subject:
    """What was evaluated. All of it is known before the first call."""

    command: Literal["run", "compare", "scores"] = "compare"
    project: str | None = None
    config: str | None = None  # from the repository's root
    commits: Mapping[Side, str] = field(default_factory=dict)
    uncommitted: bool = False  # the head is a working tree that differs from its commit
    fingerprints: Mapping[Side, str] = field(default_factory=dict)
    suite_hash: str = ""
    policy_hash: str = ""
    slices: Sequence[str] = (CATEGORY,)
    artifacts: Mapping[str, str] = field(default_factory=dict)  # kind -> dotted path into an output
    usage_metrics: Sequence[UsageMetric] = ()
    changed_files: Sequence[str] = ()  # inside the system's paths
    other_changed_files: Sequence[str] = ()
    weakenings: Sequence[str] = ()  # how the head lowers the bar, in words
    added_cases: Sequence[str] = ()
    nothing_changed: bool = False
    shard: Shard | None = None

    @property
    def system_unchanged(self) -> bool:
        return "base" in self.fingerprints and self.fingerprints["base"] == self.fingerprints.get("head")


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a run, or its base side, has no result."""

    state: RunState
    reason: str  # `bad_config`, `cannot_run`, `missing_secrets`, `budget`, `shard`, `crash` ...
    message: str  # the cause and the fix
    detail: str = ""  # a traceback or a command's last output


@dataclass(frozen=True)
class Evidence:
    """Everything that a decision rests on, apart from the policy. A bundle stores exactly this."""

    subject: Subject = Subject()
    measurements: Measurements = Measurements()
    problem: Problem | None = None
    base_problem: Problem | None = None  # there is no baseline
    replaced: bool = False  # evidence that once blocked this same change is gone
    reruns_asked: int = 0
    spending: Spending = Spending()
    notices: Sequence[str] = ()
    created_at: float = 0.0

    @property
    def sides(self) -> Sequence[Side]:
        return ("head",) if self.subject.command == "run" or self.base_problem else ("base", "head")


# Link 3: infer


@dataclass(frozen=True, slots=True)
class Summary:
    """One side's mean or quantile. The counts leave out dev cases; eligible = observed + missing."""

    estimate: float | None
    lower: float | None
    upper: float | None
    total: int
    eligible: int
    observed: int
    missing: int


@dataclass(frozen=True)
class Metric:
    """The lists hold case ids in the suite's order, dev and holdout ones included."""

    name: str
    head: Summary
    base: Summary | None = None
    difference: Interval | None = None
    unit: str = "score"  # `rate` for pass/fail, or a usage source such as `latency_ms` or `cost_usd`
    range: Range | None = (0.0, 1.0)
    lower_is_better: bool = False
    groups: int = 0  # independent units; fewer than `head.eligible` if cases are grouped
    regressed: Sequence[str] = ()  # fully observed on both sides, and the mean got worse
    fixed: Sequence[str] = ()
    failing: Sequence[str] = ()  # pass/fail only: failed at least one repeat on the head
    flaky: Sequence[str] = ()  # the repeats of one side disagree
    missing: Sequence[str] = ()  # on either side
    dispersion: Mapping[Side, Mapping[str, float]] = field(default_factory=dict)  # flaky case -> its SD

    @property
    def graded(self) -> bool:
        """By an evaluator, as against measured like latency or cost."""
        return self.unit in ("rate", "score")


@dataclass(frozen=True)
class Slice:
    """One exploratory row: a metric over the cases that share a value."""

    key: str
    value: str
    metric: Metric


# Link 4: diagnose


@dataclass(frozen=True, slots=True)
class Factor:
    """Something that failures have in common. It is an association, not a cause."""

    kind: Literal["slice", "criterion", "error", "stability", "policy_version", "stage"]
    label: str  # "authorization", "retrieved documents differ", "HTTP 503"
    outcome: Literal["broke", "fail", "went missing"]
    count: int  # "authorization: 12 of 15 broke"
    of: int
    elsewhere: tuple[int, int] | None  # the same two counts for all other cases
    assumption: str


@dataclass(frozen=True)
class Diagnosis:
    factors: Sequence[Factor] = ()  # those that stand out, most concentrated first
    breakdown: Sequence[Factor] = ()  # plain counts that claim nothing


# Links 5 and 6: decide and release

CRITICAL_CASES = "critical-cases"
SUITE_CHANGES = "suite-changes"
EVIDENCE_REPLACED = "evidence-replaced"


@dataclass(frozen=True, slots=True)
class Bar:
    """Where an interval, or a count, must lie for its rule to pass."""

    minimum: float | None = None
    maximum: float | None = None


@dataclass(frozen=True)
class Verdict:
    """What one rule decided. All text is plain, not Markdown."""

    id: str
    kind: str  # a rule's kind, or `built_in`
    decision: Decision
    reason: str
    explanation: str  # the cause
    remedy: str = ""  # the way forward; with the cause, three sentences at most
    action: Action = Action.BLOCK
    metric: Metric | None = None  # within the rule's scope, at the look that settled it
    scope: str | None = None
    interval: Interval | None = None  # what was held against the bar: the head, the change or a ratio
    count: int | None = None  # or, for a count rule, this
    bar: Bar = Bar()
    confidence: float | None = None  # of the interval; higher after a rerun
    look: int = 0
    cases_needed: int | None = None
    rerun_could_help: bool = False
    cases: Sequence[str] = ()  # the cases that the rule counts or vetoes
    items: Sequence[str] = ()  # one line for each weakening, or for each critical case of note
    lifted: bool = False  # an approval turned its BLOCK into ALLOW


@dataclass(frozen=True, slots=True)
class Approval:
    by: str
    reason: str
    commit: str
    own_pull_request: bool = False


@dataclass(frozen=True, slots=True)
class Attempt:
    """An earlier run on this pull request, or a request for one."""

    commit: str
    outcome: str  # a decision or a run state
    asked_by: str | None = None  # who asked for this rerun
    fresh: bool = False


@dataclass(frozen=True)
class Result:
    evidence: Evidence
    decision: Decision | None  # None unless the run is COMPLETE
    action: Action
    problem: Problem | None = None
    confidence: float = 0.95  # of the metrics' intervals
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    slices: Sequence[Slice] = ()
    diagnosis: Diagnosis = Diagnosis()
    rules: Sequence[Verdict] = ()
    look: int = 0  # reruns pooled into the metrics
    notices: Sequence[str] = ()
    policies: Mapping[Side, Json] = field(default_factory=dict)  # each side's policy, as a bundle keeps it
    liftable: Sequence[Decision] = ()  # the decisions that an approval may lift
    approval: Approval | None = None
    attempts: Sequence[Attempt] = ()
    receipt: str = ""  # see evidence/receipts.py

    @property
    def run_state(self) -> RunState:
        return self.problem.state if self.problem else RunState.COMPLETE

    @property
    def outcome(self) -> str:
        return self.decision or self.run_state

    @property
    def blocking(self) -> list[Verdict]:
        return [rule for rule in self.rules if rule.action is Action.BLOCK]

    @property
    def inherited(self) -> bool:
        """A merge group that took over its pull request's outcome has no evidence of its own."""
        return any(rule.reason == "inherited" for rule in self.rules)

    @property
    def exit_code(self) -> int:
        if self.action is not Action.BLOCK or (self.problem and self.problem.reason == "shard"):
            return 0
        if self.problem:
            return 2 if self.run_state is RunState.CONFIG_ERROR else 5
        worst = max((rule.decision for rule in self.blocking), key=lambda decision: decision.severity)
        return {Decision.FAIL: 1, Decision.INSUFFICIENT_EVIDENCE: 3, Decision.MANUAL_REVIEW: 4}[worst]
