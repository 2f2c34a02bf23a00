"""A team's own file of cases, and which of its columns hold the input and the expectations."""

from oloproof_action.base.text import some
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.dialogue import Dialogue, option
from oloproof_action.scaffold.project import File, Project, has_word, is_for_tests, words
from oloproof_action.scaffold.scores import Row, are_unique
from oloproof_action.suite.cases import KEYS
from oloproof_action.suite.formats.columns import find_column, is_input, is_reference, plain_name
from oloproof_action.suite.formats.datasets import Dataset
from oloproof_action.suite.formats.tables import column_names, known_names

_TABLES = (".csv", ".tsv")
_ROWS = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", *_TABLES)
_NAMED_AS_CASES = ("golden", "gold", "cases", "dataset", "questions", "scenarios", "truth", "testset")
_NAMED_AS_EXPECTATION = ("expected", "expect", "must", "keywords", "forbidden")


def golden_files(project: Project) -> list[File]:
    """Return the files of rows that are named as cases, or lie among tests."""
    found = []
    for file in project.within(project.folder):
        is_named = has_word(file.stem, _NAMED_AS_CASES) or is_for_tests(file.parent)
        if is_named and "results" not in words(str(file)) and has_rows(project, file):
            found.append(file)
    return found


def ways_with_a_function(project: Project, target: str = "MODULE:FUNCTION") -> list[str]:
    cases_options = [option("--cases", str(file)) for file in golden_files(project)[:3]]
    return [f"--system {target} {cases}" for cases in cases_options]


def has_rows(project: Project, file: File) -> bool:
    try:
        return file.suffix in _ROWS and bool(_rows(project, file))
    except ConfigError:
        return False


def map_columns(project: Project, file: File, input_keys: list[str], dialogue: Dialogue) -> dict[str, str]:
    """Return the `columns` under which the file can be used as it is."""
    rows = _rows(project, file)
    names = list(dict.fromkeys(name for row in rows for name in row))
    if not names:
        raise ConfigError("this file has no cases: add some, each with an input and its answer", str(file))
    columns = dict(dialogue.options.columns)
    ids = [name for name in names if _is_named_as_id(name)]
    contents = [name for name in names if name not in ids]
    if not any(key.startswith("input") for key in columns):
        columns |= _input_columns(rows[0], contents or names, input_keys, dialogue)
    others = [name for name in contents if name not in columns.values()]
    if not any(key.startswith("expected") for key in columns):
        if not others:
            raise ConfigError(
                f"no column holds the right answers. This file has {some(names, 20)}.", str(file)
            )
        columns |= _expected_columns(others, dialogue)
    dialogue.check_answered()
    unmapped = [name for name in others if name not in columns.values()]
    unused = [name for name in unmapped if plain_name(name) not in KEYS]
    if unused:
        fix = "--columns expected.KEY=NAME, for each expectation, checks several."
        dialogue.left_out.append(f"the columns {some(unused, 20)}, which nothing checks. {fix}")
    unique = [name for name in ids if are_unique(rows, [name])]
    if unique and not find_column(names, "id"):
        columns.setdefault("id", unique[0])
    return {key: name for key, name in columns.items() if key != name}


def _is_named_as_id(name: str) -> bool:
    parts = words(name)
    return parts[-1:] == ["id"] or parts == ["name"]


def _rows(project: Project, file: File) -> list[Row]:
    data = project.read(file)
    known = list(KEYS)
    if file.suffix in _TABLES:
        known += known_names(column_names(data, str(file)))
    dataset = Dataset(str(file), data, known)
    rows = [row for _, row in dataset.rows()]
    if not all(isinstance(row, dict) for row in rows):
        raise ConfigError('a case is an object, such as {"question": "Hi", "expected": "Hello"}', str(file))
    return rows


def _input_columns(row: Row, names: list[str], keys: list[str], dialogue: Dialogue) -> dict[str, str]:
    """Return the column of the input, or one for each key of the object that the function takes."""
    column = find_column(names, "input")
    if column and (not keys or isinstance(row.get(column), dict)):
        return {"input": column}
    others = [name for name in names if not has_word(name, _NAMED_AS_EXPECTATION)] or names
    likely = [name for name in others if is_input(name) or name == column] or others
    if not keys:
        return _ask(dialogue, "input", "the input", likely)
    columns: dict[str, str] = {}
    for key in keys:
        fitting = likely if len(keys) == 1 else others
        if same := find_column(names, key):
            fitting = [same]
        columns |= _ask(dialogue, f"input.{key}", f"the function's `{key}`", fitting)
    return columns


def _expected_columns(names: list[str], dialogue: Dialogue) -> dict[str, str]:
    """Return the column of the right answer, or one for each of several that are named as expectations."""
    named = [name for name in names if has_word(name, _NAMED_AS_EXPECTATION)]
    if len(named) < 2:
        likely = [name for name in names if is_reference(name) or name in named]
        return _ask(dialogue, "expected", "the right answer", likely or names)
    columns = {}
    for name in named:
        key = "forbidden" if has_word(name, ["not", "forbidden"]) else plain_name(name)
        columns[f"expected.{key.removeprefix('expected_')}"] = name
    return columns


def _ask(dialogue: Dialogue, key: str, what: str, names: list[str]) -> dict[str, str]:
    choices = {option("--columns", f"{key}={name}"): {key: name} for name in names}
    return dialogue.choose(f"Which column holds {what}?", choices)
