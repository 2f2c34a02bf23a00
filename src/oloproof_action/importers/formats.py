"""Which importer reads a file: the one that `format` names, or else the one that its content shows."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from msgspec.structs import replace
from pydantic import ValidationError

from oloproof_action.base.text import nearest
from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.importers import wide
from oloproof_action.importers.collecting import ScoreRanges, collect
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import Imported, Row, name_from_input
from oloproof_action.records import Failure, Side
from oloproof_action.suite.formats.syntax import without_fence

Redact = Callable[[Json], Json]

_LONGEST = 2000  # characters of a message


class Importer(NamedTuple):
    module: str  # of this package, with a function `rows(file)`. It is loaded when a file needs it.
    marks: Sequence[set[str]] = ()  # each set of keys tells its JSON, or a line of its JSONL, from others'
    syntaxes: Sequence[str] = ("json",)


IMPORTERS = {
    "scores": Importer("scores", syntaxes=("table", "json")),
    "promptfoo": Importer(
        "promptfoo",
        [
            {"results", "table"},
            {"results", "config"},
            {"results", "evalId"},
            {"testCase", "success"},
            {"vars", "success"},
        ],
    ),
    "inspect": Importer("inspect", [{"eval", "status"}], syntaxes=("archive", "json")),
    "pydantic-evals": Importer("pydantic_evals", [{"cases", "failures"}, {"cases", "name"}]),
    "deepeval": Importer("deepeval", [{"testCases"}, {"testRunData"}, {"test_results"}]),
    "evalite": Importer("evalite", [{"run", "evals"}, {"run", "suites"}]),
    "junit": Importer("junit", syntaxes=("xml",)),
}


def read(
    data: bytes | Sequence[bytes],
    name: str,
    side: Side,
    format: str | None = None,
    score_range: ScoreRanges = None,
    redact: Redact = lambda value: value,
    columns: wide.WideColumns | None = None,
    pytest_report: bytes = b"",
) -> Imported:
    """Return one side's results, from one file or several."""
    contents = [data] if isinstance(data, bytes) else data
    if format and format not in IMPORTERS:
        hint = nearest(format, IMPORTERS)
        raise ConfigError(f"unknown format '{format}'.{hint} Use {', '.join(IMPORTERS)}.")
    if not all(map(bytes.strip, contents)):
        raise ConfigError("this file is empty: check that the tool ran and wrote its results", name)
    if columns and format not in (None, "scores"):
        raise ConfigError(f"a {format} file has no columns to name: remove `format`, or `id` and `score`.")
    notices: list[str] = []
    stops: list[Failure] = []
    rows: list[Row] = []
    try:
        for content in contents:
            file = ResultFile(without_fence(content), name, notices, stops, pytest_report)
            if columns:
                found = list(wide.rows(file, columns))
            else:
                found = _rows(file, format or _recognised(file))
            if not found:
                raise ConfigError("this file holds no results: check that the tool ran its cases", name)
            rows += [_shortened(row, redact) for row in found]
        imported = collect(rows, name, side, score_range)
    except OverflowError:
        raise ConfigError("a number here is too large: correct it", name) from None
    stopped = _cut(stops[0], redact) if stops else None
    return replace(imported, notices=[*notices, *imported.notices], stopped=stopped)


def _recognised(file: ResultFile) -> str:
    """Return the format that a file's content shows. Without a tool's mark, its syntax decides."""
    first = None
    if file.syntax == "json" and file.records:
        _, first = file.records[0]
    if isinstance(first, dict) and "case_id" not in first:
        for format, importer in IMPORTERS.items():
            if any(mark <= first.keys() for mark in importer.marks):
                return format
    return {"xml": "junit", "archive": "inspect"}.get(file.syntax, "scores")


def _rows(file: ResultFile, format: str) -> list[Row]:
    importer = IMPORTERS[format]
    try:
        if file.syntax in importer.syntaxes:
            return list(import_module(f"{__package__}.{importer.module}").rows(file))
    except ValidationError as error:
        if _recognised(file) in (format, "scores"):
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "at the top"
            fix = "export it again, or convert it to a CSV of case_id and score"
            message = f"this is not laid out as a {format} file is ({place}: {fault['msg']}): {fix}"
            raise ConfigError(message, file.name) from None
    message = f"this is a {_recognised(file)} file, not a {format} one: correct or remove `format`"
    raise ConfigError(message, file.name)


def _shortened(row: Row, redact: Redact) -> Row:
    """Return a row with its long texts cut. Secrets go first, since nobody could find half of one later."""
    has_failures = Failure in map(type, row.scores.values())
    if not (has_failures or row.reasons or row.case.input or row.failure or row.grader_failure):
        return row
    case = row.case
    redacted = redact(case.input)
    if redacted != case.input:  # its id may be the start of that input
        old = name_from_input(case.input)
        new = name_from_input(redacted)
        group = case.group_id and case.group_id.replace(old, new)
        case = replace(case, id=case.id.replace(old, new), group_id=group)
    scores = dict(row.scores)
    for criterion, score in scores.items():
        if isinstance(score, Failure):
            scores[criterion] = _cut(score, redact)
    return replace(
        row,
        case=case,
        scores=scores,
        failure=row.failure and _cut(row.failure, redact),
        grader_failure=row.grader_failure and _cut(row.grader_failure, redact),
        reasons={criterion: redact(reason)[:_LONGEST] for criterion, reason in row.reasons.items()},
    )


def _cut(failure: Failure, redact: Redact) -> Failure:
    return replace(failure, message=redact(failure.message)[:_LONGEST])
