"""The history's files: one for each run, in a folder of the store.

No file depends on another, so two stores merge by copying, and damage to one loses only that run.
"""

import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from oloproof_action.base.files import replace_file
from oloproof_action.base.values import digest, to_json
from oloproof_action.history.past_run import PastRun
from oloproof_action.store.store_file import make_folder

MOST_RUNS = 200  # of one config
MOST_BYTES = 8_000_000  # of one config's files together

_FOLDER = "history"
_RUN_FILES = "*.run-1"  # the number is the format's, so a later format can lie beside this one
_MOST_UNPACKED_BYTES = 200_000_000


def keep_run(store: Path, config: str, run: PastRun) -> None:
    """Add a run, in the place of any run of the same commit on the same answers."""
    commit = run.commit
    # Names sort by age, which a file's own time would not after a copy or a cache's restore.
    name = f"{int(commit.committed_at):012d}-{run.answered_at:017.6f}-{commit.id[:12]}"
    content = zlib.compress(to_json(run))
    with suppress(OSError):  # a full disk must not cost the run its decision
        folder = _folder_of(store, config)
        _save(folder / _RUN_FILES.replace("*", name), content)
        _prune(folder)


def has_runs(store: Path, config: str) -> bool:
    return bool(_run_files(_folder_of(store, config)))


def read_runs(store: Path, config: str) -> list[PastRun]:
    """Return every run that can be read, by the time of its commit and then of its answers."""
    runs = []
    for file in _run_files(_folder_of(store, config)):
        with suppress(OSError, ValueError, zlib.error):
            content = zlib.decompressobj().decompress(file.read_bytes(), _MOST_UNPACKED_BYTES)
            runs.append(msgspec.json.decode(content, type=PastRun, strict=False))
    return runs


def copy_runs(source: Path, store: Path) -> None:
    """Add another store's runs to this one's."""
    with suppress(OSError):
        for theirs in (source / _FOLDER).glob("*/"):
            ours = store / _FOLDER / theirs.name
            for file in _run_files(theirs):
                _save(ours / file.name, file.read_bytes())
            _prune(ours)


def _folder_of(store: Path, config: str) -> Path:
    return store / _FOLDER / digest(config)[:12]


def _run_files(folder: Path) -> list[Path]:
    if folder.is_symlink():  # which a pull request could commit, to steer what we delete
        return []
    return sorted(file for file in folder.glob(_RUN_FILES) if file.is_file() and not file.is_symlink())


def _save(file: Path, content: bytes) -> None:
    folder = file.parent
    if folder.is_symlink():
        return
    make_folder(folder.parent.parent)
    make_folder(folder.parent)  # an older store's ignore file does not name this folder
    folder.mkdir(exist_ok=True)
    replace_file(file, content)


def _prune(folder: Path) -> None:
    """Delete the oldest runs that are past either limit. The newest stays, however large."""
    total_bytes = 0
    for age, file in enumerate(reversed(_run_files(folder))):
        total_bytes += file.stat().st_size
        if age >= MOST_RUNS or (age and total_bytes > MOST_BYTES):
            file.unlink()
