"""The rows of a suite's datasets as cases."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher, get_close_matches

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from oloproof_action.base.limits import MAX_CASES
from oloproof_action.base.text import nearest
from oloproof_action.base.values import Json, digest
from oloproof_action.errors import ConfigError
from oloproof_action.records import Case
from oloproof_action.suite.case_files import as_named
from oloproof_action.suite.formats.columns import (
    NO_COLUMNS,
    Columns,
    columns_line,
    how_to_map,
    is_reference,
)
from oloproof_action.suite.formats.datasets import Dataset
from oloproof_action.suite.formats.documents import explain
from oloproof_action.suite.formats.syntax import as_label
from oloproof_action.suite.formats.tables import known_name, truth

_MOST_KEYS_CHECKED = 1000  # for near misses, which are slow to find
_MISSPELT = 0.86  # a likeness that `critcal` and `expetced` reach, and the word `critic` does not


class _WrittenCase(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)

    id: str | None = None
    input: Json
    expected: Json = None
    metadata: dict[str, Json] | None = None
    group_id: str | None = None
    critical: bool | None = None
    split: str | None = None
    source: str | None = None
    policy_version: str | None = None
    rationale: str | None = None

    @field_validator("split", mode="before")
    @classmethod
    def _any_case(cls, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        name = value.strip().lower()
        if name != "holdout" and get_close_matches(name[:100], ["holdout"], cutoff=0.7):
            raise ValueError(f"write holdout, not '{value[:60]}', or reports would show this case")
        return name or None

    @field_validator("critical", mode="before")
    @classmethod
    def _any_truth(cls, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        if value.strip() and truth(value) is None:
            raise ValueError(f"write true or false, not '{value[:60]}'")
        return truth(value)


KEYS = dict.fromkeys(_WrittenCase.model_fields).keys()


def read_cases(
    files: Mapping[str, bytes], columns: Columns = NO_COLUMNS
) -> tuple[tuple[Case, ...], list[str]]:
    """Return every file's cases in order, and notices about what may be a slip."""
    cases: dict[str, Case] = {}
    key_notices: dict[str, str] = {}  # one for each key, which may be empty
    file_notices: list[str] = []
    unmapped = set(columns)
    for path, data in files.items():
        dataset = Dataset(path, data, KEYS, columns)
        count_before = len(cases)
        for line, row in dataset.rows():
            _add(read_case(row, dataset, line, key_notices), cases)
        if len(cases) == count_before:
            raise ConfigError("this dataset is empty: add a case with an id and an input", path, 1)
        file_notices += dataset.notices
        unmapped -= dataset.keys_mapped
    if cases and unmapped:
        column = columns[min(unmapped)]
        case = next(iter(cases.values()))
        hint = nearest(column, case.metadata) or " Correct or remove it."
        raise ConfigError(
            f"no case has '{column}', which `columns` in oloproof.yaml names.{hint}", case.file, 1
        )
    notices = [notice for notice in key_notices.values() if notice]
    return tuple(cases.values()), notices + file_notices


def _add(case: Case, cases: dict[str, Case]) -> None:
    if first := cases.get(case.id):
        message = f"duplicate id '{case.id}', first used at {first.file}:{first.line}"
        raise ConfigError(f"{message}: give each case its own id", case.file, case.line)
    if len(cases) == MAX_CASES:
        raise ConfigError(f"a suite has at most {MAX_CASES:,} cases: split it in two", case.file, case.line)
    cases[case.id] = case


def near_miss(key: str, known: Iterable[str], path: str, line: int | None = None) -> str:
    """Return a notice if an unknown key resembles a known key, and refuse a slip that would lower the bar."""
    name = key.partition(".")[0].lower()[:100]
    close = get_close_matches(name, known, n=1, cutoff=0.75)
    if not close:
        return ""
    [meant] = close
    is_misspelt = meant not in name and SequenceMatcher(a=name, b=meant).ratio() >= _MISSPELT
    if is_misspelt and meant in ("critical", "expected"):
        message = f"'{key}' is a misspelt '{meant}': correct it, or move it under `metadata`"
        raise ConfigError(message, path, line)
    place = f"{path}:{line}" if line else path
    return f"{place}: '{key}' is kept as metadata. Did you mean '{meant}'?"


def read_case(row: Json, dataset: Dataset, line: int, notices: dict[str, str]) -> Case:
    """Return one row as a case. `notices` gets one entry for each key that may be a slip."""
    path = dataset.path
    if not isinstance(row, dict):
        raise ConfigError('a case is an object, such as {"id": "a", "input": "Hello"}', path, line)
    others: Json = {}
    if not row.keys() <= KEYS:
        row, others = _split_keys(row, path, line, notices)
    try:
        valid = _WrittenCase.model_validate(row)
    except ValidationError as error:
        _, message = explain(row, error.errors())
        if "input" not in row and others:
            names = list(others)
            if "expected" in row:
                names.append("expected")
            fix = how_to_map(names, dataset.columns)
            all_keys = ", ".join([*row, *others])
            message += f". This case has {all_keys}. {fix}"
        raise ConfigError(message, path, line) from None
    if not valid.id and "id" not in notices:
        notices["id"] = f"{path}:{line}: cases without an id are named by their content. Give each an id."
    if valid.expected is None:
        _note_references(others, f"{path}:{line}", notices)
    metadata = others | (valid.metadata or {})
    case_id = valid.id
    if not case_id:
        content_id = digest([valid.input, valid.expected])
        case_id = f"case-{content_id[:10]}"
    return Case(
        id=case_id,
        input=valid.input,
        input_key=digest(valid.input),
        expected=valid.expected,
        metadata={key: as_label(value) for key, value in metadata.items()},
        group_id=valid.group_id or None,
        critical=bool(valid.critical),
        split=valid.split,
        source=valid.source or None,
        policy_version=valid.policy_version or None,
        rationale=valid.rationale or None,
        file=path,
        line=line,
        untyped=dataset.is_table,
        files=as_named(others.get("files") or others.get("Files")),
    )


def _note_references(others: Json, place: str, notices: dict[str, str]) -> None:
    """Add a notice for each key under which another tool keeps what we call `expected`."""
    for key in others:
        if not notices.get(key) and is_reference(key):
            notices[key] = (
                f"{place}: '{key}' is kept as metadata, so this case has no expectation. "
                f"If it is one, write {columns_line({'expected': key})} in oloproof.yaml."
            )


def _split_keys(row: Json, path: str, line: int, notices: dict[str, str]) -> tuple[Json, Json]:
    """Return a row's known keys, however they are capitalised, and its other keys."""
    known, others = {}, {}
    for key, value in row.items():
        is_familiar = key in KEYS or key in notices
        name = key if is_familiar else known_name(key, KEYS)
        if key in KEYS or (name in KEYS and name not in row):
            known[name] = value
            continue
        others[key] = value
        if key not in notices:
            may_be_a_slip = len(notices) < _MOST_KEYS_CHECKED and not is_reference(key)
            notices[key] = near_miss(key, KEYS, path, line) if may_be_a_slip else ""
    return known, others
