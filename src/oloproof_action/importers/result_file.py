"""A file that another tool wrote, and what the models of such files have in common."""

import json
import math
import re
from functools import cached_property
from typing import Annotated, Literal, TypeVar

from msgspec import Struct
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from oloproof_action.base.limits import MAX_DEPTH, too_deep
from oloproof_action.base.values import Json, as_text
from oloproof_action.records import Failure
from oloproof_action.suite.formats.syntax import decode, json_lines, parse_json

_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<half>\\ud[89a-f]..)", re.IGNORECASE)
_COMMENTED_JSON = re.compile(rb'(?:(?:#|//).*\n\s*)++\[?\s*\{\s*"')


class ToolModel(BaseModel):
    """A part of a tool's JSON. Keys that we do not use are ignored, and null is the same as no key."""

    model_config = ConfigDict(frozen=True, protected_namespaces=(), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, part: Json) -> Json:
        if not isinstance(part, dict):
            return part
        return {key: value for key, value in part.items() if value is not None}


class CamelCaseModel(ToolModel):
    """The same, for a tool that writes `testCases` for test_cases."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


def _number_or_none(value: Json) -> float | None:
    return value if isinstance(value, int | float) else None


def _count_or_none(value: Json) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


# Users' own code fills these in, and one odd value must not cost the whole file.
Text = Annotated[str, BeforeValidator(as_text)]
Amount = Annotated[float | None, BeforeValidator(_number_or_none)]
Tokens = Annotated[int | None, BeforeValidator(_count_or_none)]

Model = TypeVar("Model", bound=ToolModel)


class ResultFile(Struct, frozen=True, dict=True):
    data: bytes
    name: str
    # An importer adds to these.
    notices: list[str] = []
    stops: list[Failure] = []  # why an unknown number of cases never ran
    pytest_report: bytes = b""  # JUnit XML of the same run, where the tool ran under pytest

    @cached_property
    def syntax(self) -> Literal["archive", "xml", "json", "table"]:
        if self.data.startswith(b"PK\x03\x04"):
            return "archive"
        start = self.data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
        if start.startswith(b"<"):
            return "xml"
        if start.startswith((b"{", b"[")) or _COMMENTED_JSON.match(start):
            return "json"
        return "table"

    @cached_property
    def records(self) -> list[tuple[int, Json]]:
        """Each line of JSONL, each item of a JSON list, or the one JSON object. An unknown line is 0."""
        text = decode(self.data, self.name)
        lines = list(json_lines(text))
        if len(lines) > 1 and _is_whole_object(lines[0][1]):
            return [(line, tool_json(record, self.name, line)) for line, record in lines]
        value = tool_json(text, self.name)
        if isinstance(value, list):
            return [(0, record) for record in value]
        return [(0, value)]

    def parsed(self, model: type[Model]) -> list[Model]:
        """Return each record as a model."""
        return [model.model_validate(record) for _, record in self.records]


def _is_whole_object(line: str) -> bool:
    return line.lstrip().startswith("{") and line.rstrip().endswith("}")


def tool_json(text: str, name: str, line: int = 1) -> Json:
    """Return the value of JSON as tools write it.

    NaN becomes null, and half of a character, as JavaScript leaves when it cuts text, becomes U+FFFD.
    """
    if "\\u" in text:
        text = _ESCAPE.sub(_mended_escape, text)
    try:
        value = _DECODER.decode(text)
        brackets = text.count("{") + text.count("[")
        if brackets <= MAX_DEPTH or not too_deep(value):
            return value
    except (ValueError, RecursionError):
        pass
    return parse_json(text, name, line)  # names the fault


def _mended_escape(escape: re.Match[str]) -> str:
    return "\\ufffd" if escape["half"] else escape[0]


def _finite_or_none(digits: str) -> float | None:
    value = float(digits)
    return value if math.isfinite(value) else None


_DECODER = json.JSONDecoder(parse_constant=_finite_or_none, parse_float=_finite_or_none)
