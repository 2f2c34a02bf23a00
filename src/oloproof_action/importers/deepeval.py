"""A DeepEval test run as DEEPEVAL_RESULTS_FOLDER holds it, or the result of `evaluate()` as JSON."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from pydantic import AliasChoices, Field, model_validator

from oloproof_action.base.values import Json
from oloproof_action.importers import junit
from oloproof_action.importers.result_file import Amount, CamelCaseModel, ResultFile, Text, Tokens
from oloproof_action.importers.rows import (
    OVERALL,
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    failure_from,
    imported_case,
    lowest,
    milliseconds,
    name_from_input,
    numbered,
    with_overall,
)
from oloproof_action.records import Failure

_FAILED_METRICS = "AssertionError: Metrics: "  # how `assert_test` fails


class _Verdict(CamelCaseModel):
    """What a classifier found, and what a metric has in common with it."""

    name: str = Field(validation_alias=AliasChoices("name", "metric"))
    success: bool | None = None
    reason: Text = ""
    error: Text = ""

    @property
    def verdict(self) -> Score:
        return failure_from(self.error) if self.error else self.success


class _Metric(_Verdict):
    score: bool | float | None = None
    threshold: Amount = None
    flaky: bool = False  # it does not decide its test

    @property
    def value(self) -> Score:
        if self.error:
            return failure_from(self.error)
        return UNSCORED if self.score is None else self.score

    @property
    def verdict(self) -> Score:
        return self.value if isinstance(self.value, Failure) else self.success

    @property
    def lower_is_better(self) -> bool | None:
        """Which side of its threshold passes. For toxicity, that depends on DeepEval's version."""
        if self.error or self.score is None or self.threshold is None or self.success is None:
            return None
        if self.score == self.threshold:
            return None
        return self.success == (self.score < self.threshold)


class _Test(CamelCaseModel):
    name: Text
    success: bool | None = None
    input: Json = None
    # A conversation has these in place of input and output.
    turns: list[dict[str, Json]] | None = Field(None, validation_alias=AliasChoices("turns", "testCases"))
    actual_output: Json = None
    expected_output: Json = None
    tags: Json = None
    metadata: dict[str, Json] = {}
    additional_metadata: dict[str, Json] = {}
    metrics: list[_Metric] = Field(
        [], validation_alias=AliasChoices("metricsData", "metrics_data", "metricsMetadata")
    )
    classifications: list[_Verdict] = []
    completion_time: Amount = None
    input_token_count: Tokens = None
    output_token_count: Tokens = None
    token_cost: Amount = None

    @property
    def asked(self) -> Json:
        if self.turns is None:
            return self.input
        said = [turn.get("content") for turn in self.turns if turn.get("role") == "user"]
        return said or [turn.get("input") for turn in self.turns]  # earlier, a turn was a whole test


class _TestRun(CamelCaseModel):
    test_cases: list[_Test] = Field(validation_alias=AliasChoices("testCases", "test_results"))
    conversational_test_cases: list[_Test] = []

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, run: Json) -> Json:
        return run.get("testRunData", run) if isinstance(run, dict) else run


def rows(file: ResultFile) -> Iterable[Row]:
    graded: list[Row] = []
    for run in file.parsed(_TestRun):
        tests = [*run.test_cases, *run.conversational_test_cases]
        graded += numbered(map(_row, tests, _names(tests)))
    if not file.pytest_report:
        return graded
    return _with_pytests_verdicts(graded, ResultFile(file.pytest_report, file.name, stops=file.stops))


def _with_pytests_verdicts(graded: list[Row], report: ResultFile) -> Iterator[Row]:
    """Yield the rows with what DeepEval's file leaves out: a failed `assert`, an exception, a skip."""
    verdicts: dict[str, Row] = {}  # by the name of the test function, which DeepEval gives to its cases
    for test in junit.rows(report):
        if test.reasons.get(OVERALL, "").startswith(_FAILED_METRICS):
            test = replace(test, scores={OVERALL: True})  # DeepEval's own file has this failure
        name = test.case.id.split("::", 1)[-1]
        if name not in verdicts or verdicts[name].scores[OVERALL] is True:
            verdicts[name] = test
    ungraded = dict(verdicts)
    for row in graded:
        name = row.case.id
        if name not in verdicts:
            name = name.partition(": ")[0]
        ungraded.pop(name, None)
        if name in verdicts and row.scores[OVERALL] is True:
            test = verdicts[name]
            if test.scores[OVERALL] is not None:
                scores = {**row.scores, **test.scores}
                reasons = {**row.reasons, **test.reasons}
                row = replace(row, scores=scores, reasons=reasons)
        yield row
    for name, test in ungraded.items():
        yield replace(test, case=replace(test.case, id=name), repeat="1", is_auxiliary=True)


def _names(tests: list[_Test]) -> list[str]:
    """Return each test's id. The cases of one test function share its name, so their inputs are added."""
    named = [(test.name, name_from_input(test.asked)) for test in tests]
    inputs_per_name = Counter(name for name, _ in set(named))
    return [name if inputs_per_name[name] == 1 else f"{name}: {asked}" for name, asked in named]


def _row(test: _Test, name: str) -> Row:
    scores: dict[str, Score] = {}
    reasons: dict[str, str] = {}
    directions: dict[str, bool] = {}
    for criterion, metric in _by_criterion(test.metrics).items():
        scores |= {criterion: metric.value, f"{criterion}_passed": metric.verdict}
        reasons |= {criterion: metric.reason, f"{criterion}_passed": metric.reason}
        directions[f"{criterion}_passed"] = False
        if metric.lower_is_better is not None:
            directions[criterion] = metric.lower_is_better
    for classification in test.classifications:
        if classification.success is False:
            reasons[OVERALL] = classification.reason
    metadata = test.metadata or test.additional_metadata
    if test.tags:
        metadata = {"tags": test.tags, **metadata}
    case = imported_case(name, test.asked, test.expected_output, metadata)
    answer = ImportedAnswer(
        output=test.turns or test.actual_output,
        latency_ms=milliseconds(test.completion_time),
        input_tokens=test.input_token_count,
        output_tokens=test.output_token_count,
        cost_usd=test.token_cost,
    )
    scores = with_overall(_verdict(test), scores)
    return Row(case, scores, reasons=reasons, answer=answer, lower_is_better=directions)


def _verdict(test: _Test) -> Score:
    """Return the test's own verdict. DeepEval also fails a test whose grader broke, which is missing."""
    deciding = [metric for metric in test.metrics if not metric.flaky]
    verdict = lowest(each.verdict for each in (*deciding, *test.classifications))
    if isinstance(verdict, Failure):
        return verdict
    return lowest([verdict, test.success])


def _by_criterion(metrics: list[_Metric]) -> dict[str, _Metric]:
    """Return the metrics by criterion. Two of one class share a name, so the second is `name_2`."""
    named = {}
    uses: Counter[str] = Counter()
    for metric in metrics:
        criterion = re.sub(r"\W+", "_", metric.name).strip("_").lower()
        uses[criterion] += 1
        if uses[criterion] > 1:
            criterion = f"{criterion}_{uses[criterion]}"
        named[criterion] = metric
    return named
