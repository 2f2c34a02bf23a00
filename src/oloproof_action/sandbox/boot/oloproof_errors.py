"""Describes an exception's structure, from which the gate tells its origin. For Python 3.9+."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any

STRUCTURE_MARK = "oloproof-action exception: "
DEEPEST_CAUSE = 8

# Where the SDKs and HTTP clients keep a response's status, and an error's code.
STATUS_PATHS = (
    *("status_code", "status", "code"),
    *("response.status_code", "response.ResponseMetadata.HTTPStatusCode"),
)
CODE_PATHS = ("type", "code", "body.error.type")
URL_PATHS = ("url", "request.url", "response.url", "request_info.url")


def structure(error: BaseException, depth: int = 0) -> dict[str, Any]:
    """Return the fields of the gate's `Raised`."""
    kinds = [kind for kind in type(error).__mro__ if not is_in_checkout(kind.__module__)]
    classes = [kind.__name__ for kind in kinds]
    codes = [code for code in values_at(error, CODE_PATHS) if isinstance(code, str)]
    fields: dict[str, Any] = {"classes": classes, "codes": codes}
    fields["modules"] = [kind.__module__ for kind in kinds]
    fields["url_paths"] = url_paths(error)
    fields["is_declared"] = is_declared(error)
    for status in values_at(error, STATUS_PATHS):
        if isinstance(status, int) and 400 <= status < 600:
            fields["status"] = int(status)
            break
    if depth == DEEPEST_CAUSE:
        return fields
    if "BaseExceptionGroup" in classes:
        members = value_at(error, "exceptions")
        fields["causes"] = [structure(member, depth + 1) for member in members]
    elif error.__cause__ is not None:
        fields["causes"] = [structure(error.__cause__, depth + 1)]
    elif error.__context__ is not None:
        fields["context"] = structure(error.__context__, depth + 1)
    return fields


def url_paths(error: BaseException) -> list[str]:
    """Return the path of the request that failed. urllib and aiohttp have it only in their frames."""
    from urllib.parse import urlsplit

    urls = values_at(error, URL_PATHS)
    for frame in frames_of(error):
        urls += values_at(frame.f_locals, ("req.full_url", "req.url"))
    try:
        return [urlsplit(str(url)).path for url in urls if url]
    except ValueError:
        return []


def is_declared(error: BaseException) -> bool:
    """Return whether the system's own code raised Python's ConnectionError, or a subclass of its own."""
    first_foreign = next(kind for kind in type(error).__mro__ if not is_in_checkout(kind.__module__))
    frames = frames_of(error)
    is_raised_here = not frames or is_in_checkout(frames[-1].f_globals.get("__name__", ""))
    return first_foreign is ConnectionError and is_raised_here


def frames_of(error: BaseException) -> list[FrameType]:
    frames = []
    entry = error.__traceback__
    while entry:
        frames.append(entry.tb_frame)
        entry = entry.tb_next
    return frames


def is_in_checkout(module: str) -> bool:
    """Return whether a module is the system's. Its own `RateLimitError` is no provider's."""
    file: str | None = getattr(sys.modules.get(module), "__file__", None)
    if not file or "site-packages" in file:
        return False
    checkout = os.environ["OLOPROOF_CHECKOUT"] + os.sep
    return os.path.realpath(file).startswith(checkout)


def values_at(value: Any, paths: tuple[str, ...]) -> list[Any]:
    return [value_at(value, path) for path in paths]


def value_at(value: Any, path: str) -> Any:
    try:
        for name in path.split("."):
            value = value[name] if hasattr(value, "keys") else getattr(value, name)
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
