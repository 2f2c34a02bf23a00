"""Every type of evaluator, and the making of a suite's evaluators from its config.

To add a type:

1. Declare its keys in suite/evaluators.py, as a subclass of `EvaluatorSpec` with a `type`.
2. Write its class under evaluators/, with `grade(answer)`. `ExactMatch` is a short example.
3. Add a line to `EVALUATORS`, and run `python schemas/generate.py`.
"""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from msgspec.structs import replace

from oloproof_action.base.text import nearest
from oloproof_action.base.values import ABSENT, Json
from oloproof_action.errors import ConfigError
from oloproof_action.measure.evaluator import CannotGrade, Evaluator
from oloproof_action.records import Criterion
from oloproof_action.suite import evaluators as specs
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite

# Classes go by name, so that a run loads only the evaluators that its suite has, and their libraries.
EVALUATORS = {
    specs.ExactMatchSpec: "evaluators.exact_match:ExactMatch",
    specs.ContainsSpec: "evaluators.contains:Contains",
    specs.RegexSpec: "evaluators.patterns:Regex",
    specs.JsonSchemaSpec: "evaluators.schemas:JsonSchema",
    specs.FactsSpec: "evaluators.facts:Facts",
    specs.PythonSpec: "evaluators.function:Python",
    specs.SemanticMatchSpec: "evaluators.similarity:SemanticMatch",
    specs.RubricJudgeSpec: "judge.rubric_judge:RubricJudge",
    specs.PairwiseJudgeSpec: "judge.pairwise_judge:PairwiseJudge",
    specs.RetrievalSpec: "evaluators.retrieval:Retrieval",
    specs.CitationValiditySpec: "evaluators.retrieval:CitationValidity",
    specs.ToolCalledSpec: "evaluators.agents:ToolCalled",
    specs.ToolSequenceSpec: "evaluators.agents:ToolSequence",
    specs.MaxStepsSpec: "evaluators.agents:MaxSteps",
}


def evaluator_class(spec: type[specs.EvaluatorSpec]) -> Any:
    return resolve_name(f"{__package__}.{EVALUATORS[spec]}")


def build_evaluators(suite: Suite) -> list[Evaluator[Any]]:
    """Return the suite's evaluators, in its order. Raises ConfigError for one that could not grade."""
    evaluators = []
    for position, spec in enumerate(suite.config.evaluators):
        try:
            evaluators.append(evaluator_class(type(spec))(spec, suite))
            _check_requires(spec, earlier=suite.config.evaluators[:position])
            _check_lowest_is_worst(spec, suite.policy)
        except CannotGrade as error:
            document = read_config(suite.tree.read(suite.path) or b"", suite.path)
            raise document.error(("evaluators", position, error.key), str(error)) from None
    return evaluators


def criteria(suite: Suite) -> tuple[Criterion, ...]:
    """Return the suite's criteria, each judge's with its validation. Raises ConfigError."""
    found = []
    for evaluator in build_evaluators(suite):
        expectations(evaluator)  # so that a slip in a case is found before any call
        # Reports show these fields in place of the whole answer and expectation.
        criterion = replace(
            evaluator.criterion(), field=evaluator.field, expected_field=evaluator.expected_field
        )
        found.append(criterion)
    return tuple(found)


def notices(suite: Suite) -> list[str]:
    """Return what the suite's evaluators have to say about their own limits."""
    return [notice for evaluator in build_evaluators(suite) for notice in evaluator.notices()]


def eligible_cases(suite: Suite) -> dict[str, set[str]]:
    """Return, for each criterion, the ids of the cases that it applies to."""
    eligible = {}
    for evaluator in build_evaluators(suite):
        by_case = expectations(evaluator).items()
        eligible[evaluator.spec.criterion] = {case for case, expected in by_case if expected is not ABSENT}
    return eligible


def expectations(evaluator: Evaluator[Any]) -> dict[str, Json]:
    """Return what the evaluator expects of each case, by the case's id."""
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
