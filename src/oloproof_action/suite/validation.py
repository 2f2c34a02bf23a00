"""The committed record of how a judge compared with people's labels."""

from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from oloproof_action.errors import ConfigError
from oloproof_action.records import Validation
from oloproof_action.suite.evaluators import JudgeSpec
from oloproof_action.suite.labels import labels_digest, labels_table, read_labels
from oloproof_action.suite.model import Section
from oloproof_action.suite.rubrics import Rubric
from oloproof_action.suite.suite import Suite


class Catches(Section):
    """The outputs that people put in one half of the scale, and how many the judge put there too."""

    labelled: int = Field(ge=0)
    caught: int = Field(ge=0)


class ValidationFile(Section):
    format: Literal[1] = 1
    model: str
    rubric_version: str
    judge_digest: str
    labels_digest: str
    labels: int = Field(ge=1, le=1_000_000)
    agreed: int = Field(ge=0)
    bias: float = Field(ge=-1, le=1)
    blind: bool = False
    # Which half holds the failures is the policy's to say.
    low: Catches
    high: Catches

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.agreed > self.labels:
            raise ValueError("agreed exceeds labels")
        for half in (self.low, self.high):
            if not half.caught <= half.labelled <= self.labels:
                raise ValueError("caught exceeds labelled, or labelled exceeds labels")
        return self


def read_validation(suite: Suite, spec: JudgeSpec, rubric: Rubric, judge_digest: str) -> Validation | None:
    """Return the judge's validation, or None unless its record is about this judge and these labels."""
    content = suite.tree.read(suite.locate(spec.validation_file)) or b""
    try:
        record = ValidationFile.model_validate_json(content)
        rows = read_labels(labels_table(suite, spec), spec, rubric)
    except (ValidationError, ConfigError):
        return None  # `judge validate` says what is wrong; a comparison need not stop for it
    labelled = [row for row in rows if row.labels]
    same_labels = record.labels_digest == labels_digest(labelled) and record.labels == len(labelled)
    if record.judge_digest != judge_digest or not same_labels:
        return None
    return validation_of(record, suite.policy.lower_is_better(spec.criterion))


def validation_of(record: ValidationFile, lower_is_better: bool) -> Validation:
    """Return the record's counts, with those of the half of the scale that the rules count as failing."""
    failures = record.high if lower_is_better else record.low
    return Validation(
        record.labels, record.agreed, record.bias, record.blind, failures.labelled, failures.caught
    )
