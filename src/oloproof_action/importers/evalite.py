"""evalite's export, as `--outputPath` writes it."""

from collections.abc import Iterator
from typing import Literal

from pydantic import AliasChoices, Field

from oloproof_action.base.values import Json, as_text, dig
from oloproof_action.importers.result_file import Amount, CamelCaseModel, ResultFile, Text, Tokens
from oloproof_action.importers.rows import (
    LOAD_ERROR,
    NOT_RUN,
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    imported_case,
    lowest,
    name_from_input,
    numbered,
    system_failure,
    told_apart,
    unanswered,
    with_overall,
    worst_of,
)
from oloproof_action.records import Failure

_Status = Literal["success", "fail", "running"]


class _Score(CamelCaseModel):
    name: Text
    score: float | None = None
    metadata: Json = None


class _Trace(CamelCaseModel):
    input_tokens: Tokens = None
    output_tokens: Tokens = None


class _Result(CamelCaseModel):
    status: _Status
    input: Json = None
    expected: Json = None
    output: Json = None  # or what the task or a scorer threw
    duration: Amount = None
    scores: list[_Score] = []
    traces: list[_Trace] = []


class _Eval(CamelCaseModel):
    name: Text
    status: _Status
    results: list[_Result] = Field([], validation_alias=AliasChoices("results", "evals"))


class _Export(CamelCaseModel):
    # From 1.0 on, suites hold evals where evals held results.
    evals: list[_Eval] = Field(validation_alias=AliasChoices("evals", "suites"))


def rows(file: ResultFile) -> Iterator[Row]:
    return numbered(_rows(file))


def _rows(file: ResultFile) -> Iterator[Row]:
    for export in file.parsed(_Export):
        for each in export.evals:
            has_no_inputs = all(result.input is None for result in each.results)
            if each.status != "success" and has_no_inputs:
                file.stops.append(Failure(LOAD_ERROR, f"the data of {each.name} did not load"))
            names = [f"{each.name}: {name_from_input(result.input)}" for result in each.results]
            names = told_apart(names, [result.expected for result in each.results])
            for result, name in zip(each.results, names, strict=True):
                yield _row(result, each.name, name)


def _row(result: _Result, eval_name: str, name: str) -> Row:
    case = imported_case(name, result.input, result.expected, {"eval": eval_name})
    if result.status != "success":
        return unanswered(case, _failure(result), answer=ImportedAnswer())
    scores: dict[str, Score] = {}
    reasons: dict[str, str] = {}
    for each in result.scores:
        score = UNSCORED if each.score is None else each.score
        scores[each.name] = lowest([score, scores.get(each.name)])  # two scorers may share a name
        rationale = dig(each.metadata, "rationale")
        if isinstance(rationale, str):
            reasons[each.name] = rationale
    answer = ImportedAnswer(
        output=result.output,
        latency_ms=result.duration,
        input_tokens=sum(trace.input_tokens or 0 for trace in result.traces) or None,
        output_tokens=sum(trace.output_tokens or 0 for trace in result.traces) or None,
    )
    return Row(case, with_overall(worst_of(scores), scores), reasons=reasons, answer=answer)


def _failure(result: _Result) -> Failure:
    thrown = result.output
    if result.status == "running":
        return Failure(NOT_RUN, "evalite ended before this case did.")
    if isinstance(thrown, dict) and "message" in thrown:
        return system_failure(f"{thrown.get('name', 'Error')}: {thrown['message']}")
    return system_failure(as_text(thrown))
