"""JSON and YAML as plain values, with the line of every fault."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml
from pydantic_core import from_json

from oloproof_action.base.files import MAX_FILE_BYTES, check_file_size
from oloproof_action.base.limits import MAX_ALIASED_BYTES, MAX_DEPTH, is_finite, too_deep
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError

Location = tuple[str | int, ...]

NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_TOO_DEEP = f"this nests more than {MAX_DEPTH} levels deep: flatten it"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_FENCE = re.compile(rb"^(?:\xef\xbb\xbf)?(?:`{3,}|~{3,}) ?\w* *(?=\r?$)", re.MULTILINE)
_JSON_TAGS = (":str", ":seq", ":map", ":int", ":float", ":bool", ":null")
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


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
    """The content of a file that was pasted from Markdown with its code fence. Lines keep their numbers."""
    opening = _FENCE.search(data, 0, 2000)
    if opening is None or b'"' in data[: opening.start()]:  # else the fence may be part of a quoted text
        return data
    closings = list(_FENCE.finditer(data, opening.end()))
    end = closings[-1].start() if closings else len(data)
    return b"\n" * data.count(b"\n", 0, opening.start()) + data[opening.end() : end]


def parse_json(text: str, path: str, first_line: int = 1) -> Json:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise _json_error(str(error), text, path, first_line) from None
    if text.count("{") + text.count("[") > MAX_DEPTH and too_deep(value):
        raise ConfigError(_TOO_DEEP, path, first_line)
    _refuse_repeated_keys(text, path, first_line)
    if not is_finite(value):
        raise ConfigError("a number here is too large for JSON: put it in quotes", path, first_line)
    return value


def _refuse_repeated_keys(text: str, path: str, first_line: int) -> None:
    """Raise if an object sets a key twice, since a parser keeps only the last value."""
    try:
        _KEY_CHECKER.raw_decode(text.lstrip())
    except _RepeatedKey as repeated:
        place = "in one object" if "\n" in text.strip() else "here"
        raise ConfigError(f"'{repeated}' is set twice {place}: keep one", path, first_line) from None


class _RepeatedKey(Exception):
    pass


def _check_keys(pairs: list[tuple[str, Json]]) -> None:
    if len(dict(pairs)) < len(pairs):
        uses = Counter(key for key, _ in pairs)
        raise _RepeatedKey(max(uses, key=uses.__getitem__))


_KEY_CHECKER = json.JSONDecoder(object_pairs_hook=_check_keys, parse_int=str)


def _json_error(complaint: str, text: str, path: str, first_line: int) -> ConfigError:
    """The parser's complaint, reworded as a cause and a fix."""
    cause, line, column = re.findall(r"(.*) at line (\d+) column (\d+)", complaint)[0]
    faulty_line = text.split("\n")[int(line) - 1]
    at_fault = faulty_line[max(int(column) - 2, 0) :]
    if "recursion" in cause:
        message = _TOO_DEEP
    elif faulty_line.lstrip().startswith(("#", "//")):
        message = "JSON has no comments: remove this line"
    elif re.match(r".?(NaN|Infinity)", at_fault):
        message = "JSON has no NaN or Infinity: write null, or put it in quotes"
    elif "hex escape" in cause or "surrogate" in cause:
        message = f"the \\u escape before column {column} is half of a character: complete or remove it"
    else:
        message = f"this is not valid JSON ({cause}, column {column}): check its quotes, commas and brackets"
    return ConfigError(message, path, first_line + int(line) - 1)


def json_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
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
    value = float(text.replace(",", "."))
    if repr(value) == text:
        return value
    written = Written(value)
    written.text = text
    return written


def as_label(value: Json) -> Json:
    """A value as metadata keeps it: a number such as version 1.10 becomes text, so that it is not 1.1."""
    if not isinstance(value, Written):
        return value
    text = value.text.replace(",", ".")
    return float(value) if text == repr(float(value)) else text


def spellings(value: Json) -> list[str]:
    """A value's text as it was written, and with a decimal point if it had a comma."""
    if isinstance(value, Written):
        return [value.text, value.text.replace(",", ".")]
    return [as_text(value)]


def parse_yaml(text: str, path: str) -> tuple[Json, dict[Location, int]]:
    """The value, and the line of each part. As in JSON, `no`, `007` and dates are text."""
    builder = _Builder(path, yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        raise _yaml_error(error, text, path) from None
    except yaml.YAMLError:
        control = _CONTROL.search(text)
        line = text.count("\n", 0, control.start()) + 1 if control else 1
        raise ConfigError("YAML allows no control characters: remove the one here", path, line) from None


def _yaml_error(error: yaml.MarkedYAMLError, text: str, path: str) -> ConfigError:
    """The parser's complaint, reworded as a cause and a fix."""
    mark = error.problem_mark
    # An unclosed quote or bracket is noticed only later, so point at where it opened.
    if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
        mark = error.context_mark
    line = mark.line + 1 if mark else 1
    if "nesting depth" in str(error.problem):
        return ConfigError(_TOO_DEEP, path, line)
    last_two_lines = "".join(text.split("\n")[max(line - 2, 0) : line])
    fix = "check indentation and quotes"
    if re.search("[\t\xa0]", last_two_lines):
        fix = "replace tabs and no-break spaces with spaces"
    return ConfigError(f"this is not valid YAML ({error.problem}): {fix}", path, line)


@dataclass
class _Builder:
    """Builds values from the events of `yaml.parse`. PyYAML's loader keeps no lines and has no limits."""

    path: str
    events: Iterator[yaml.Event]
    lines: dict[Location, int] = field(default_factory=dict)
    anchors: dict[str, tuple[Json, int]] = field(default_factory=dict)
    size: int = 0  # so far, with aliases written out
    aliased: int = 0

    def document(self) -> Json:
        document = None
        for event in self.events:
            value = self.value(event, ()) if isinstance(event, yaml.NodeEvent) else None
            if value is None:
                continue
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
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        size_before = self.size
        if event.tag and not event.tag.endswith(_JSON_TAGS):
            raise self.error(f"YAML reads {event.tag} as a tag: put the value in quotes", event)
        self.size += 8
        value: Json
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
            self.size += len(event.value)
        elif len(at) >= MAX_DEPTH:
            raise self.error(_TOO_DEEP, event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, (*at, index)) for index, item in enumerate(self.children())]
        else:
            value = self.mapping(at)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before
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


def _scalar(event: yaml.ScalarEvent) -> Json:
    is_text = event.tag.endswith(":str") if event.tag else bool(event.style)  # a style is quotes or a block
    if is_text:
        return event.value
    if NUMBER.fullmatch(event.value):
        return number(event.value)
    return _WORDS.get(event.value, event.value)


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
