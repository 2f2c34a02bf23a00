"""Commits and the working tree as read-only trees. Nothing here writes to the user's repository."""

import errno
import io
import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from oloproof_action.base.files import MAX_FILE_BYTES, check_file_size, read_file
from oloproof_action.errors import ConfigError

# Never part of a working tree's snapshot, even where nobody has ignored them.
_CLUTTER = ("__pycache__/", ".venv/", "node_modules/", ".oloproof-action/", ".oloproof/", ".pytest_cache/")

# A hook sets these for its own folder, and we run git in others.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")

_SETTINGS = (
    *("-c", "safe.directory=*"),  # in a container the checkout belongs to another user
    *("-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.safecrlf=false"),
    *("-c", "core.bigFileThreshold=32m"),  # larger files are streamed, and not held in memory
)
# Git does not always pass on the system's own words.
_DISK_FULL = (
    *("No space left", "quota exceeded", "Out of diskspace"),
    *("unable to write file", "unable to write loose object"),
    *("unable to write new index", "unable to write new_index"),
)
_PATHSPEC_MAGIC = re.compile(r":\([^)]*\)|:[/!^]*:?")

SYMLINK = "120000"
SUBMODULE = "160000"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"
LFS_POINTER_BYTES = 200


class GitError(ConfigError):
    pass


class Entry(NamedTuple):
    mode: str  # 100644, 100755, SYMLINK or SUBMODULE
    object_id: str


def git(folder: Path, environ: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> bytes:
    """Run git in a folder, and return what it printed."""
    command = ["git", *_SETTINGS, *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environ, input=stdin, capture_output=True)
    except FileNotFoundError as error:
        raise GitError(f"{error.filename} was not found. Git must be installed and on PATH.") from None
    if not done.returncode:
        return done.stdout
    complaint = done.stderr.decode(errors="replace").strip()
    if any(words in complaint for words in _DISK_FULL):
        raise OSError(errno.ENOSPC, complaint.splitlines()[0])
    raise GitError(f"git {arguments[0]} failed: {complaint}")


@dataclass(frozen=True)
class Tree:
    """The files of one side, listed in a private index. Paths start at the repository's root."""

    root: Path
    commit: str | None  # for the working tree, the commit that it started from
    on_disk: bool
    environ: Mapping[str, str] = field(repr=False)
    # Many parts of a run ask for the same, and in a large repository each listing is slow.
    _listings: dict[tuple[str, ...], dict[str, Entry]] = field(
        default_factory=dict, repr=False, compare=False
    )

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self.root, self.environ, *arguments, stdin=stdin)

    def list_paths(self, command: str, *arguments: str) -> list[str]:
        """Run a git command that lists paths, and return its rows."""
        listing = os.fsdecode(self.git(command, "-z", *arguments))
        return [row for row in listing.split("\0") if row]

    @property
    def uncommitted(self) -> bool:
        if not self.on_disk:
            return False
        if self.commit is None:
            return True
        return bool(self.list_paths("diff-index", "--cached", "--name-only", self.commit, "--"))

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """Return a file's content, through links, submodules and LFS. None if there is no such file."""
        content = None
        if not self.on_disk:
            content = self._read_committed(path, limit)
        elif (self.root / path).is_file():
            content = read_file(self.root / path, path, limit)
        if content and content.startswith(LFS_POINTER) and (stored := self.lfs_object(content)):
            return read_file(stored, path, limit)
        return content

    def read_all(self, files: Mapping[str, Entry]) -> dict[str, bytes]:
        """Return what git holds for each of these files, with one call of git."""
        files = without_submodules(files)
        if not files:
            return {}
        object_ids = "".join(f"{entry.object_id}\n" for entry in files.values())
        reply = io.BytesIO(self.git("cat-file", "--batch", stdin=object_ids.encode()))
        contents = {}
        for path in files:
            size = reply.readline().split()[-1]
            if size.isdigit():  # otherwise it reads "missing"
                contents[path] = reply.read(int(size))
                reply.readline()
        return contents

    def sizes(self, files: Mapping[str, Entry]) -> dict[str, int]:
        """Return each file's size in bytes, in LFS too, without reading a large one."""
        files = without_submodules(files)
        object_ids = "".join(f"{entry.object_id}\n" for entry in files.values())
        reply = self.git("cat-file", "--batch-check=%(objectsize)", stdin=object_ids.encode())
        sizes = {}
        for path, size in zip(files, reply.splitlines(), strict=True):
            if size.isdigit():
                sizes[path] = int(size)
        small = {path: files[path] for path, size in sizes.items() if size < LFS_POINTER_BYTES}
        for path, content in self.read_all(small).items():
            stated = content.partition(b"\nsize ")[2].strip()
            if content.startswith(LFS_POINTER) and stated.isdigit():
                sizes[path] = int(stated)
        return sizes

    def lfs_object(self, pointer: bytes) -> Path | None:
        """Return the file that an LFS pointer stands for, if this clone has it."""
        content_id = pointer.partition(b"oid sha256:")[2][:64].decode(errors="replace")
        git_folder = self.root / os.fsdecode(self.git("rev-parse", "--git-common-dir")).strip()
        stored = git_folder / "lfs" / "objects" / content_id[:2] / content_id[2:4] / content_id
        if content_id.isalnum() and stored.is_file():
            return stored
        return None

    def submodule(self, path: str, commit: str) -> "Tree | None":
        """Return a submodule's tree at a commit, or None if this clone lacks the commit."""
        inherited = {name: value for name, value in self.environ.items() if name != "GIT_OBJECT_DIRECTORY"}
        index = f"{self.environ['GIT_INDEX_FILE']}-{commit}"
        inner = Tree(self.root / path, commit, False, inherited | {"GIT_INDEX_FILE": index})
        try:
            inner.git("read-tree", "--no-sparse-checkout", commit)
        except GitError:
            return None
        return inner

    @cached_property
    def working_trees(self) -> list[Path]:
        """Every folder in which this repository is checked out, the innermost first."""
        lines = os.fsdecode(self.git("worktree", "list", "--porcelain")).splitlines()
        linked = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
        return sorted({folder.resolve() for folder in (self.root, *linked)}, reverse=True)

    def files(self, pathspecs: Sequence[str] = (), folder: str = "") -> dict[str, Entry]:
        """Return the files that match git pathspecs relative to `folder`; with none, every file."""
        rooted = tuple(_from_root(pathspec, folder) for pathspec in pathspecs)
        if rooted not in self._listings:
            self._listings[rooted] = self._list(rooted)
        return dict(self._listings[rooted])

    def included_by(self, pathspec: str, folder: str) -> str | None:
        """Return a pathspec's pattern from the root, or None if it excludes files."""
        magic, pattern = _split_magic(_from_root(pathspec, folder))
        if "exclude" in magic or "!" in magic or "^" in magic:
            return None
        return pattern

    def _list(self, pathspecs: Sequence[str]) -> dict[str, Entry]:
        files = {}
        for row in self.list_paths("ls-files", "--stage", "--", *pathspecs):
            details, path = row.split("\t", 1)
            mode, object_id, _stage = details.split()
            files[path] = Entry(mode, object_id)
        return files

    def _read_committed(self, path: str, limit: int) -> bytes | None:
        if path.startswith(("../", "/")):
            return None
        asked = f"{self.commit}:{path}\n".encode()
        details = self.git("cat-file", "--batch-check", "--follow-symlinks", stdin=asked).split()
        is_file = details[1:2] == [b"blob"] and details[-1].isdigit()
        if not is_file:
            return self._read_in_submodule(path, limit)
        object_id, _, size = details
        check_file_size(int(size), path, limit)
        return self.git("cat-file", "blob", object_id.decode())

    def _read_in_submodule(self, path: str, limit: int) -> bytes | None:
        for folder, entry in self.files().items():
            if entry.mode == SUBMODULE and path.startswith(f"{folder}/"):
                inner = self.submodule(folder, entry.object_id)
                if inner:
                    return inner.read(path.removeprefix(f"{folder}/"), limit)
        return None


def _from_root(pathspec: str, folder: str) -> str:
    """Rewrite a pathspec to start at the root, since `folder` need not exist on disk."""
    magic, pattern = _split_magic(pathspec)
    if "top" in magic or "/" in magic:
        return pathspec
    return magic + posixpath.normpath(posixpath.join(folder, pattern))


def _split_magic(pathspec: str) -> tuple[str, str]:
    """Split a pathspec into git's prefix, such as `:(glob)` or `:!`, and its pattern."""
    magic = _PATHSPEC_MAGIC.match(pathspec)
    if magic is None:
        return "", pathspec
    return magic[0], pathspec[magic.end() :]


def without_submodules(files: Mapping[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if entry.mode != SUBMODULE}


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
            top = git(nearest, self._environ, "rev-parse", "--show-toplevel")
            self.root = Path(os.fsdecode(top).rstrip("\n"))
        else:
            self.root = nearest
            git(scratch, self._environ, "init", "--quiet", "--bare", "private.git")
            self._environ |= {"GIT_DIR": str(scratch / "private.git"), "GIT_WORK_TREE": str(nearest)}

    def git(self, *arguments: str) -> str:
        return os.fsdecode(git(self.root, self._environ, *arguments)).strip()

    def find(self, ref: str) -> str | None:
        """Return the commit that a branch, tag or id names, or None."""
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            return None

    def resolve(self, ref: str) -> str:
        """Return the commit that `find` does, or raise an error that says how to fetch it."""
        if not self.is_git:
            raise ConfigError(f"{self.root} is not in a git repository, so there is no base. Use `run`.")
        if commit := self.find(ref):
            return commit
        fetch = f"origin {ref.removeprefix('origin/')}"
        if "~" in ref or "^" in ref:  # an ancestor, which only a shallow clone can lack
            fetch = "--unshallow"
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
        environ = self._environ | {"GIT_INDEX_FILE": str(self._new_index())}
        tree = Tree(self.root, commit, False, environ)
        tree.git("read-tree", "--no-sparse-checkout", commit)
        return tree

    def working_tree(self) -> Tree:
        """Return what is on disk now, with unignored new files. New objects go to the scratch folder."""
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
    """Clear the flags that make git overlook a file, unless a sparse checkout left it off the disk."""
    paths_by_flag = defaultdict(list)
    for row in tree.list_paths("ls-files", "-v"):
        tag, path = row.split(" ", 1)
        if tag.islower():
            paths_by_flag["--no-assume-unchanged"].append(path)
        if tag.upper() == "S" and (tree.root / path).exists():
            paths_by_flag["--no-skip-worktree"].append(path)
    for flag, paths in paths_by_flag.items():
        listing = os.fsencode("\0".join(paths))
        tree.git("-c", "core.ignoreStat=false", "update-index", flag, "-z", "--stdin", stdin=listing)
