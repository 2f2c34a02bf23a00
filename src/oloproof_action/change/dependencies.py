"""Changes to the system's dependencies that no `setup` applies, so that neither side would show them."""

import posixpath
from collections.abc import Iterator

from oloproof_action.base.git import Tree
from oloproof_action.base.text import some
from oloproof_action.suite.manifests import dependencies_in, lists_packages, serves
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.suite import Layout

_APPLIED_BY_ANY_BUILD = ("go.mod", "Cargo.toml", "Cargo.lock")


def unapplied_manifests(base: Tree, head: Layout) -> Iterator[str]:
    """Yield a reason for a review, if a manifest at or above the system's files asks for other packages."""
    system = head.config.system
    if system.setup:
        return
    before, after = base.files(), head.tree.files()
    changed = []
    for path in sorted(before.keys() | after.keys()):
        if before.get(path) == after.get(path):
            continue
        if posixpath.basename(path) in _APPLIED_BY_ANY_BUILD or not lists_packages(path):
            continue
        if dependencies_in(base, path) != dependencies_in(head.tree, path):
            changed.append(path)
    if changed and system.paths:
        files = files_in_paths(head.tree, system.paths, head.folder)
        changed = [path for path in changed if serves(path, files)]
    if changed:
        yield f"{some(changed)} changed, but without system.setup both sides ran the same packages"
