"""Which tools an agent called, and in how many steps. A truncated record decides only what is certain."""

from collections import Counter

from oloproof_action.measure.evaluator import CannotGrade, Spec
from oloproof_action.measure.evaluators.artifacts import ArtifactEvaluator
from oloproof_action.measure.grades import PASSED, Grade, brief, failed
from oloproof_action.records import Case
from oloproof_action.suite.artifacts import Unrecorded
from oloproof_action.suite.evaluators import MaxStepsSpec, ToolCalledSpec, ToolSequenceSpec
from oloproof_action.values import ABSENT, Json, dig


class TrajectoryEvaluator(ArtifactEvaluator[Spec]):
    kinds = ("agent_trajectory",)

    def if_complete(self, output: Json, grade: Grade) -> Grade:
        """The grade, provided that the trajectory is whole."""
        if self.artifacts.detail(output, "agent_trajectory", "truncated") is True:
            raise Unrecorded("the trajectory is truncated, and later steps could change the verdict")
        return grade


class ToolCalled(TrajectoryEvaluator[ToolCalledSpec]):
    def grade_artifacts(self, expected: Json, output: Json) -> Grade:
        name, needed = self.spec.tool_name, self.spec.min_calls
        calls = self.artifacts.tools(output).count(name)
        if calls >= needed:
            return PASSED
        reason = f"made {calls} of {needed} calls to {name}" if calls else f"never called {name}"
        return self.if_complete(output, failed(reason))


class ToolSequence(TrajectoryEvaluator[ToolSequenceSpec]):
    def expect(self, case: Case) -> Json:
        tools = dig(case.expected, "tools")
        if tools in (ABSENT, None):
            return ABSENT
        if not isinstance(tools, list) or not all(isinstance(tool, str) for tool in tools):
            raise CannotGrade(f'needs expected.tools like ["search", "refund"], but got {brief(tools)}.')
        return tools

    def grade_artifacts(self, expected: Json, output: Json) -> Grade:
        called = self.artifacts.tools(output)
        if self.spec.ordered:
            on_track = called == expected[: len(called)]
        else:
            on_track = Counter(called) <= Counter(expected)
        wrong = failed(f"expected the tools {brief(expected)}, got {brief(called)}")
        if not on_track:
            return wrong
        return self.if_complete(output, PASSED if len(called) == len(expected) else wrong)


class MaxSteps(TrajectoryEvaluator[MaxStepsSpec]):
    def grade_artifacts(self, expected: Json, output: Json) -> Grade:
        steps = len(self.artifacts.entries(output, "agent_trajectory"))
        if steps > self.spec.max_steps:
            return failed(f"took {steps} steps, over the limit of {self.spec.max_steps}")
        return self.if_complete(output, PASSED)
