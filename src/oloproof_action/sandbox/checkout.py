"""A private copy of chosen files of a tree, submodules and LFS files included."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from oloproof_action.base.git import (
    LFS_POINTER,
    LFS_POINTER_BYTES,
    SUBMODULE,
    Entry,
    Tree,
    without_submodules,
)
from oloproof_action.errors import CannotRun, ConfigError

# What a checkout is made of: chosen files of one tree after another.
Sources = Sequence[tuple[Tree, Mapping[str, Entry]]]

# LFS would fetch from the network, with credentials that a gate does not keep. We use what is here.
_NO_LFS = ("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false")


def check_out(tree: Tree, files: Mapping[str, Entry], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    paths = without_submodules(files)
    options = ("--force", "--ignore-skip-worktree-bits", f"--prefix={destination}/", "-z", "--stdin")
    tree.git(*_NO_LFS, "checkout-index", *options, stdin=os.fsencode("\0".join(paths)))
    for path, entry in files.items():
        file = destination / path
        if entry.mode == SUBMODULE:
            _check_out_submodule(tree, path, entry.object_id, file)
        elif _is_lfs_pointer(file):
            _fill_lfs_file(tree, path, file)


def check_submodules_are_committed(tree: Tree, files: Mapping[str, Entry]) -> None:
    """Refuse an edit inside a submodule. A fingerprint knows only its commit, and would miss the edit."""
    submodules = []
    for path, entry in files.items():
        if entry.mode == SUBMODULE:
            submodules.append(f":(literal){path}")
    if not tree.on_disk or not submodules:
        return
    edited = tree.list_paths("diff-files", "--name-only", "--ignore-submodules=untracked", "--", *submodules)
    if edited:
        raise ConfigError("this submodule has uncommitted changes. Commit them there first.", edited[0])


def _check_out_submodule(tree: Tree, path: str, commit: str, destination: Path) -> None:
    inner = tree.submodule(path, commit)
    if inner is None:
        raise CannotRun(
            f"The submodule {path} is not here at commit {commit[:7]}. Run `git submodule update --init "
            "--recursive`; in a workflow, check out with `submodules: recursive` and `fetch-depth: 0`. "
            "If the system does not need it, leave it out of system.paths."
        )
    check_out(inner, inner.files(), destination)


def _is_lfs_pointer(file: Path) -> bool:
    is_small = not file.is_symlink() and file.stat().st_size < LFS_POINTER_BYTES
    return is_small and file.read_bytes().startswith(LFS_POINTER)


def _fill_lfs_file(tree: Tree, path: str, file: Path) -> None:
    stored = tree.lfs_object(file.read_bytes())
    if stored is None:
        raise CannotRun(
            f"{path} is in Git LFS, and its content at this commit is not here. Run `git lfs fetch origin "
            f"{tree.commit}` first; in a workflow, check out with `lfs: true` and fetch the base's too. "
            "If the system does not need it, leave it out of system.paths."
        )
    shutil.copyfile(stored, file)
