"""The exception that a Python or Node program printed, where nothing better is known of it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.failures.origins import Raised, named, origin_of_class, origin_of_exception
from oloproof_action.records import Origin

_PYTHON_TRACEBACK = re.compile(
    r"^  File .*, line \d+.*\n(?:(?:   |  \[Previous).*\n)*+(?P<name>[\w.<>]+)(?:: (?P<message>.*))?$",
    re.MULTILINE,
)
_LAST_LINE = re.compile(r"^(?P<name>[\w.]+Error): (?P<message>.*)\n*\Z", re.MULTILINE)
_NODE_STACK = re.compile(
    r"^(?P<name>\w*Error)(?: \[\w+\])?: (?P<message>.*)\n(?:.*\n){0,5}?    at ", re.MULTILINE
)
# Node prints an error's properties, and those of its cause, after its stack.
_NODE_PROPERTY = re.compile(
    r"^ +(?:status(?:Code)?: (?P<status>\d{3})|code: '(?P<code>\w+)'),?$", re.MULTILINE
)


class PrintedError(Struct, frozen=True):
    name: str  # as printed, such as `json.decoder.JSONDecodeError`
    message: str
    origin: Origin


def last_error(printed: str) -> PrintedError | None:
    """Return the last exception in a program's output."""
    matches: list[re.Match[str]] = []
    for pattern in (_PYTHON_TRACEBACK, _NODE_STACK, _LAST_LINE):
        matches += pattern.finditer(printed)
    if not matches:
        return None
    last = max(matches, key=lambda match: match.start())
    origin = origin_of_class(last["name"])
    if last.re is _NODE_STACK:
        origin = origin_of_exception(_with_properties(last["name"], printed[last.end() :]))
    return PrintedError(last["name"], last["message"] or "", origin)


def _with_properties(name: str, after_stack: str) -> Raised:
    status = None
    codes = []
    for found in _NODE_PROPERTY.finditer(after_stack):
        if found["code"]:
            codes.append(found["code"])
        elif status is None:
            status = int(found["status"])
    raised = replace(named(name), status=status, codes=codes, is_declared=False)
    made_in = after_stack.partition("\n")[0].rpartition("node_modules/")
    if made_in[1]:
        return replace(raised, modules=[made_in[2].partition("/")[0]])
    return raised
