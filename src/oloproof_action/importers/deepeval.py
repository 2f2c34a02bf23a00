"""A DeepEval test run, as it is saved in DEEPEVAL_RESULTS_FOLDER."""

import re
from collections import Counter
from collections.abc import Iterator

from pydantic import model_validator

from oloproof_action.importers.result_file import CamelCaseModel, ResultFile, Text
from oloproof_action.importers.rows import (
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    failure_from,
    imported_case,
    lowest,
    name_from_input,
    with_overall,
)
from oloproof_action.values import Json

MARKS = ({"testCases"}, {"testRunData"})


class _Metric(CamelCaseModel):
    name: str
    score: bool | float | None = None
    success: bool | None = None
    reason: Text = ""
    error: Text = ""


class _Test(CamelCaseModel):
    name: Text
    input: Json = None
    turns: list[dict[str, Json]] | None = None  # of a conversation, in place of input and output
    actual_output: Json = None
    expected_output: Json = None
    tags: Json = None
    metadata: dict[str, Json] = {}
    additional_metadata: dict[str, Json] = {}
    metrics_data: list[_Metric] = []

    @property
    def asked(self) -> Json:
        if self.turns is None:
            return self.input
        return [turn.get("content") for turn in self.turns if turn.get("role") == "user"]


class _TestRun(CamelCaseModel):
    test_cases: list[_Test]
    conversational_test_cases: list[_Test] = []

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, run: Json) -> Json:
        return run.get("testRunData", run) if isinstance(run, dict) else run


def rows(file: ResultFile) -> Iterator[Row]:
    for run in file.parsed(_TestRun):
        tests = [*run.test_cases, *run.conversational_test_cases]
        repeats: Counter[str] = Counter()
        for test, name in zip(tests, _names(tests), strict=True):
            repeats[name] += 1
            yield _row(test, name, str(repeats[name]))


def _names(tests: list[_Test]) -> list[str]:
    """Each test's id. The cases that one test function asserts share its name, so their inputs are added."""
    named = [(test.name, name_from_input(test.asked)) for test in tests]
    inputs_per_name = Counter(name for name, _ in set(named))
    return [name if inputs_per_name[name] == 1 else f"{name}: {asked}" for name, asked in named]


def _row(test: _Test, name: str, repeat: str) -> Row:
    scores: dict[str, Score] = {}
    reasons: dict[str, str] = {}
    verdicts: list[Score] = []
    for criterion, metric in _by_criterion(test.metrics_data).items():
        score, verdict = _score_and_verdict(metric)
        scores |= {criterion: score, f"{criterion}_passed": verdict}
        reasons |= {criterion: metric.reason, f"{criterion}_passed": metric.reason}
        verdicts.append(verdict)
    metadata = test.metadata or test.additional_metadata
    if test.tags:
        metadata = {"tags": test.tags, **metadata}
    case = imported_case(name, test.asked, test.expected_output, metadata)
    answer = ImportedAnswer(test.turns or test.actual_output)
    return Row(case, with_overall(lowest(verdicts), scores), repeat, reasons=reasons, answer=answer)


def _by_criterion(metrics: list[_Metric]) -> dict[str, _Metric]:
    """Name each metric. Two of one class share a name, so the second is `name_2`."""
    named = {}
    uses: Counter[str] = Counter()
    for metric in metrics:
        criterion = re.sub(r"\W+", "_", metric.name).strip("_").lower()
        uses[criterion] += 1
        if uses[criterion] > 1:
            criterion = f"{criterion}_{uses[criterion]}"
        named[criterion] = metric
    return named


def _score_and_verdict(metric: _Metric) -> tuple[Score, Score]:
    if metric.error:
        failure = failure_from(metric.error)
        return failure, failure
    if metric.score is None:
        return UNSCORED, UNSCORED
    return metric.score, metric.success
