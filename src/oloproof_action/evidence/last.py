"""The last local result, kept beside the store for `show` and `judge export`."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.evidence.store import default_folder, make_folder
from oloproof_action.records import Result


def keep(result: Result, config: Path, store: Path | None) -> None:
    folder = _folder(config, store)
    # It is a convenience: where another run gets there first, or the disk is full, the decision stands.
    with suppress(OSError):
        make_folder(folder.parent)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            bundle.write(result, Path(draft) / "bundle")
            shutil.rmtree(folder, ignore_errors=True)
            (Path(draft) / "bundle").rename(folder)


def read(config: Path, store: Path | None) -> bundle.Bundle:
    folder = _folder(config, store)
    if not folder.is_dir():
        raise ConfigError(
            "nothing has been evaluated here yet. Use `compare` or `run` first, or `scores --html`."
        )
    return bundle.read(folder)


def _folder(config: Path, store: Path | None) -> Path:
    return (store or default_folder(config)) / "last-result"
