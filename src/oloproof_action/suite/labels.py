"""People's labels of a judge's material, and the committed record of how the judge compared with them."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from oloproof_action.errors import ConfigError
from oloproof_action.records import Validation
from oloproof_action.suite.evaluators import RubricJudgeSpec
from oloproof_action.suite.formats.tables import Sheet, read_table, truth
from oloproof_action.suite.model import Section
from oloproof_action.suite.rubrics import NOT_APPLICABLE, Rubric
from oloproof_action.suite.suite import Suite
from oloproof_action.values import digest

COLUMNS = ("rubric", "input", "expected", "output", "label", "second_label", "note")


class Material(NamedTuple):
    """All that a judge or a labeller sees."""

    input: str
    expected: str
    output: str


@dataclass(frozen=True)
class Labelled:
    line: int
    material: Material
    labels: list[str]  # one of the rubric's verdicts from each person; none until it is labelled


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

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.agreed > self.labels:
            raise ValueError("agreed exceeds labels")
        return self


def rubric_name(spec: RubricJudgeSpec, rubric: Rubric) -> str:
    return f"{spec.criterion} v{rubric.version}"  # with letters, or a spreadsheet would turn 1.10 into 1.1


def labels_table(suite: Suite, spec: RubricJudgeSpec) -> Sheet | None:
    path = suite.locate(spec.labels_file)
    if not (data := suite.tree.read(path)):
        return None
    table = read_table(data, path, COLUMNS)
    if absent := [name for name in ("rubric", "input", "output", "label") if name not in table.header]:
        raise ConfigError(f"the column {absent[0]} is missing: keep those that `judge export` wrote", path, 1)
    return table


def read_labels(table: Sheet, spec: RubricJudgeSpec, rubric: Rubric) -> list[Labelled]:
    """The rows of this rubric's version. Rows that repeat some material count once, with all their labels."""
    found: dict[Material, Labelled] = {}
    for line, row in table.rows:
        cells = [row[name] for name in ("label", "second_label") if row.get(name)]
        if cells and not row["rubric"]:
            raise ConfigError(f"rubric is empty: write {rubric_name(spec, rubric)}", table.path, line)
        if row["rubric"].casefold() == rubric_name(spec, rubric).casefold():
            material = Material(row["input"], row.get("expected", ""), row["output"])
            item = found.setdefault(material, Labelled(line, material, []))
            item.labels.extend(_verdict(cell, rubric, table.path, line) for cell in cells)
    return list(found.values())


def _verdict(cell: str, rubric: Rubric, path: str, line: int) -> str:
    if not rubric.levels and (passed := truth(cell)) is not None:
        return "pass" if passed else "fail"
    spellings = {"na": NOT_APPLICABLE} if rubric.levels else {}
    spellings |= {_plain(name): name for name in rubric.scores}
    if _plain(cell) not in spellings:
        raise ConfigError(f"the label is '{cell[:60]}': write {rubric.choices}", path, line)
    return spellings[_plain(cell)]


def _plain(label: str) -> str:
    return re.sub(r"(?<=\w)[\s_/-]+", "", label.casefold())


def labels_digest(items: list[Labelled]) -> str:
    """Of the labels and not the bytes, so that sorting the rows or saving them again changes nothing."""
    return digest(sorted([*item.material, *sorted(item.labels)] for item in items if item.labels))


def read_validation(
    suite: Suite, spec: RubricJudgeSpec, rubric: Rubric, judge_digest: str
) -> Validation | None:
    """None unless the record is about exactly this judge and these labels."""
    try:
        record = ValidationFile.model_validate_json(
            suite.tree.read(suite.locate(spec.validation_file)) or b""
        )
        table = labels_table(suite, spec)
        items = [item for item in read_labels(table, spec, rubric) if item.labels] if table else []
    except (ValidationError, ConfigError):
        return None  # `judge validate` says what is wrong; a comparison need not stop for it
    if (record.judge_digest, record.labels_digest, record.labels) != (
        judge_digest,
        labels_digest(items),
        len(items),
    ):
        return None
    return Validation(record.labels, record.agreed, record.bias, record.blind)
