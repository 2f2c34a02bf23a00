"""A pull-request gate for AI systems. What this file exports is the whole public Python API."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from oloproof_action.version import VERSION as __version__

if TYPE_CHECKING:
    from oloproof_action.records import Action, Decision, Result, RunState

__all__ = ["Action", "Decision", "Result", "RunState", "__version__", "compare", "run"]


def __getattr__(name: str) -> object:
    """Return an exported record. They load on first use, since every command imports this file."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("oloproof_action.records"), name)


def compare(
    base: str,
    head: str | None = None,
    *,
    config: str | Path = "oloproof.yaml",
    store: str | Path | None = None,
    reruns: int = 0,
    fresh: bool = False,
) -> Result:
    """As the `compare` command. A bad config or a broken run is a Result too, not an exception."""
    return _evaluate(config, base, head, store, reruns, fresh)


def run(*, config: str | Path = "oloproof.yaml", store: str | Path | None = None) -> Result:
    """As the `run` command: the working tree alone, against the rules that need no base."""
    return _evaluate(config, None, None, store, 0, False)


def _evaluate(
    config: str | Path, base: str | None, head: str | None, store: str | Path | None, reruns: int, fresh: bool
) -> Result:
    from oloproof_action import pipeline
    from oloproof_action.host import Host

    store_dir = Path(store) if store else None
    request = pipeline.Request(Path(config), base, head, store_dir, reruns, fresh)
    return pipeline.evaluate(request, Host(dict(os.environ)))
