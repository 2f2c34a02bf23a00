"""A file's own names for its columns, mapped to ours."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.suite.formats.documents import nearest

Columns = Mapping[str, str]  # our key, such as `expected`, and the file's name for it
NO_COLUMNS: Columns = MappingProxyType({})

# What other tools call an input, and the answer that is expected. They are only ever suggested.
_INPUTS = (
    "question",
    "prompt",
    "query",
    "user_input",
    "inputs",
    "instruction",
    "problem",
    "messages",
    "text",
)
_REFERENCES = (
    *("ideal", "expected_output", "expected_outputs", "expected_answer", "expected_response", "__expected"),
    *("reference", "references", "reference_answer", "reference_output", "reference_outputs"),
    *("ground_truth", "ground_truths", "gold", "golden_answer", "correct_answer", "target", "targets"),
    *("answer", "answers", "output", "outputs", "label", "solution", "completion"),
)


@lru_cache(maxsize=4096)  # every row asks for the same few
def plain_name(name: str) -> str:
    """A name without its style: `Case ID` and `caseId` are case_id."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.strip())
    return re.sub(r"[\s-]+", "_", words).lower()


def find_column(names: Iterable[str], wanted: str) -> str | None:
    """The one of these names that is `wanted`, in its own style or else in another."""
    names = list(names)
    if wanted in names:
        return wanted
    plain = plain_name(wanted)
    return next((name for name in names if plain_name(name) == plain), None)


def column_value(row: Mapping[str, Json], wanted: str) -> Json:
    """A row's value in a column, or at a dotted path into it. ABSENT if it has neither."""
    name = find_column(row, wanted)
    return dig(row, wanted) if name is None else row[name]


def mapped(row: Mapping[str, Json], columns: Columns) -> dict[str, Json]:
    """The row under our keys. A value of its own that a mapped one displaces becomes metadata."""
    values = {key: column_value(row, column) for key, column in columns.items()}
    values = {key: value for key, value in values.items() if value is not ABSENT}
    used = {find_column(row, column) for column in columns.values()}
    rest = {}
    for name, value in row.items():
        if name not in used:
            rest[f"metadata.{name}" if plain_name(name) in values else name] = value
    return rest | values


def is_input(name: str) -> bool:
    """Whether another tool keeps the input under this name."""
    return plain_name(name) in _INPUTS


def is_reference(name: str) -> bool:
    """Whether another tool keeps the expected answer under this name."""
    return plain_name(name.partition(".")[0]) in _REFERENCES


def how_to_map(names: Sequence[str], columns: Columns) -> str:
    """A sentence about the `columns` that a file with these names, and no input, needs."""
    for key, column in columns.items():
        if key.startswith("input"):
            return f"`columns` in oloproof.yaml looks for it under '{column}'.{nearest(column, names)}"
    return f"If one of these is the input, write {_suggested_columns(names)} in oloproof.yaml."


def likely_input(names: Sequence[str]) -> str:
    """The one of these names under which a file most probably has its inputs."""
    others = [name for name in names if not is_reference(name) and plain_name(name) not in ("id", "expected")]
    inputs = [name for name in others if is_input(name)] or others or ["COLUMN"]
    return inputs[0]


def _suggested_columns(names: Sequence[str]) -> str:
    references = [name for name in names if is_reference(name)]
    columns = {"input": likely_input(names)}
    if references and "expected" not in names:
        columns["expected"] = references[0]
    return columns_line(columns)


def columns_line(columns: Columns) -> str:
    pairs = (f"{key}: {_as_yaml(name)}" for key, name in columns.items())
    return f"`columns: {{{', '.join(pairs)}}}`"


def _as_yaml(name: str) -> str:
    return name if re.fullmatch(r"\w[\w. ]*", name) else json.dumps(name, ensure_ascii=False)
