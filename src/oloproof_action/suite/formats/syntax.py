"""Text, JSON and numbers as plain values, with the line of every fault."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator

from pydantic_core import from_json

from oloproof_action.base.files import MAX_FILE_BYTES, check_file_size
from oloproof_action.base.limits import MAX_DEPTH, too_deep
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError

Location = tuple[str | int, ...]

NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
TOO_DEEP = f"this nests more than {MAX_DEPTH} levels deep: flatten it"
_FENCE = re.compile(rb"^(?:\xef\xbb\xbf)?(?:`{3,}|~{3,}) ?\w* *(?=\r?$)", re.MULTILINE)


def decode(data: bytes, path: str, limit: int = MAX_FILE_BYTES) -> str:
    check_file_size(len(data), path, limit)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            "this is not UTF-8 text: save it as UTF-8 (in Excel, CSV UTF-8)", path, line
        ) from None
    if text.startswith("version https://git-lfs"):
        raise ConfigError("this is a Git LFS pointer, not the file: commit the file without LFS", path, 1)
    return text


def without_fence(data: bytes) -> bytes:
    """Return a file without the code fence that was pasted from Markdown. Lines keep their numbers."""
    opening = _FENCE.search(data, 0, 2000)
    if opening is None or b'"' in data[: opening.start()]:  # else the fence may be part of a quoted text
        return data
    closings = list(_FENCE.finditer(data, opening.end()))
    end = closings[-1].start() if closings else len(data)
    lines_before = data.count(b"\n", 0, opening.start())
    return b"\n" * lines_before + data[opening.end() : end]


def parse_json(text: str, path: str, first_line: int = 1) -> Json:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise _json_error(str(error), text, path, first_line) from None
    brackets = text.count("{") + text.count("[")
    if brackets > MAX_DEPTH and too_deep(value):
        raise ConfigError(TOO_DEEP, path, first_line)
    try:
        _LOSS_FINDER.raw_decode(text.lstrip())
    except ValueError as loss:
        raise ConfigError(str(loss), path, first_line) from None
    return value


def _check_keys(pairs: list[tuple[str, Json]]) -> None:
    if len(dict(pairs)) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        [(key, _)] = counts.most_common(1)
        raise ValueError(f"'{key}' is set twice in one object: keep one")


def _check_finite(digits: str) -> None:
    if math.isinf(float(digits)):
        raise ValueError("a number here is too large for JSON: put it in quotes")


# A parser silently keeps only the last value of a repeated key, and reads 1e999 as infinity.
_LOSS_FINDER = json.JSONDecoder(object_pairs_hook=_check_keys, parse_float=_check_finite, parse_int=str)


def _json_error(complaint: str, text: str, path: str, first_line: int) -> ConfigError:
    """Return the parser's complaint as a cause and a fix."""
    cause, _, place = complaint.rpartition(" at line ")
    line, column = map(int, place.split(" column "))
    faulty_line = text.split("\n")[line - 1]
    at_fault = faulty_line.encode()[max(column - 2, 0) :]  # the parser counts bytes
    if "recursion" in cause:
        message = TOO_DEEP
    elif faulty_line.lstrip().startswith(("#", "//")):
        message = "JSON has no comments: remove this line"
    elif b"NaN" in at_fault[:4] or b"Infinity" in at_fault[:9]:
        message = "JSON has no NaN or Infinity: write null, or put it in quotes"
    elif "hex escape" in cause or "surrogate" in cause:
        message = f"the \\u escape before column {column} is half of a character: complete or remove it"
    else:
        message = f"this is not valid JSON ({cause}, column {column}): check its quotes, commas and brackets"
    return ConfigError(message, path, first_line + line - 1)


def json_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    # Not splitlines(): a JSON string may hold U+2028, which it would take for the end of a line.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, line


class Written(float):
    """A number that remembers its spelling, so that `1.10` is still 1.10 where text is meant."""

    text: str

    def __str__(self) -> str:
        return self.text


def number(text: str) -> int | float:
    """Return the value of text that matches NUMBER, or would with a point for its comma."""
    if text.lstrip("+-").isdigit():
        return int(text)
    value = float(text.replace(",", "."))
    if repr(value) == text:
        return value
    written = Written(value)
    written.text = text
    return written


def as_label(value: Json) -> Json:
    """Return a value as metadata keeps it: version 1.10 becomes text, so that it is not 1.1."""
    if not isinstance(value, Written):
        return value
    text = value.text.replace(",", ".")
    return float(value) if text == repr(float(value)) else text


def spellings(value: Json) -> list[str]:
    """Return a value's text as it was written, and with a decimal point if it had a comma."""
    if isinstance(value, Written):
        return [value.text, value.text.replace(",", ".")]
    return [as_text(value)]
