"""Edits to the files of a `results` system's tests, which may hold its prompt or its model too."""

import re

from oloproof_action.base.git import Tree
from oloproof_action.change.added_rows import grown_files
from oloproof_action.change.change import Change
from oloproof_action.suite.suite import Layout

_DECLARATIONS = (".yaml", ".yml", ".json")
_INSPECT_DECORATOR = re.compile(rb"@(?:\w+\.)*(task|scorer)\b")


def uncompared_edits(change: Change) -> list[str]:
    """Return the edited files of which both sides run the head's copy, and which could hold a prompt."""
    base, head = change.base, change.head
    if base is None or not head.config.system.results:
        return []
    before = Layout(base.tree, head.path, head.config)
    return _edited(before.shared_grading_files, head.shared_grading_files, change)


def edited_and_added_tests(change: Change) -> tuple[list[str], list[str]]:
    """Return the grading files that the head edits or removes, and the grading files that it adds."""
    base, head = change.base, change.head
    if base is None or base.path is None:  # a change that adds the config has no bar to lower
        return [], []
    before = Layout(base.tree, head.path, head.config).grading_files
    added = [path for path in head.grading_files if path not in before]
    return _edited(before, head.grading_files, change), added


def _edited(before: dict[str, str], after: dict[str, str], change: Change) -> list[str]:
    """Return the files whose content differs or is gone, less those that only have new rows."""
    grown = {file.path for file in grown_files(change)}
    edited = []
    for path, content in before.items():
        if after.get(path) != content and path not in grown:
            edited.append(path)
    return edited


def edits_that_results_can_clear(change: Change) -> list[str]:
    """Return the edited `own_copy` files that need no review if both sides' results show the same tests."""
    base, head = change.base, change.head
    if base is None or base.layout is None:
        return []
    on_both_sides = base.layout.own_copies.keys() & head.own_copies.keys()
    cleared = []
    for path in sorted(on_both_sides & head.grading_files.keys()):
        is_edited = base.layout.own_copies[path] != head.own_copies[path]
        if is_edited and _only_names_graders(path, base.tree) and _only_names_graders(path, head.tree):
            cleared.append(path)
    return cleared


def _only_names_graders(path: str, tree: Tree) -> bool:
    """Return whether a file holds no grader's code, which results would not show."""
    if path.endswith(_DECLARATIONS):
        return True
    return set(_INSPECT_DECORATOR.findall(tree.read(path) or b"")) == {b"task"}
