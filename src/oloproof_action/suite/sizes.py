"""Refuses a dataset that is too large before git takes its snapshot of the working tree, which reads it."""

import posixpath
from pathlib import Path

from oloproof_action.base.files import check_file_size, read_file
from oloproof_action.base.limits import MAX_CONFIG_BYTES
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.documents import read_config


def check_sizes_on_disk(root: Path, path: str) -> None:
    """Check the config at `path` and the datasets that it names in full. Loading finds every other fault."""
    if not (root / path).is_file():
        return
    content = read_file(root / path, path, MAX_CONFIG_BYTES)
    try:
        datasets = read_config(content, path).value.datasets
    except ConfigError:
        return
    for name in datasets:
        dataset = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        if (root / dataset).is_file():
            check_file_size((root / dataset).stat().st_size, dataset)
