"""The generic scores file: one row for each case, repeat and criterion."""

from collections.abc import Iterator
from typing import NamedTuple

from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import UNSCORED, ImportedAnswer, Row, Score, system_failure
from oloproof_action.records import Case, Range
from oloproof_action.suite.cases import near_miss
from oloproof_action.suite.formats.documents import nearest
from oloproof_action.suite.formats.syntax import as_label
from oloproof_action.suite.formats.tables import Sheet, known_name, read_table, truth
from oloproof_action.values import Json, digest

_MAIN_COLUMNS = ("case_id", "score", "passed", "criterion", "repeat", "group_id", "critical")
_TEXT_COLUMNS = (*_MAIN_COLUMNS, "score_min", "score_max", "judge", "judge_version", "reason", "error")
_CONTENT_COLUMNS = ("input", "expected", "output")
_COLUMNS = (*_TEXT_COLUMNS, *_CONTENT_COLUMNS)
_NO_SCORE = ("", "na", "n/a", "#n/a", "nan", "null", "none")


class _Scores(NamedTuple):
    sheet: Sheet
    values: dict[str, list[Json]]  # of each column that need not be text


def rows(file: ResultFile) -> Iterator[Row]:
    sheet, values = _from_json(file) if file.syntax == "json" else _from_table(file)
    _require(sheet, "case_id")
    if "passed" not in sheet.header:
        _require(sheet, "score")
    unused = [column for column in _MAIN_COLUMNS if column not in sheet.header]
    for column in values:
        if column not in _CONTENT_COLUMNS and (notice := near_miss(column, unused, sheet.path)):
            file.notices.append(notice)
    for index, (line, cells) in enumerate(sheet.rows):
        filled = {name: column[index] for name, column in values.items() if column[index] is not None}
        yield _row(sheet, line, cells, filled)


def _from_table(file: ResultFile) -> _Scores:
    sheet = read_table(file.data, file.name, _COLUMNS)
    return _Scores(sheet, {name: sheet.values(name) for name in sheet.header if name not in _TEXT_COLUMNS})


def _from_json(file: ResultFile) -> _Scores:
    keys: dict[str, None] = {}
    for line, record in file.records:
        if not isinstance(record, dict):
            raise ConfigError(
                'each result is an object, such as {"case_id": "a", "score": 1}', file.name, line
            )
        keys |= dict.fromkeys(record)
    columns = {key: known_name(key, _COLUMNS) for key in keys}
    texts = []
    for line, record in file.records:
        cells = {}
        for key, value in record.items():
            if columns[key] in _TEXT_COLUMNS and value is not None:
                cells[columns[key]] = str(value).strip()
        texts.append((line, cells))
    values = {}
    for key, column in columns.items():
        if column not in _TEXT_COLUMNS:
            values[column] = [record.get(key) for _, record in file.records]
    return _Scores(Sheet(file.name, list(columns.values()), texts), values)


def _require(sheet: Sheet, column: str) -> None:
    if column not in sheet.header:
        raise ConfigError(
            f"there is no column '{column}'.{nearest(column, sheet.header)} A scores file has "
            "case_id and score; files from promptfoo, Inspect, pydantic-evals, DeepEval and JUnit XML "
            "are read as they are.",
            sheet.path,
            1,
        )


def _row(sheet: Sheet, line: int, cells: dict[str, str], values: dict[str, Json]) -> Row:
    if not cells.get("case_id"):
        raise ConfigError("this row has no case_id: add one, or remove the row", sheet.path, line)
    case = Case(
        id=cells["case_id"],
        input=values.get("input"),
        input_key=digest(values["input"]) if "input" in values else "",
        expected=values.get("expected"),
        metadata={name: as_label(value) for name, value in values.items() if name not in _CONTENT_COLUMNS},
        group_id=cells.get("group_id") or None,
        critical=bool(sheet.truth(cells.get("critical", ""), "critical", line)),
    )
    criterion = cells.get("criterion") or "score"
    return Row(
        case,
        scores={criterion: _score(sheet, line, cells)},
        repeat=cells.get("repeat", ""),
        line=line,
        reasons={criterion: cells.get("reason", "")},
        answer=ImportedAnswer(values["output"]) if "output" in values else None,
        scale=_scale(sheet, line, cells),
        judge=f"{cells.get('judge', '')} {cells.get('judge_version', '')}".strip(),
    )


def _score(sheet: Sheet, line: int, cells: dict[str, str]) -> Score:
    score, passed = cells.get("score", ""), cells.get("passed", "")
    if score.lower() not in _NO_SCORE:
        if passed:
            fix = "keep one, or give each its own row and criterion"
            raise ConfigError(f"this row has both score and passed: {fix}", sheet.path, line)
        if score.isalpha() and truth(score) is not None:
            return truth(score)
        return sheet.number(score, "score", line)
    if passed.lower() not in _NO_SCORE:
        return sheet.truth(passed, "passed", line)
    if cells.get("error"):
        return system_failure(cells["error"])
    return UNSCORED


def _scale(sheet: Sheet, line: int, cells: dict[str, str]) -> Range | None:
    low = sheet.number(cells.get("score_min", ""), "score_min", line)
    high = sheet.number(cells.get("score_max", ""), "score_max", line)
    if low is None and high is None:
        return None
    if low is None or high is None or low >= high:
        raise ConfigError("give both score_min and score_max, the lower one first", sheet.path, line)
    return low, high
