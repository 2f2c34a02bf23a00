"""Telling by its content which tool wrote a file."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from oloproof_action.errors import ConfigError
from oloproof_action.importers import deepeval, inspect, junit, promptfoo, pydantic_evals, scores
from oloproof_action.importers.rows import Imported, Row, collect
from oloproof_action.importers.tool_json import tool_json
from oloproof_action.records import Range, Side
from oloproof_action.suite.formats.documents import nearest
from oloproof_action.suite.formats.syntax import decode, json_lines
from oloproof_action.values import Json

FORMATS = ("scores", "promptfoo", "inspect", "pydantic-evals", "deepeval", "junit")

# The keys that tell a tool's JSON, or the first line of its JSONL, from the others'.
_MARKS = {
    "promptfoo": ({"results", "config"}, {"results", "evalId"}, {"testCase", "success"}, {"vars", "success"}),
    "inspect": ({"eval", "status"},),
    "pydantic-evals": ({"cases", "failures"},),
    "deepeval": ({"testCases"}, {"testRunData"}),
}
_READERS: dict[str, Callable[[Json], Iterable[Row]]] = {
    "promptfoo": promptfoo.rows,
    "inspect": inspect.rows,
    "pydantic-evals": pydantic_evals.rows,
    "deepeval": deepeval.rows,
}


def read(
    data: bytes, name: str, side: Side, format: str | None = None, score_range: Range | None = None
) -> Imported:
    """One side's results. `format`, if given, must be the one that the content shows."""
    if format and format not in FORMATS:
        raise ConfigError(f"unknown format '{format}'.{nearest(format, FORMATS)} Use {', '.join(FORMATS)}.")
    notices: list[str] = []
    found, content = _recognised(data, name, notices)
    if format and format != found:
        raise ConfigError(f"this is a {found} file, not a {format} one: correct or remove `format`", name)
    try:
        rows = list(content)
        if not rows:
            raise ConfigError(f"this {found} file holds no results: check that the tool ran its cases", name)
        imported = collect(rows, name, side, score_range)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        fix = "export it again, or convert it to a CSV of case_id and score"
        raise ConfigError(f"this is not laid out as a {found} file is ({cause}): {fix}", name) from None
    if skipped := len(
        {each.case_id for each in imported.judgments if each.failure and each.failure.kind == "absent"}
    ):
        notices.append(
            f"{name}: {skipped:,} of the cases lack a repeat that others have, so they count as missing."
        )
    return replace(imported, notices=notices)


def _recognised(data: bytes, name: str, notices: list[str]) -> tuple[str, Iterable[Row]]:
    if data.startswith(b"PK\x03\x04"):
        return "inspect", inspect.rows(inspect.unpacked(data, name))
    start = data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    if start == b"<":
        return "junit", junit.rows(data, name, notices)
    if not data.strip():
        raise ConfigError("this file is empty: check that the tool ran and wrote its results", name)
    if start not in (b"{", b"["):
        return "scores", scores.rows(scores.from_csv(data, name), notices)
    text = decode(data, name)
    lines = list(json_lines(text))
    if len(lines) > 1 and lines[0][1].strip().endswith("}") and start == b"{":
        records = [(line, tool_json(record, name, line)) for line, record in lines]
    else:
        value = tool_json(text, name)
        records = [(0, record) for record in (value if isinstance(value, list) else [value])]
    keys = records[0][1].keys() if records and isinstance(records[0][1], dict) else set()
    for format, marks in _MARKS.items():
        if any(mark <= keys for mark in marks) and "case_id" not in keys:
            return format, (row for file in _files(records) for row in _READERS[format](file))
    return "scores", scores.rows(scores.from_json(records, name), notices)


def _files(records: list[tuple[int, Json]]) -> list[Json]:
    """promptfoo's JSONL has a result on each line; any other list holds whole files."""
    values = [value for _, value in records]
    return [{"results": values}] if "success" in values[0] else values
