"""The generic scores file: one row for each case, repeat and criterion."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import UNSCORED, Call, Row, Score, crash_of
from oloproof_action.records import Case, Range
from oloproof_action.suite.cases import near_miss
from oloproof_action.suite.formats.documents import nearest
from oloproof_action.suite.formats.syntax import as_label
from oloproof_action.suite.formats.tables import Table, known_name, read_table, truth
from oloproof_action.values import Json, digest

_TEXT = ("case_id", "score", "passed", "criterion", "repeat", "group_id", "critical")
_TEXT_TOO = ("score_min", "score_max", "judge", "judge_version", "reason", "error")
_COLUMNS = (*_TEXT, *_TEXT_TOO, "input", "expected", "output")
_NO_SCORE = ("", "na", "n/a", "#n/a", "nan", "null", "none")

T = TypeVar("T")
Columns = dict[str, list[Json]]  # the values of the columns that need not be text


def from_csv(data: bytes, name: str) -> tuple[Table, Columns]:
    table = read_table(data, name, _COLUMNS)
    return table, {key: table.values(key) for key in table.header if key not in (*_TEXT, *_TEXT_TOO)}


def from_json(records: list[tuple[int, Json]], name: str) -> tuple[Table, Columns]:
    if odd := [line for line, record in records if not isinstance(record, dict)]:
        raise ConfigError('each result is an object, such as {"case_id": "a", "score": 1}', name, odd[0])
    keys = dict.fromkeys(key for _, record in records for key in record)
    spelt = {key: known_name(key, _COLUMNS) for key in keys}
    texts = {key: column for key, column in spelt.items() if column in (*_TEXT, *_TEXT_TOO)}
    columns = {spelt[key]: [record.get(key) for _, record in records] for key in keys if key not in texts}
    cells = [
        (
            line,
            {
                texts[key]: str(value).strip()
                for key, value in record.items()
                if key in texts and value is not None
            },
        )
        for line, record in records
    ]
    return Table(name, list(spelt.values()), cells), columns


def rows(content: tuple[Table, Columns], notices: list[str]) -> Iterator[Row]:
    table, columns = content
    for needed in ("case_id",), ("score", "passed"):
        if not any(key in table.header for key in needed):
            raise ConfigError(
                f"there is no column '{needed[0]}'.{nearest(needed[0], table.header)} A scores file has "
                "case_id and score; files from promptfoo, Inspect, pydantic-evals, DeepEval and JUnit XML "
                "are read as they are.",
                table.path,
                1,
            )
    nothing = [None] * len(table.rows)
    inputs, expectations, outputs = (columns.pop(key, nothing) for key in ("input", "expected", "output"))
    unused = [key for key in _TEXT if key not in table.header]
    notices += filter(None, (near_miss(key, unused, table.path) for key in columns))
    metadata: list[dict[str, Json]] = [{} for _ in table.rows] if columns else [{}] * len(table.rows)
    for key, values in columns.items():
        for each, value in zip(metadata, values, strict=True):
            if value is not None:
                each[key] = as_label(value)
    if nameless := [line for line, cells in table.rows if not cells.get("case_id")]:
        raise ConfigError("this row has no case_id: add one, or remove the row", table.path, nameless[0])
    cases = map(
        Case,
        _column(table, "case_id"),
        inputs,
        ["" if value is None else digest(value) for value in inputs],
        expectations,
        metadata,
        [group or None for group in _column(table, "group_id")],
        _parsed(table, ["critical"], lambda line, cell: bool(table.truth(cell, "critical", line))),
    )
    yield from map(
        Row,
        cases,
        _parsed(
            table,
            ["criterion", "score", "passed", "error"],
            lambda line, name, *cells: {name or "score": _score(table, line, *cells)},
        ),
        _column(table, "repeat"),
        [line for line, _ in table.rows],
        nothing,
        _parsed(
            table, ["criterion", "reason"], lambda line, name, why: {name or "score": why} if why else {}
        ),
        [None if output is None else Call(output) for output in outputs],
        _parsed(table, ["score_min", "score_max"], partial(_scale, table)),
        _parsed(table, ["judge", "judge_version"], lambda line, *cells: " ".join(cells).strip()),
    )


def _column(table: Table, name: str) -> list[str]:
    return (
        [cells.get(name, "") for _, cells in table.rows] if name in table.header else [""] * len(table.rows)
    )


def _parsed(table: Table, names: list[str], parse: Callable[..., T]) -> list[T]:
    """`parse(line, *cells)` for each row. Scores repeat a lot, so equal cells are parsed once."""
    if not any(name in table.header for name in names):
        return [parse(1, *[""] * len(names))] * len(table.rows)
    keys = list(zip(*(_column(table, name) for name in names), strict=True))
    known: dict[tuple[str, ...], T] = {}
    for key, (line, _) in zip(keys, table.rows, strict=True):
        if key not in known:
            known[key] = parse(line, *key)
    return list(map(known.__getitem__, keys))


def _score(table: Table, line: int, score: str, passed: str, error: str) -> Score:
    if score.lower() in _NO_SCORE:
        if passed.lower() in _NO_SCORE:
            return crash_of(error) if error else UNSCORED
        return table.truth(passed, "passed", line)
    if passed:
        fix = "keep one, or give each its own row and criterion"
        raise ConfigError(f"this row has both score and passed: {fix}", table.path, line)
    if score.isalpha() and truth(score) is not None:
        return truth(score)
    return table.number(score, "score", line)


def _scale(table: Table, line: int, lowest: str, highest: str) -> Range | None:
    low, high = table.number(lowest, "score_min", line), table.number(highest, "score_max", line)
    if low is None and high is None:
        return None
    if low is None or high is None or low >= high:
        raise ConfigError("give both score_min and score_max, the lower one first", table.path, line)
    return low, high
