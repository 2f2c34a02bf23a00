"""Turns what a function returns into JSON values. Standard library only, for Python 3.9+.

Objects are known by what they offer, since the libraries that define them may not be installed.
"""

from __future__ import annotations

import enum
import io
from collections.abc import AsyncIterator, Iterator, Mapping, Set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These are written as text, as pydantic writes them. A Decimal would lose digits as a number.
WRITTEN_AS_TEXT = {"UUID", "Decimal", "Fraction", "PurePath", "timedelta"}


class UnusableAnswer(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def plain(value: Any) -> Any:
    """Return the value as dicts, lists, text, numbers, truth values and None."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, Set):  # sorted, or the same answer would differ from run to run
        return sorted((plain(item) for item in value), key=str)
    return plain(contents(value))


def contents(value: Any) -> Any:
    """Return what an object holds, in a form that is one step nearer to JSON."""
    kind = type(value)
    if hasattr(kind, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(kind, "all_messages") and hasattr(value, "output"):  # the result of a pydantic-ai agent
        return {"output": value.output, "messages": value.all_messages()}
    if hasattr(kind, "__dataclass_fields__"):
        return public_fields(value, kind.__dataclass_fields__)
    if hasattr(kind, "__attrs_attrs__"):
        return public_fields(value, [attribute.name for attribute in kind.__attrs_attrs__])
    if any(ancestor.__name__ in WRITTEN_AS_TEXT for ancestor in kind.__mro__):
        return str(value)
    for method in ("isoformat", "tolist", "to_dict", "dict"):  # dates, NumPy, older SDKs, pydantic 1
        if hasattr(kind, method):
            return getattr(value, method)()
    raise TypeError(f"it holds an object of type {kind.__name__}")


def public_fields(value: Any, names: Any) -> dict[str, Any]:
    public = (name for name in names if not name.startswith("_"))
    return {name: getattr(value, name) for name in public if hasattr(value, name)}


class StreamedText:
    """Joins the pieces that a generator yields, up to a limit, since it may never end."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.text = io.StringIO(newline="")

    def read(self, pieces: Iterator[Any]) -> str:
        for piece in pieces:
            self.add(piece)
        return self.text.getvalue()

    async def read_async(self, pieces: AsyncIterator[Any]) -> str:
        async for piece in pieces:
            self.add(piece)
        return self.text.getvalue()

    def add(self, piece: Any) -> None:
        if piece is None:  # as OpenAI's first and last chunks have for their content
            return
        if not isinstance(piece, str):
            message = f"a generator must yield text, and this one yields {type(piece).__name__}"
            raise UnusableAnswer("not text", message)
        self.text.write(piece)
        if self.text.tell() > self.limit:
            raise UnusableAnswer("output too large", f"the answer is over the limit of {self.limit:,} bytes")
