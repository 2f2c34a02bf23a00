"""A wide table or JSON lines: one row for each case, with a column for each score.

Ragas, lm-evaluation-harness and most platforms write these. The user names the columns that matter.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.text import nearest, some
from oloproof_action.base.values import ABSENT, Json, as_text, lists_of_objects
from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import (
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    imported_case,
    name_from_input,
    system_failure,
)
from oloproof_action.importers.scores import NO_SCORE, objects, score_in
from oloproof_action.records import Case, Failure
from oloproof_action.suite.formats.columns import column_value, plain_name
from oloproof_action.suite.formats.tables import Sheet, known_names, read_table, truth

# Reports show the first of each that the file has.
_INPUTS = ("input", "user_input", "question", "doc")
_EXPECTATIONS = ("expected", "expected_output", "reference", "ground_truth", "target")
_OUTPUTS = ("output", "actual_output", "response", "answer", "filtered_resps")
_SETTINGS = ("repeat", "error", "group_id", "critical")
_LONGEST_ID = 120


class WideColumns(Struct, frozen=True):
    ids: Sequence[str] = ()  # together they name a case
    scores: Sequence[str] = ()
    rows: str | None = None  # the dotted key under which a JSON object holds its rows
    optional: Sequence[str] = ()  # scores that apply only to the cases that have them
    passing: Mapping[str, Sequence[str]] = {}  # the words that pass, by column

    def __bool__(self) -> bool:
        return bool(self.ids or self.scores or self.rows)


class _Record(NamedTuple):
    line: int
    values: dict[str, Json]


def rows(file: ResultFile, named: WideColumns) -> Iterator[Row]:
    columns = replace(named, ids=named.ids or ["case_id"], scores=named.scores or ["score"])
    sheet, records = _read(file, columns)
    for column in (*columns.ids, *columns.scores):
        is_absent = all(column_value(record.values, column) is ABSENT for record in records)
        if records and is_absent and column not in columns.optional:
            hint = nearest(column, sheet.header) or f" The columns are {some(sheet.header, 20)}."
            if "," in column:
                hint = " To name several, give --id or --score once for each, or a list in the config."
            raise ConfigError(f"there is no column '{column}'.{hint}", file.name, 1)
    # lm-evaluation-harness writes each case once for each of its filters.
    filters = {as_text(values.get("filter")) for _, values in records if "filtered_resps" in values}
    seen = set()
    for record in records:
        suffix = f"[{record.values.get('filter')}]" if len(filters) > 1 else ""
        row = _row(sheet, record, columns, suffix)
        place = (row.case.id, row.repeat, suffix)
        if place in seen:
            fix = (
                "name a column that is unique, or several that are so together, or number them under `repeat`"
            )
            raise ConfigError(f"two rows have the id '{row.case.id}': {fix}", file.name, record.line)
        seen.add(place)
        yield row


def _read(file: ResultFile, columns: WideColumns) -> tuple[Sheet, list[_Record]]:
    if file.syntax == "json":
        records = _json_records(file, columns)
        names = dict.fromkeys(name for record in records for name in record.values)
        return Sheet(file.name, list(names), []), records
    if file.syntax != "table":
        fix = "Save a workbook as CSV UTF-8; a tool's own file needs no columns named."
        raise ConfigError(f"columns can be named only in CSV, TSV, JSON or JSON lines. {fix}", file.name)
    known = known_names([*columns.ids, *columns.scores, *_INPUTS, *_EXPECTATIONS, *_OUTPUTS, *_SETTINGS])
    sheet = read_table(file.data, file.name, known)
    return sheet, [_Record(*row) for row in sheet.rows]


def _json_records(file: ResultFile, columns: WideColumns) -> list[_Record]:
    """Return the file's rows, which a single object may hold under a key, beside a summary."""
    records = [_Record(*record) for record in objects(file)]
    if len(records) != 1:
        return records
    document = records[0].values
    named = [column_value(document, column) for column in (*columns.ids, *columns.scores)]
    if columns.rows is None and ABSENT not in named:
        return records  # the object is itself one row
    lists = lists_of_objects(document)
    keys = [columns.rows] if columns.rows else list(lists)
    if not keys:
        return records
    if len(keys) > 1:
        fix = "name one with `rows` under system.results"
        raise ConfigError(f"the rows could be under {some(keys, 20)}: {fix}", file.name)
    [key] = keys
    if key not in lists:
        raise ConfigError(f"there are no rows under '{key}'.{nearest(key, lists)}", file.name)
    return [_Record(0, row) for row in lists[key]]


def _row(sheet: Sheet, record: _Record, columns: WideColumns, suffix: str) -> Row:
    named = {plain_name(column) for column in (*columns.ids, *columns.scores)}
    plain = {plain_name(name): value for name, value in record.values.items() if value not in (None, "")}
    others = {name: value for name, value in plain.items() if name not in named}
    failure = _failure(others.get("error"))
    scores = {column + suffix: _score(sheet, record, columns, column, failure) for column in columns.scores}
    output = _first(others, _OUTPUTS)
    case_id = _case_id(sheet, record, columns)
    return Row(
        _case(case_id, plain, others, sheet, record.line),
        scores,
        repeat=as_text(others.get("repeat", "")),
        line=record.line,
        answer=None if output is None else ImportedAnswer(output),
    )


def _score(sheet: Sheet, record: _Record, columns: WideColumns, column: str, error: Failure | None) -> Score:
    cell = _text(record, column)
    if cell.lower() in NO_SCORE:
        is_the_error_kept = error is None or not set(columns.scores) <= set(columns.optional)
        if column in columns.optional and is_the_error_kept:
            return None
        return error or UNSCORED
    if error:
        return error
    if column in columns.passing:
        passing_words = map(str.lower, columns.passing[column])
        return cell.lower() in passing_words
    return score_in(sheet, cell, column, record.line)


def _case_id(sheet: Sheet, record: _Record, columns: WideColumns) -> str:
    parts = [_text(record, column) for column in columns.ids]
    if not any(parts):
        raise ConfigError(
            f"this row has no {columns.ids[0]}: add one, or remove the row", sheet.path, record.line
        )
    whole = " / ".join(parts)
    if len(whole) > _LONGEST_ID or "\n" in whole:  # a question may serve as the id
        return name_from_input(whole)
    return whole


def _case(case_id: str, plain: dict[str, Json], others: dict[str, Json], sheet: Sheet, line: int) -> Case:
    sheet.truth(as_text(others.get("critical", "")), "critical", line)  # refuses what is neither
    shown_elsewhere = (*_INPUTS, *_EXPECTATIONS, *_OUTPUTS, "repeat", "error")
    metadata = {}
    for name, value in others.items():
        if name not in shown_elsewhere and not isinstance(value, list | dict):
            metadata[name] = value
    if isinstance(others.get("metadata"), dict):
        metadata |= others["metadata"]
    return imported_case(case_id, _first(plain, _INPUTS), _first(others, _EXPECTATIONS), metadata)


def _text(record: _Record, column: str) -> str:
    value = column_value(record.values, column)
    if isinstance(value, float) and value.is_integer():  # pandas writes the id 3 as 3.0
        value = int(value)
    if value is None or value is ABSENT:
        return ""
    return as_text(value).strip()


def _first(values: dict[str, Json], names: Sequence[str]) -> Json:
    return next((values[name] for name in names if name in values), None)


def _failure(error: Json) -> Failure | None:
    """Return the error of a row, beside which a platform may write a score of 0."""
    text = as_text(error or "")
    if text.lower() in NO_SCORE or truth(text) is False:
        return None
    return system_failure(text)
