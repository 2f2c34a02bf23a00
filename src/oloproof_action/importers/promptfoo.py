"""promptfoo's `--output` file, as JSON or JSONL."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from pydantic import AliasChoices, AliasPath, Field

from oloproof_action.base.values import Json
from oloproof_action.failures.origins import origin_of_status
from oloproof_action.importers.result_file import Amount, CamelCaseModel, ResultFile, Text, Tokens
from oloproof_action.importers.rows import (
    OVERALL,
    SUSPECTED_GRADER_ERROR,
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    failure_from,
    imported_case,
    name_from_input,
    numbered,
    system_failure,
    told_apart,
    unanswered,
    with_overall,
)
from oloproof_action.records import Failure

_ERRORED = 2  # a `failureReason`; 1 is a failed assertion
# How an assertion's reason starts if its grader broke. Only recent versions also flag that.
_CODE_BROKE = re.compile(
    r"(Custom function threw error|(Python|Ruby) code execution failed):(?!.*AssertionError)"
)
_MODEL_BROKE = re.compile(
    r"((Moderation )?API (call |response )?error|Webhook error|Error (parsing|calling) [\w ]+):"
    r"|Could not (extract JSON|perform remote grading)|Unknown error fetching|Invalid select-best verdict"
    r"|(llm-rubric|Model grader) produced (a )?malformed response|Factuality checker output did not match"
    r"|(No output|No embedding|Embedding not found)$"
)
_PROMPT_FILE = re.compile(r"(\S+\.\w+): ")


class _Assertion(CamelCaseModel):
    type: Text = ""
    value: Json = None
    metric: Text = ""


class _Check(CamelCaseModel):
    """What one assertion found."""

    passed: bool = Field(False, alias="pass")
    score: Amount = None
    reason: Text = ""
    assertion: _Assertion = _Assertion()
    grader_error: bool = Field(False, validation_alias=AliasPath("metadata", "graderError"))
    component_results: list["_Check"] = []  # of a set of assertions

    @property
    def failure(self) -> Failure | None:
        """Why its grader gave no verdict, if it gave none."""
        if _CODE_BROKE.match(self.reason):
            return replace(failure_from(self.reason), permanent=True)
        if self.grader_error:
            return failure_from(self.reason)
        of_a_part = None if self.passed else _first_failure(self.component_results)
        if of_a_part is None and _MODEL_BROKE.match(self.reason):  # a judge's rationale could begin so too
            return Failure(SUSPECTED_GRADER_ERROR, self.reason)
        return of_a_part


class _Grading(CamelCaseModel):
    reason: Text = ""
    component_results: list[_Check] = []  # each set of assertions is followed by its parts
    named_score_weights: Json = None  # there since a metric's score is a mean


class _Test(CamelCaseModel):
    description: Text = ""
    vars: dict[str, Json] = {}
    assertions: list[dict[str, Json]] | None = Field(None, alias="assert")  # whole, since they name tests
    metadata: Json = None
    threshold: Json = None  # with one, the sum of the assertions' scores decides
    options: Json = None
    assert_scoring_function: Json = None

    @property
    def expected(self) -> Json:
        for assertion in self.assertions or ():
            if assertion.get("type") == "equals":
                return assertion.get("value")
        return None

    @property
    def grader(self) -> Json:
        if not self.assertions:  # the earliest versions do not write them
            return None
        return [self.assertions, self.threshold, self.options, self.assert_scoring_function]


class _Provider(CamelCaseModel):
    id: Text = ""
    label: Text = ""


class _Prompt(CamelCaseModel):
    raw: Json = None
    label: Text = Field("", validation_alias=AliasChoices("label", "display"))


class _Usage(CamelCaseModel):
    prompt: Tokens = None
    completion: Tokens = None


class _Response(CamelCaseModel):
    output: Json = None
    token_usage: _Usage = _Usage()
    status: int | None = Field(None, validation_alias=AliasPath("metadata", "http", "status"))


class _Result(CamelCaseModel):
    """One test, as one provider answered it under one prompt."""

    success: bool
    test_idx: int = 0
    prompt_idx: int | None = None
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
    return numbered(_rows(file))


def _rows(file: ResultFile) -> Iterator[Row]:
    """Yield a case and a verdict for each provider and prompt. A test's cases form one group."""
    results = sorted(_results(file), key=lambda result: (result.test_idx, result.prompt_idx or 0))
    variants = _variants(results)
    other_columns = dict.fromkeys(f"{OVERALL}[{variant}]" for variant in variants)
    for result, name, variant in zip(results, _names(results), variants, strict=True):
        row = _row(result, name)
        if variant:
            metadata = {**row.case.metadata, "variant": variant}
            group = row.case.group_id or name
            case = replace(row.case, id=f"{name} [{variant}]", group_id=group, metadata=metadata)
            own_column = {f"{OVERALL}[{variant}]": row.scores[OVERALL]}
            scores = {**row.scores, **other_columns, **own_column}
            row = replace(row, case=case, scores=scores)
        yield row


def _results(file: ResultFile) -> list[_Result]:
    """Return the results. JSONL has one on each line, and JSON has all under `results`."""
    is_jsonl = all(isinstance(record, dict) and "success" in record for _, record in file.records)
    if is_jsonl:
        return file.parsed(_Result)
    return [result for output in file.parsed(_Output) for result in output.results]


def _row(result: _Result, name: str) -> Row:
    test = result.test_case
    case = imported_case(name, result.input, test.expected, test.metadata)
    usage = result.response.token_usage
    answer = ImportedAnswer(
        result.response.output, result.latency_ms, usage.prompt, usage.completion, result.cost or None
    )
    if failure := _system_failure(result):
        return replace(unanswered(case, failure, answer=answer), grader=test.grader)
    grading = result.grading_result or _Grading()
    checks = grading.component_results
    scores = {metric: _metric_score(metric, score, grading) for metric, score in result.named_scores.items()}
    reasons = {check.assertion.metric: check.reason for check in checks if not check.passed}
    return Row(
        case,
        with_overall(_verdict(result, checks), scores),
        reasons=reasons | {OVERALL: grading.reason},
        answer=answer,
        grader=test.grader,
        lower_is_better=dict.fromkeys(scores, False),  # an assertion that passes scores 1
    )


def _system_failure(result: _Result) -> Failure | None:
    # `error` also holds the reason for an ordinary failure.
    if result.failure_reason == _ERRORED or (result.error and not result.grading_result):
        failure = system_failure(result.error or "error")
        if result.response.status:
            return replace(failure, origin=origin_of_status(result.response.status))
        return failure
    return None


def _first_failure(checks: list[_Check]) -> Failure | None:
    return next((check.failure for check in checks if check.failure), None)


def _verdict(result: _Result, checks: list[_Check]) -> Score:
    """Return the test's own verdict, unless it rests on a grader that broke."""
    broken = [check for check in checks if check.failure]
    if not broken:
        return result.success
    # Earlier versions turn a broken grader into a pass under `not-`.
    if result.success and not any(check.passed for check in broken):
        return result.success
    in_sets = [part for check in checks for part in check.component_results]
    wrong = [check for check in checks if not (check.passed or check.failure or check in in_sets)]
    if wrong and result.test_case.threshold is None:
        return result.success
    return _first_failure(broken)


def _metric_score(metric: str, score: float | None, grading: _Grading) -> Score:
    """Return the mean of the metric's assertions. Earlier versions wrote their sum."""
    own = [check for check in grading.component_results if check.assertion.metric == metric]
    # A set, or an assertion whose metric is a template, does not show which metric is its own.
    failure = _first_failure(own or grading.component_results)
    if failure:
        return failure
    if score is None:
        return UNSCORED
    total = sum(check.score or 0 for check in own)
    if own and grading.named_score_weights is None and math.isclose(score, total):
        return score / len(own)
    return score


def _names(results: list[_Result]) -> list[str]:
    """Return each test's description, or its variables. Their content tells namesakes apart."""
    names = [result.test_case.description or name_from_input(result.input) for result in results]
    names = told_apart(names, [result.input for result in results])
    return told_apart(names, [result.test_case.assertions for result in results])


def _variants(results: list[_Result]) -> list[str]:
    """Return what tells each result's column from the others, which is nothing if there is only one."""
    columns = []
    labels: dict[str, int] = {}  # earlier versions give a prompt's label, but no index
    prompts_by_provider: dict[str, dict[int, str]] = defaultdict(dict)
    for result in results:
        provider = result.provider.label or result.provider.id
        index = labels.setdefault(result.prompt.label, len(labels))
        if result.prompt_idx is not None:
            index = result.prompt_idx
        columns.append((provider, index))
        prompts_by_provider[provider].setdefault(index, _prompt_name(result.prompt))
    variants = {}
    for provider, prompts in prompts_by_provider.items():
        uses = Counter(prompts.values())
        for number, (index, name) in enumerate(sorted(prompts.items()), 1):
            parts = []
            if len(prompts_by_provider) > 1:
                parts.append(provider)
            if len(prompts) > 1:
                is_named_apart = name and uses[name] == 1
                parts.append(name if is_named_apart else f"prompt {number}")
            variants[provider, index] = ", ".join(parts)
    return [variants[column] for column in columns]


def _prompt_name(prompt: _Prompt) -> str:
    """Return a prompt's label or file. Without either, the label is its text, which a change may edit."""
    if file := _PROMPT_FILE.match(prompt.label):
        return file[1]
    if "{{" in prompt.label or prompt.label == prompt.raw:
        return ""
    return prompt.label
