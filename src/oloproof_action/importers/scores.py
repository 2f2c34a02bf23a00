"""The generic scores file: one row for each case, repeat and criterion."""

from collections.abc import Iterator
from functools import cache

from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import UNSCORED, Call, Row, Score, failure_of
from oloproof_action.records import Case, Range
from oloproof_action.suite.cases import near_miss
from oloproof_action.suite.documents import nearest
from oloproof_action.suite.syntax import as_label
from oloproof_action.suite.tables import Table, known_name, read_table, truth
from oloproof_action.values import Json, as_text, digest

_TEXT = ("case_id", "score", "passed", "criterion", "repeat", "group_id", "critical")
_TEXT_TOO = ("score_min", "score_max", "judge", "judge_version", "reason", "error")
_COLUMNS = (*_TEXT, *_TEXT_TOO, "input", "expected", "output")
_NO_SCORE = ("", "na", "n/a", "#n/a", "nan", "null", "none")

Columns = dict[str, list[Json]]  # the values of the columns that need not be text


def from_csv(data: bytes, name: str) -> tuple[Table, Columns]:
    table = read_table(data, name, _COLUMNS)
    return table, {key: table.values(key) for key in table.header if key not in (*_TEXT, *_TEXT_TOO)}


def from_json(records: list[tuple[int, Json]], name: str) -> tuple[Table, Columns]:
    spelt, texts = cache(lambda key: known_name(key, _COLUMNS)), {*_TEXT, *_TEXT_TOO}
    rows = []
    for line, record in records:
        if not isinstance(record, dict):
            raise ConfigError('each result is an object, such as {"case_id": "a", "score": 1}', name, line)
        rows.append((line, {spelt(key): value for key, value in record.items() if value is not None}))
    header = list(dict.fromkeys(spelt(key) for _, record in records for key in record))
    columns = {key: [row.get(key) for _, row in rows] for key in header if key not in texts}
    cells = [(line, {key: as_text(row[key]).strip() for key in row if key in texts}) for line, row in rows]
    return Table(name, header, cells), columns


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
    for index, (line, cells) in enumerate(table.rows):
        cell = cells.get
        if not cell("case_id"):
            raise ConfigError("this row has no case_id: add one, or remove the row", table.path, line)
        case = Case(
            cells["case_id"],
            inputs[index],
            "" if inputs[index] is None else digest(inputs[index]),
            expectations[index],
            {key: as_label(values[index]) for key, values in columns.items() if values[index] is not None},
            cell("group_id") or None,
            "critical" in cells and bool(table.truth(cells["critical"], "critical", line)),
        )
        criterion = cell("criterion") or "score"
        score = _score(table, cells, line)
        if score is UNSCORED and cell("error"):
            score = failure_of(cells["error"])
        yield Row(
            case,
            {criterion: score},
            cell("repeat", ""),
            line,
            None,
            {criterion: cells["reason"]} if "reason" in cells else {},
            None if outputs[index] is None else Call(outputs[index]),
            _scale(table, cells, line) if cell("score_min") or cell("score_max") else None,
            f"{cell('judge', '')} {cell('judge_version', '')}".strip(),
        )


def _score(table: Table, cells: dict[str, str], line: int) -> Score:
    score, passed = cells.get("score", ""), cells.get("passed", "")
    if score.lower() in _NO_SCORE:
        return UNSCORED if passed.lower() in _NO_SCORE else table.truth(passed, "passed", line)
    if passed:
        fix = "keep one, or give each its own row and criterion"
        raise ConfigError(f"this row has both score and passed: {fix}", table.path, line)
    if score.isalpha() and truth(score) is not None:
        return truth(score)
    return table.number(score, "score", line)


def _scale(table: Table, cells: dict[str, str], line: int) -> Range:
    low, high = (table.number(cells.get(key, ""), key, line) for key in ("score_min", "score_max"))
    if low is None or high is None or low >= high:
        raise ConfigError("give both score_min and score_max, the lower one first", table.path, line)
    return low, high
