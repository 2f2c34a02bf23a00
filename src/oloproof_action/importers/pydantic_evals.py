"""A pydantic-evals report, as `EvaluationReportAdapter.dump_json` writes it."""

from collections.abc import Iterator

from oloproof_action.base.values import Json
from oloproof_action.importers.result_file import Amount, ResultFile, Text, Tokens, ToolModel
from oloproof_action.importers.rows import (
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    failure_from,
    imported_case,
    lowest,
    milliseconds,
    system_failure,
    unanswered,
    with_overall,
    worst_of,
)
from oloproof_action.records import Case


class _Evaluation(ToolModel):
    value: bool | float | None = None
    reason: Text = ""

    @property
    def score(self) -> Score:
        return UNSCORED if self.value is None else self.value


class _EvaluatorFailure(ToolModel):
    name: str
    error_message: Text


class _Usage(ToolModel):
    input_tokens: Tokens = None
    output_tokens: Tokens = None
    cost: Amount = None


class _Attempt(ToolModel):
    name: Text  # with repeats, "refund-01 [2/3]"
    source_case_name: Text = ""
    inputs: Json = None
    expected_output: Json = None
    metadata: Json = None

    @property
    def case(self) -> Case:
        name = self.source_case_name or self.name
        return imported_case(name, self.inputs, self.expected_output, self.metadata)

    @property
    def repeat(self) -> str:
        return self.name.removeprefix(self.source_case_name or self.name)


class _Answered(_Attempt):
    output: Json = None
    scores: dict[str, _Evaluation]
    assertions: dict[str, _Evaluation]
    evaluator_failures: list[_EvaluatorFailure] = []
    task_duration: Amount = None
    metrics: _Usage = _Usage()


class _Crashed(_Attempt):
    error_message: Text


class _Report(ToolModel):
    cases: list[_Answered]
    failures: list[_Crashed] = []


def rows(file: ResultFile) -> Iterator[Row]:
    for report in file.parsed(_Report):
        yield from map(_answered_row, report.cases)
        for crashed in report.failures:
            yield unanswered(
                crashed.case, system_failure(crashed.error_message), crashed.repeat, ImportedAnswer()
            )


def _answered_row(attempt: _Answered) -> Row:
    evaluations = attempt.scores | attempt.assertions
    scores = {name: evaluation.score for name, evaluation in evaluations.items()}
    reasons = {name: evaluation.reason for name, evaluation in evaluations.items()}
    crashes = {each.name: failure_from(each.error_message) for each in attempt.evaluator_failures}
    deciding = {name: scores[name] for name in attempt.assertions or attempt.scores}
    verdict = lowest([worst_of(deciding), *crashes.values()])
    usage = attempt.metrics
    answer = ImportedAnswer(
        attempt.output,
        milliseconds(attempt.task_duration),
        usage.input_tokens,
        usage.output_tokens,
        usage.cost,
    )
    return Row(
        attempt.case,
        with_overall(verdict, {**crashes, **scores}),
        attempt.repeat,
        reasons=reasons,
        answer=answer,
        grader_failure=next(iter(crashes.values()), None),  # an evaluator's scores need not bear its name
        lower_is_better=dict.fromkeys(attempt.assertions, False),
    )
