"""Keeps installed files on the user's machine, so that the next run need not install them again.

Files are linked, not copied, where the disk allows. One that a run has since written to is noticed by
its size and time, and the whole snapshot is then thrown away.
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LIFETIME_S = 7 * 24 * 3600  # after which packages that are not pinned are looked up again
_MOST_KEPT = 12
_LARGEST_SCRIPT = 100_000


class Snapshot:
    """Some files of a sandbox, by their paths from its home."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = folder / "files"
        self._index = folder / "index.json"

    def save(self, home: Path, paths: Iterable[str]) -> None:
        """Keep the files. That only saves time, so a failure is no error."""
        with suppress(OSError):
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            _remove_old(self._folder.parent)
            with tempfile.TemporaryDirectory(dir=self._folder.parent) as unfinished:
                new = Snapshot(Path(unfinished, "snapshot"))
                listed = list(dict.fromkeys(paths))
                _link_all(home, new._files, listed)
                stamps = {path: _stamp(f"{new._files}/{path}") for path in listed}
                new._index.write_text(json.dumps({"home": str(home), "stamps": stamps}))
                self.discard()
                new._folder.rename(self._folder)

    def restore(self, home: Path, roots: Iterable[Path]) -> bool:
        """Put the files into another sandbox, and return whether that worked. If not, `roots` are removed."""
        try:
            index = json.loads(self._index.read_bytes())
            if _has_expired(self._folder) or not self._is_intact(index["stamps"]):
                return False
        except (OSError, ValueError):
            return False
        try:
            _link_all(self._files, home, index["stamps"])
            _move_scripts(home / "venv" / "bin", index["home"], str(home))
        except OSError:  # another run removed it meanwhile
            for root in roots:
                shutil.rmtree(root, ignore_errors=True)
            return False
        return True

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _is_intact(self, stamps: dict[str, list[int]]) -> bool:
        return all(_stamp(f"{self._files}/{path}") == stamp for path, stamp in stamps.items())


def _stamp(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]


def _link_all(source: Path, destination: Path, paths: Iterable[str]) -> None:
    # Plain strings, since pathlib would double the time that 60,000 files take.
    made = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        if folder not in made:
            (destination / folder).mkdir(parents=True, exist_ok=True)
            made.add(folder)
        try:
            os.link(f"{source}/{path}", f"{destination}/{path}", follow_symlinks=False)
        except (OSError, NotImplementedError):  # another disk
            shutil.copy2(f"{source}/{path}", f"{destination}/{path}", follow_symlinks=False)


def _move_scripts(folder: Path, old_home: str, new_home: str) -> None:
    """Rewrite a virtualenv's scripts, which name their Python by its full path."""
    for script in folder.glob("*"):
        is_plain_file = not script.is_symlink() and script.is_file()
        if not is_plain_file or script.stat().st_size > _LARGEST_SCRIPT:
            continue
        content = script.read_bytes()
        if os.fsencode(old_home) in content:
            script.unlink()  # it is the snapshot's own file, under another name
            script.write_bytes(content.replace(os.fsencode(old_home), os.fsencode(new_home)))
            script.chmod(0o755)


def _has_expired(folder: Path) -> bool:
    return time.time() - folder.stat().st_mtime > _LIFETIME_S


def _remove_old(folder: Path) -> None:
    newest_first = sorted(folder.iterdir(), key=lambda snapshot: -snapshot.stat().st_mtime)
    for position, snapshot in enumerate(newest_first):
        if position >= _MOST_KEPT or _has_expired(snapshot):
            shutil.rmtree(snapshot, ignore_errors=True)
