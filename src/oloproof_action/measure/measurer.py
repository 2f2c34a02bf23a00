"""Every execution under every criterion: which cases are eligible, and what each answer scores."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any, Self

from oloproof_action.errors import ConfigError
from oloproof_action.measure.check import INELIGIBLE, Answer, Check, Grade, Unusable
from oloproof_action.observe.resources import Resources
from oloproof_action.records import UNATTEMPTED, Criterion, Execution, Failure, Judgment, Spending
from oloproof_action.suite.evaluators import AsksModel, ReadsField
from oloproof_action.suite.formats.documents import nearest, read_config
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite
from oloproof_action.values import ABSENT, Json, dig

# By name, so that a suite imports only the checks that it uses.
CHECKS = {
    "exact_match": "evaluators.matching.ExactMatchCheck",
    "contains": "evaluators.matching.ContainsCheck",
    "regex": "evaluators.matching.RegexCheck",
    "json_schema": "evaluators.matching.SchemaCheck",
    "facts": "evaluators.facts.FactsCheck",
    "python": "evaluators.function.FunctionCheck",
    "semantic_match": "evaluators.similarity.SimilarityCheck",
    "rubric_judge": "judge.rubric_judge.Judge",
    **dict.fromkeys(("hit_rate", "recall", "mrr", "ndcg"), "evaluators.retrieval.RankingCheck"),
    "citation_validity": "evaluators.retrieval.CitationCheck",
    "agent_tool_called": "evaluators.agents.ToolCalledCheck",
    "agent_tool_sequence": "evaluators.agents.ToolSequenceCheck",
    "agent_max_steps": "evaluators.agents.MaxStepsCheck",
}


def criteria(suite: Suite) -> tuple[Criterion, ...]:
    """The criteria, each judge with its validation. Raises ConfigError for what could not be graded."""
    found = checks(suite)
    for check in found:
        _expectations(check)
    return tuple(check.criterion() for check in found)


def checks(suite: Suite) -> list[Check[Any]]:
    found: list[Check[Any]] = []
    for index, spec in enumerate(suite.config.evaluators):
        module, name = CHECKS[spec.type].rsplit(".", 1)
        try:
            found.append(getattr(import_module(f"{__package__}.{module}"), name)(spec, suite))
            _check_requirements(found)
        except Unusable as error:
            document = read_config(suite.tree.read(suite.path) or b"", suite.path)
            raise document.error(("evaluators", index, error.key), str(error)) from None
    return found


def _check_requirements(found: Sequence[Check[Any]]) -> None:
    *earlier, last = found
    spec, names = last.spec, [check.spec.criterion for check in earlier if check.spec.declared().pass_fail]
    for name in spec.requires:
        if name not in names:
            fix = nearest(name, names) or " List that evaluator first."
            raise Unusable(f"'{name}' is not a pass/fail criterion above this one.{fix}", "requires")
    key = "requires" if spec.requires else "on_execution_error" if spec.on_execution_error == "fail" else ""
    for rule in last.suite.policy.rules:
        if key and rule.metric == spec.criterion and rule.lower_is_better:
            cause = f"{key} gives failures the lowest score, which rule '{rule.id}' counts as the best"
            raise Unusable(f"{cause}. Remove {key}, or turn the score round.", key)


def _expectations(check: Check[Any]) -> dict[str, Json]:
    expectations = {}
    for case in check.suite.cases:
        try:
            expectations[case.id] = check.expect(case)
        except Unusable as error:
            message = f"in case '{case.id}', {check.spec.criterion} {error}"
            raise ConfigError(message, case.file, case.line) from None
    return expectations


class Measurer:
    def __init__(self, suite: Suite, resources: Resources, policy: Policy) -> None:
        self._resources, self._policy = resources, policy
        self._cases = {case.id: case for case in suite.cases}
        self._checks = [(check, _expectations(check)) for check in checks(suite)]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for check, _ in self._checks:
                check.open(self._resources, stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def measure(self, executions: Sequence[Execution]) -> list[Judgment]:
        grades: dict[str, list[Grade]] = {}
        for check, expectations in self._checks:
            required = {name: grades[name] for name in check.spec.requires}
            grades[check.spec.criterion] = self._grade(check, expectations, executions, required)
        return [
            Judgment(execution.side, execution.case_id, execution.repeat, name, *grade, execution.purpose)
            for name, column in grades.items()
            for execution, grade in zip(executions, column, strict=True)
        ]

    def _grade(
        self,
        check: Check[Any],
        expectations: dict[str, Json],
        executions: Sequence[Execution],
        required: dict[str, list[Grade]],
    ) -> list[Grade]:
        spec = check.spec
        field = spec.field if isinstance(spec, ReadsField) else None
        lowest = spec.declared().range[0]
        no_field = self._no_field(check, field)
        early: list[Grade | None] = []  # None where only the check itself can tell
        answers = []
        for index, execution in enumerate(executions):
            expected, failure, grade = expectations[execution.case_id], execution.failure, None
            if expected is ABSENT:
                grade = INELIGIBLE
            elif failure and spec.on_execution_error == "fail" and failure.kind != UNATTEMPTED:
                grade = Grade(lowest, None, f"the system gave no answer ({failure.kind})")
            elif failure:
                grade = Grade(None, failure)
            elif required and (unmet := _unmet(required, index, lowest)):
                grade = unmet
            elif (value := dig(execution.output, field)) is ABSENT:
                grade = no_field
            else:
                answers.append(Answer(self._cases[execution.case_id], expected, value))
            early.append(grade)
        # A model is never sent a secret.
        graded = iter(
            check.grade_all(answers) if isinstance(spec, AsksModel) else self._as_given(check, answers)
        )
        return [grade or next(graded) for grade in early]

    def _no_field(self, check: Check[Any], field: str | None) -> Grade:
        """The worst score. Where rules disagree on which that is, missing is the worst for each."""
        why, name = f"the answer has no {field}", check.spec.criterion
        if self._policy.lower_is_better(name):
            return Grade(check.spec.declared().range[1], None, why)
        if any(rule.metric == name and rule.lower_is_better for rule in self._policy.rules):
            return Grade(None, Failure("no such field", why, permanent=True))
        return Grade(check.spec.declared().range[0], None, why)

    def _as_given(self, check: Check[Any], answers: list[Answer]) -> list[Grade]:
        """Grades answers with their secrets put back. A reason might quote part of one, so it is withheld."""
        values = [self._resources.restore(answer.value) for answer in answers]
        secret = [value != answer.value for answer, value in zip(answers, values, strict=True)]
        if not any(secret):
            return check.grade_all(answers)
        grades = check.grade_all([a._replace(value=value) for a, value in zip(answers, values, strict=True)])
        return [_withheld(grade) if holds else grade for grade, holds in zip(grades, secret, strict=True)]

    @property
    def spending(self) -> Spending:
        return Spending.total([check.spending() for check, _ in self._checks])


def _withheld(grade: Grade) -> Grade:
    why = "the answer holds the value of a secret"
    return Grade(grade.score, grade.failure and Failure(grade.failure.kind, why), grade.reason and why)


def _unmet(required: dict[str, list[Grade]], index: int, lowest: float) -> Grade | None:
    """A failed requirement fails its dependant. Short of that, a missing one leaves it missing."""
    grades = {name: column[index] for name, column in required.items()}
    if failing := [name for name, grade in grades.items() if grade.score == 0]:
        return Grade(lowest, None, f"requires {failing[0]}, which failed")
    return next((grade for grade in grades.values() if grade.failure), None)
