"""The last local result, and any trial since, kept beside the store for the commands that read them."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.evidence.store import default_folder, make_folder
from oloproof_action.records import Measurements, Result


def keep(result: Result, config: Path, store: Path | None) -> None:
    _write(result, _folder(config, store))
    shutil.rmtree(_trial_folder(config, store), ignore_errors=True)


def keep_trial(result: Result, config: Path, store: Path | None) -> None:
    """Keep a trial apart from the last result, which it leaves as it is."""
    _write(result, _trial_folder(config, store))


def measurements(config: Path, store: Path | None) -> list[Measurements]:
    """Return what the last trial and the last result measured, the newer first."""
    folders = [_trial_folder(config, store), _folder(config, store)]
    return [bundle.read(folder).evidence.measurements for folder in folders if folder.is_dir()]


def read(config: Path, store: Path | None) -> bundle.Bundle:
    folder = _folder(config, store)
    if not folder.is_dir():
        raise ConfigError(
            "nothing has been evaluated here yet. Use `compare` or `run` first, or `scores --html`."
        )
    return bundle.read(folder)


def _folder(config: Path, store: Path | None) -> Path:
    return (store or default_folder(config)) / "last-result"


def _trial_folder(config: Path, store: Path | None) -> Path:
    return (store or default_folder(config)) / "trial" / "last"


def _write(result: Result, folder: Path) -> None:
    # It is a convenience: where another run gets there first, or the disk is full, the decision stands.
    with suppress(OSError):
        make_folder(folder.parent)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            bundle.write(result, Path(draft) / "bundle")
            shutil.rmtree(folder, ignore_errors=True)
            (Path(draft) / "bundle").rename(folder)
