"""YAML as plain values, with the line of each part. As in JSON, `no`, `007` and dates are text."""

from dataclasses import dataclass, field
from typing import Any

import yaml
from yaml.composer import Composer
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
_UNQUOTED = ":unquoted"
_JSON_TAGS = (_UNQUOTED, ":str", ":seq", ":map", ":int", ":float", ":bool", ":null")
_BYTES_A_NODE = 8


def parse_yaml(text: str, path: str) -> tuple[Json, dict[Location, int]]:
    """Return the value of the file's one document, and the line of each of its parts."""
    reader = _Reader(path)
    document = None
    for node in _documents(text, path):
        value = reader.value(node, ())
        if value is None:
            continue
        if document is not None:
            raise reader.error("a second YAML document starts here: remove the `---` above it", node)
        document = value
    if reader.aliased_bytes and too_deep(document):
        raise ConfigError(TOO_DEEP, path)
    return document, reader.lines


class _Nodes(Composer, yaml.CBaseLoader):
    """PyYAML's nodes, with no type guessed for an unquoted value."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)
        self.line = 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            return _UNQUOTED
        return super().resolve(kind, value, implicit)

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event: Any = self.peek_event()
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return super().compose_node(parent, index)
        # YAML lets an anchor be set again, as in two dumps joined into one file. PyYAML does not.
        self.anchors.pop(event.anchor, None)
        node: Any = super().compose_node(parent, index)
        node.tag = event.tag or node.tag  # PyYAML drops a bare `!`, and with it the start of `! Urgent`
        return node


def _documents(text: str, path: str) -> list[Any]:
    nodes = _Nodes(text)
    documents = []
    try:
        while nodes.check_node():
            documents.append(nodes.get_node())
    except RecursionError:
        raise ConfigError(TOO_DEEP, path, nodes.line) from None
    except yaml.MarkedYAMLError as error:
        raise _reworded(error, text, path) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ConfigError("YAML allows no control characters: remove the one here", path, line) from None
    return documents


def _reworded(error: yaml.MarkedYAMLError, text: str, path: str) -> ConfigError:
    """Return the parser's complaint as a cause and a fix."""
    problem = error.problem or ""
    mark = error.problem_mark
    # An unclosed quote or bracket is noticed only later, so point at where it opened.
    if any(unclosed in (error.context or "") for unclosed in ("flow", "quoted", "simple key")):
        mark = error.context_mark
    line = mark.line + 1 if mark else 1
    if "nesting depth" in problem:
        return ConfigError(TOO_DEEP, path, line)

    last_two_lines = "".join(text.split("\n")[max(line - 2, 0) : line])
    if "undefined alias" in problem:
        fix = "define it above, or quote a value that starts with *"
    elif "\t" in last_two_lines or "\xa0" in last_two_lines:
        fix = "replace tabs and no-break spaces with spaces"
    else:
        fix = "check indentation and quotes"
    return ConfigError(f"this is not valid YAML ({problem}): {fix}", path, line)


@dataclass
class _Reader:
    """Turns nodes into values. PyYAML's own loader keeps no lines and has no limits."""

    path: str
    lines: dict[Location, int] = field(default_factory=dict)
    known: dict[yaml.Node, tuple[Json, int]] = field(default_factory=dict)  # each node's value and size
    total_bytes: int = 0  # so far, with aliases written out
    aliased_bytes: int = 0

    def value(self, node: yaml.Node, at: Location) -> Json:
        if node in self.known:
            return self.alias(node, at)
        self.lines.setdefault(at, _line(node))
        if not node.tag.endswith(_JSON_TAGS):
            raise self.error(f"YAML reads {node.tag} as a tag: put the value in quotes", node)

        bytes_before = self.total_bytes
        self.total_bytes += _BYTES_A_NODE
        value: Json
        if isinstance(node, yaml.ScalarNode):
            self.total_bytes += len(node.value)
            value = _scalar(node)
        elif len(at) >= MAX_DEPTH:
            raise self.error(TOO_DEEP, node)
        elif isinstance(node, yaml.SequenceNode):
            value = [self.value(item, (*at, index)) for index, item in enumerate(node.value)]
        else:
            value = self.mapping(node, at)
        self.known[node] = value, self.total_bytes - bytes_before
        return value

    def mapping(self, node: yaml.Node, at: Location) -> dict[str, Json]:
        own: dict[str, Json] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error("a key must be text: put a value that starts with { or [ in quotes", key)
            here = (*at, key.value)
            if key.value in own:
                raise self.error(f"'{key.value}' is already set on line {self.lines[here]}: keep one", key)
            self.lines[here] = _line(key)
            self.total_bytes += len(key.value)
            own[key.value] = self.value(item, here)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ConfigError("<< takes the alias of a mapping", self.path, self.lines[*at, "<<"])
            own = other | own
        return own

    def alias(self, node: yaml.Node, at: Location) -> Json:
        value, size = self.known[node]
        self.total_bytes += size
        self.aliased_bytes += size
        # An alias has no node of its own, so its line is that of its key, or else of its list.
        line = self.lines.setdefault(at, self.lines[at[:-1]])
        if self.aliased_bytes > MAX_ALIASED_BYTES:
            raise ConfigError(
                f"aliases expand to over {MAX_ALIASED_BYTES // 10**6} MB: use fewer", self.path, line
            )
        return value

    def error(self, message: str, node: yaml.Node) -> ConfigError:
        return ConfigError(message, self.path, _line(node))


def _scalar(node: yaml.ScalarNode) -> Json:
    if node.tag.endswith(":str"):
        return node.value
    if NUMBER.fullmatch(node.value):
        return number(node.value)
    return _WORDS.get(node.value, node.value)


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
