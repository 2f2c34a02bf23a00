"""Works out, from what a first run wrote, where a command's results are and how to read them."""

import re
from collections import defaultdict
from contextlib import suppress
from glob import escape
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.text import some
from oloproof_action.base.values import Json, as_text, lists_of_objects
from oloproof_action.errors import ConfigError
from oloproof_action.importers import formats
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.wide import WideColumns
from oloproof_action.scaffold import scores
from oloproof_action.scaffold.dialogue import Dialogue, Options, option
from oloproof_action.scaffold.first_run import FirstRun
from oloproof_action.scaffold.policy import Score, as_measured
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.scores import Row
from oloproof_action.suite.formats.tables import cell_value, column_names, known_names, read_table

OUTPUT = "{output}"

# A date, a time or a random suffix, with any more of them that follow: 2027-01-02T10-30-00Z-3fa9c1.
_STAMP = re.compile(r"(?:\d|(?<![^\W_])(?=[a-f-]*\d)[a-f])[\da-fTZ:.+_-]{4,}[\da-fZ](?![^\W_])")


class Results(NamedTuple):
    """How to read what the command writes, and what that was this time."""

    patterns: list[str]  # from the repository's root
    columns: WideColumns
    scores: list[Score]
    run: Imported


class _Table(Struct):
    """Rows that could be the results."""

    patterns: list[str]
    contents: list[bytes]
    key: str | None = None
    rows: list[Row] = []  # none in a tool's own format, which needs no columns named

    @property
    def name(self) -> str:
        pattern = self.patterns[0]
        return f"{pattern}:{self.key}" if self.key else pattern


def pattern_of(project: Project, file: File) -> str:
    """Return a written file's path, with * for each stamp that would differ in the next run."""
    parts = []
    for depth, part in enumerate(file.parts, 1):
        is_committed = project.has(File(*file.parts[:depth]))
        parts.append(escape(part) if is_committed else _STAMP.sub("*", escape(part)))
    return "/".join(parts)


def find_results(project: Project, run: FirstRun, dialogue: Dialogue) -> Results | None:
    """Return the results among the files that the run wrote, or None if none has cases with scores."""
    tables = _distinct(_tables_of(project, run, dialogue.options), dialogue.options)
    if not tables:
        return None
    choices = {option("--results", table.name): table for table in tables}
    table = dialogue.choose("Which of these holds the results?", choices)
    columns = WideColumns()
    if table.rows:
        columns, found = _columns_of(table, dialogue)
        if not found:
            return None
    imported = formats.read(table.contents, table.name, "head", columns=columns)
    if not table.rows:
        found = _scores_of_a_tool(imported, dialogue)
    return Results(table.patterns, columns, [as_measured(score, imported) for score in found], imported)


def _tables_of(project: Project, run: FirstRun, options: Options) -> list[_Table]:
    """Return the lists of rows that the run wrote, or the one that the user chose."""
    files = defaultdict(list)
    for file, content in run.written.items():
        if content:
            files[pattern_of(project, file)].append(content)
    sources = {OUTPUT: run.output} if run.output else files
    tables = []
    for pattern, contents in sources.items():
        with suppress(ConfigError):  # a run writes many files that are not meant for us
            tables += _tables_in(pattern, contents)
    if not options.results:
        return tables
    chosen = [table for table in tables if options.results in (table.name, *table.patterns)]
    if chosen:
        return chosen
    offered = some([table.name for table in tables], 20) or "no rows"
    raise ConfigError(f"--results names {options.results}, but the run wrote {offered}.")


def _tables_in(pattern: str, contents: list[bytes]) -> list[_Table]:
    """Return each list of rows that these files of one pattern have."""
    if _is_a_known_format(contents):
        return [_Table([pattern], contents)]
    lists: dict[str | None, list[Row]] = defaultdict(list)
    for content in contents:
        for key, rows in _lists_in(ResultFile(content, pattern)).items():
            lists[key] += map(scores.flat, rows)
    if len(lists) > 1 and len(lists[None]) == 1:
        del lists[None]  # the summary around the other lists
    tables = []
    for key, rows in lists.items():
        if rows:
            tables.append(_Table([pattern], contents, key, rows))
    return tables


def _is_a_known_format(contents: list[bytes]) -> bool:
    try:
        imported = formats.read(contents, "", "head")
    except ConfigError:
        return False
    # A plain `score` may have further scores beside it, which the scores format would take for metadata.
    names = [criterion.name for criterion in imported.criteria]
    return names != ["score"] or bool(imported.judges)


def _lists_in(file: ResultFile) -> dict[str | None, list[Json]]:
    if file.syntax == "table":
        known = known_names(column_names(file.data, file.name))
        sheet = read_table(file.data, file.name, known)
        rows = []
        for _, cells in sheet.rows:
            row = {name: cell_value(cell, sheet.decimal_comma) for name, cell in cells.items()}
            rows.append(row)
        return {None: rows}
    if file.syntax != "json":
        return {}
    records = [record for _, record in file.records if isinstance(record, dict)]
    lists: dict[str | None, list[Json]] = {None: records}
    if len(records) == 1:
        lists.update(lists_of_objects(records[0]))
    return lists


def _distinct(tables: list[_Table], options: Options) -> list[_Table]:
    """Return the tables with results, less any that repeats another. Those that share a suite are joined."""
    kept: list[_Table] = []
    seen: list[set[tuple[str, str, str]]] = []
    fullest_first = sorted(tables, key=lambda table: (-len(_cells(table, options)), "*" in table.name))
    for table in fullest_first:
        cells = _cells(table, options)
        is_a_copy = any(cells <= others for others in seen)
        if table.rows and (not cells or is_a_copy):
            continue  # no results, latest.json beside a dated copy, or a list of the failures
        seen.append(cells)
        for other in kept:
            if _are_parts_of_one(table, other, options):
                other.patterns += table.patterns
                other.contents = other.contents + table.contents
                other.rows += table.rows
                break
        else:
            kept.append(table)
    return kept


def _cells(table: _Table, options: Options) -> set[tuple[str, str, str]]:
    """Return each case's value in each column that could be a score."""
    if not table.rows:
        return set()
    ids = scores.possible_ids(table.rows, options)
    if not ids:
        return set()
    columns = scores.possible_scores(table.rows, options)
    cells = set()
    for row in table.rows:
        case = as_text([str(row[name]) for name in ids[0]])
        for name in columns:
            cells.add((case, name, str(row.get(name))))
    return cells


def _are_parts_of_one(table: _Table, other: _Table, options: Options) -> bool:
    if not table.rows or not other.rows:
        return table.rows == other.rows and _is_a_known_format(table.contents + other.contents)
    columns = scores.possible_scores(table.rows, options).keys()
    other_columns = scores.possible_scores(other.rows, options).keys()
    ids_together = scores.possible_ids(table.rows + other.rows, options)
    have_other_cases = ids_together == scores.possible_ids(other.rows, options)
    return table.key == other.key and columns == other_columns and have_other_cases


def _columns_of(table: _Table, dialogue: Dialogue) -> tuple[WideColumns, list[Score]]:
    """Return how to read a table's rows, and their scores. Every other column is named as left out."""
    possible_ids = scores.possible_ids(table.rows, dialogue.options)
    choices = {option("--id", *names): names for names in possible_ids}
    ids = dialogue.choose("Which column names a case, in the same way in every run?", choices)
    possible = scores.possible_scores(table.rows, dialogue.options)
    for name in scores.named(dialogue.options):
        if name not in possible:
            hint = f"These could: {some(list(possible), 20)}."
            raise ConfigError(f"no column '{name}' holds scores. {hint}", table.name)
    found = []
    for name, cells in possible.items():
        if name not in ids and (score := scores.of_cells(name, cells, dialogue)):
            found.append(score)
    names = [score.name for score in found]
    columns = {name for row in table.rows for name in row}
    others = sorted(columns - {*ids, *names})
    if others:
        fix = "--score gives one a rule."
        dialogue.left_out.append(f"the columns {some(others, 30)}, which seem to be no scores. {fix}")
    cases = len(scores.finished(table.rows))
    optional = [name for name in names if len(possible[name]) < cases]
    passing = {score.name: score.passing for score in found if score.passing}
    return WideColumns(ids, names, table.key, optional, passing), found


def _scores_of_a_tool(run: Imported, dialogue: Dialogue) -> list[Score]:
    """Return a score for each criterion of a file in a known format."""
    found = []
    for criterion in run.criteria:
        name = criterion.name
        scale = criterion.range or (0, 1)
        judgments = [each for each in run.judgments if each.criterion == name]
        values = [each.score for each in judgments if each.score is not None]
        if not values or name in dialogue.options.no_score:
            score = None
        elif name in run.lower_is_better and max(values) <= 1:  # the file itself says how to read it
            score = Score(name, lower_is_better=run.lower_is_better[name])
        else:
            score = scores.of_numbers(name, values, dialogue)
        if score:
            found.append(score if scale == (0, 1) else replace(score, range=scale))
        else:
            dialogue.left_out.append(f"{name}, which seems to be no score. --score gives it a rule.")
    return found
