"""Which of a tree's files `system.paths` or `suite_paths` stands for."""

import os
import posixpath
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from oloproof_action.base.git import SUBMODULE, SYMLINK, Entry, Tree


def files_in_paths(tree: Tree, pathspecs: Sequence[str], folder: str) -> dict[str, Entry]:
    """Return the files that match, and whatever they are reached through or lead to.

    Git stops at a link and at a submodule. A system does not, so a change behind one is a change to it.
    """
    files = tree.files(pathspecs, folder)
    if not pathspecs:
        return files
    everything = tree.files()
    for pathspec in pathspecs:
        path = tree.included_by(pathspec, folder)
        if path:
            files |= _on_the_way_to(path, everything)
    followed: set[str] = set()
    while links := _links_not_followed(files, followed):
        followed.update(links)
        for target in _targets(tree, links):
            files |= _on_the_way_to(target, everything)
            files |= tree.files([f":(literal){target}"])
    return files


def files_read(paths: Collection[str], everything: Mapping[str, Entry]) -> dict[str, str]:
    """Return what a program saw that opened or listed these paths: each file, with the id of its content.

    Of a file in a listed folder it saw only the name, so the id is empty.
    """
    seen = {path: "" for path in everything if posixpath.dirname(path) in paths}
    for path in paths:
        if path in everything:
            found = {path: everything[path]}
        else:
            found = _on_the_way_to(path, everything)
        seen |= {name: entry.object_id for name, entry in found.items()}
    return dict(sorted(seen.items()))


def _on_the_way_to(path: str, everything: Mapping[str, Entry]) -> dict[str, Entry]:
    """Return the link or the submodule that a path passes through, if any."""
    for parent in map(str, Path(path).parents):
        entry = everything.get(parent)
        if entry and entry.mode in (SYMLINK, SUBMODULE):
            return {parent: entry}
    return {}


def _links_not_followed(files: Mapping[str, Entry], followed: set[str]) -> dict[str, Entry]:
    return {path: files[path] for path in files.keys() - followed if files[path].mode == SYMLINK}


def _targets(tree: Tree, links: Mapping[str, Entry]) -> list[str]:
    """Return where the links lead, from the root. Those that leave the repository are left out."""
    targets = []
    for path, content in tree.read_all(links).items():
        folder = posixpath.dirname(path)
        target = posixpath.normpath(posixpath.join(folder, os.fsdecode(content)))
        if posixpath.isabs(target):
            located = locate_in(tree.working_trees, target)
            if located:
                targets.append(located[1])
        elif target.split("/")[0] != "..":
            targets.append(target)
    return targets


def locate_in(working_trees: Collection[Path], path: str) -> tuple[Path, str] | None:
    """Return the working tree that holds an absolute path, and the path from there."""
    # As it is written comes first, since a link inside the tree may lead elsewhere on each side.
    as_written = Path(os.path.normpath(path))
    resolved = Path(os.path.realpath(path))
    for spelling in (as_written, resolved):
        for folder in (spelling, *spelling.parents):
            if Path(os.path.realpath(folder)) in working_trees:
                return folder, spelling.relative_to(folder).as_posix()
    return None
