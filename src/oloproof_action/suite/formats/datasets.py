"""The rows of a dataset, from JSONL, JSON, YAML, CSV or TSV."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.syntax import decode, json_lines, parse_json, parse_yaml
from oloproof_action.suite.formats.tables import read_table
from oloproof_action.suite.limits import MAX_CASE_BYTES, MAX_DEPTH
from oloproof_action.values import Json

NumberedRows = Iterator[tuple[int, Json]]  # each with the line on which it starts

_NESTING = ("input", "expected", "metadata")  # a column such as input.question builds an object
_NEXT_ITEM = re.compile(r"[^\s,]")


@dataclass(frozen=True)
class Dataset:
    path: str
    data: bytes
    keys: Collection[str]  # those that a case may have
    notices: list[str] = field(default_factory=list)  # reading adds to them

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def is_table(self) -> bool:
        return self.suffix in (".csv", ".tsv")

    def rows(self) -> NumberedRows:
        if self.suffix not in _READERS:
            message = f"a dataset's name ends in {', '.join(_READERS)}: rename or export it"
            raise ConfigError(message, self.path)
        return _READERS[self.suffix](self)


def _check_size(size: int, path: str, line: int) -> None:
    if size > MAX_CASE_BYTES:
        fix = "keep large material in a file, and give the system its name"
        raise ConfigError(f"this case is over the limit of {MAX_CASE_BYTES // 10**6} MB: {fix}", path, line)


def _jsonl_rows(dataset: Dataset) -> NumberedRows:
    path = dataset.path
    for line, text in json_lines(decode(dataset.data, path)):
        _check_size(len(text), path, line)
        if text.strip() in ("[", "{"):
            raise ConfigError("JSONL has one whole case on each line: join them, or use .json", path, line)
        yield line, parse_json(text, path, line)


def _json_rows(dataset: Dataset) -> NumberedRows:
    text = decode(dataset.data, dataset.path)
    if not text.strip():
        return
    document = parse_json(text, dataset.path)
    rows = _listed(document, dataset.path)
    # The parser gives no positions, so step through the list again to learn each case's line.
    opening = re.search(r"\[" if rows is document else r'"cases"\s*:\s*\[', text)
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
    document, lines = parse_yaml(decode(dataset.data, dataset.path), dataset.path)
    if document is None:
        return
    rows = _listed(document, dataset.path)
    for index, row in enumerate(rows):
        location = (index,) if rows is document else ("cases", index)
        line = lines.get(location, 1)
        _check_size(len(json.dumps(row, ensure_ascii=False)), dataset.path, line)
        yield line, row


def _listed(document: Json, path: str) -> list[Json]:
    rows = document.get("cases") if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise ConfigError("a dataset is a list of cases, at the top or under the key `cases`", path, 1)
    return rows


def _table_rows(dataset: Dataset) -> NumberedRows:
    path = dataset.path
    sheet = read_table(dataset.data, path, dataset.keys)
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


def _put(row: dict[str, Json], column: str, value: Json, path: str, line: int) -> None:
    """Put a value where its column says: `input.question` is the key question inside input."""
    steps = [column]
    if column.partition(".")[0] in _NESTING:
        steps = column.split(".", MAX_DEPTH - 1)
    place: Json = row
    for step in steps[:-1]:
        if isinstance(place, dict):
            place = place.setdefault(step, {})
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
