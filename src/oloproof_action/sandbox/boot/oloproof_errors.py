"""Names an exception's base classes, from which the gate tells whether it points at the code."""

from __future__ import annotations

import sys
from types import TracebackType

ANCESTORS_MARK = "oloproof-action ancestors: "


def ancestors(error: BaseException) -> list[str]:
    """Return the names of the built-in classes of an exception, or of the first one in a group."""
    names = [kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins"]
    if "BaseExceptionGroup" in names:
        return ancestors(error.exceptions[0])  # type: ignore[attr-defined]
    return names


def print_ancestors_of_uncaught() -> None:
    """Add them to a program's traceback, which shows only the exception's own name."""
    print_traceback = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        print_traceback(kind, error, frames)
        print(ANCESTORS_MARK + " ".join([kind.__name__, *ancestors(error)]), file=sys.stderr)

    sys.excepthook = hook
