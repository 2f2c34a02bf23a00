"""The rows of a dataset, from JSONL, JSON, YAML, CSV or TSV."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

from oloproof_action.base.limits import MAX_CASE_BYTES, MAX_DEPTH
from oloproof_action.base.text import some
from oloproof_action.base.values import ABSENT, Json, lists_of_objects
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.columns import Columns, column_value, how_to_map, mapped
from oloproof_action.suite.formats.syntax import decode, json_lines, parse_json, without_fence
from oloproof_action.suite.formats.tables import NoHeader, Sheet, known_names, read_table
from oloproof_action.suite.formats.yaml_values import parse_yaml

NumberedRows = Iterator[tuple[int, Json]]  # each with the line on which it starts

_NESTING = ("input", "expected", "metadata")  # a column such as input.question builds an object
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_NEXT_ITEM = re.compile(r"[^\s,]")


@dataclass(frozen=True)
class Dataset:
    path: str
    data: bytes
    keys: Collection[str]  # those that a case may have
    columns: Columns = field(default_factory=dict)
    advise: Callable[[Sequence[str], Columns], str] = how_to_map  # what to do where no column is the input
    # Reading adds to these.
    notices: list[str] = field(default_factory=list)
    keys_mapped: set[str] = field(default_factory=set)  # those of `columns` whose column the file has

    @cached_property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def is_table(self) -> bool:
        return self.suffix in (".csv", ".tsv")

    @property
    def text(self) -> str:
        return decode(without_fence(self.data), self.path)

    def rows(self) -> NumberedRows:
        """Each row as an object under our keys, as far as `columns` maps them."""
        if self.suffix in _WORKBOOKS:
            raise ConfigError(
                "this is a workbook: save its sheet as CSV UTF-8, and name that file", self.path
            )
        if self.suffix not in _READERS:
            message = f"a dataset's name ends in {', '.join(_READERS)}: rename or export it"
            raise ConfigError(message, self.path)
        for line, row in _READERS[self.suffix](self):
            if self.columns and isinstance(row, dict) and not self.is_table:
                row = self._mapped(row, line)
            yield line, row

    def _mapped(self, row: dict[str, Json], line: int) -> dict[str, Json]:
        self.note_mapped(row)
        flat = mapped(row, self.columns)
        nested = {name: value for name, value in flat.items() if "." not in name}
        for name, value in flat.items():
            if "." in name:
                _put(nested, name, value, self.path, line)
        return nested

    def note_mapped(self, row: Mapping[str, Json]) -> None:
        for key in self.columns.keys() - self.keys_mapped:
            if column_value(row, self.columns[key]) is not ABSENT:
                self.keys_mapped.add(key)


def _check_size(size: int, path: str, line: int) -> None:
    if size > MAX_CASE_BYTES:
        fix = "keep large material in a file, and give the system its name"
        raise ConfigError(f"this case is over the limit of {MAX_CASE_BYTES // 10**6} MB: {fix}", path, line)


def _jsonl_rows(dataset: Dataset) -> NumberedRows:
    path = dataset.path
    for line, text in json_lines(dataset.text):
        _check_size(len(text), path, line)
        if text.strip() in ("[", "{"):
            raise ConfigError("JSONL has one whole case on each line: join them, or use .json", path, line)
        yield line, parse_json(text, path, line)


def _json_rows(dataset: Dataset) -> NumberedRows:
    text = dataset.text
    if not text.strip():
        return
    document = parse_json(text, dataset.path)
    key, rows = _listed(document, dataset.path)
    # The parser gives no positions, so step through the list again to learn each case's line.
    opening = re.search(r"\[" if rows is document else rf'"{re.escape(key)}"\s*:\s*\[', text)
    line, start = 1, 0
    end = opening.end() if opening else 0
    for row in rows:
        item = _NEXT_ITEM.search(text, end)
        assert item
        line += text.count("\n", start, item.start())
        start = item.start()
        _, end = json.JSONDecoder().raw_decode(text, start)
        _check_size(end - start, dataset.path, line)
        yield line, row


def _yaml_rows(dataset: Dataset) -> NumberedRows:
    document, lines = parse_yaml(dataset.text, dataset.path)
    if document is None:
        return
    key, rows = _listed(document, dataset.path)
    for index, row in enumerate(rows):
        location = (index,) if rows is document else (key, index)
        line = lines.get(location, 1)
        _check_size(len(json.dumps(row, ensure_ascii=False)), dataset.path, line)
        yield line, row


def _listed(document: Json, path: str) -> tuple[str, list[Json]]:
    """Return the list of cases, and the key under which it lies."""
    if isinstance(document, list):
        return "", document
    if isinstance(document, dict) and isinstance(document.get("cases"), list):
        return "cases", document["cases"]
    keys = [key for key in lists_of_objects(document) if key.isascii() and key.isidentifier()]
    if len(keys) != 1:
        where = "at the top, as an object's only list of objects, or under the key `cases`"
        raise ConfigError(f"a dataset is a list of cases, {where}", path, 1)
    return keys[0], document[keys[0]]


def _table_rows(dataset: Dataset) -> NumberedRows:
    path = dataset.path
    sheet = _sheet(dataset)
    typed = [name for name in sheet.header if name in _NESTING or name not in dataset.keys]
    values = {name: sheet.values(name) for name in typed}
    dataset.notices.extend(sheet.notices)
    for index, (line, cells) in enumerate(sheet.rows):
        if cells.get("id") == "":
            raise ConfigError("this row has no id: add one, or remove the row", path, line)
        _check_size(sum(map(len, cells.values())), path, line)
        row: dict[str, Json] = {}
        for name, cell in cells.items():
            if cell:
                value = values[name][index] if name in values else cell
                _put(row, name, value, path, line)
        yield line, row


def _sheet(dataset: Dataset) -> Sheet:
    """The table under our keys. They are mapped first, since a key decides how its cells are read."""
    known = [*dataset.keys, *known_names(dataset.columns.values())]
    try:
        sheet = read_table(dataset.data, dataset.path, known)
    except NoHeader as error:
        if not error.names:
            raise
        fix = f"{dataset.advise(error.names, dataset.columns)} Or add a header, such as id,input."
        message = f"no column is called input. This file has {some(error.names, 20)}. {fix}"
        raise ConfigError(message, dataset.path, 1) from None
    if not dataset.columns:
        return sheet
    header = dict.fromkeys(sheet.header, "")
    dataset.note_mapped(header)
    rows = [(line, mapped(cells, dataset.columns)) for line, cells in sheet.rows]
    return replace(sheet, header=list(mapped(header, dataset.columns)), rows=rows)


def _put(row: dict[str, Json], column: str, value: Json, path: str, line: int) -> None:
    """Put a value where its column says: `input.question` is the key question inside input."""
    steps = [column]
    if column.partition(".")[0] in _NESTING:
        steps = column.split(".", MAX_DEPTH - 1)
    place: Json = row
    for step in steps[:-1]:
        if isinstance(place, dict):
            place[step] = copy(place.get(step, {}))  # a YAML alias may share it with other rows
            place = place[step]
    if not isinstance(place, dict) or steps[-1] in place:
        raise ConfigError(f"{column} and another column fill the same field: keep one", path, line)
    place[steps[-1]] = value


_READERS: dict[str, Callable[[Dataset], NumberedRows]] = {
    ".jsonl": _jsonl_rows,
    ".ndjson": _jsonl_rows,
    ".json": _json_rows,
    ".yaml": _yaml_rows,
    ".yml": _yaml_rows,
    ".csv": _table_rows,
    ".tsv": _table_rows,
}
