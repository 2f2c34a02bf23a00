"""Which tools an agent called, and in how many steps. A truncated record decides only what is certain."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.measure.evaluator import PASSED, Answer, CannotGrade, Grade, Spec, failed
from oloproof_action.measure.evaluators.artifacts import ArtifactEvaluator
from oloproof_action.measure.evaluators.exact_match import is_same
from oloproof_action.providers.artifacts import Unrecorded
from oloproof_action.providers.tool_calls import ToolCall
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import MaxStepsSpec, ToolCalledSpec, ToolSequenceSpec

_NO_ARGUMENTS = "a call's arguments were not recorded, and they could change the verdict"


class ExpectedCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Json]  # these must be among the actual ones

    def is_met_by(self, call: ToolCall) -> bool:
        if call.name != self.name:
            return False
        actual = call.arguments or {}
        for key, value in self.arguments.items():
            if not is_same(value, actual.get(key, ABSENT), untyped=False):
                return False
        return True

    def may_be_met_by(self, call: ToolCall) -> bool:
        """Return whether it is met, or might be if the call's arguments had been recorded."""
        if call.arguments is None:
            return call.name == self.name
        return self.is_met_by(call)

    def __str__(self) -> str:
        return f"{self.name} with {as_text(self.arguments)}" if self.arguments else self.name


Meets = Callable[[ExpectedCall, ToolCall], bool]


class TrajectoryEvaluator(ArtifactEvaluator[Spec]):
    kinds = ("agent_trajectory",)

    def if_complete(self, answer: Answer, grade: Grade) -> Grade:
        """Return the grade, provided that the trajectory is whole."""
        if self.artifacts.detail(answer.value, "agent_trajectory", "truncated") is True:
            raise Unrecorded("the trajectory is truncated, and later steps could change the verdict")
        return grade


class ToolCalled(TrajectoryEvaluator[ToolCalledSpec]):
    def grade_artifacts(self, answer: Answer) -> Grade:
        wanted = ExpectedCall(self.spec.tool_name, self.spec.arguments)
        needed = self.spec.min_calls
        calls = self.artifacts.tool_calls(answer.value, answer.case.input)
        count = sum(wanted.is_met_by(call) for call in calls)
        if count >= needed:
            return PASSED
        if sum(wanted.may_be_met_by(call) for call in calls) >= needed:
            raise Unrecorded(_NO_ARGUMENTS)
        if count:
            reason = f"made {count} of {needed} calls to {wanted}"
        else:
            reason = f"never called {wanted}"
        return self.if_complete(answer, failed(reason))


class ToolSequence(TrajectoryEvaluator[ToolSequenceSpec]):
    def expect(self, case: Case) -> Json:
        tools = dig(case.expected, "tools")
        if tools in (ABSENT, None):
            return ABSENT
        if not isinstance(tools, list):
            raise _bad_expectation(tools)
        return [expected_call(tool) for tool in tools]

    def grade_artifacts(self, answer: Answer) -> Grade:
        calls = self.artifacts.tool_calls(answer.value, answer.case.input)
        expected = answer.expected
        wrong = failed(_difference(expected, calls))
        if not self._are_expected(calls, expected, ExpectedCall.may_be_met_by):
            return wrong
        if len(calls) < len(expected):
            return self.if_complete(answer, wrong)
        if not self._are_expected(calls, expected, ExpectedCall.is_met_by):
            raise Unrecorded(_NO_ARGUMENTS)
        return self.if_complete(answer, PASSED)

    def _are_expected(
        self, calls: Sequence[ToolCall], expected: Sequence[ExpectedCall], meets: Meets
    ) -> bool:
        """Return whether each call meets an expected call of its own."""
        if len(calls) > len(expected):
            return False
        if self.spec.ordered:
            return all(map(meets, expected, calls))
        return _can_be_paired(calls, expected, meets)


class MaxSteps(TrajectoryEvaluator[MaxStepsSpec]):
    def grade_artifacts(self, answer: Answer) -> Grade:
        steps = self.artifacts.step_count(answer.value, answer.case.input)
        if steps > self.spec.max_steps:
            return failed(f"took {steps} steps, over the limit of {self.spec.max_steps}")
        return self.if_complete(answer, PASSED)


def expected_call(written: Json) -> ExpectedCall:
    """Read a tool's name, or an object with its name and arguments. A stray key would check nothing."""
    if isinstance(written, str):
        return ExpectedCall(written, {})
    if not isinstance(written, dict):
        raise _bad_expectation(written)
    name = written.get("name")
    arguments = written.get("arguments", {})
    has_stray_key = not written.keys() <= {"name", "arguments"}
    if has_stray_key or not isinstance(name, str) or not isinstance(arguments, dict):
        raise _bad_expectation(written)
    return ExpectedCall(name, arguments)


def _bad_expectation(written: Json) -> CannotGrade:
    example = '["search", {"name": "refund", "arguments": {"order": 7}}]'
    return CannotGrade(f"needs expected.tools like {example}, but got {brief(written)}.")


def _can_be_paired(calls: Sequence[ToolCall], expected: Sequence[ExpectedCall], meets: Meets) -> bool:
    """Return whether every call can have an expected call to itself.

    Taking the first that fits would not do: a bare name could take the call that arguments need.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and few suites need it

    if not calls:
        return True
    fits = [[meets(wanted, call) for wanted in expected] for call in calls]
    rows, columns = linear_sum_assignment(fits, maximize=True)
    return all(fits[row][column] for row, column in zip(rows, columns, strict=True))


def _difference(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall]) -> str:
    """Return why these calls are not the expected ones: their arguments, or else their names."""
    for wanted in expected:
        namesakes = [call for call in calls if call.name == wanted.name]
        if namesakes and not any(map(wanted.may_be_met_by, namesakes)):
            arguments = f"{brief(wanted.arguments)}, got {brief(namesakes[0].arguments)}"
            return f"expected {wanted.name} with {arguments}"
    names = brief([str(wanted) for wanted in expected])
    return f"expected the tools {names}, got {brief([call.name for call in calls])}"
