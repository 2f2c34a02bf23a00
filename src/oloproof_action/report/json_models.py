"""The fields of the JSON result, from which schemas/result.json is generated.

These are public, so they are declared apart from the records that they are filled from. A field may be
added, but none may be renamed or removed.
"""

from typing import Literal

from oloproof_action.records import Action, Decision, LeftOpen, RunState, Side, Touch
from oloproof_action.report.json_base import JsonModel


class JsonProblem(JsonModel):
    """Why a run, or its base side, has no result."""

    state: RunState
    reason: str
    """A stable code."""
    message: str
    """The cause and the fix."""
    detail: str
    """A traceback, or a command's last output."""


class JsonInterval(JsonModel):
    """An infinite bound is null, and so is an estimate with nothing observed."""

    estimate: float | None
    lower: float | None
    upper: float | None


class JsonSummary(JsonInterval):
    """One side's mean or quantile. The counts leave out dev cases; eligible = observed + missing."""

    total: int
    eligible: int
    observed: int
    missing: int


class JsonLevels(JsonModel):
    base: JsonSummary | None
    head: JsonSummary


class JsonChange(JsonModel):
    """The fields that every kind of metric has."""

    difference: JsonInterval | None
    """The head minus the base."""
    unit: str
    """`rate`, `score`, `preference`, or a source such as `latency_ms`."""
    range: tuple[float, float] | None
    lower_is_better: bool
    groups: int
    """How many independent units the cases make."""
    regressed: list[str]
    confirmed: list[str]
    """Those of `regressed` that are shown to have broken."""
    fixed: list[str]
    failing: list[str]
    flaky: list[str]
    missing: list[str]
    counts: dict[str, int]
    """The size of each list, with holdout cases."""
    dispersion: dict[Side, dict[str, float]]
    """Each flaky case's standard deviation over its repeats."""


class JsonMetric(JsonChange, JsonLevels):
    """Rates are fractions. The lists hold case ids, without holdout cases."""


class JsonPairwiseMetric(JsonChange):
    """A pairwise judge's. Its `difference` is the mean preference for the head, and no side has a level."""

    base: None
    head: None
    wins: int
    ties: int
    losses: int
    """These three count cases, with holdout ones. `fixed` names the wins, and `regressed` the losses."""
    loss_reasons: dict[str, str]
    """The judge's reason for each loss, by case."""
    pairs_asked: int
    """The pairs of answers on which the judge gave a verdict in both orders."""
    contradictions: int
    """Those of them in which each order chose another answer."""


class JsonSliceName(JsonModel):
    key: str
    value: str
    metric: str


class JsonSlice(JsonMetric, JsonSliceName):
    """A metric over the cases that share a value. It decides nothing."""


class JsonPairwiseSlice(JsonPairwiseMetric, JsonSliceName):
    """A pairwise judge's metric over the cases that share a value."""


class JsonBar(JsonModel):
    """Where an interval, or a count, must lie for its rule to pass."""

    minimum: int | float | None
    maximum: int | float | None


class JsonRule(JsonModel):
    """What one rule decided."""

    id: str
    kind: str
    decision: Decision
    action: Action
    reason: str
    """A stable code."""
    explanation: str
    """The cause and the remedy, in words."""
    cases_needed: int | None
    """The total size of a suite that would probably settle the rule."""
    rerun_could_help: bool
    metric: str | None
    scope: str | None
    interval: JsonInterval | None
    count: int | None
    bar: JsonBar
    confidence: float | None
    over: Literal["traffic", "suite"] | None
    """What the rule is about. Built-in rules have none."""
    repeats: int | None
    """How many repeats of each case its interval pools."""
    over_traffic: JsonInterval | None
    """Beside a rule over the suite, the interval for other inputs. It decides nothing."""
    smallest_suite: int | None
    """And the fewest cases or groups that could pass the same bar over traffic."""
    look: int
    """The rerun that settled the rule, or 0."""
    cases: list[str]
    """The cases that the rule counts or vetoes, without holdout cases."""
    items: list[str]
    """A line for each weakening, or for each critical case of note."""
    left_open: LeftOpen | None
    """Why the run stopped before the rule had all the repeats that it could have had."""
    lifted: bool
    """An approval turned the rule's BLOCK into ALLOW."""


class JsonBreaks(JsonModel):
    """The cases that moved under a criterion that can block, without holdout cases."""

    confirmed: list[str]
    """Their repeats show that they broke."""
    crashing: list[str]
    """The head's own errors keep it from answering them."""
    came_back: list[str]
    """Worse, which may be chance."""
    unchecked: list[str]
    """Worse, and the run could not tell whether by chance."""
    fixed: list[str]
    """Their repeats show that they got better."""
    counts: dict[str, int]
    """The size of each list, with holdout cases."""
    drifted: bool
    """The provider's model had changed, so the base was run again."""


class JsonFactor(JsonModel):
    """Something that failures have in common. It is an association, not a cause."""

    kind: str
    label: str
    outcome: str
    count: int
    of: int
    elsewhere: tuple[int, int] | None
    """The same two counts for all other cases."""
    assumption: str


class JsonDiagnosis(JsonModel):
    factors: list[JsonFactor]
    """Those that stand out, most concentrated first."""
    breakdown: list[JsonFactor]
    """Plain counts that claim nothing."""


class JsonCalls(JsonModel):
    """The calls that this run made."""

    system: int
    judge: int
    model: int | None
    """The system's requests that reached a provider. Null where, without `system.replay`, that is unknown."""
    replayed: int
    """The system's requests that got a recorded reply."""


class JsonRequestCounts(JsonModel):
    made: int
    replayed: int
    usd_saved: float | None


class JsonRequestDifference(JsonModel):
    """The first lines in which a request of the head differs from the base's."""

    number: int
    """Of the request within its call, from 1."""
    place: str
    base: str
    head: str


class JsonRequests(JsonModel):
    """What `system.replay` saw. Holdout cases are only counted."""

    sides: dict[Side, JsonRequestCounts]
    usd_saved: float | None
    touched: list[str]
    """The cases for which the two sides sent different requests."""
    counts: dict[Touch, int]
    differences: dict[str, JsonRequestDifference]
    """By case."""
    unattributed_difference: JsonRequestDifference | None
    """Among the requests whose case is unknown, as a server's or another tool's are."""


class JsonSpending(JsonModel):
    """What this run paid for, and what stored verdicts saved. Dollars are null without a price."""

    system_calls: int
    judge_calls: int
    judge_input_tokens: int
    judge_output_tokens: int
    judge_usd: float | None
    judge_reused: int
    judge_usd_saved: float | None


class JsonUsage(JsonModel):
    """One side's answers, reused ones included. A figure is null where the system does not report it."""

    answers: int
    reused: int
    oldest_reused_s: float | None
    failed_attempts: int
    median_latency_ms: float | None
    input_tokens: int | float | None
    output_tokens: int | float | None
    cost_usd: float | None


class JsonApproval(JsonModel):
    by: str
    reason: str
    commit: str
    own_pull_request: bool


class JsonAttempt(JsonModel):
    """An earlier run on this pull request, or a request for one."""

    commit: str
    outcome: str
    """A decision or a run state."""
    asked_by: str | None
    fresh: bool


class JsonResult(JsonModel):
    """The result of one run of oloproof-action. Later versions may add fields."""

    format: Literal[1]
    kind: str
    """Always `oloproof-action:report`."""
    version: str
    """The version that wrote this file."""
    run_state: RunState
    decision: Decision | None
    """Null unless the run is COMPLETE."""
    action: Action
    exit_code: int
    headline: str
    problem: JsonProblem | None
    base_problem: JsonProblem | None
    command: str
    project: str | None
    commits: dict[Side, str]
    uncommitted: bool
    """The head is a working tree that differs from its commit."""
    fingerprints: dict[Side, str]
    suite_hash: str
    policy_hash: str
    nothing_changed: bool
    changed_files: list[str]
    """Inside `system.paths`."""
    other_changed_files: list[str]
    added_cases: list[str]
    """Ids that the base's dataset lacks, without holdout cases."""
    confidence: float
    """The level of the metrics' intervals."""
    reruns: int
    """How many reruns are pooled into the metrics."""
    metrics: dict[str, JsonMetric | JsonPairwiseMetric]
    rules: list[JsonRule]
    slices: list[JsonSlice | JsonPairwiseSlice]
    breaks: JsonBreaks
    diagnosis: JsonDiagnosis
    calls: JsonCalls
    requests: JsonRequests | None
    spending: JsonSpending
    usage: dict[Side, JsonUsage]
    approval: JsonApproval | None
    attempts: list[JsonAttempt]
    notices: list[str]
