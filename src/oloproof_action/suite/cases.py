"""Datasets: JSONL, JSON, YAML, CSV or TSV files of cases."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from oloproof_action.errors import ConfigError
from oloproof_action.records import Case
from oloproof_action.suite.formats.documents import explain
from oloproof_action.suite.formats.syntax import as_label, decode, json_lines, parse_json, parse_yaml
from oloproof_action.suite.formats.tables import known_name, read_table, truth
from oloproof_action.suite.limits import MAX_CASE_BYTES, MAX_CASES, MAX_DEPTH
from oloproof_action.values import Json, digest

Rows = Iterator[tuple[int, Json]]


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)

    id: str | None = None
    input: Json
    expected: Json = None
    metadata: dict[str, Json] | None = None
    group_id: str | None = None
    critical: bool | None = None
    split: Literal["dev", "holdout"] | None = None
    source: str | None = None
    policy_version: str | None = None
    rationale: str | None = None

    @field_validator("split", mode="before")
    @classmethod
    def _any_case(cls, value: Json) -> Json:
        return value.strip().lower() or None if isinstance(value, str) else value

    @field_validator("critical", mode="before")
    @classmethod
    def _any_truth(cls, value: Json) -> Json:
        if isinstance(value, str) and value.strip() and truth(value) is None:
            raise ValueError(f"write true or false, not '{value[:60]}'")
        return truth(value) if isinstance(value, str) else value


KEYS = dict.fromkeys(_Row.model_fields).keys()
_NESTING = ("input", "expected", "metadata")


def read_cases(files: Mapping[str, bytes]) -> tuple[tuple[Case, ...], list[str]]:
    """Every file's cases in order, and notices about what may be a slip."""
    cases: dict[str, Case] = {}
    notices: dict[str, str] = {}  # by the key that they are about
    remarks: list[str] = []
    for path, data in files.items():
        suffix, before = PurePosixPath(path).suffix.lower(), len(cases)
        if suffix not in _READERS:
            raise ConfigError(f"a dataset's name ends in {', '.join(_READERS)}: rename or export it", path)
        for line, row in _READERS[suffix](data, path, remarks):
            case = _case(row, path, line, notices, untyped=_READERS[suffix] is _table)
            if (first := cases.setdefault(case.id, case)) is not case:
                message = f"duplicate id '{case.id}', first used at {first.file}:{first.line}"
                raise ConfigError(f"{message}: give each case its own id", path, line)
            if len(cases) > MAX_CASES:
                raise ConfigError(f"a suite has at most {MAX_CASES:,} cases: split it in two", path, line)
        if len(cases) == before:
            raise ConfigError("this dataset is empty: add a case with an id and an input", path, 1)
    return tuple(cases.values()), [*filter(None, notices.values()), *remarks]


def near_miss(key: str, known: Iterable[str], place: str) -> str:
    """A notice if an unknown key looks like a slip for a known one."""
    close = get_close_matches(key.partition(".")[0].lower()[:100], known, n=1, cutoff=0.75)
    return f"{place}: '{key}' is kept as metadata. Did you mean '{close[0]}'?" if close else ""


def _case(row: Json, path: str, line: int, notices: dict[str, str], untyped: bool) -> Case:
    if not isinstance(row, dict):
        raise ConfigError('a case is an object, such as {"id": "a", "input": "Hello"}', path, line)
    others: Json = {}
    if not row.keys() <= KEYS:
        row, others = _sorted_keys(row, path, line, notices)
    try:
        valid = _Row.model_validate(row)
    except ValidationError as error:
        found = f". This case has {', '.join([*row, *others])}." if "input" not in row and others else ""
        raise ConfigError(explain(_Row, row, error.errors())[1] + found, path, line) from None
    if not valid.id and "id" not in notices:
        notices["id"] = f"{path}:{line}: cases without an id are named by their content. Give each an id."
    metadata = others | (valid.metadata or {})
    return Case(
        id=valid.id or f"case-{digest([valid.input, valid.expected])[:10]}",
        input=valid.input,
        input_key=digest(valid.input),
        expected=valid.expected,
        metadata=metadata and {key: as_label(value) for key, value in metadata.items()},
        group_id=valid.group_id or None,
        critical=bool(valid.critical),
        split=valid.split,
        source=valid.source or None,
        policy_version=valid.policy_version or None,
        rationale=valid.rationale or None,
        file=path,
        line=line,
        untyped=untyped,
    )


def _sorted_keys(row: Json, path: str, line: int, notices: dict[str, str]) -> tuple[Json, Json]:
    """A row's known keys, however they are capitalised, and its other ones."""
    known, others = {}, {}
    for key, value in row.items():
        if key in KEYS:
            known[key] = value
        elif key not in notices and (name := known_name(key, KEYS)) in KEYS and name not in row:
            known[name] = value
        else:
            others[key] = value
            if key not in notices:
                notices[key] = near_miss(key, KEYS, f"{path}:{line}") if len(notices) < 1000 else ""
    return known, others


def _check_size(size: int, path: str, line: int) -> None:
    if size > MAX_CASE_BYTES:
        fix = "keep large material in a file, and give the system its name"
        raise ConfigError(f"this case is over the limit of {MAX_CASE_BYTES // 10**6} MB: {fix}", path, line)


def _jsonl(data: bytes, path: str, remarks: list[str]) -> Rows:
    for line, text in json_lines(decode(data, path)):
        _check_size(len(text), path, line)
        if text.strip() in ("[", "{"):
            raise ConfigError("JSONL has one whole case on each line: join them, or use .json", path, line)
        yield line, parse_json(text, path, line)


def _json(data: bytes, path: str, remarks: list[str]) -> Rows:
    text = decode(data, path)
    if not text.strip():
        return
    rows, keys = _listed(parse_json(text, path), path)
    # The parser gives no positions, so step through the list again to learn each case's line.
    start = re.search(r'"cases"\s*:\s*\[' if keys else r"\[", text)
    position, line, skip = start.end() if start else 0, 1, re.compile(r"[\s,]*")
    counted = 0
    for row in rows:
        position += len(skip.match(text, position)[0])  # type: ignore[index]
        line += text.count("\n", counted, position)
        counted, position = position, json.JSONDecoder().raw_decode(text, position)[1]
        _check_size(position - counted, path, line)
        yield line, row


def _yaml(data: bytes, path: str, remarks: list[str]) -> Rows:
    value, lines = parse_yaml(decode(data, path), path)
    rows, keys = _listed([] if value is None else value, path)
    for index, row in enumerate(rows):
        line = lines.get((*keys, index), 1)
        _check_size(len(json.dumps(row, ensure_ascii=False)), path, line)
        yield line, row


def _listed(value: Json, path: str) -> tuple[list[Json], tuple[str, ...]]:
    if isinstance(value, dict) and isinstance(value.get("cases"), list):
        return value["cases"], ("cases",)
    if not isinstance(value, list):
        raise ConfigError("a dataset is a list of cases, at the top or under the key `cases`", path, 1)
    return value, ()


def _table(data: bytes, path: str, remarks: list[str]) -> Rows:
    table = read_table(data, path, KEYS)
    columns = {name: table.values(name) for name in table.header if name in _NESTING or name not in KEYS}
    remarks += table.notices
    for index, (line, cells) in enumerate(table.rows):
        if cells.get("id") == "":
            raise ConfigError("this row has no id: add one, or remove the row", path, line)
        _check_size(sum(map(len, cells.values())), path, line)
        row: Json = {}
        for name, cell in cells.items():
            if not cell:
                continue
            *around, key = name.split(".", MAX_DEPTH - 1) if name.partition(".")[0] in _NESTING else [name]
            place = row
            for step in around:
                place = place.setdefault(step, {}) if isinstance(place, dict) else None
            if not isinstance(place, dict) or key in place:
                raise ConfigError(f"{name} and another column fill the same field: keep one", path, line)
            place[key] = columns[name][index] if name in columns else cell
        yield line, row


_READERS: dict[str, Callable[[bytes, str, list[str]], Rows]] = {
    ".jsonl": _jsonl,
    ".ndjson": _jsonl,
    ".json": _json,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".csv": _table,
    ".tsv": _table,
}
