"""Checks of what a system recorded beside its answer. Where it recorded nothing, the judgment is missing."""

from typing import ClassVar

from oloproof_action.measure.check import Answer, Check, Grade, Spec, Unusable, missing
from oloproof_action.suite.artifacts import Artifacts, Unrecorded
from oloproof_action.suite.suite import Suite
from oloproof_action.values import Json


class ArtifactCheck(Check[Spec]):
    kinds: ClassVar[tuple[str, ...]]

    def __init__(self, spec: Spec, suite: Suite) -> None:
        super().__init__(spec, suite)
        self.artifacts = Artifacts(suite.config.system.artifacts)
        for kind in self.kinds:
            if kind not in self.artifacts.paths:
                fix = f"Say where it is in the output: add `artifacts: {{{kind}: PATH}}` to system."
                raise Unusable(f"{spec.criterion} reads the system's {kind}. {fix}", "type")

    def grade(self, answer: Answer) -> Grade:
        try:
            return self.examine(answer.expected, answer.value)
        except Unrecorded as error:
            return missing("not recorded", str(error))

    def examine(self, expected: Json, output: Json) -> Grade:
        raise NotImplementedError
