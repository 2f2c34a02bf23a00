"""The generic scores file: one row for each case, repeat and criterion."""

from collections.abc import Iterator

from oloproof_action.base.text import nearest, some
from oloproof_action.base.values import Json, digest
from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import UNSCORED, ImportedAnswer, Row, Score, system_failure
from oloproof_action.records import Case, Range
from oloproof_action.suite.cases import near_miss
from oloproof_action.suite.formats.syntax import as_label
from oloproof_action.suite.formats.tables import NoHeader, Sheet, known_name, read_table, truth

_MAIN_COLUMNS = ("case_id", "score", "passed", "criterion", "repeat", "group_id", "critical")
_GRADE_DETAILS = ("score_min", "score_max", "judge", "judge_version", "reason", "error")
_GRADE_COLUMNS = ("score", "passed", "criterion", *_GRADE_DETAILS)
_TEXT_COLUMNS = (*_MAIN_COLUMNS, *_GRADE_DETAILS)
_CONTENT_COLUMNS = ("input", "expected", "output")
_COLUMNS = (*_TEXT_COLUMNS, *_CONTENT_COLUMNS, "id")
NO_SCORE = ("", "na", "n/a", "#n/a", "nan", "null", "none")


Values = dict[str, list[Json]]  # of each column that need not be text


def rows(file: ResultFile) -> Iterator[Row]:
    sheet, values = _from_json(file) if file.syntax == "json" else _from_table(file)
    if "case_id" not in sheet.header:
        raise _no_column("case_id", sheet.header, file.name)
    if "score" not in sheet.header and "passed" not in sheet.header:
        raise _no_column("score", sheet.header, file.name)
    unused = [column for column in _MAIN_COLUMNS if column not in sheet.header]
    for column in values:
        if column not in _CONTENT_COLUMNS and (notice := near_miss(column, unused, sheet.path)):
            file.notices.append(notice)
    grade_columns = [column for column in _GRADE_COLUMNS if column in sheet.header]
    # Most rows are graded as an earlier row is, so each way is parsed once.
    graded_alike: dict[tuple[str | None, ...], Row] = {}
    for index, (line, cells) in enumerate(sheet.rows):
        filled = {}
        for name, of_rows in values.items():
            if of_rows[index] is not None:
                filled[name] = of_rows[index]
        answer = ImportedAnswer(filled.pop("output")) if "output" in filled else None
        case = _case(sheet, line, cells, filled)
        written = tuple(map(cells.get, grade_columns))
        alike = graded_alike.get(written)
        if alike is None:
            alike = graded_alike[written] = _graded(case, sheet, line, cells)
        yield Row(
            case,
            alike.scores,
            cells.get("repeat", ""),
            line,
            reasons=alike.reasons,
            answer=answer,
            scale=alike.scale,
            judge=alike.judge,
            lower_is_better=alike.lower_is_better,
        )


def _from_table(file: ResultFile) -> tuple[Sheet, Values]:
    try:
        sheet = read_table(file.data, file.name, _COLUMNS)
    except NoHeader as error:
        raise _no_column("case_id", error.names, file.name) from None
    if "case_id" not in sheet.header and "id" in sheet.header:
        sheet.header[sheet.header.index("id")] = "case_id"
        for _, cells in sheet.rows:
            cells["case_id"] = cells.pop("id")
    values = {name: sheet.values(name) for name in sheet.header if name not in _TEXT_COLUMNS}
    return sheet, values


def objects(file: ResultFile) -> list[tuple[int, dict[str, Json]]]:
    """Return the records of a JSON file, each of which must be an object."""
    for line, record in file.records:
        if not isinstance(record, dict):
            message = 'each result is an object, such as {"case_id": "a", "score": 1}'
            raise ConfigError(message, file.name, line)
    return file.records


def _from_json(file: ResultFile) -> tuple[Sheet, Values]:
    keys = dict.fromkeys(key for _, record in objects(file) for key in record)
    columns = {key: known_name(key, _COLUMNS) for key in keys}
    if "case_id" not in columns.values():
        for key in keys:
            if columns[key] == "id":
                columns[key] = "case_id"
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
    return Sheet(file.name, list(columns.values()), texts), values


def _no_column(column: str, names: list[str], path: str) -> ConfigError:
    present = some(names, 20) or "none"
    return ConfigError(
        f"there is no column '{column}'.{nearest(column, names)} This file has {present}. "
        "Name the columns with --id COLUMN --score COLUMN, or with `id` and `score` under system.results.",
        path,
        1,
    )


def _case(sheet: Sheet, line: int, cells: dict[str, str], values: dict[str, Json]) -> Case:
    if not cells.get("case_id"):
        raise ConfigError("this row has no case_id: add one, or remove the row", sheet.path, line)
    input_key = digest(values["input"]) if "input" in values else ""
    asked = values.pop("input", None)
    expected = values.pop("expected", None)
    for name, value in values.items():  # what is left is metadata
        values[name] = as_label(value)
    critical = "critical" in cells and bool(sheet.truth(cells["critical"], "critical", line))
    group_id = cells.get("group_id") or None
    return Case(cells["case_id"], asked, input_key, expected, values, group_id, critical)


def _graded(case: Case, sheet: Sheet, line: int, cells: dict[str, str]) -> Row:
    criterion = cells.get("criterion") or "score"
    return Row(
        case,
        scores={criterion: _score(sheet, line, cells)},
        reasons={criterion: cells["reason"]} if cells.get("reason") else {},
        scale=_scale(sheet, line, cells),
        judge=f"{cells.get('judge', '')} {cells.get('judge_version', '')}".strip(),
        lower_is_better={criterion: False} if cells.get("passed") else {},
    )


def _score(sheet: Sheet, line: int, cells: dict[str, str]) -> Score:
    score = score_in(sheet, cells.get("score", ""), "score", line)
    passed = cells.get("passed", "")
    if score is not None:
        if passed:
            fix = "keep one, or give each its own row and criterion"
            raise ConfigError(f"this row has both score and passed: {fix}", sheet.path, line)
        return score
    if passed.lower() not in NO_SCORE:
        return sheet.truth(passed, "passed", line)
    if cells.get("error"):
        return system_failure(cells["error"])
    return UNSCORED


def score_in(sheet: Sheet, cell: str, column: str, line: int) -> bool | float | None:
    """Return the number or the verdict in a cell, or None if it has neither."""
    if cell.lower() in NO_SCORE:
        return None
    if cell.isalpha() and truth(cell) is not None:
        return truth(cell)
    return sheet.number(cell, column, line)


def _scale(sheet: Sheet, line: int, cells: dict[str, str]) -> Range | None:
    low = sheet.number(cells.get("score_min", ""), "score_min", line)
    high = sheet.number(cells.get("score_max", ""), "score_max", line)
    if low is None and high is None:
        return None
    if low is None or high is None or low >= high:
        raise ConfigError("give both score_min and score_max, the lower one first", sheet.path, line)
    return low, high
