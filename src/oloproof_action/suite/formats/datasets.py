"""The rows of a dataset, from JSONL, JSON, YAML, CSV or TSV."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.limits import MAX_CASE_BYTES, MAX_DEPTH
from oloproof_action.base.text import some
from oloproof_action.base.values import ABSENT, Json, lists_of_objects
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.columns import Columns, column_value, how_to_map, mapped
from oloproof_action.suite.formats.syntax import Location, decode, json_lines, parse_json, without_fence
from oloproof_action.suite.formats.tables import NoHeader, Sheet, known_names, read_table
from oloproof_action.suite.formats.yaml_values import parse_yaml

NumberedRows = Iterator[tuple[int, Json]]  # each with the line on which it starts

_NESTING = ("input", "expected", "metadata")  # a column such as input.question builds an object
_NESTED = tuple(f"{key}." for key in _NESTING)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")


class Dataset(Struct, frozen=True, dict=True):
    path: str
    data: bytes
    keys: Collection[str]  # those that a case may have
    columns: Columns = {}
    advise: Callable[[Sequence[str], Columns], str] = how_to_map  # what to do where no column is the input
    # Reading adds to these.
    notices: list[str] = []
    keys_mapped: set[str] = set()  # those of `columns` whose column the file has

    @cached_property
    def is_table(self) -> bool:
        return self.path.lower().endswith((".csv", ".tsv"))

    def rows(self) -> NumberedRows:
        """Yield each row as an object under our keys, as far as `columns` maps them."""
        if self.is_table:
            yield from self._table_rows()
            return
        for line, row in self._written_rows():
            if self.columns and isinstance(row, dict):
                flat = self._mapped(row)
                wholes_first = sorted(flat.items(), key=lambda item: "." in item[0])
                row = self._nested(wholes_first, line)
            yield line, row

    def _written_rows(self) -> NumberedRows:
        suffix = PurePosixPath(self.path).suffix.lower()
        if suffix in _WORKBOOKS:
            raise ConfigError(
                "this is a workbook: save its sheet as CSV UTF-8, and name that file", self.path
            )
        if suffix not in _READERS:
            message = f"a dataset's name ends in {', '.join(_READERS)}, .csv, .tsv: rename or export it"
            raise ConfigError(message, self.path)
        text = decode(without_fence(self.data), self.path)
        return _READERS[suffix](text, self.path)

    def _table_rows(self) -> NumberedRows:
        sheet = self._sheet()
        typed = {}
        for name in sheet.header:
            if name in _NESTING or name not in self.keys:
                typed[name] = sheet.values(name)
        self.notices.extend(sheet.notices)
        for index, (line, cells) in enumerate(sheet.rows):
            if cells.get("id") == "":
                raise ConfigError("this row has no id: add one, or remove the row", self.path, line)
            _check_size(sum(map(len, cells.values())), self.path, line)
            values = []
            for name, cell in cells.items():
                if cell:
                    value = typed[name][index] if name in typed else cell
                    values.append((name, value))
            yield line, self._nested(values, line)

    def _sheet(self) -> Sheet:
        """Return the table under our keys. They are mapped first, since a key decides how cells are read."""
        known = [*self.keys, *known_names(self.columns.values())]
        try:
            sheet = read_table(self.data, self.path, known)
        except NoHeader as error:
            if not error.names:
                raise
            fix = f"{self.advise(error.names, self.columns)} Or add a header, such as id,input."
            message = f"no column is called input. This file has {some(error.names, 20)}. {fix}"
            raise ConfigError(message, self.path, 1) from None
        if not self.columns:
            return sheet
        column_of = self._mapped({name: name for name in sheet.header})
        rows = []
        for line, cells in sheet.rows:
            by_key = {key: cells[column] for key, column in column_of.items()}
            rows.append((line, by_key))
        return replace(sheet, header=list(column_of), rows=rows)

    def _mapped(self, row: Mapping[str, Json]) -> dict[str, Json]:
        for key in self.columns.keys() - self.keys_mapped:
            if column_value(row, self.columns[key]) is not ABSENT:
                self.keys_mapped.add(key)
        return mapped(row, self.columns)

    def _nested(self, values: list[tuple[str, Json]], line: int) -> dict[str, Json]:
        """Return a row with each value where its column says: `input.question` is a key inside input."""
        row: dict[str, Json] = {}
        for column, value in values:
            place, key = row, column
            if column.startswith(_NESTED):
                *outer, key = column.split(".", MAX_DEPTH - 1)
                for step in outer:
                    inner = place.get(step, {})
                    if not isinstance(inner, dict):
                        raise self._clash(column, line)
                    place[step] = inner.copy()  # a YAML alias may share it with other rows
                    place = place[step]
            if key in place:
                raise self._clash(column, line)
            place[key] = value
        return row

    def _clash(self, column: str, line: int) -> ConfigError:
        return ConfigError(f"{column} and another column fill the same field: keep one", self.path, line)


def _jsonl_rows(text: str, path: str) -> NumberedRows:
    for line, written in json_lines(text):
        _check_size(len(written), path, line)
        if written.strip() in ("[", "{"):
            raise ConfigError("JSONL has one whole case on each line: join them, or use .json", path, line)
        yield line, parse_json(written, path, line)


def _json_rows(text: str, path: str) -> NumberedRows:
    if not text.strip():
        return
    location, rows = _listed(parse_json(text, path), path)
    # The parser gives no positions, so step through the list again to learn each case's line.
    opening = re.search(rf'"{location[0]}"\s*:\s*\[' if location else r"\[", text)
    end = opening.end() if opening else 0
    line, start = 1, 0
    decoder = json.JSONDecoder()
    for row in rows:
        while text[end] in " \t\r\n,":
            end += 1
        line += text.count("\n", start, end)
        start = end
        _, end = decoder.raw_decode(text, start)
        _check_size(end - start, path, line)
        yield line, row


def _yaml_rows(text: str, path: str) -> NumberedRows:
    document, lines = parse_yaml(text, path)
    if document is None:
        return
    location, rows = _listed(document, path)
    for index, row in enumerate(rows):
        line = lines.get((*location, index), 1)
        _check_size(len(repr(row)), path, line)
        yield line, row


_READERS = {
    ".jsonl": _jsonl_rows,
    ".ndjson": _jsonl_rows,
    ".json": _json_rows,
    ".yaml": _yaml_rows,
    ".yml": _yaml_rows,
}


def _listed(document: Json, path: str) -> tuple[Location, list[Json]]:
    """Return where a document has its list of cases, and that list."""
    if isinstance(document, list):
        return (), document
    if isinstance(document, dict) and isinstance(document.get("cases"), list):
        return ("cases",), document["cases"]
    keys = [key for key in lists_of_objects(document) if key.isascii() and key.isidentifier()]
    if len(keys) != 1:
        where = "at the top, as an object's only list of objects, or under the key `cases`"
        raise ConfigError(f"a dataset is a list of cases, {where}", path, 1)
    return (keys[0],), document[keys[0]]


def _check_size(size: int, path: str, line: int) -> None:
    if size > MAX_CASE_BYTES:
        fix = "keep large material in a file, and give the system its name"
        raise ConfigError(f"this case is over the limit of {MAX_CASE_BYTES // 10**6} MB: {fix}", path, line)
