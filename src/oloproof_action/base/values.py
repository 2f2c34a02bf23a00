"""JSON values: their identity, their text, and dotted paths into them."""

import hashlib
import json
from typing import Any, Final, TypeVar

import msgspec

Json = Any
T = TypeVar("T")

ABSENT: Final = object()

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_as_written = json.JSONEncoder(separators=(",", ":")).encode
_readable = json.JSONEncoder(ensure_ascii=False).encode


def _builtin(value: object) -> str | float:
    """Return a subclass of text or a NumPy number as its plain value."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float):
        return float(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def to_json(value: object) -> bytes:
    """Return a value, with any records in it, as JSON."""
    return msgspec.json.encode(value, enc_hook=_builtin)


def to_plain(value: object) -> Json:
    """Return a value with an object in the place of each record."""
    return msgspec.json.decode(to_json(value))


def from_plain(value: Json, kind: type[T]) -> T:
    """Return what `to_plain` gave as the record that it was. Raises ValueError if it is no such record."""
    return msgspec.convert(value, kind, strict=False)


def digest(value: Json) -> str:
    """Return a hash that is the same for equal values, whatever the order of their keys."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:32]


def exact_digest(value: Json) -> str:
    """Return a hash that tells orders of keys apart, as a prompt that is built from the value does."""
    return hashlib.sha256(_as_written(value).encode()).hexdigest()[:32]


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else _readable(value)


def lists_of_objects(document: Json) -> dict[str, list[Json]]:
    """Return each list of objects that a document holds under its keys, by its dotted path."""
    found: dict[str, list[Json]] = {}
    if not isinstance(document, dict):
        return found
    for key, value in document.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            found[key] = value
        for path, rows in lists_of_objects(value).items():
            found[f"{key}.{path}"] = rows
    return found


def dig(value: Json, path: str | None) -> Json:
    """Return the part of `value` at a path such as `answer.sources.0`, or ABSENT. No path means all."""
    for step in path.split(".") if path else ():
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value
