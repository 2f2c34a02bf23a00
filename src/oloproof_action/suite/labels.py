"""The CSV file in which people label a judge's material."""

import re

from msgspec import Struct

from oloproof_action.base.values import digest
from oloproof_action.errors import ConfigError
from oloproof_action.suite.evaluators import JudgeSpec
from oloproof_action.suite.formats.tables import Sheet, read_table, truth
from oloproof_action.suite.rubrics import NOT_APPLICABLE, Rubric
from oloproof_action.suite.suite import Suite

# All that a judge or a labeller sees: one text for each of the spec's `parts`.
Material = tuple[str, ...]

_LABEL_COLUMNS = ("label", "second_label")
_OPTIONAL_COLUMNS = ("expected", "second_label", "note")


class LabelRow(Struct, frozen=True):
    line: int
    material: Material
    labels: list[str]  # one of the rubric's verdicts from each person; none until it is labelled


def columns(spec: JudgeSpec) -> tuple[str, ...]:
    return ("rubric", *spec.parts, *_LABEL_COLUMNS, "note")


def rubric_name(spec: JudgeSpec, rubric: Rubric) -> str:
    return f"{spec.criterion} v{rubric.version}"  # with letters, or a spreadsheet would turn 1.10 into 1.1


def labels_table(suite: Suite, spec: JudgeSpec) -> Sheet | None:
    """Return the judge's labels file, if it has one."""
    path = suite.locate(spec.labels_file)
    content = suite.tree.read(path)
    if not content:
        return None
    table = read_table(content, path, columns(spec))
    for name in columns(spec):
        if name not in table.header and name not in _OPTIONAL_COLUMNS:
            raise ConfigError(f"the column {name} is missing: keep those that `judge export` wrote", path, 1)
    return table


def read_labels(table: Sheet | None, spec: JudgeSpec, rubric: Rubric) -> list[LabelRow]:
    """Return the rows of this rubric's version. Rows with the same material count once, with all labels."""
    if table is None:
        return []
    name = rubric_name(spec, rubric)
    by_material: dict[Material, LabelRow] = {}
    for line, cells in table.rows:
        written = [cells[column] for column in _LABEL_COLUMNS if cells.get(column)]
        if written and not cells["rubric"]:
            raise ConfigError(f"rubric is empty: write {name}", table.path, line)
        if cells["rubric"].casefold() == name.casefold():
            material = tuple(cells.get(part, "") for part in spec.parts)
            row = by_material.setdefault(material, LabelRow(line, material, []))
            for label in written:
                row.labels.append(_verdict(label, rubric, table.path, line))
    return list(by_material.values())


def labels_digest(rows: list[LabelRow]) -> str:
    """Return a digest of the labels, which sorting or saving the file again does not change."""
    labelled = []
    for row in rows:
        if row.labels:
            labelled.append([*row.material, *sorted(row.labels)])
    return digest(sorted(labelled))


def _verdict(label: str, rubric: Rubric, path: str, line: int) -> str:
    """Return the rubric's verdict that a person meant by this label."""
    passed = truth(label)
    if passed is not None and "pass" in rubric.scores and not rubric.levels:
        return "pass" if passed else "fail"
    verdicts = {_plain(name): name for name in rubric.scores}
    if rubric.levels:
        verdicts.setdefault("na", NOT_APPLICABLE)
    if _plain(label) not in verdicts:
        raise ConfigError(f"the label is '{label[:60]}': write {rubric.choices}", path, line)
    return verdicts[_plain(label)]


def _plain(label: str) -> str:
    return re.sub(r"(?<=\w)[\s_/-]+", "", label.casefold())
