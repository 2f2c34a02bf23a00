"""A team's own file of cases, and which of its columns hold the input and the expectation."""

import shlex
from collections.abc import Mapping, Sequence

from oloproof_action.base.files import read_file
from oloproof_action.base.text import some
from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.project import File, Project, is_for_tests, words
from oloproof_action.suite.cases import KEYS
from oloproof_action.suite.formats.columns import find_column, is_input, is_reference
from oloproof_action.suite.formats.datasets import Dataset
from oloproof_action.suite.formats.tables import column_names, known_names

_TABLES = (".csv", ".tsv")
_ROWS = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", *_TABLES)
_NAMED_AS_CASES = {"golden", "gold", "cases", "dataset", "questions", "scenarios", "truth", "testset"}

Row = dict[str, Json]


def golden_files(project: Project, folder: File) -> list[File]:
    """Return the files of rows that are named as cases, or lie among tests."""
    found = []
    for file in project.within(folder):
        is_named = not _NAMED_AS_CASES.isdisjoint(words(file.stem)) or is_for_tests(file.parent)
        if is_named and "results" not in words(str(file)) and rows_of(project, file):
            found.append(file)
    return found


def rows_of(project: Project, file: File) -> list[Row]:
    """Return the file's rows, or none if it is no file of rows."""
    try:
        return _rows(project, file) if file.suffix in _ROWS else []
    except ConfigError:
        return []


def map_columns(
    project: Project, file: File, input_keys: Sequence[str], given: Mapping[str, str], dialogue: Dialogue
) -> dict[str, str]:
    """Return the `columns` under which the file can be used as it is. The user has named the `given` ones."""
    rows = _rows(project, file)
    names = list(dict.fromkeys(name for row in rows for name in row))
    if not names:
        raise ConfigError("this file has no cases: add some, each with an input and its answer", str(file))
    columns = dict(given)
    if not any(key.startswith("input") for key in columns):
        columns |= _input_columns(rows, names, input_keys, dialogue)
    if not any(key.startswith("expected") for key in columns):
        others = [name for name in names if name not in columns.values() and not _is_id(name)]
        if not others:
            raise ConfigError(
                f"no column holds the right answers. This file has {some(names, 20)}.", str(file)
            )
        likely = [name for name in others if is_reference(name) or _is_named_as_expectation(name)]
        columns["expected"] = _ask(dialogue, "expected", "the right answer", likely, others)
    if "id" not in columns and not find_column(names, "id"):
        for name in [name for name in names if _is_id(name) and _is_unique(rows, name)][:1]:
            columns["id"] = name
    dialogue.check_answered()
    return {key: name for key, name in columns.items() if key != name}


def _rows(project: Project, file: File) -> list[Row]:
    data = read_file(project.root / file, str(file))
    known = [*KEYS, *known_names(column_names(data, str(file)))] if file.suffix in _TABLES else KEYS
    rows = [row for _, row in Dataset(str(file), data, known).rows()]
    if not all(isinstance(row, dict) for row in rows):
        raise ConfigError('a case is an object, such as {"question": "Hi", "expected": "Hello"}', str(file))
    return rows


def _input_columns(
    rows: Sequence[Row], names: Sequence[str], keys: Sequence[str], dialogue: Dialogue
) -> dict[str, str]:
    """Return the column of the input, or one for each key of the object that the function takes."""
    column = find_column(names, "input")
    if column and (not keys or isinstance(rows[0].get(column), dict)):
        return {"input": column}
    others = [name for name in names if not _is_named_as_expectation(name) and not _is_id(name)] or list(
        names
    )
    likely = [name for name in others if is_input(name) or name == column]
    if not keys:
        return {"input": _ask(dialogue, "input", "the input", likely, others)}
    columns = {}
    for key in keys:
        same = find_column(names, key)
        fitting = likely if len(keys) == 1 else []
        if same:
            fitting = [same]
        columns[f"input.{key}"] = _ask(dialogue, f"input.{key}", f"the function's `{key}`", fitting, others)
    return columns


def _ask(dialogue: Dialogue, key: str, what: str, likely: Sequence[str], others: Sequence[str]) -> str:
    options = {f"--columns {shlex.quote(f'{key}={name}')}": name for name in likely or others}
    return dialogue.choose(f"Which column holds {what}?", options)


def _is_named_as_expectation(name: str) -> bool:
    return not {"expected", "expect", "must", "keywords"}.isdisjoint(words(name))


def _is_id(name: str) -> bool:
    return words(name)[-1:] == ["id"] or words(name) == ["name"]


def _is_unique(rows: Sequence[Row], name: str) -> bool:
    values = {str(row[name]) for row in rows if name in row}
    return len(values) == len(rows)
