"""Describes an exception's structure, from which the gate tells its origin. For Python 3.9+."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

STRUCTURE_MARK = "oloproof-action exception: "
DEEPEST_CAUSE = 8

# Where the SDKs and HTTP clients keep a response's status, and an error's code.
STATUS_PATHS = (
    *("status_code", "status", "code"),
    *("response.status_code", "response.ResponseMetadata.HTTPStatusCode"),
)
CODE_PATHS = ("type", "code", "body.error.type")


def structure(error: BaseException, depth: int = 0) -> dict[str, Any]:
    """Return the fields of the gate's `Raised`."""
    classes = [kind.__name__ for kind in type(error).__mro__ if not is_in_checkout(kind)]
    codes = [code for code in values_at(error, CODE_PATHS) if isinstance(code, str)]
    fields: dict[str, Any] = {"classes": classes, "codes": codes}
    statuses = [
        each for each in values_at(error, STATUS_PATHS) if isinstance(each, int) and 400 <= each < 600
    ]
    if statuses:
        fields["status"] = int(statuses[0])
        fields["is_own_status"] = "HTTPException" in classes or is_in_checkout(type(error))
    if depth == DEEPEST_CAUSE:
        return fields
    if "BaseExceptionGroup" in classes:
        fields["causes"] = [structure(member, depth + 1) for member in value_at(error, "exceptions")]
    elif error.__cause__ is not None:
        fields["causes"] = [structure(error.__cause__, depth + 1)]
    elif error.__context__ is not None:
        fields["context"] = structure(error.__context__, depth + 1)
    return fields


def is_in_checkout(kind: type) -> bool:
    """Return whether the system defines a class itself. Its own `RateLimitError` is no provider's."""
    file: str | None = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not file or "site-packages" in file:
        return False
    return os.path.realpath(file).startswith(os.environ["OLOPROOF_CHECKOUT"] + os.sep)


def values_at(error: BaseException, paths: tuple[str, ...]) -> list[Any]:
    return [value_at(error, path) for path in paths]


def value_at(value: Any, path: str) -> Any:
    try:
        for name in path.split("."):
            value = value[name] if isinstance(value, dict) else getattr(value, name)
    except Exception:  # a property may raise anything
        return None
    return value


def print_structure_of_uncaught() -> None:
    """Add it to a program's traceback, which shows only the exception's own name."""
    print_traceback = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        print_traceback(kind, error, frames)
        print(f"{STRUCTURE_MARK}{kind.__name__} {structure(error)!a}", file=sys.stderr)

    sys.excepthook = hook
