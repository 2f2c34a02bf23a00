"""promptfoo's `--output` file, as JSON or JSONL."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pydantic import AliasChoices, AliasPath, Field

from oloproof_action.importers.result_file import Amount, CamelCaseModel, ResultFile, Text, Tokens
from oloproof_action.importers.rows import (
    OVERALL,
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    failure_from,
    imported_case,
    name_from_input,
    system_failure,
    with_overall,
)
from oloproof_action.records import Failure
from oloproof_action.values import Json, digest

MARKS = ({"results", "config"}, {"results", "evalId"}, {"testCase", "success"}, {"vars", "success"})

_ERRORED = 2  # a `failureReason`; 1 is a failed assertion
_PROMPT_FILE = re.compile(r"(\S+\.\w+): ")


class _Assertion(CamelCaseModel):
    type: Text = ""
    value: Json = None
    metric: Text = ""


class _Check(CamelCaseModel):
    """What one assertion found."""

    passed: bool = Field(False, alias="pass")
    reason: Text = ""
    assertion: _Assertion = _Assertion()
    grader_error: bool = Field(False, validation_alias=AliasPath("metadata", "graderError"))


class _Grading(CamelCaseModel):
    reason: Text = ""
    component_results: list[_Check] = []


class _Test(CamelCaseModel):
    description: Text = ""
    vars: dict[str, Json] = {}
    assertions: list[dict[str, Json]] | None = Field(None, alias="assert")  # whole, since they name tests
    metadata: Json = None


class _Provider(CamelCaseModel):
    id: Text = ""
    label: Text = ""


class _Prompt(CamelCaseModel):
    raw: Json = None
    label: Text = ""


class _Usage(CamelCaseModel):
    prompt: Tokens = None
    completion: Tokens = None


class _Response(CamelCaseModel):
    output: Json = None
    token_usage: _Usage = _Usage()


class _Result(CamelCaseModel):
    """One test, as one provider answered it under one prompt."""

    success: bool
    test_idx: int = 0
    prompt_idx: int = 0
    test_case: _Test = _Test()
    vars: dict[str, Json] = {}
    provider: _Provider = _Provider()
    prompt: _Prompt = _Prompt()
    response: _Response = _Response()
    error: Text = ""
    failure_reason: int = 0
    grading_result: _Grading | None = None
    named_scores: dict[str, Amount] = {}
    latency_ms: Amount = None
    cost: Amount = None

    @property
    def input(self) -> dict[str, Json]:
        variables = self.test_case.vars or self.vars
        return {name: value for name, value in variables.items() if not name.startswith("__")}


class _Output(CamelCaseModel):
    results: list[_Result] = Field(validation_alias=AliasChoices(AliasPath("results", "results"), "results"))


def rows(file: ResultFile) -> Iterator[Row]:
    """Each provider and prompt has its own cases and its own verdict, and a test's cases form one group."""
    results = sorted(_results(file), key=lambda result: (result.test_idx, result.prompt_idx))
    variants = _variants(results)
    other_columns = dict.fromkeys(f"{OVERALL}[{variant}]" for variant in variants)
    repeats: Counter[str] = Counter()
    for result, name, variant in zip(results, _names(results), variants, strict=True):
        row = _row(result, name)
        if variant:
            metadata = {**row.case.metadata, "variant": variant}
            group = row.case.group_id or name
            case = replace(row.case, id=f"{name} [{variant}]", group_id=group, metadata=metadata)
            scores = {**row.scores, **other_columns, f"{OVERALL}[{variant}]": row.scores[OVERALL]}
            row = row._replace(case=case, scores=scores)
        repeats[row.case.id] += 1
        yield row._replace(repeat=str(repeats[row.case.id]))


def _results(file: ResultFile) -> list[_Result]:
    """JSONL has a result on each line, and JSON has them all under `results`."""
    if all(isinstance(record, dict) and "success" in record for _, record in file.records):
        return file.parsed(_Result)
    return [result for output in file.parsed(_Output) for result in output.results]


def _row(result: _Result, name: str) -> Row:
    case = imported_case(name, result.input, _expected(result.test_case), result.test_case.metadata)
    usage = result.response.token_usage
    answer = ImportedAnswer(
        result.response.output, result.latency_ms, usage.prompt, usage.completion, result.cost or None
    )
    if failure := _system_failure(result):
        return Row(case, {OVERALL: failure}, failure=failure, answer=answer)
    return Row(case, _scores(result), reasons=_reasons(result), answer=answer)


def _expected(test: _Test) -> Json:
    for assertion in test.assertions or ():
        if assertion.get("type") == "equals":
            return assertion.get("value")
    return None


def _system_failure(result: _Result) -> Failure | None:
    # `error` also holds the reason for an ordinary failure.
    if result.failure_reason == _ERRORED or (result.error and not result.grading_result):
        return system_failure(result.error or "error")
    return None


def _failed_checks(result: _Result) -> list[_Check]:
    grading = result.grading_result or _Grading()
    return [check for check in grading.component_results if not check.passed]


def _scores(result: _Result) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    for metric, score in result.named_scores.items():
        scores[metric] = UNSCORED if score is None else score
    failed = _failed_checks(result)
    broken = [check for check in failed if check.grader_error]
    for check in broken:
        if check.assertion.metric in scores:
            scores[check.assertion.metric] = failure_from(check.reason)
    if broken and broken == failed and not result.success:
        return with_overall(failure_from(broken[0].reason), scores)
    return with_overall(result.success, scores)


def _reasons(result: _Result) -> dict[str, str]:
    reasons = {check.assertion.metric: check.reason for check in _failed_checks(result)}
    if result.grading_result:
        reasons[OVERALL] = result.grading_result.reason
    return reasons


def _names(results: list[_Result]) -> list[str]:
    """Each test's description, or its variables. Tests that share one are told apart by their content."""
    names = [result.test_case.description or name_from_input(result.input) for result in results]
    names = _told_apart(names, [result.input for result in results])
    return _told_apart(names, [result.test_case.assertions for result in results])


def _told_apart(names: list[str], contents: list[Json]) -> list[str]:
    """Add a hash of the content to each name that stands for several contents."""
    marked = [(name, digest(content)[:8]) for name, content in zip(names, contents, strict=True)]
    contents_per_name = Counter(name for name, _ in set(marked))
    return [name if contents_per_name[name] == 1 else f"{name} #{mark}" for name, mark in marked]


def _variants(results: list[_Result]) -> list[str]:
    """What tells each result's column from the others; nothing, if there is one provider and one prompt."""
    places = [(result.provider.label or result.provider.id, result.prompt_idx) for result in results]
    prompts_by_provider: dict[str, dict[int, str]] = defaultdict(dict)
    for (provider, index), result in zip(places, results, strict=True):
        prompts_by_provider[provider].setdefault(index, _prompt_name(result.prompt))
    variants = {}
    for provider, prompts in prompts_by_provider.items():
        uses = Counter(prompts.values())
        for number, (index, name) in enumerate(sorted(prompts.items()), 1):
            parts = []
            if len(prompts_by_provider) > 1:
                parts.append(provider)
            if len(prompts) > 1:
                parts.append(name if name and uses[name] == 1 else f"prompt {number}")
            variants[provider, index] = ", ".join(parts)
    return [variants[place] for place in places]


def _prompt_name(prompt: _Prompt) -> str:
    """Its label or file. Without either the label is the prompt's text, which the change may have edited."""
    if file := _PROMPT_FILE.match(prompt.label):
        return file[1]
    if "{{" in prompt.label or prompt.label == prompt.raw:
        return ""
    return prompt.label
