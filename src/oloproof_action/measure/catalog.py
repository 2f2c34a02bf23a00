"""Every type of evaluator, and the making of a suite's evaluators from its config."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from oloproof_action.base.values import ABSENT, Json
from oloproof_action.errors import ConfigError
from oloproof_action.measure.evaluator import CannotGrade, Evaluator
from oloproof_action.measure.evaluators import (
    agents,
    facts,
    function,
    matching,
    patterns,
    retrieval,
    similarity,
)
from oloproof_action.measure.judge import pairwise_judge, rubric_judge
from oloproof_action.records import Criterion
from oloproof_action.suite import evaluators as specs
from oloproof_action.suite.formats.documents import nearest, read_config
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite

EVALUATORS: dict[type[specs.EvaluatorSpec], type[Evaluator[Any]]] = {
    specs.ExactMatchSpec: matching.ExactMatch,
    specs.ContainsSpec: matching.Contains,
    specs.RegexSpec: patterns.Regex,
    specs.JsonSchemaSpec: patterns.JsonSchema,
    specs.FactsSpec: facts.Facts,
    specs.PythonSpec: function.Python,
    specs.SemanticMatchSpec: similarity.SemanticMatch,
    specs.RubricJudgeSpec: rubric_judge.RubricJudge,
    specs.PairwiseJudgeSpec: pairwise_judge.PairwiseJudge,
    specs.RetrievalSpec: retrieval.Retrieval,
    specs.CitationValiditySpec: retrieval.CitationValidity,
    specs.ToolCalledSpec: agents.ToolCalled,
    specs.ToolSequenceSpec: agents.ToolSequence,
    specs.MaxStepsSpec: agents.MaxSteps,
}


def build_evaluators(suite: Suite) -> list[Evaluator[Any]]:
    """The suite's evaluators, in its order. Raises ConfigError for one that could not grade."""
    evaluators = []
    for position, spec in enumerate(suite.config.evaluators):
        try:
            evaluators.append(EVALUATORS[type(spec)](spec, suite))
            _check_requires(spec, earlier=suite.config.evaluators[:position])
            _check_lowest_is_worst(spec, suite.policy)
        except CannotGrade as error:
            document = read_config(suite.tree.read(suite.path) or b"", suite.path)
            raise document.error(("evaluators", position, error.key), str(error)) from None
    return evaluators


def criteria(suite: Suite) -> tuple[Criterion, ...]:
    """The suite's criteria, each judge with its validation. Raises ConfigError for what cannot be graded."""
    evaluators = build_evaluators(suite)
    for evaluator in evaluators:
        expectations(evaluator)  # so that a slip in a case is found before any call
    return tuple(_with_fields(evaluator) for evaluator in evaluators)


def _with_fields(evaluator: Evaluator[Any]) -> Criterion:
    """The evaluator's criterion with the fields that it reads, which reports show in place of the whole."""
    criterion, spec = evaluator.criterion(), evaluator.spec
    if isinstance(spec, specs.ReadsField):
        criterion = replace(criterion, field=spec.field)
    if isinstance(spec, specs.Compares):
        path = spec.field if spec.expected_field is None else spec.expected_field
        criterion = replace(criterion, expected_field=path)
    return criterion


def notices(suite: Suite) -> list[str]:
    """What the suite's evaluators have to say about their own limits."""
    return [notice for evaluator in build_evaluators(suite) for notice in evaluator.notices()]


def eligible_cases(suite: Suite) -> dict[str, set[str]]:
    """For each criterion, the ids of the cases that it applies to."""
    eligible = {}
    for evaluator in build_evaluators(suite):
        by_case = expectations(evaluator).items()
        eligible[evaluator.spec.criterion] = {case for case, expected in by_case if expected is not ABSENT}
    return eligible


def expectations(evaluator: Evaluator[Any]) -> dict[str, Json]:
    """What the evaluator expects of each case, by the case's id."""
    by_case = {}
    for case in evaluator.suite.cases:
        try:
            by_case[case.id] = evaluator.expect(case)
        except CannotGrade as error:
            message = f"in case '{case.id}', {evaluator.spec.criterion} {error}"
            raise ConfigError(message, case.file, case.line) from None
    return by_case


def _check_requires(spec: specs.EvaluatorSpec, earlier: Sequence[specs.EvaluatorSpec]) -> None:
    pass_fail = [other.criterion for other in earlier if other.declared().pass_fail]
    for name in spec.requires:
        if name not in pass_fail:
            fix = nearest(name, pass_fail) or " List that evaluator first."
            raise CannotGrade(f"'{name}' is not a pass/fail criterion above this one.{fix}", "requires")


def _check_lowest_is_worst(spec: specs.EvaluatorSpec, policy: Policy) -> None:
    """Refuse the keys that give a failure the lowest score, where a rule would reward that."""
    if spec.requires:
        key = "requires"
    elif spec.on_execution_error == "fail":
        key = "on_execution_error"
    else:
        return
    for rule in policy.rules:
        if rule.metric == spec.criterion and rule.lower_is_better:
            cause = f"{key} gives failures the lowest score, which rule '{rule.id}' counts as the best"
            raise CannotGrade(f"{cause}. Remove {key}, or turn the score round.", key)
