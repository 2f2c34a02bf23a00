"""Grades every execution under every criterion."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from typing import TYPE_CHECKING, Any, Self, cast

from msgspec.structs import replace

from oloproof_action.base.values import ABSENT, Json, as_text
from oloproof_action.measure.catalog import build_evaluators, expectations
from oloproof_action.measure.evaluator import INAPPLICABLE, Answer, CannotGrade, Evaluator, Grade
from oloproof_action.providers.thoughts import without_possible_thoughts
from oloproof_action.records import (
    UNATTEMPTED,
    Case,
    Execution,
    Failure,
    Judgment,
    Side,
    Spending,
    paired,
)
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import EvaluatorSpec, PairwiseJudgeSpec, RegexSpec
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite

if TYPE_CHECKING:
    from oloproof_action.measure.judge.pairwise_judge import PairwiseJudge

_Call = tuple[Side, str, int]  # within one draw: the side, the case's id and the repeat

_IN_A_POSSIBLE_THOUGHT = Grade(
    failure=Failure(
        "found only in a possible thought",
        "it passes only by words in a block that may be the model's reasoning. If that block is the answer, "
        "set `system.drop_reasoning: false`. If it is reasoning, have the answer begin with it, as <think>.",
        permanent=True,
    )
)


class Measurer:
    """A suite's evaluators, which are open inside a `with` block."""

    def __init__(self, suite: Suite, resources: Resources, policy: Policy) -> None:
        self._resources = resources
        self._policy = policy
        self._cases = {case.id: case for case in suite.cases}
        self._evaluators = build_evaluators(suite)
        # A duel never shows a break, so only a rule over the suite needs it judged again in each repeat.
        specs = [each.spec for each in self._evaluators]
        duels = {spec.criterion for spec in specs if isinstance(spec, PairwiseJudgeSpec)}
        duels -= {rule.metric for rule in policy.rules if rule.over == "suite"}
        self._graded_anew = _read_by(policy, suite) - duels
        self._expectations = {each.spec.criterion: expectations(each) for each in self._evaluators}

    def expecting(self, earlier: Mapping[str, Case]) -> "Measurer":
        """Return a measurer with the same open evaluators, which grades these cases as they were."""
        other = copy(self)
        other._cases = {}
        for case_id, case in earlier.items():
            other._cases[case_id] = replace(
                self._cases[case_id], expected=case.expected, untyped=case.untyped
            )
        other._expectations = {}
        for evaluator in self._evaluators:
            expected = {case.id: _expectation_if_usable(evaluator, case) for case in other._cases.values()}
            other._expectations[evaluator.spec.criterion] = expected
        return other

    def without_calls(self) -> Self:
        """Leave missing whatever is neither stored nor free to grade. Call this before opening it."""
        for evaluator in self._evaluators:
            evaluator.may_call = False
        return self

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for evaluator in self._evaluators:
                evaluator.open(self._resources, stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    @property
    def spending(self) -> Spending:
        return Spending.total([evaluator.spending() for evaluator in self._evaluators])

    def paths_read(self, spec: EvaluatorSpec) -> set[str]:
        """Return what an evaluator's code has been seen to open or to list."""
        return self._evaluator(spec).paths_read

    def score_again(self, spec: EvaluatorSpec, execution: Execution, draw: int) -> float | None:
        """Return one evaluator's score for an answer, in the draw of this number."""
        evaluator = self._evaluator(spec)
        entry = self._screen(evaluator, execution, required={})
        if isinstance(entry, Answer):
            return evaluator.grade_all([entry._replace(draw=draw)])[0].score
        return entry.score

    def _evaluator(self, spec: EvaluatorSpec) -> Evaluator[Any]:
        return next(each for each in self._evaluators if each.spec.criterion == spec.criterion)

    def measure(self, executions: Sequence[Execution]) -> list[Judgment]:
        """Return one judgment for each execution, under each criterion that grades an answer alone."""
        grades: dict[str, list[Grade]] = {}
        judgments = []
        for evaluator in self._evaluators:
            if not isinstance(evaluator.spec, PairwiseJudgeSpec):
                criterion = evaluator.spec.criterion
                grades[criterion] = self._grade(evaluator, executions, earlier=grades)
                judgments += _judgments(executions, criterion, grades[criterion])
        return judgments

    def compare(self, executions: Sequence[Execution], graded: Sequence[Judgment]) -> list[Judgment]:
        """Return one judgment for each execution, under each pairwise judge. `graded` has the others'."""
        judgments = []
        for judge in self._evaluators:
            if isinstance(judge.spec, PairwiseJudgeSpec):
                judgments += self._compare(cast("PairwiseJudge", judge), executions, graded)
        return judgments

    def _compare(
        self, judge: "PairwiseJudge", executions: Sequence[Execution], graded: Sequence[Judgment]
    ) -> list[Judgment]:
        spec = judge.spec
        required: dict[_Call, dict[str, Grade]] = defaultdict(dict)
        for judgment in graded:
            if judgment.criterion in spec.requires:
                grade = Grade(judgment.score, judgment.failure)
                required[_call(judgment)][judgment.criterion] = grade
        entries = {}
        for execution in executions:
            call = _call(execution)
            entries[call] = self._screen(judge, execution, required[call])
        pairs = [(_call(base), _call(head)) for base, head in paired(executions)]
        outcomes = judge.grade_pairs([(entries[base], entries[head]) for base, head in pairs])
        grades = dict.fromkeys(entries, INAPPLICABLE)  # as it stays without a base
        for (base, head), outcome in zip(pairs, outcomes, strict=True):
            grades[base], grades[head] = outcome
        return _judgments(executions, spec.criterion, [grades[_call(each)] for each in executions])

    def _grade(
        self, evaluator: Evaluator[Any], executions: Sequence[Execution], earlier: Mapping[str, list[Grade]]
    ) -> list[Grade]:
        """Return a grade for each execution. The evaluator sees only the executions that have an answer."""
        entries = []
        for position, execution in enumerate(executions):
            required = {name: earlier[name][position] for name in evaluator.spec.requires}
            entries.append(self._screen(evaluator, execution, required))
        answers = [entry for entry in entries if isinstance(entry, Answer)]
        graded = iter(evaluator.grade_all(answers))
        grades = []
        for execution, entry in zip(executions, entries, strict=True):
            if isinstance(entry, Answer):
                entry = _checked(next(graded), evaluator, entry, execution)
            grades.append(entry)
        return grades

    def _screen(
        self, evaluator: Evaluator[Any], execution: Execution, required: Mapping[str, Grade]
    ) -> Answer | Grade:
        """Return the answer to grade or, where there is none, the grade that follows from that."""
        spec = evaluator.spec
        expected = self._expectations[spec.criterion][execution.case_id]
        if expected is ABSENT:
            return INAPPLICABLE
        if execution.failure:
            return _without_answer(spec, execution.side, execution.failure)
        if execution.malformed:
            return self._worst_grade(spec, "the answer is not JSON")
        if required and (unmet := _unmet_requirement(spec, required)):
            return unmet
        # The output is graded as the system gave it, but a model is never sent what is surely a secret.
        restore = self._resources.restore_doubtful if evaluator.asks_a_model else self._resources.restore
        value = evaluator.graded_part(restore(execution.output))
        if value is ABSENT:
            return self._worst_grade(spec, f"the answer has no {evaluator.field}")
        # Where each repeat counts as evidence, one noisy verdict on a stable answer must not count again.
        draw = execution.repeat if spec.criterion in self._graded_anew else 0
        return Answer(self._cases[execution.case_id], expected, value, draw)

    def _worst_grade(self, spec: EvaluatorSpec, reason: str) -> Grade:
        """Return the worst score. Where rules disagree on which that is, missing is the worst for each."""
        worst = self._policy.worst_score(spec.declared())
        if worst is None:
            return Grade(failure=Failure("no such field", reason, permanent=True))
        return Grade(worst, reason=reason)


def _checked(grade: Grade, evaluator: Evaluator[Any], answer: Answer, execution: Execution) -> Grade:
    """Return the grade, less a pass that may be a thought's and words that may quote a secret."""
    is_found = evaluator.searches and evaluator.drops_thoughts and grade.score == 1
    if is_found and _rests_on_a_possible_thought(evaluator, answer):
        return _IN_A_POSSIBLE_THOUGHT
    if evaluator.asks_a_model or not (grade.reason or grade.failure):  # a model's words arrive redacted
        return grade
    if answer.value == evaluator.graded_part(execution.output):  # no secret was restored
        return grade
    withheld = "the answer holds the value of a secret"
    if grade.failure:
        return Grade(failure=Failure(grade.failure.kind, withheld))
    return Grade(grade.score, reason=withheld)


def _rests_on_a_possible_thought(evaluator: Evaluator[Any], answer: Answer) -> bool:
    """Return whether an answer that passed would not, without the parts that may be a thought."""
    if isinstance(evaluator.spec, RegexSpec):
        sought = evaluator.spec.pattern
    else:
        sought = as_text(answer.expected)
    rest = without_possible_thoughts(answer.value, sought)
    if rest == answer.value:
        return False
    [grade] = evaluator.grade_all([answer._replace(value=rest)])
    return grade.score != 1


def _expectation_if_usable(evaluator: Evaluator[Any], case: Case) -> Json:
    try:
        return evaluator.expect(case)
    except CannotGrade:  # the change also gave the case another kind of evaluator
        return ABSENT


def _read_by(policy: Policy, suite: Suite) -> set[str]:
    """Return the criteria that a policy rests on: those it names, their parts, and what those require."""
    names = {rule.metric for rule in policy.rules} | policy.critical_names
    for combined in suite.combined:
        if combined.name in names:
            names.update(combined.parts)
    for spec in reversed(suite.config.evaluators):  # each requires only earlier ones
        if spec.criterion in names:
            names.update(spec.requires)
    return names


def _call(record: Execution | Judgment) -> _Call:
    return record.side, record.case_id, record.repeat


def _judgments(executions: Sequence[Execution], criterion: str, grades: Sequence[Grade]) -> list[Judgment]:
    judgments = []
    for execution, grade in zip(executions, grades, strict=True):
        score, failure, reason, orders_contradict = grade
        judgments.append(
            Judgment(
                execution.side,
                execution.case_id,
                execution.repeat,
                criterion,
                score,
                failure,
                reason,
                orders_contradict,
            )
        )
    return judgments


def _without_answer(spec: EvaluatorSpec, side: Side, failure: Failure) -> Grade:
    # Scoring what may be only an outage on the base would lower the bar for the head.
    will_be_retried = side == "base" and not failure.permanent
    if spec.on_execution_error == "fail" and failure.kind != UNATTEMPTED and not will_be_retried:
        return Grade(spec.score_range[0], reason=f"the system gave no answer ({failure.kind})")
    return Grade(failure=failure)


def _unmet_requirement(spec: EvaluatorSpec, required: Mapping[str, Grade]) -> Grade | None:
    """Return a failing grade if a required criterion failed, or else the grade of one that is missing."""
    for name, grade in required.items():
        if grade.score == 0:
            return Grade(spec.score_range[0], reason=f"requires {name}, which failed")
    for grade in required.values():
        if grade.failure:
            return grade
    return None
