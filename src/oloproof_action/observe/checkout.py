"""A private copy of chosen files of a tree, submodules and LFS files included."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.repository import Entry, GitError, Tree

_SUBMODULE = "160000"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"
_LFS_POINTER_BYTES = 200

# LFS would fetch from the network, with credentials that a gate does not keep. We use what is here.
_NO_LFS = ("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false")


def check_out(tree: Tree, files: Mapping[str, Entry], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    plain = [path for path, entry in files.items() if entry.mode != _SUBMODULE]
    tree.git(
        *_NO_LFS,
        *(
            "checkout-index",
            "--force",
            "--ignore-skip-worktree-bits",
            f"--prefix={destination}/",
            "-z",
            "--stdin",
        ),
        stdin=b"\0".join(map(os.fsencode, plain)),
    )
    for path, entry in files.items():
        file = destination / path
        if entry.mode == _SUBMODULE:
            _check_out_submodule(tree, path, entry.object_id, file)
        elif _is_lfs_pointer(file):
            _fill_lfs_file(tree, path, file)


def check_submodules_are_committed(tree: Tree, files: Mapping[str, Entry]) -> None:
    """A fingerprint knows a submodule only by its commit, so an edit inside it would go unseen."""
    submodules = [f":(literal){path}" for path, entry in files.items() if entry.mode == _SUBMODULE]
    if tree.on_disk and submodules and (edited := tree.git("diff-files", "--name-only", "--", *submodules)):
        raise ConfigError(
            "this submodule has uncommitted changes. Commit them there first.", os.fsdecode(edited).split()[0]
        )


def _check_out_submodule(tree: Tree, path: str, commit: str, destination: Path) -> None:
    inherited = {name: value for name, value in tree.environ.items() if "OBJECT_DIRECTOR" not in name}
    index = f"{tree.environ['GIT_INDEX_FILE']}-{commit}"
    inner = Tree(tree.root / path, commit, False, inherited | {"GIT_INDEX_FILE": index})
    try:
        inner.git("read-tree", commit)
    except GitError:
        raise CannotRun(
            f"The submodule {path} is not here at commit {commit[:7]}. Run `git submodule update --init "
            "--recursive`; in a workflow, check out with `submodules: recursive` and `fetch-depth: 0`. "
            "If the system does not need it, leave it out of system.paths."
        ) from None
    check_out(inner, inner.files(), destination)


def _is_lfs_pointer(file: Path) -> bool:
    is_small = not file.is_symlink() and file.stat().st_size < _LFS_POINTER_BYTES
    return is_small and file.read_bytes().startswith(_LFS_POINTER)


def _fill_lfs_file(tree: Tree, path: str, file: Path) -> None:
    content_id = file.read_bytes().partition(b"oid sha256:")[2][:64].decode(errors="replace")
    git_folder = tree.root / os.fsdecode(tree.git("rev-parse", "--git-common-dir")).strip()
    stored = git_folder / "lfs" / "objects" / content_id[:2] / content_id[2:4] / content_id
    if not (content_id.isalnum() and stored.is_file()):
        raise CannotRun(
            f"{path} is in Git LFS, and its content at this commit is not here. Run `git lfs fetch origin "
            f"{tree.commit}` first; in a workflow, check out with `lfs: true` and fetch the base's too. "
            "If the system does not need it, leave it out of system.paths."
        )
    shutil.copyfile(stored, file)
