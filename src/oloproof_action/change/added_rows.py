"""Rows that a change adds to the data files of a `results` system, and the cases that they became.

Both sides get the head's data, so their results do not show which cases are new. We need to know: added
cases must not carry a rule, and a row that became no case may have changed the prompt or the grading.
The new cases are those of the head, less those of a run of the base's own suite.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from oloproof_action.base.git import Tree
from oloproof_action.base.values import Json, as_text, digest
from oloproof_action.change.change import Change
from oloproof_action.errors import ConfigError
from oloproof_action.records import Case, SuiteChanges
from oloproof_action.suite.formats.syntax import decode, json_lines, parse_json
from oloproof_action.suite.formats.yaml_values import parse_yaml
from oloproof_action.suite.suite import Layout

_POSITION = re.compile(r"\[[a-z_]+(\d+)[\]-]")  # of a row that pytest cannot name: test_answer[row7]


class GrownFile(Struct, frozen=True):
    path: str
    rows: Sequence[Json]  # all of the head's
    added: Sequence[int]  # the positions of the new rows


def grown_files(change: Change) -> list[GrownFile]:
    """Return the shared data files that have more rows on the head, and are otherwise the same."""
    base, head = change.base, change.head
    if base is None or not head.config.system.results:
        return []
    before = Layout(base.tree, head.path, head.config)
    grown = []
    for path, content in before.shared_grading_files.items():
        if head.shared_grading_files.get(path, content) == content:
            continue
        header_before, rows_before = _read(base.tree, path)
        header, rows = _read(head.tree, path)
        added = _added_positions(rows_before, rows)
        if added and digest(header) == digest(header_before):
            grown.append(GrownFile(path, rows, added))
    return grown


def changes_by_rows(
    files: Sequence[GrownFile], before: Sequence[Case], after: Sequence[Case]
) -> SuiteChanges:
    """Return the cases that these files' new rows became, and a review for each file where that is unclear.

    `before` are the cases of the base's own suite, and are empty if those are not known.
    """
    new = _new_cases(before, after)
    new_rows = sum(len(file.added) for file in files)
    has_too_few = len(new) < new_rows
    changes = SuiteChanges()
    for file in files:
        added = [] if has_too_few else _cases_of_new_rows(file, new, after)
        why = "with a new row that names no new case in the results"
        if not before:
            why = "and the base's own tests could not be run to show which cases are new"
        reviews = [] if added else [f"grading file {file.path} edited, {why}"]
        changes |= SuiteChanges(reviews, added)
    return changes


def _new_cases(before: Sequence[Case], after: Sequence[Case]) -> list[Case]:
    """Return the cases that only `after` has, or none unless it has all of `before`.

    A case is known by its input where it has one, since an id may only be a position.
    """
    unmatched = Counter(case.input_key or case.id for case in before)
    new = []
    for case in after:
        key = case.input_key or case.id
        if unmatched[key]:
            unmatched[key] -= 1
        else:
            new.append(case)
    return new if before and unmatched.total() == 0 else []


def _cases_of_new_rows(file: GrownFile, new: Sequence[Case], cases: Sequence[Case]) -> list[str]:
    """Return the ids of the new cases, or none if a new row of this file shows in no new case.

    That row may be an example for the prompt, beside a case that something else added.
    """
    positions = {}
    for case in cases:
        if match := _POSITION.search(case.id):
            positions[case.id] = int(match[1])
    if set(positions.values()) == set(range(len(file.rows))):  # a row in the middle moves the later numbers
        return [case_id for case_id, position in positions.items() if position in file.added]
    for position in file.added:
        values = _values(file.rows[position])
        if not any(_tells_apart(value, new, cases) for value in values):
            return []
    return [case.id for case in new]


def _tells_apart(value: str, new: Sequence[Case], cases: Sequence[Case]) -> bool:
    """Return whether a row's value shows in a new case, and is not common to all cases."""
    is_common = all(_shows(case, value) for case in cases)
    return not is_common and any(_shows(case, value) for case in new)


def _shows(case: Case, value: str) -> bool:
    return value in case.id or value in _values(case.input)


def _values(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _values(item)
    elif value not in (None, ""):
        yield as_text(value).strip()


def _read(tree: Tree, path: str) -> tuple[Json, list[Json]]:
    """Return what a data file holds beside its rows, and the rows. Any other file has no rows."""
    suffix = path.lower().rpartition(".")[2]
    if suffix not in ("csv", "tsv", "jsonl", "ndjson", "json", "yaml", "yml"):
        return None, []
    try:
        text = decode(tree.read(path) or b"", path)
        if suffix in ("csv", "tsv"):
            dialect = "excel-tab" if suffix == "tsv" else "excel"
            lines = csv.reader(text.splitlines(keepends=True), dialect)
            table = [line for line in lines if line]
            return table[:1], list(table[1:])
        if suffix in ("jsonl", "ndjson"):
            return None, [parse_json(line, path) for _, line in json_lines(text)]
        if suffix == "json":
            document = parse_json(text, path)
        else:
            document = parse_yaml(text, path)[0]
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
