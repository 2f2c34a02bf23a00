"""Rows that a change adds to the data files of a `results` system, and the cases that they became.

Both sides get the head's data, so the results do not show which cases are new. We need to know: added
cases must not carry a rule, and a row that became no case may have changed the prompt or the grading.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oloproof_action.base.git import Tree
from oloproof_action.base.values import Json, as_text, digest
from oloproof_action.errors import ConfigError
from oloproof_action.records import Case
from oloproof_action.suite.formats.syntax import decode, json_lines, parse_json
from oloproof_action.suite.formats.yaml_values import parse_yaml
from oloproof_action.suite.suite import Layout

_PARAMETERS = re.compile(r"\[(.*)\]")  # of a pytest id: test_answer[refund-01]
_QUOTED = re.compile(r"""'[^'\n]*'|"[^"\n]*"|`[^`\n]*`""")
_POSITION = re.compile(r"\[[a-z_]+(\d+)[\]-]")  # of a row that pytest cannot name: test_answer[row7]


@dataclass(frozen=True)
class GrownFile:
    path: str
    rows: Sequence[Json]  # all of the head's
    added: Sequence[int]  # the positions of the new ones


def grown_files(base: Tree, head: Layout) -> list[GrownFile]:
    """Return the shared data files that have more rows on the head, and are otherwise the same."""
    if not head.config.system.results:
        return []
    grown = []
    for path, content in Layout(base, head.path, head.config).shared_grading_files.items():
        if head.shared_grading_files.get(path, content) == content:
            continue
        header_before, before = _read(base, path)
        header, rows = _read(head.tree, path)
        added = _added_positions(before, rows)
        if added and digest(header) == digest(header_before):
            grown.append(GrownFile(path, rows, added))
    return grown


def cases_added_by(file: GrownFile, base: Tree, head: Layout, cases: Sequence[Case]) -> list[str] | None:
    """Return the ids of the cases that a file's new rows became, or None if any row became none.

    A case is a row's if its name or input has a value that the base's tests do not, in a row or in code.
    """
    by_position = _numbered(file, cases)
    if not (by_position or _holds_cases(file, cases)):
        return None
    known: set[str] = set()
    for path in Layout(base, head.path, head.config).grading_files:
        rows = _read(base, path)[1]
        known.update(_values(rows) if rows else _quoted_texts(base, path))
    by_value: dict[str, list[str]] = {}
    for case in cases:
        for value in set(_names(case)) - known:
            by_value.setdefault(value, []).append(case.id)

    added: list[str] = []
    for position in file.added:
        ids = [case_id for value in _values(file.rows[position]) for case_id in by_value.get(value, ())]
        ids += by_position.get(position, ())
        if not ids:
            return None
        added += ids
    added = list(dict.fromkeys(added))
    if len(added) * len(file.rows) > len(cases) * len(file.added):
        return None  # more than these rows' share, so a value of theirs is common to older cases
    return added


def _holds_cases(file: GrownFile, cases: Sequence[Case]) -> bool:
    """Return whether most of the file's earlier rows are cases. Examples for a prompt are not."""
    names = {name for case in cases for name in _names(case)}
    added = set(file.added)
    earlier = [row for position, row in enumerate(file.rows) if position not in added]
    return 2 * sum(not names.isdisjoint(_values(row)) for row in earlier) > len(earlier)


def _quoted_texts(tree: Tree, path: str) -> set[str]:
    """Return the texts that a file of code has in quotes, among which are the cases that it writes out."""
    code = (tree.read(path) or b"").decode(errors="replace")
    return {quoted[0][1:-1].strip() for quoted in _QUOTED.finditer(code)}


def _read(tree: Tree, path: str) -> tuple[Json, list[Json]]:
    """Return what a data file holds beside its rows, and the rows. Any other file has none."""
    suffix = path.lower().rpartition(".")[2]
    if suffix not in ("csv", "tsv", "jsonl", "ndjson", "json", "yaml", "yml"):
        return None, []
    try:
        text = decode(tree.read(path) or b"", path)
        if suffix in ("csv", "tsv"):
            lines = csv.reader(text.splitlines(keepends=True), "excel-tab" if suffix == "tsv" else "excel")
            table = [line for line in lines if line]
            return table[:1], list(table[1:])
        if suffix in ("jsonl", "ndjson"):
            return None, [parse_json(line, path) for _, line in json_lines(text)]
        document = parse_json(text, path) if suffix == "json" else parse_yaml(text, path)[0]
    except (ConfigError, csv.Error):
        return None, []
    if isinstance(document, list):
        return None, document
    if isinstance(document, dict) and isinstance(document.get("cases"), list):  # as pydantic-evals has it
        return {**document, "cases": None}, document["cases"]
    return None, []


def _added_positions(before: Sequence[Json], after: Sequence[Json]) -> list[int]:
    """Return where `after` has rows of its own, or nothing unless it has all of `before`, in order."""
    kept = 0
    added = []
    for position, row in enumerate(after):
        if kept < len(before) and digest(row) == digest(before[kept]):
            kept += 1
        else:
            added.append(position)
    return added if before and kept == len(before) else []


def _values(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _values(item)
    elif value not in (None, ""):
        yield as_text(value).strip()


def _names(case: Case) -> Iterator[str]:
    """Yield the texts by which a case may be known in a row."""
    yield from _values(case.input)
    if case.id.isdigit() and case.input:
        return  # the tool only numbered it
    yield case.id
    for parameters in _PARAMETERS.findall(case.id):
        yield parameters
        yield from parameters.split("-")
        yield parameters.rpartition("-")[0]
    yield case.id.rpartition(" > ")[2]  # the title of a Vitest test, less its groups
    yield case.id.rpartition("::")[2]


def _numbered(file: GrownFile, cases: Sequence[Case]) -> dict[int, list[str]]:
    """Return the cases that pytest named by a row's position, if those positions are this file's."""
    by_position: dict[int, list[str]] = {}
    for case in cases:
        if position := _POSITION.search(case.id):
            by_position.setdefault(int(position[1]), []).append(case.id)
    return by_position if by_position.keys() == set(range(len(file.rows))) else {}
