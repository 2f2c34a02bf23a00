"""`cases add`: the inputs of a log or a table become cases."""

import random
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct

from oloproof_action.base.files import read_file
from oloproof_action.base.text import count, nearest, some
from oloproof_action.base.values import Json, digest
from oloproof_action.errors import ConfigError
from oloproof_action.records import Case
from oloproof_action.suite.cases import KEYS, read_case
from oloproof_action.suite.config import is_case_key
from oloproof_action.suite.formats.columns import Columns, likely_input
from oloproof_action.suite.formats.datasets import Dataset
from oloproof_action.suite.formats.tables import known_name

Row = dict[str, Json]

_KEYS = (*KEYS, "files")
# A log's own ids are requests' or rows' numbers, which the next log uses again.
_ONLY_IF_MAPPED = ("id", "source")
_EMPTY: tuple[Json, ...] = (None, "", {}, [])


class LoggedInputs(Struct, frozen=True):
    rows: Sequence[Row]  # under a case's keys, each with an input
    notices: Sequence[str]


class Additions(Struct, frozen=True):
    rows: Sequence[Row]
    known: int  # rows whose input the suite has, or an earlier row
    unsampled: int


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    """Return the mapping that options such as `input=Question` give. One may hold several, with commas."""
    columns = {}
    for option in pairs:
        for pair in re.split(r",(?=[^,=]+=)", option):
            key, _, name = (part.strip() for part in pair.partition("="))
            if not name or not is_case_key(key):
                how = "a case's key and then the file's name for it, as in input=Question"
                raise ConfigError(f"--columns takes {how}, not '{pair}'.")
            columns[key] = name
    return columns


def read_log(file: Path, columns: Columns, of_the_dataset: Columns) -> LoggedInputs:
    """Read a file's rows. The dataset's own mapping serves for the input only, never for answers."""
    mapping = dict(columns)
    if not any(map(_is_input, columns)):
        mapping |= {key: name for key, name in of_the_dataset.items() if _is_input(key)}
    dataset = Dataset(str(file), read_file(file), _KEYS, mapping, advise=_how_to_map)
    rows = []
    names: dict[str, None] = {}
    left_out: dict[str, None] = {}
    without_input = 0
    for line, written in dataset.rows():
        if not isinstance(written, dict):
            raise ConfigError('a row is an object, such as {"input": "Hello"}', dataset.path, line)
        row, others = _case_keys(written, columns)
        names |= dict.fromkeys(written)
        if row.get("input") in _EMPTY:
            without_input += 1
            continue
        read_case(row, dataset, line, {})  # so that a slip is named at its own line
        left_out |= dict.fromkeys(others)
        rows.append(row)
    _check_mapping(dataset, columns, list(names), bool(rows))
    notices = list(dataset.notices)
    if without_input:
        notices.append(f"Skipped {count(without_input, 'row')} without an input.")
    if left_out:
        notices.append(f"Left out: {some(list(left_out), 10)}. To keep one: --columns metadata.KEY=NAME")
    return LoggedInputs(rows, notices)


def additions(log: LoggedInputs, cases: Sequence[Case], sample: int | None, seed: int) -> Additions:
    """Return the rows that the suite lacks, or a random sample of them, in the log's order.

    The sample draws rows and not distinct inputs, so a common input is likelier, as it is in traffic.
    """
    order = list(range(len(log.rows)))
    if sample is not None:
        random.Random(seed).shuffle(order)
    seen = {_likeness(case.input) for case in cases}
    new = []
    for position in order:
        likeness = _likeness(log.rows[position]["input"])
        if likeness not in seen:
            seen.add(likeness)
            new.append(position)
    chosen = sorted(new[:sample])
    rows = [log.rows[each] for each in chosen]
    known = len(order) - len(new)
    unsampled = len(new) - len(chosen)
    return Additions(rows, known, unsampled)


def as_cases(rows: Iterable[Row], cases: Sequence[Case], source: str, today: date) -> list[Row]:
    """Return the rows with an id, the source and the date. An id depends on the input alone."""
    taken = {case.id for case in cases}
    stamped = []
    for row in rows:
        case_id = _id_of(row, taken)
        taken.add(case_id)
        metadata = (row.get("metadata") or {}) | {"added": today.isoformat()}
        case = {"id": case_id}
        for key in _KEYS:
            if key in row and key != "id":
                case[key] = row[key]
        stamped.append(case | {"source": source, "metadata": metadata})
    return stamped


def shape_notice(rows: Sequence[Row], cases: Sequence[Case]) -> str | None:
    """Return a notice if the suite's inputs are all objects with some keys, and the new ones lack them."""
    inputs = [case.input for case in cases]
    if not inputs or not all(isinstance(input, dict) for input in inputs):
        return None
    new_inputs = [row["input"] for row in rows]
    for key in inputs[0]:
        if _all_have(inputs, key) and not _all_have(new_inputs, key):
            fix = f"If your system needs it, undo this and pass --columns input.{key}=NAME"
            return f"Every other input is an object with '{key}', and some of these are not. {fix}"
    return None


def _is_input(key: str) -> bool:
    return key.partition(".")[0] == "input"


def _how_to_map(names: Sequence[str], columns: Columns) -> str:
    """Return advice that names the input alone, since a log's answers are the system's own."""
    pair = shlex.quote(f"input={likely_input(names)}")
    return f"Say which one is the input, as in --columns {pair}."


def _case_keys(written: Mapping[str, Json], columns: Columns) -> tuple[Row, list[str]]:
    """Return what a row has under a case's keys, and the names of all else."""
    row, others = {}, []
    for name, value in written.items():
        key = known_name(name, _KEYS)
        if key not in _KEYS or (key in _ONLY_IF_MAPPED and key not in columns):
            others.append(name)
        elif value is not None and value != "":
            row[key] = value
    return row, others


def _all_have(inputs: Sequence[Json], key: str) -> bool:
    return all(isinstance(input, dict) and key in input for input in inputs)


def _check_mapping(dataset: Dataset, columns: Columns, names: Sequence[str], has_inputs: bool) -> None:
    if not names:
        raise ConfigError("this file has no rows.", dataset.path)
    unmapped = [name for name in names if name not in KEYS] or names
    has = f"The file has {some(unmapped, 20)}."
    for key, name in columns.items():
        if key not in dataset.keys_mapped:
            raise ConfigError(f"no row has '{name}'.{nearest(name, unmapped)} {has}", dataset.path)
    if not has_inputs and any(map(_is_input, columns)):
        raise ConfigError("the input is empty in every row.", dataset.path)
    if not has_inputs:
        raise ConfigError(f"no row has an input. {has} {_how_to_map(unmapped, columns)}", dataset.path)


def _likeness(value: Json) -> str:
    """Return what is equal for inputs that differ only in how a table or an editor saved them."""
    return digest(_plain(value))


def _plain(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return unicodedata.normalize("NFC", str(value)).replace("\r\n", "\n").strip()


def _id_of(row: Row, taken: set[str]) -> str:
    if "id" not in row:
        likeness = _likeness(row["input"])
        case_id = f"case-{likeness[:10]}"
        # It is taken if the input of a case that was added earlier has been edited since.
        return f"case-{likeness[:16]}" if case_id in taken else case_id
    case_id = str(row["id"]).strip()
    if case_id in taken:
        raise ConfigError(
            f"the id '{case_id}' belongs to a case with another input. Change it, or map no id."
        )
    return case_id
