"""The last local result, and those since the last full one, kept beside the store for later commands."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Measurements, Result, RunState
from oloproof_action.store.store import default_folder
from oloproof_action.store.store_file import make_folder

_MOST_TRIALS = 20


def keep(result: Result, config: Path, store: Path | None) -> None:
    """Keep a result as the last. A result that says less about the head first sets the full one aside."""
    folder, others = _folder(config, store), _others_folder(config, store)
    if is_full(result) and not result.evidence.subject.head_env:
        shutil.rmtree(others, ignore_errors=True)
    elif folder.is_dir() and not (others / "full").exists():
        with suppress(OSError):
            make_folder(others)
            folder.rename(others / "full")
    _write(result, folder)


def keep_trial(result: Result, config: Path, store: Path | None) -> None:
    """Keep a trial apart from the last result, which it leaves as it is."""
    _write(result, _others_folder(config, store) / f"trial-{time.time_ns()}")
    for folder in _trial_folders(config, store)[_MOST_TRIALS:]:
        shutil.rmtree(folder, ignore_errors=True)


def is_full(result: Result) -> bool:
    """Return whether a result ran every case."""
    return result.run_state is RunState.COMPLETE and bool(result.evidence.measurements.cases)


def results(config: Path, store: Path | None) -> Iterator[bundle.Bundle]:
    """Yield the last result, and then any that it set aside."""
    for folder in (_folder(config, store), _others_folder(config, store) / "full"):
        if folder.is_dir():
            yield bundle.read(folder)


def measurements(config: Path, store: Path | None) -> list[Measurements]:
    """Return what the kept trials and results measured, the newest first. A head under --env is another."""
    trials = map(bundle.read, _trial_folders(config, store))
    kept = [*trials, *results(config, store)]
    own = [each.evidence for each in kept if not each.evidence.subject.head_env]
    own.sort(key=lambda evidence: evidence.created_at, reverse=True)
    return [evidence.measurements for evidence in own]


def read(config: Path, store: Path | None) -> bundle.Bundle:
    folder = _folder(config, store)
    if not folder.is_dir():
        raise ConfigError(
            "nothing has been evaluated here yet. Use `compare` or `run` first, or `scores --html`."
        )
    return bundle.read(folder)


def _folder(config: Path, store: Path | None) -> Path:
    return (store or default_folder(config)) / "last-result"


def _others_folder(config: Path, store: Path | None) -> Path:
    return (store or default_folder(config)) / "other-results"


def _trial_folders(config: Path, store: Path | None) -> list[Path]:
    """Return the kept trials, the newest first."""
    return sorted(_others_folder(config, store).glob("trial-*"), reverse=True)


def _write(result: Result, folder: Path) -> None:
    # It is a convenience: where another run gets there first, or the disk is full, the decision stands.
    with suppress(OSError):
        make_folder(folder.parent)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            bundle.write(result, Path(draft) / "bundle")
            shutil.rmtree(folder, ignore_errors=True)
            (Path(draft) / "bundle").rename(folder)
