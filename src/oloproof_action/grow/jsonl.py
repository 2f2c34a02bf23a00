"""Edits to a JSONL dataset that leave every other line as it was, byte for byte."""

import codecs
import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from oloproof_action.base.files import replace_file
from oloproof_action.base.text import inert
from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.syntax import Written, spellings


def is_jsonl(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in (".jsonl", ".ndjson")


def as_line(value: Json) -> str:
    """Return a value as one line of JSON. A number such as version 1.10 keeps its spelling."""
    if isinstance(value, dict):
        members = [f"{as_line(key)}: {as_line(item)}" for key, item in value.items()]
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_line, value)) + "]"
    if isinstance(value, Written):
        spelling = spellings(value)[-1]
        whole, _, fraction = spelling.removeprefix("-").partition(".")
        if whole.isdigit() and fraction.isdigit():  # JSON allows neither +1.5 nor .5
            return spelling
    return json.dumps(value, ensure_ascii=False)


def as_inert_line(value: Json) -> str:
    """Return the same JSON in a form that can steer neither a terminal nor a CI runner."""
    line = as_line(value)
    if inert(line) == line:
        return line
    return json.dumps(value).replace("#", "\\u0023").replace("\x7f", "\\u007f")


def with_rows_added(content: bytes, rows: Iterable[Json]) -> bytes:
    """Return the content with these rows at its end, each ending as its first line does."""
    first_line, *_ = content.splitlines(keepends=True) or [b""]
    ending = _ending(first_line) or b"\n"
    if content.removeprefix(codecs.BOM_UTF8) and not _ending(content):
        content += ending
    lines = [as_line(row).encode() + ending for row in rows]
    return content + b"".join(lines)


def with_rows_replaced(content: bytes, rows: Mapping[int, Json]) -> bytes:
    """Return the content with these rows in the place of its lines, which are numbered from 1."""
    body = content.removeprefix(codecs.BOM_UTF8)
    lines = body.splitlines(keepends=True)
    for number, row in rows.items():
        ending = _ending(lines[number - 1])
        lines[number - 1] = as_line(row).encode() + ending
    return content.removesuffix(body) + b"".join(lines)


def _ending(line: bytes) -> bytes:
    return line.removeprefix(line.rstrip(b"\r\n"))


def save(file: Path, content: bytes) -> None:
    """Replace a dataset, or leave it whole."""
    file = file.resolve()  # a link stays a link
    try:
        replace_file(file, content)
    except OSError as error:
        message = f"this file cannot be written ({error.strerror}), and is as it was."
        raise ConfigError(message, str(file)) from None
