"""The files that another tool's tests lean on to grade: their data, and helpers that score."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from oloproof_action.suite.targets import imported_by

_DATA = re.compile(r"[\w./-]+\.(?:jsonl?|csv|tsv|ya?ml)\b")
_REFERENCE = re.compile(r"file://([\w./-]+\.\w+)")
_THE_SYSTEMS = re.compile("prompt|config|setting|provider", re.IGNORECASE)
_GRADER = re.compile(
    r"(?<![a-z])(scor|grad|metric|judg|assert|check|eval(uat)?|rubric)(e|er|or|ing|ion)?s?(?![a-z])",
    re.IGNORECASE,
)
_SCORES = re.compile(r"^@(scorer|metric)\b", re.MULTILINE)


def with_graders(paths: Sequence[str], files: Sequence[str], text: Callable[[str], str]) -> list[str]:
    """Left out, such a file would count as the system's, and editing it could pose as a fix."""
    found = list(paths)
    inside = [name for name in files if any(f"{name}/".startswith(f"{path}/") for path in paths)]
    for name in inside:  # it grows as we go
        for used in _used_by(name, files, text):
            if used not in inside:
                inside.append(used)
                found.append(used)
    return found


def _used_by(name: str, files: Sequence[str], text: Callable[[str], str]) -> Iterator[str]:
    if name.startswith("promptfooconfig"):  # whose prompts and providers are the system
        return
    is_code = name.endswith(".py")
    for written in dict.fromkeys((_DATA if is_code else _REFERENCE).findall(text(name))):
        ending = "/" + posixpath.normpath(written).lstrip("./")
        yield from (file for file in files if f"/{file}".endswith(ending) and not _THE_SYSTEMS.search(file))
    modules = imported_by(name, text(name), posixpath.dirname(name)) if is_code else ()
    for file in map(posixpath.normpath, modules):
        if file in files and (_GRADER.search(posixpath.basename(file)) or _SCORES.search(text(file))):
            yield file
