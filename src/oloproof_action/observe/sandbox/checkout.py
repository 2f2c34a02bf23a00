"""A private copy of chosen files of a tree, submodules and LFS files included."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.git import LFS_POINTER, SUBMODULE, Entry, Tree

_LFS_POINTER_BYTES = 200

# LFS would fetch from the network, with credentials that a gate does not keep. We use what is here.
_NO_LFS = ("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false")


def check_out(tree: Tree, files: Mapping[str, Entry], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    plain = [path for path, entry in files.items() if entry.mode != SUBMODULE]
    options = ("--force", "--ignore-skip-worktree-bits", f"--prefix={destination}/", "-z", "--stdin")
    tree.git(*_NO_LFS, "checkout-index", *options, stdin=b"\0".join(map(os.fsencode, plain)))
    for path, entry in files.items():
        file = destination / path
        if entry.mode == SUBMODULE:
            _check_out_submodule(tree, path, entry.object_id, file)
        elif _is_lfs_pointer(file):
            _fill_lfs_file(tree, path, file)


def check_submodules_are_committed(tree: Tree, files: Mapping[str, Entry]) -> None:
    """A fingerprint knows a submodule only by its commit, so an edit inside it would go unseen."""
    submodules = [f":(literal){path}" for path, entry in files.items() if entry.mode == SUBMODULE]
    listing = ("diff-files", "--name-only", "-z", "--ignore-submodules=untracked", "--", *submodules)
    if tree.on_disk and submodules and (edited := tree.git(*listing)):
        first = os.fsdecode(edited).partition("\0")[0]
        raise ConfigError("this submodule has uncommitted changes. Commit them there first.", first)


def path_in_tree(text: str, tree: Tree, working_trees: Sequence[Path]) -> str | None:
    """The path from the root, if the text is an absolute path to the tree's own files in a working tree."""
    if not text.startswith("/") or text.startswith("//"):  # the second is the rest of a URL
        return None
    path = Path(os.path.normpath(text))
    for folder in (path, *path.parents):
        if Path(os.path.realpath(folder)) in working_trees:
            inside = path.relative_to(folder)
            in_virtualenv = tree.files([f":(literal){inside.parent / 'pyvenv.cfg'}"])
            return str(inside) if not in_virtualenv and tree.files([f":(literal){inside}"]) else None
    return None


def _check_out_submodule(tree: Tree, path: str, commit: str, destination: Path) -> None:
    if (inner := tree.submodule(path, commit)) is None:
        raise CannotRun(
            f"The submodule {path} is not here at commit {commit[:7]}. Run `git submodule update --init "
            "--recursive`; in a workflow, check out with `submodules: recursive` and `fetch-depth: 0`. "
            "If the system does not need it, leave it out of system.paths."
        )
    check_out(inner, inner.files(), destination)


def _is_lfs_pointer(file: Path) -> bool:
    is_small = not file.is_symlink() and file.stat().st_size < _LFS_POINTER_BYTES
    return is_small and file.read_bytes().startswith(LFS_POINTER)


def _fill_lfs_file(tree: Tree, path: str, file: Path) -> None:
    if (stored := tree.lfs_object(file.read_bytes())) is None:
        raise CannotRun(
            f"{path} is in Git LFS, and its content at this commit is not here. Run `git lfs fetch origin "
            f"{tree.commit}` first; in a workflow, check out with `lfs: true` and fetch the base's too. "
            "If the system does not need it, leave it out of system.paths."
        )
    shutil.copyfile(stored, file)
