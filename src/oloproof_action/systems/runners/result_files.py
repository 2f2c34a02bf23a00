"""Which files a run of an eval tool wrote, as opposed to those that its checkout already had."""

from collections.abc import Iterable, Mapping, Sequence
from glob import escape, glob
from pathlib import Path

Stamps = Mapping[Path, tuple[int, int]]  # what shows that a file was written: its time and its inode


def stamps(files: Iterable[Path]) -> Stamps:
    found = {}
    for file in files:
        status = file.lstat()
        found[file] = (status.st_ctime_ns, status.st_ino)
    return found


def written(before: Stamps, after: Stamps) -> list[Path]:
    """Return the files that are new or were written again. A committed result is never taken for a run's."""
    return sorted(file for file, stamp in after.items() if before.get(file) != stamp)


def output_patterns(output: Path) -> list[str]:
    """Return what {output} stands for. Some tools take it for a folder, and name the files in it."""
    pattern = escape(str(output))
    return [pattern, f"{pattern}/*"]


def matching(patterns: Sequence[str], folder: Path, within: Path) -> list[Path]:
    """Return the files that these patterns match from a folder, less any that lie outside `within`."""
    files = []
    for pattern in patterns:
        for path in glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207 it may be absolute
            file = folder / path
            if file.is_file() and file.resolve().is_relative_to(within.resolve()):
                files.append(file)
    return files
