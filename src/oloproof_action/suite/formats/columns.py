"""A file's own names for its columns, mapped to ours."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType

from oloproof_action.base.text import nearest
from oloproof_action.base.values import ABSENT, Json, dig

Columns = Mapping[str, str]  # our key, such as `expected`, and the file's name for it
NO_COLUMNS: Columns = MappingProxyType({})

# What other tools call an input, and the answer that is expected. They are only ever suggested.
_INPUTS = (
    *("question", "prompt", "query", "user_input", "inputs"),
    *("instruction", "problem", "messages", "text"),
)
_REFERENCES = (
    *("ideal", "expected_output", "expected_outputs", "expected_answer", "expected_response", "__expected"),
    *("reference", "references", "reference_answer", "reference_output", "reference_outputs"),
    *("ground_truth", "ground_truths", "gold", "golden_answer", "correct_answer", "target", "targets"),
    *("answer", "answers", "output", "outputs", "label", "solution", "completion"),
)


@lru_cache(maxsize=4096)  # every row asks for the same few
def plain_name(name: str) -> str:
    """Return a name without its style: `Case ID` and `caseId` are case_id."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", name.strip()).lower()


def find_column(names: Collection[str], wanted: str) -> str | None:
    """Return the name that is `wanted`, in its own style or else in another."""
    if wanted in names:
        return wanted
    for name in names:
        if plain_name(name) == plain_name(wanted):
            return name
    return None


def column_value(row: Mapping[str, Json], wanted: str) -> Json:
    """Return a row's value in a column, or at a dotted path into it. ABSENT if it has neither."""
    name = find_column(row, wanted)
    return dig(row, wanted) if name is None else row[name]


def mapped(row: Mapping[str, Json], columns: Columns) -> dict[str, Json]:
    """Return the row under our keys. A value that a mapped column displaces becomes metadata."""
    ours = {}
    for key, column in columns.items():
        if (value := column_value(row, column)) is not ABSENT:
            ours[key] = value
    used = {find_column(row, column) for column in columns.values()}
    rest = {}
    for name, value in row.items():
        if name not in used:
            rest[f"metadata.{name}" if plain_name(name) in ours else name] = value
    return rest | ours


def is_input(name: str) -> bool:
    """Return whether another tool keeps the input under this name."""
    return plain_name(name) in _INPUTS


def is_reference(name: str) -> bool:
    """Return whether another tool keeps the expected answer under this name."""
    return plain_name(name.partition(".")[0]) in _REFERENCES


def how_to_map(names: Sequence[str], columns: Columns) -> str:
    """Return advice on the `columns` that a file with these names, and no input, needs."""
    for key, column in columns.items():
        if key.startswith("input"):
            return f"`columns` in oloproof.yaml looks for it under '{column}'.{nearest(column, names)}"
    suggested = {"input": likely_input(names)}
    references = list(filter(is_reference, names))
    if references and "expected" not in names:
        suggested["expected"] = references[0]
    return f"If one of these is the input, write {columns_line(suggested)} in oloproof.yaml."


def likely_input(names: Sequence[str]) -> str:
    """Return the name under which a file most probably has its inputs."""
    others = [name for name in names if not is_reference(name) and plain_name(name) not in ("id", "expected")]
    return max(others, key=is_input, default="COLUMN")


def columns_line(columns: Columns) -> str:
    pairs = (f"{key}: {_as_yaml(name)}" for key, name in columns.items())
    return f"`columns: {{{', '.join(pairs)}}}`"


def _as_yaml(name: str) -> str:
    return name if re.fullmatch(r"\w[\w. ]*", name) else json.dumps(name, ensure_ascii=False)
