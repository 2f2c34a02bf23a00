"""Whether an error points at the code, for every kind of system and every imported file.

Such an error comes back with the same files, or shows a fault that a retry would hide. Other errors,
such as a provider's, may be gone in the next run.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

# A printed traceback gives only a name, so the common subclasses are listed too.
_CODE_ERRORS = {
    *("LookupError", "KeyError", "IndexError"),
    *("TypeError", "AttributeError", "AssertionError"),
    *("ValueError", "JSONDecodeError", "UnicodeError", "UnicodeEncodeError", "UnicodeDecodeError"),
    *("ValidationError", "OutputParserException"),  # pydantic's and LangChain's kinds of ValueError
    *("NameError", "UnboundLocalError"),
    *("ArithmeticError", "ZeroDivisionError", "OverflowError", "FloatingPointError"),
    *("SyntaxError", "IndentationError", "TabError", "ImportError", "ModuleNotFoundError"),
    *("ReferenceError", "RangeError"),  # JavaScript's
}
# Node's fetch raises a TypeError when the network fails.
_FETCH_FAILURES = ("fetch failed", "terminated")

_PYTHON_TRACEBACK = re.compile(
    r"^  File .*, line \d+.*\n(?:(?:   |  \[Previous).*\n)*+(?P<name>[\w.<>]+)(?:: (?P<message>.*))?$",
    re.MULTILINE,
)
_LAST_LINE = re.compile(r"^(?P<name>[\w.]+Error): (?P<message>.*)\n*\Z", re.MULTILINE)
_NODE_STACK = re.compile(
    r"^(?P<name>\w*Error)(?: \[\w+\])?: (?P<message>.*)\n(?:.*\n){0,5}?    at ", re.MULTILINE
)


@dataclass(frozen=True)
class PrintedError:
    name: str  # as printed, such as `json.decoder.JSONDecodeError`
    message: str

    @property
    def points_at_code(self) -> bool:
        return points_at_code(self.name, self.message)


def points_at_code(name: str, message: str = "", ancestors: Collection[str] = ()) -> bool:
    """Return whether an exception of this name is the code's fault.

    `ancestors` are the names of its base classes, where they are known.
    """
    if "OSError" in ancestors or name.startswith("requests."):  # all of that library's are OSErrors
        return False
    if name == "TypeError" and message.removeprefix("TypeError: ") in _FETCH_FAILURES:
        return False
    short_name = name.rpartition(".")[2]
    return not _CODE_ERRORS.isdisjoint([short_name, *ancestors])


def last_error(printed: str) -> PrintedError | None:
    """Return the last exception that a Python or Node program printed."""
    matches: list[re.Match[str]] = []
    for pattern in (_PYTHON_TRACEBACK, _NODE_STACK, _LAST_LINE):
        matches += pattern.finditer(printed)
    if not matches:
        return None
    last = max(matches, key=lambda match: match.start())
    return PrintedError(last["name"], last["message"] or "")


def shows_code_error(printed: str) -> bool:
    """Return whether the last exception in a program's output points at the code."""
    error = last_error(printed)
    return error is not None and error.points_at_code
