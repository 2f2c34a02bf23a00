"""Edits to the files of a `results` system's tests, which may hold its prompt or its model too."""

import re

from oloproof_action.git import Tree
from oloproof_action.suite.change.change import Change
from oloproof_action.suite.suite import Layout

_ROW_FILES = (".csv", ".tsv", ".jsonl", ".ndjson")
_DECLARATIONS = (".yaml", ".yml", ".json")
_INSPECT_TASK = re.compile(rb"@(\w+\.)*task\b")
_INSPECT_SCORER = re.compile(rb"@(\w+\.)*scorer\b")


def uncompared_edits(change: Change) -> list[str]:
    """Return the edited files of which both sides run the head's copy, and which could hold a prompt."""
    base, head = change.base, change.head
    if base is None or not head.config.system.results:
        return []
    before = Layout(base.tree, head.path, head.config).shared_grading_files
    edited = [path for path, content in before.items() if head.shared_grading_files.get(path) != content]
    return [path for path in edited if not only_gained_rows(path, base.tree, head.tree)]


def only_gained_rows(path: str, base: Tree, head: Tree) -> bool:
    """Return whether a file is a table or JSONL to which the head only appended."""
    if not path.lower().endswith(_ROW_FILES):
        return False
    before = (base.read(path) or b"").splitlines()
    after = (head.read(path) or b"").splitlines()
    return after[: len(before)] == before


def edits_that_results_can_clear(change: Change) -> list[str]:
    """Return the edited `own_copy` files that need no review if both sides' results show the same tests."""
    base, head = change.base, change.head
    if base is None or base.layout is None:
        return []
    cleared = []
    for path in sorted(base.layout.own_copies.keys() & head.own_copies.keys() & head.grading_files.keys()):
        is_edited = base.layout.own_copies[path] != head.own_copies[path]
        if is_edited and _only_names_graders(path, base.tree) and _only_names_graders(path, head.tree):
            cleared.append(path)
    return cleared


def _only_names_graders(path: str, tree: Tree) -> bool:
    """Return whether a file holds no grader's code, which results would not show."""
    if path.endswith(_DECLARATIONS):
        return True
    content = tree.read(path) or b""
    return bool(_INSPECT_TASK.search(content)) and not _INSPECT_SCORER.search(content)
