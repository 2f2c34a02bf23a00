"""Works out, from what a first run wrote, where a command's results are and how to read them."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from glob import escape

from oloproof_action.base.text import some
from oloproof_action.base.values import Json, as_text, lists_of_objects
from oloproof_action.errors import ConfigError
from oloproof_action.importers import formats
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.wide import WideColumns
from oloproof_action.scaffold import scores
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.first_run import FirstRun
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.scores import Named, Row, Score
from oloproof_action.suite.formats.tables import column_names, known_names, read_table

OUTPUT = "{output}"

# A date, a time or a random suffix, with any more of them that follow: 2027-01-02T10-30-00Z-3fa9c1.
_STAMP = re.compile(r"(?:\d|(?<![^\W_])(?=[a-f-]*\d)[a-f])[\da-fTZ:.+_-]{4,}[\da-fZ](?![^\W_])")


@dataclass(frozen=True)
class Results:
    """How to read what the command writes, and what that was this time."""

    patterns: Sequence[str]  # from the repository's root; none for {output}
    columns: WideColumns
    scores: Sequence[Score]
    run: Imported


@dataclass(frozen=True)
class _Table:
    """Rows that could be the results."""

    patterns: list[str]
    contents: list[bytes]
    key: str | None = None
    rows: list[Row] = field(default_factory=list)  # none in a tool's own format, which needs no columns named

    @property
    def name(self) -> str:
        return f"{self.patterns[0]}:{self.key}" if self.key else self.patterns[0]


def pattern_of(project: Project, file: File) -> str:
    """Return a written file's path, with * for each stamp that would differ in the next run."""
    parts = []
    for depth, part in enumerate(file.parts, 1):
        path = File(*file.parts[:depth])
        is_committed = project.has(path) or path in project.folders
        parts.append(escape(part) if is_committed else _STAMP.sub("*", escape(part)))
    return "/".join(parts)


def find_results(
    project: Project, run: FirstRun, chosen: str | None, named: Named, dialogue: Dialogue
) -> Results | None:
    """Return the results among the files that the run wrote, or None if none has cases with scores."""
    files: dict[str, list[bytes]] = defaultdict(list)
    for file, content in run.data.items():
        files[pattern_of(project, file)].append(content)
    if run.output:
        files = {OUTPUT: run.output}
    tables = [table for pattern, contents in files.items() for table in _tables(pattern, contents)]
    if chosen:
        offered = [table.name for table in tables]
        tables = [table for table in tables if chosen in (table.name, table.patterns[0])]
        if not tables:
            raise ConfigError(
                f"--results names {chosen}, but the run wrote {some(offered, 20) or 'no rows'}."
            )
    tables = _distinct([table for table in tables if _has_results(table, named)], named)
    if not tables:
        return None
    options = {f"--results {shlex.quote(table.name)}": table for table in tables}
    table = dialogue.choose("Which of these holds the results?", options)
    patterns = [pattern for pattern in table.patterns if pattern != OUTPUT]
    if not table.rows:
        imported = formats.read(table.contents, table.name, "head")
        return Results(patterns, WideColumns(), scores_of_a_tool(imported, named, dialogue), imported)
    ids = {_flags("--id", names): names for names in scores.possible_ids(table.rows, named)}
    id_columns = dialogue.choose("Which column names a case, in the same way in every run?", ids)
    found = _scores_in(table, id_columns, named, dialogue)
    if not found:
        return None
    columns = WideColumns(id_columns, [score.name for score in found], table.key)
    return Results(
        patterns, columns, found, formats.read(table.contents, table.name, "head", columns=columns)
    )


def scores_of_a_tool(run: Imported, named: Named, dialogue: Dialogue) -> list[Score]:
    """Return a score for each criterion of a file in a known format."""
    values = defaultdict(list)
    for judgment in run.judgments:
        if judgment.score is not None:
            values[judgment.criterion].append(judgment.score)
    found = []
    for criterion in run.criteria:
        name = criterion.name
        if name not in values or name in named.others:
            continue
        if name in run.lower_is_better and max(values[name]) <= 1:  # the file itself says how to read it
            found.append(Score(name, lower_is_better=run.lower_is_better[name]))
        elif score := scores.as_score(name, values[name], named, dialogue):
            is_declared = criterion.range not in (None, (0, 1))
            found.append(replace(score, range=criterion.range or score.range) if is_declared else score)
    return found


def _tables(pattern: str, contents: list[bytes]) -> Iterator[_Table]:
    """Yield each list of rows that these files of one pattern have."""
    lists: dict[str | None, list[Row]] = defaultdict(list)
    try:
        if _is_a_known_format(contents):
            yield _Table([pattern], contents)
            return
        for content in contents:
            for key, rows in _lists_in(ResultFile(content, pattern)).items():
                lists[key] += map(scores.flat, rows)
    except ConfigError:
        return  # a run writes many files that are not meant for us
    for key, found in lists.items():
        is_a_summary = key is None and len(lists) > 1 and len(found) == 1
        if found and not is_a_summary:
            yield _Table([pattern], contents, key, found)


def _is_a_known_format(contents: list[bytes]) -> bool:
    try:
        imported = formats.read(contents, "", "head")
    except ConfigError:
        return False
    # A plain `score` may have further scores beside it, which the scores format would take for metadata.
    return [criterion.name for criterion in imported.criteria] != ["score"] or bool(imported.judges)


def _lists_in(file: ResultFile) -> Mapping[str | None, list[Json]]:
    if file.syntax == "table":
        sheet = read_table(file.data, file.name, known_names(column_names(file.data, file.name)))
        columns = {name: sheet.values(name) for name in sheet.header}
        return {
            None: [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        }
    if file.syntax != "json":
        return {}
    records = [record for _, record in file.records if isinstance(record, dict)]
    lists: dict[str | None, list[Json]] = {None: records}
    if len(records) == 1:
        lists.update(lists_of_objects(records[0]))
    return lists


def _has_results(table: _Table, named: Named) -> bool:
    if not table.rows:
        return True
    return bool(scores.possible_ids(table.rows, named) and scores.possible_scores(table.rows, named))


def _distinct(tables: Sequence[_Table], named: Named) -> list[_Table]:
    """Return the tables less any that only repeats another, with those joined that share out one suite."""
    kept: list[_Table] = []
    for table in sorted(tables, key=lambda table: (-len(_cells(table, named)), "*" in table.name)):
        cells = _cells(table, named)
        if cells and any(cells <= _cells(other, named) for other in kept):
            continue  # such as latest.json beside a dated copy, or a list of the failures
        partner = next((other for other in kept if _are_parts_of_one(table, other, named)), None)
        if partner is None:
            kept.append(table)
            continue
        partner.patterns.extend(table.patterns)
        partner.contents.extend(table.contents)
        partner.rows.extend(table.rows)
    return kept


def _cells(table: _Table, named: Named) -> set[tuple[str, str, float]]:
    """Return each case's value in each column that could be a score."""
    cells = set()
    for ids in scores.possible_ids(table.rows, named)[:1] if table.rows else ():
        for row in table.rows:
            case = " ".join(as_text(row[name]) for name in ids)
            cells |= {
                (case, name, values[0]) for name, values in scores.possible_scores([row], named).items()
            }
    return cells


def _are_parts_of_one(table: _Table, other: _Table, named: Named) -> bool:
    if not table.rows or not other.rows:
        return not table.rows and not other.rows and _is_a_known_format(table.contents + other.contents)
    columns = [scores.possible_scores(each.rows, named).keys() for each in (table, other)]
    ids = scores.possible_ids(table.rows + other.rows, named)
    return (
        table.key == other.key and columns[0] == columns[1] and ids == scores.possible_ids(other.rows, named)
    )


def _scores_in(table: _Table, ids: Sequence[str], named: Named, dialogue: Dialogue) -> list[Score]:
    columns = scores.possible_scores(table.rows, named)
    for name in (*named.scores, *named.penalties):
        if name not in columns:
            raise ConfigError(
                f"no column '{name}' holds scores. These could: {some(list(columns), 20)}.", table.name
            )
    found = []
    for name, values in columns.items():
        if name in ids:
            continue
        if not scores.is_everywhere(table.rows, name) and name not in (*named.scores, *named.penalties):
            dialogue.left_out.append(f"{name}, which only some cases have")
        elif score := scores.as_score(name, values, named, dialogue):
            found.append(score)
    return found


def _flags(flag: str, names: Sequence[str]) -> str:
    return " ".join(f"{flag} {shlex.quote(name)}" for name in names)
