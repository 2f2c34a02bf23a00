"""The `evaluators` section of oloproof.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from oloproof_action.records import Criterion
from oloproof_action.suite.model import Name, Section


class Evaluator(Section):
    criterion: Name

    def declared(self) -> Criterion:
        """The metric that this evaluator yields, as far as the config alone tells."""
        return Criterion(self.criterion)

    def data_files(self) -> list[str]:
        """Its rubric and labels, relative to the config's folder. The system never sees them."""
        return []

    def code_files(self) -> list[str]:
        """Where its code may be, relative to the config's folder."""
        return []


class ExactMatch(Evaluator):
    type: Literal["exact_match"]
    field: str | None = None


EvaluatorSpec = Annotated[ExactMatch, Field(discriminator="type")]
