"""Which importer reads a file: the one that `format` names, or else the one that its content shows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.importers import (
    deepeval,
    evalite,
    inspect,
    junit,
    promptfoo,
    pydantic_evals,
    scores,
    wide,
)
from oloproof_action.importers.collecting import ABSENT_KIND, ScoreRanges, collect
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import Imported, Row, name_from_input
from oloproof_action.records import Case, Failure, Side
from oloproof_action.suite.formats.documents import nearest
from oloproof_action.suite.formats.syntax import without_fence

Redact = Callable[[Json], Json]

_LONGEST = 2000  # characters of a message


@dataclass(frozen=True)
class Importer:
    rows: Callable[[ResultFile], Iterable[Row]]
    syntaxes: Sequence[str] = ("json",)
    marks: Sequence[set[str]] = ()  # each set of keys tells its JSON, or a line of its JSONL, from others'


IMPORTERS = {
    "scores": Importer(scores.rows, syntaxes=("table", "json")),
    "promptfoo": Importer(promptfoo.rows, marks=promptfoo.MARKS),
    "inspect": Importer(inspect.rows, syntaxes=("archive", "json"), marks=inspect.MARKS),
    "pydantic-evals": Importer(pydantic_evals.rows, marks=pydantic_evals.MARKS),
    "deepeval": Importer(deepeval.rows, marks=deepeval.MARKS),
    "evalite": Importer(evalite.rows, marks=evalite.MARKS),
    "junit": Importer(junit.rows, syntaxes=("xml",)),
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
    """Read one side's results, from one file or several. Whatever is cut short is redacted first."""
    contents = [data] if isinstance(data, bytes) else data
    if format and format not in IMPORTERS:
        hint = nearest(format, IMPORTERS)
        raise ConfigError(f"unknown format '{format}'.{hint} Use {', '.join(IMPORTERS)}.")
    if not all(content.strip() for content in contents):
        raise ConfigError("this file is empty: check that the tool ran and wrote its results", name)
    if columns and format not in (None, "scores"):
        raise ConfigError(f"a {format} file has no columns to name: remove `format`, or `id` and `score`.")
    notices: list[str] = []
    stops: list[Failure] = []
    rows: list[Row] = []
    try:
        for content in contents:
            file = ResultFile(without_fence(content), name, notices, stops, pytest_report)
            rows += _wide_rows(file, columns) if columns else _rows(file, format or _recognised(file))
        imported = collect([_shortened(row, redact) for row in rows], name, side, score_range)
    except OverflowError:
        raise ConfigError("a number here is too large: correct it", name) from None
    notices += _uneven_repeats(imported)
    stopped = _shortened_failure(stops[0], redact) if stops else None
    return replace(imported, notices=notices, stopped=stopped)


def _recognised(file: ResultFile) -> str:
    """The format that a file's content shows. Without a tool's mark, its syntax decides."""
    first = file.records[0][1] if file.syntax == "json" and file.records else None
    if isinstance(first, dict) and "case_id" not in first:
        for format, importer in IMPORTERS.items():
            if any(mark <= first.keys() for mark in importer.marks):
                return format
    return next(format for format, importer in IMPORTERS.items() if file.syntax in importer.syntaxes)


def _rows(file: ResultFile, format: str) -> list[Row]:
    importer = IMPORTERS[format]
    if file.syntax not in importer.syntaxes:
        raise _other_format(file, format)
    try:
        rows = list(importer.rows(file))
    except ValidationError as error:
        if _recognised(file) not in (format, "scores"):
            raise _other_format(file, format) from None
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "at the top"
        fix = "export it again, or convert it to a CSV of case_id and score"
        message = f"this is not laid out as a {format} file is ({place}: {fault['msg']}): {fix}"
        raise ConfigError(message, file.name) from None
    if not rows:
        raise ConfigError(
            f"this {format} file holds no results: check that the tool ran its cases", file.name
        )
    return rows


def _wide_rows(file: ResultFile, columns: wide.WideColumns) -> list[Row]:
    rows = list(wide.rows(file, columns))
    if not rows:
        raise ConfigError("this file holds no results: check that the tool ran its cases", file.name)
    return rows


def _other_format(file: ResultFile, format: str) -> ConfigError:
    message = f"this is a {_recognised(file)} file, not a {format} one: correct or remove `format`"
    return ConfigError(message, file.name)


def _uneven_repeats(imported: Imported) -> list[str]:
    """A notice if some cases have fewer repeats than others."""
    short = {each.case_id for each in imported.judgments if each.failure and each.failure.kind == ABSENT_KIND}
    if not short:
        return []
    return [
        f"{imported.name}: {len(short):,} of the cases lack a repeat that others have, "
        "so they count as missing."
    ]


def _shortened(row: Row, redact: Redact) -> Row:
    """Cut a row's long messages. Secrets are redacted first, since nobody could find half of one later."""
    has_failures = Failure in map(type, row.scores.values())
    if not (has_failures or row.reasons or row.case.input or row.failure or row.grader_failure):
        return row
    scores = dict(row.scores)
    for criterion, score in scores.items():
        if isinstance(score, Failure):
            scores[criterion] = _shortened_failure(score, redact)
    return row._replace(
        case=_renamed(row.case, redact),
        scores=scores,
        failure=row.failure and _shortened_failure(row.failure, redact),
        grader_failure=row.grader_failure and _shortened_failure(row.grader_failure, redact),
        reasons={criterion: redact(reason)[:_LONGEST] for criterion, reason in row.reasons.items()},
    )


def _shortened_failure(failure: Failure, redact: Redact) -> Failure:
    return replace(failure, message=redact(failure.message)[:_LONGEST])


def _renamed(case: Case, redact: Redact) -> Case:
    """The case, with its name made again if that is the start of an input which holds a secret."""
    redacted = redact(case.input)
    if redacted == case.input:
        return case
    old, new = name_from_input(case.input), name_from_input(redacted)
    group = case.group_id and case.group_id.replace(old, new)
    return replace(case, id=case.id.replace(old, new), group_id=group)
