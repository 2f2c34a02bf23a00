"""YAML as plain values, with the line of each part. As in JSON, `no`, `007` and dates are text."""

from collections.abc import Iterator
from typing import Any

import yaml
from yaml.reader import ReaderError

from oloproof_action.base.limits import MAX_ALIASED_BYTES, MAX_DEPTH, too_deep
from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.syntax import NUMBER, TOO_DEEP, Location, number

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_JSON_TAGS = (":str", ":seq", ":map", ":int", ":float", ":bool", ":null")
_BYTES_A_VALUE = 8


def parse_yaml(text: str, path: str) -> tuple[Json, dict[Location, int]]:
    """Return the value of the file's one document, and the line of each of its parts."""
    builder = _Builder(text, path)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        raise _reworded(error, text, path) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ConfigError("YAML allows no control characters: remove the one here", path, line) from None


def _reworded(error: yaml.MarkedYAMLError, text: str, path: str) -> ConfigError:
    """Return the parser's complaint as a cause and a fix."""
    mark: Any = error.problem_mark
    # An unclosed quote or bracket is noticed only later, so point at where it opened.
    if any(unclosed in str(error.context) for unclosed in ("flow", "quoted", "simple key")):
        mark = error.context_mark
    line = mark.line + 1
    if "nesting depth" in str(error.problem):
        return ConfigError(TOO_DEEP, path, line)
    last_two_lines = "".join(text.split("\n")[:line][-2:])
    fix = "check indentation and quotes"
    if "\t" in last_two_lines or "\xa0" in last_two_lines:
        fix = "replace tabs and no-break spaces with spaces"
    elif "```" in last_two_lines:
        fix = "remove the ``` lines that were copied from Markdown"
    return ConfigError(f"this is not valid YAML ({error.problem}): {fix}", path, line)


class _Builder:
    """Builds values from libyaml's events.

    PyYAML's loaders keep no lines and have no limits, and their nodes would double the time and the memory.
    """

    def __init__(self, text: str, path: str) -> None:
        self.lines: dict[Location, int] = {}
        self._path = path
        self._events: Iterator[Any] = iter(yaml.CBaseLoader(text).get_event, None)
        self._anchors: dict[str, tuple[Json, int]] = {}  # each one's value and size
        self._bytes = 0  # so far, with aliases written out
        self._aliased_bytes = 0

    def document(self) -> Json:
        document = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            self.lines.setdefault((), _line(event))
            value = self._value(event, ())
            if document is None:
                document = value
            elif value is not None:
                raise self._error("a second YAML document starts here: remove the `---` above it", event)
        if self._aliased_bytes and too_deep(document):
            raise ConfigError(TOO_DEEP, self._path)
        return document

    def _value(self, event: Any, at: Location) -> Json:
        """Return the value that begins with this event."""
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and not event.tag.endswith(_JSON_TAGS):
            raise self._error(f"YAML reads {event.tag} as a tag: put the value in quotes", event)
        bytes_before = self._bytes
        self._bytes += _BYTES_A_VALUE
        if isinstance(event, yaml.ScalarEvent):
            self._bytes += len(event.value)
            value = _scalar(event)
        elif len(at) >= MAX_DEPTH:
            raise self._error(TOO_DEEP, event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(at)
        else:
            value = self._mapping(at)
        if event.anchor:
            self._anchors[event.anchor] = value, self._bytes - bytes_before
        return value

    def _list(self, at: Location) -> list[Json]:
        items: list[Json] = []
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            here = (*at, len(items))
            self.lines[here] = _line(event)
            items.append(self._value(event, here))
        return items

    def _mapping(self, at: Location) -> dict[str, Json]:
        own: dict[str, Json] = {}
        for event in self._events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error("a key must be text: put a value that starts with { or [ in quotes", event)
            key = event.value
            here = (*at, key)
            if key in own:
                raise self._error(f"'{key}' is already set on line {self.lines[here]}: keep one", event)
            self.lines[here] = _line(event)
            self._bytes += len(key)
            own[key] = self._value(next(self._events), here)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ConfigError("<< takes the alias of a mapping", self._path, self.lines[*at, "<<"])
            own = other | own
        return own

    def _alias(self, event: yaml.AliasEvent) -> Json:
        if event.anchor not in self._anchors:
            raise self._error(f"YAML reads *{event.anchor} as an alias: define it above, or quote it", event)
        value, size = self._anchors[event.anchor]
        self._bytes += size
        self._aliased_bytes += size
        if self._aliased_bytes > MAX_ALIASED_BYTES:
            raise self._error(f"aliases expand to over {MAX_ALIASED_BYTES // 10**6} MB: use fewer", event)
        return value

    def _error(self, message: str, event: yaml.Event) -> ConfigError:
        return ConfigError(message, self._path, _line(event))


def _scalar(event: yaml.ScalarEvent) -> Json:
    is_text = event.tag.endswith(":str") if event.tag else event.style  # a style is quotes or a block
    if is_text:
        return event.value
    if NUMBER.fullmatch(event.value):
        return number(event.value)
    return _WORDS.get(event.value, event.value)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
