"""The base of evaluators that grade what a system recorded beside its answer."""

from typing import ClassVar

from oloproof_action.measure.evaluator import Answer, CannotGrade, Evaluator, Grade, Spec, missing
from oloproof_action.providers.artifacts import Artifacts, Unrecorded
from oloproof_action.suite.suite import Suite


class ArtifactEvaluator(Evaluator[Spec]):
    kinds: ClassVar[tuple[str, ...]]  # the artifacts that it reads

    def __init__(self, spec: Spec, suite: Suite) -> None:
        super().__init__(spec, suite)
        self.artifacts = Artifacts(suite.config.system.artifacts)
        for kind in self.kinds:
            if kind not in self.artifacts.paths:
                fix = f"Say where it is in the output: add `artifacts: {{{kind}: PATH}}` to system."
                raise CannotGrade(f"{spec.criterion} reads the system's {kind}. {fix}", "type")

    def grade(self, answer: Answer) -> Grade:
        try:
            return self.grade_artifacts(answer)
        except Unrecorded as error:
            return missing("not recorded", str(error))

    def grade_artifacts(self, answer: Answer) -> Grade:
        """Grade the output's artifacts. Raising Unrecorded leaves the judgment missing."""
        raise NotImplementedError
