"""JSON values: their identity, their text, and dotted paths into them."""

import hashlib
import json
from typing import Any, Final

Json = Any

ABSENT: Final = object()

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_as_written = json.JSONEncoder(separators=(",", ":")).encode


def digest(value: Json) -> str:
    """Return a hash that is the same for equal values, whatever the order of their keys."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:32]


def exact_digest(value: Json) -> str:
    """Return a hash that tells orders of keys apart, as a prompt that is built from the value does."""
    return hashlib.sha256(_as_written(value).encode()).hexdigest()[:32]


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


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
