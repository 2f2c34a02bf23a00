"""Which tools an agent called, and in how many steps. A truncated record decides only what is certain."""

from collections import Counter

from oloproof_action.measure.check import PASSED, Grade, Spec, Unusable, brief, failed
from oloproof_action.measure.evaluators.artifacts import ArtifactCheck
from oloproof_action.records import Case
from oloproof_action.suite.artifacts import Unrecorded
from oloproof_action.suite.evaluators import MaxSteps, ToolCalled, ToolSequence
from oloproof_action.values import ABSENT, Json, dig


class TrajectoryCheck(ArtifactCheck[Spec]):
    kinds = ("agent_trajectory",)

    def if_complete(self, output: Json, grade: Grade) -> Grade:
        if self.artifacts.detail(output, "agent_trajectory", "truncated") is True:
            raise Unrecorded("the trajectory is truncated, and later steps could change the verdict")
        return grade


class ToolCalledCheck(TrajectoryCheck[ToolCalled]):
    def examine(self, expected: Json, output: Json) -> Grade:
        name, needed = self.spec.tool_name, self.spec.min_calls
        if (calls := self.artifacts.tools(output).count(name)) >= needed:
            return PASSED
        reason = f"made {calls} of {needed} calls to {name}" if calls else f"never called {name}"
        return self.if_complete(output, failed(reason))


class ToolSequenceCheck(TrajectoryCheck[ToolSequence]):
    def expect(self, case: Case) -> Json:
        tools = dig(case.expected, "tools")
        if tools in (ABSENT, None):
            return ABSENT
        if not isinstance(tools, list) or not all(isinstance(tool, str) for tool in tools):
            raise Unusable(f'needs expected.tools like ["search", "refund"], but got {brief(tools)}.')
        return tools

    def examine(self, expected: Json, output: Json) -> Grade:
        called = self.artifacts.tools(output)
        on_track = (
            called == expected[: len(called)] if self.spec.ordered else Counter(called) <= Counter(expected)
        )
        wrong = failed(f"expected the tools {brief(expected)}, got {brief(called)}")
        if not on_track:
            return wrong
        return self.if_complete(output, PASSED if len(called) == len(expected) else wrong)


class MaxStepsCheck(TrajectoryCheck[MaxSteps]):
    def examine(self, expected: Json, output: Json) -> Grade:
        if (steps := len(self.artifacts.entries(output, "agent_trajectory"))) > self.spec.max_steps:
            return failed(f"took {steps} steps, over the limit of {self.spec.max_steps}")
        return self.if_complete(output, PASSED)
