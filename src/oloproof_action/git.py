"""Commits and the working tree as read-only trees. Nothing here writes to the user's repository."""

import os
import posixpath
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from oloproof_action.errors import ConfigError

# Never part of a working tree's snapshot, even where nobody has ignored them.
_CLUTTER = ("__pycache__/", ".venv/", "node_modules/", ".oloproof-action/", ".oloproof/", ".pytest_cache/")

# A hook sets these for its own folder, and we run git in others.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")

SYMLINK, SUBMODULE = "120000", "160000"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"


class GitError(ConfigError):
    pass


class Entry(NamedTuple):
    mode: str  # 100644, 100755, SYMLINK or SUBMODULE
    object_id: str


def git(folder: Path, environ: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> bytes:
    # In a container the checkout belongs to another user, whom git would otherwise distrust.
    settings = ("safe.directory=*", "core.splitIndex=false", "core.fsmonitor=false", "core.safecrlf=false")
    command = ["git", *(part for setting in settings for part in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environ, input=stdin, capture_output=True)
    except FileNotFoundError as error:
        raise GitError(f"{error.filename} was not found. Git must be installed and on PATH.") from None
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


@dataclass(frozen=True)
class Tree:
    """The files of one side, listed in a private index. Paths start at the repository's root."""

    root: Path
    commit: str | None  # for the working tree, the commit that it started from
    on_disk: bool
    environ: Mapping[str, str] = field(repr=False)

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self.root, self.environ, *arguments, stdin=stdin)

    @property
    def uncommitted(self) -> bool:
        if not self.on_disk or self.commit is None:
            return self.on_disk
        return bool(self.git("diff-index", "--cached", "--name-only", self.commit, "--"))

    def read(self, path: str) -> bytes | None:
        if self.on_disk:
            content = (self.root / path).read_bytes() if (self.root / path).is_file() else None
        else:
            content = None if path.startswith(("../", "/")) else self._read_committed(path)
        stored = self.lfs_object(content) if content and content.startswith(LFS_POINTER) else None
        return stored.read_bytes() if stored else content

    def lfs_object(self, pointer: bytes) -> Path | None:
        """The file that an LFS pointer stands for, if this clone has it."""
        content_id = pointer.partition(b"oid sha256:")[2][:64].decode(errors="replace")
        git_folder = self.root / os.fsdecode(self.git("rev-parse", "--git-common-dir")).strip()
        stored = git_folder / "lfs" / "objects" / content_id[:2] / content_id[2:4] / content_id
        return stored if content_id.isalnum() and stored.is_file() else None

    def submodule(self, path: str, commit: str) -> "Tree | None":
        """None if this clone lacks the commit."""
        inherited = {name: value for name, value in self.environ.items() if name != "GIT_OBJECT_DIRECTORY"}
        index = f"{self.environ['GIT_INDEX_FILE']}-{commit}"
        inner = Tree(self.root / path, commit, False, inherited | {"GIT_INDEX_FILE": index})
        try:
            inner.git("read-tree", "--no-sparse-checkout", commit)
        except GitError:
            return None
        return inner

    def working_trees(self) -> list[Path]:
        """Every folder in which this repository is checked out, the innermost first."""
        lines = os.fsdecode(self.git("worktree", "list", "--porcelain")).splitlines()
        linked = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
        return sorted({folder.resolve() for folder in (self.root, *linked)}, reverse=True)

    def files(self, pathspecs: Sequence[str] = (), folder: str = "") -> dict[str, Entry]:
        """The files that match git pathspecs written relative to `folder`; with none, every file."""
        listing = self.git("ls-files", "--stage", "-z", "--", *(_rooted(spec, folder) for spec in pathspecs))
        rows = (os.fsdecode(row).split("\t", 1) for row in listing.split(b"\0") if row)
        return {path: Entry(*details.split()[:2]) for details, path in rows}

    def _read_committed(self, path: str) -> bytes | None:
        reply = self.git("cat-file", "--batch", "--follow-symlinks", stdin=f"{self.commit}:{path}\n".encode())
        header, _, content = reply.partition(b"\n")
        if header.split()[1:2] == [b"blob"]:
            return content[:-1]
        for folder, entry in self.files().items():
            if entry.mode == SUBMODULE and path.startswith(f"{folder}/"):
                inner = self.submodule(folder, entry.object_id)
                return inner.read(path.removeprefix(f"{folder}/")) if inner else None
        return None


def _rooted(pathspec: str, folder: str) -> str:
    """The same pathspec from the root, since `folder` need not exist on disk."""
    magic, pattern = "", pathspec
    if pathspec.startswith(":("):
        magic, pattern = pathspec[: pathspec.find(")") + 1], pathspec[pathspec.find(")") + 1 :]
    elif pathspec.startswith(":"):
        pattern = pathspec[1:].lstrip("/!^").removeprefix(":")
        magic = pathspec[: len(pathspec) - len(pattern)]
    if "top" in magic or "/" in magic:
        return pathspec
    return magic + posixpath.normpath(posixpath.join(folder, pattern))


class Repository:
    """The repository around a folder. A folder outside git gets a private one, with no commits."""

    def __init__(self, folder: Path, scratch: Path, environ: Mapping[str, str]) -> None:
        self._scratch = scratch
        # Git before 2.46 takes safe.directory only from a config file when it looks for the repository.
        (scratch / "gitconfig").write_text("[safe]\n\tdirectory = *\n[include]\n\tpath = /etc/gitconfig\n")
        self._environ = {
            **{name: value for name, value in environ.items() if name not in _HOOK_VARIABLES},
            "GIT_CONFIG_SYSTEM": str(scratch / "gitconfig"),
            "GIT_OPTIONAL_LOCKS": "0",
        }
        nearest = next(path for path in (folder, *folder.parents) if path.is_dir())
        self.is_git = any((path / ".git").exists() for path in (nearest, *nearest.parents))
        if self.is_git:
            found = git(nearest, self._environ, "rev-parse", "--show-toplevel")
            self.root = Path(os.fsdecode(found).rstrip("\n"))
        else:
            self.root = nearest
            git(scratch, self._environ, "init", "--quiet", "--bare", "private.git")
            self._environ |= {"GIT_DIR": str(scratch / "private.git"), "GIT_WORK_TREE": str(nearest)}

    def git(self, *arguments: str) -> str:
        return os.fsdecode(git(self.root, self._environ, *arguments)).strip()

    def find(self, ref: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            return None

    def resolve(self, ref: str) -> str:
        if not self.is_git:
            raise ConfigError(f"{self.root} is not in a git repository, so there is no base. Use `run`.")
        if commit := self.find(ref):
            return commit
        is_ancestor = "~" in ref or "^" in ref  # which only a shallow clone can lack
        fetch = "--unshallow" if is_ancestor else f"origin {ref.removeprefix('origin/')}"
        raise ConfigError(
            f"'{ref}' is not a branch, tag or commit here. Check the spelling, or fetch it: git fetch {fetch}"
        )

    def merge_base(self, base: str, head: str) -> str:
        commits = self.resolve(base), self.resolve(head)
        try:
            return self.git("merge-base", *commits)
        except GitError:
            raise ConfigError(
                f"'{base}' and '{head}' share no history here. In a shallow clone, run "
                "`git fetch --unshallow`, or check out with `fetch-depth: 0`."
            ) from None

    def at(self, commit: str) -> Tree:
        tree = Tree(self.root, commit, False, {**self._environ, "GIT_INDEX_FILE": str(self._new_index())})
        tree.git("read-tree", "--no-sparse-checkout", commit)
        return tree

    def working_tree(self) -> Tree:
        """What is on disk now, unignored new files included. New objects go to the scratch folder."""
        index = self._new_index()
        objects = index.with_name("objects")
        (objects / "info").mkdir(parents=True)
        paths = self.git("rev-parse", "--git-path", "index", "--git-path", "objects").splitlines()
        own_index, own_objects = (self.root / path for path in paths)
        if own_index.exists():
            shutil.copy2(own_index, index)  # its timestamps spare git from hashing unchanged files
        (objects / "info" / "alternates").write_bytes(os.fsencode(own_objects))
        private = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(objects)}
        tree = Tree(self.root, self.find("HEAD"), True, self._environ | private)
        _notice_every_edit(tree)
        excludes = (f"--exclude={pattern}" for pattern in _CLUTTER)
        changed = tree.git("ls-files", "-z", "--modified", "--others", "--exclude-standard", *excludes)
        tree.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=changed)
        return tree

    def _new_index(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch)) / "index"


def _notice_every_edit(tree: Tree) -> None:
    """Git can be told to overlook a file. Only one that a sparse checkout left off the disk stays so."""
    rows = [(row[:1], row[2:]) for row in tree.git("ls-files", "-v", "-z").split(b"\0")]
    assumed = [path for tag, path in rows if tag.islower()]
    skipped = [path for tag, path in rows if tag.upper() == b"S" and (tree.root / os.fsdecode(path)).exists()]
    for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            tree.git(
                "-c", "core.ignoreStat=false", "update-index", flag, "-z", "--stdin", stdin=b"\0".join(paths)
            )
