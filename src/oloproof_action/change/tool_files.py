"""Edits to the files of a `results` system's tests, which may hold its prompt or its model too."""

import re

from oloproof_action.base.git import Tree
from oloproof_action.change.added_rows import grown_files
from oloproof_action.change.change import Change
from oloproof_action.suite.suite import Layout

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
    grown = {file.path for file in grown_files(change)}
    return [path for path in edited if path not in grown]


def edited_test_files(change: Change) -> list[str]:
    """Return the grading files that the head edits or removes, other than by adding rows."""
    before, after = _grading_files(change)
    grown = {file.path for file in grown_files(change)}
    return [path for path, content in before.items() if after.get(path) != content and path not in grown]


def added_test_files(change: Change) -> list[str]:
    """Return the grading files that only the head has."""
    before, after = _grading_files(change)
    return [path for path in after if path not in before]


def _grading_files(change: Change) -> tuple[dict[str, str], dict[str, str]]:
    """Return the base's and the head's. A change that adds the config has no bar to lower, and gets none."""
    base, head = change.base, change.head
    if base is None or base.path is None:
        return {}, {}
    return Layout(base.tree, head.path, head.config).grading_files, head.grading_files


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
