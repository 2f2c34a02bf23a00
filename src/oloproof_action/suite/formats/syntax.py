"""JSON and YAML as plain values, with the line of every fault."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml
from pydantic_core import from_json

from oloproof_action.errors import ConfigError
from oloproof_action.suite.limits import MAX_ALIASED_BYTES, MAX_DEPTH, MAX_FILE_BYTES, too_deep
from oloproof_action.values import Json, as_text

Location = tuple[str | int, ...]

NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_HUGE_EXPONENT = re.compile(r"[eE]\+?[0-9]{3,}\s*[,}\]]")
_TOO_DEEP = f"this nests more than {MAX_DEPTH} levels deep: flatten it"
_WORDS = {"": None, "~": None} | {
    spell(word): json.loads(word)
    for word in ("null", "true", "false")
    for spell in (str, str.title, str.upper)
}


def decode(data: bytes, path: str, limit: int = MAX_FILE_BYTES) -> str:
    if len(data) > limit:
        raise ConfigError(f"this file is over the limit of {limit // 10**6:,} MB: split or shorten it", path)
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


def parse_json(text: str, path: str, first_line: int = 1) -> Json:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        cause, line, column = re.findall(r"(.*) at line (\d+) column (\d+)", str(error))[0]
        found = text.split("\n")[int(line) - 1][max(int(column) - 2, 0) :]
        if "recursion" in cause:
            message = _TOO_DEEP
        elif re.match(r".?(NaN|Infinity)", found):
            message = "JSON has no NaN or Infinity: write null, or put it in quotes"
        elif "hex escape" in cause or "surrogate" in cause:
            message = f"the \\u escape before column {column} is half of a character: complete or remove it"
        else:
            message = (
                f"this is not valid JSON ({cause}, column {column}): check its quotes, commas and brackets"
            )
        raise ConfigError(message, path, first_line + int(line) - 1) from None
    if text.count("{") + text.count("[") > MAX_DEPTH and too_deep(value):
        raise ConfigError(_TOO_DEEP, path, first_line)
    if _HUGE_EXPONENT.search(text) and not _is_finite(value):
        raise ConfigError("a number here is too large for JSON: put it in quotes", path, first_line)
    return value


def _is_finite(value: Json) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def json_lines(text: str) -> Iterator[tuple[int, str]]:
    # Not splitlines(): a JSON string may hold U+2028, which it would take for the end of a line.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line and not line.isspace())


class Written(float):
    """A number that remembers its spelling, so that `1.10` is still 1.10 where text is meant."""

    text: str

    def __str__(self) -> str:
        return self.text


def number(text: str) -> int | float:
    """The value of text that matches NUMBER, or would with a point for its comma."""
    if text.lstrip("+-").isdigit():
        return int(text)
    if repr(value := float(text.replace(",", "."))) == text:
        return value
    written = Written(value)
    written.text = text
    return written


def as_label(value: Json) -> Json:
    """Metadata names things, so version 1.10 is not version 1.1."""
    if not isinstance(value, Written):
        return value
    text = value.text.replace(",", ".")
    return float(value) if text == repr(float(value)) else text


def spellings(value: Json) -> list[str]:
    """As it was written, and with a decimal point if it had a comma."""
    return [value.text, value.text.replace(",", ".")] if isinstance(value, Written) else [as_text(value)]


def parse_yaml(text: str, path: str) -> tuple[Json, dict[Location, int]]:
    """The value, and the line of each part. As in JSON, `no`, `007` and dates are text."""
    builder = _Builder(path, yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed only later, so point at where it opened.
        opened = error.context_mark if re.search("flow|quoted|simple key", error.context or "") else None
        mark = opened or error.problem_mark
        line = mark.line + 1 if mark else 1
        if "nesting depth" in str(error.problem):
            raise ConfigError(_TOO_DEEP, path, line) from None
        odd_spaces = re.search("[\t\xa0]", "".join(text.split("\n")[max(line - 2, 0) : line]))
        fix = "replace tabs and no-break spaces with spaces" if odd_spaces else "check indentation and quotes"
        raise ConfigError(f"this is not valid YAML ({error.problem}): {fix}", path, line) from None
    except yaml.YAMLError:
        control = re.search(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise ConfigError("YAML allows no control characters: remove the one here", path, line) from None


@dataclass
class _Builder:
    """Builds from the parser's events, since PyYAML's own loader keeps no lines and has no limits."""

    path: str
    events: Iterator[yaml.Event]
    lines: dict[Location, int] = field(default_factory=dict)
    anchors: dict[str, tuple[Json, int]] = field(default_factory=dict)
    size: int = 0  # so far, with aliases written out
    aliased: int = 0

    def document(self) -> Json:
        document = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (value := self.value(event, ())) is not None:
                if document is not None:
                    raise self.error("a second YAML document starts here: remove the `---` above it", event)
                document = value
        if self.aliased and too_deep(document):
            raise ConfigError(_TOO_DEEP, self.path)
        return document

    def value(self, event: yaml.Event, at: Location) -> Json:
        assert isinstance(event, yaml.NodeEvent)
        self.lines.setdefault(at, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        tag, before = getattr(event, "tag", None), self.size
        if tag and not tag.endswith((":str", ":seq", ":map", ":int", ":float", ":bool", ":null")):
            raise self.error(f"YAML reads {tag} as a tag: put the value in quotes", event)
        self.size += 8
        value: Json
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            self.size += len(value)
            if not (tag.endswith(":str") if tag else event.style):
                value = number(value) if NUMBER.fullmatch(value) else _WORDS.get(value, value)
        elif len(at) >= MAX_DEPTH:
            raise self.error(_TOO_DEEP, event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, (*at, index)) for index, item in enumerate(self.children())]
        else:
            value = self.mapping(at)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, at: Location) -> dict[str, Json]:
        own: dict[str, Json] = {}
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self.error("a key must be text: put a value that starts with { or [ in quotes", key)
            here = (*at, key.value)
            if key.value in own:
                raise self.error(f"'{key.value}' is already set on line {self.lines[here]}: keep one", key)
            self.lines[here] = _line(key)
            self.size += len(key.value)
            own[key.value] = self.value(next(self.events), here)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ConfigError("<< takes the alias of a mapping", self.path, self.lines[*at, "<<"])
            own = other | own
        return own

    def alias(self, event: yaml.AliasEvent) -> Json:
        if event.anchor not in self.anchors:
            raise self.error(f"YAML reads *{event.anchor} as an alias: define it above, or quote it", event)
        value, size = self.anchors[event.anchor]
        self.size += size
        self.aliased += size
        if self.aliased > MAX_ALIASED_BYTES:
            raise self.error(f"aliases expand to over {MAX_ALIASED_BYTES // 10**6} MB: use fewer", event)
        return value

    def error(self, message: str, event: yaml.Event) -> ConfigError:
        return ConfigError(message, self.path, _line(event))


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
