"""A user's Python function, named as module:function, and the files that it is made of."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Annotated

from pydantic import AfterValidator

from oloproof_action.base.git import Tree

HOW = "as module:function, such as app:answer for `answer` in app.py"


def is_target(text: str) -> bool:
    return re.fullmatch(r"[\w.-]+:[\w.]+", text) is not None and ".py:" not in text


def module_files(module: str) -> list[str]:
    """Return the files that a module may be in, from the config's folder."""
    stem = module.replace(".", "/")
    return [f"{root}{stem}{end}" for root in ("", "src/") for end in (".py", "/__init__.py")]


def _checked(text: str) -> str:
    if not is_target(text):
        raise ValueError(f"write it {HOW}")
    return text


Target = Annotated[str, AfterValidator(_checked)]


def with_imports(files: Iterable[str], tree: Tree, folder: str) -> dict[str, str]:
    """Return these files and the tree's files that they import, each with the id of its content."""
    modules = tree.files(["*.py"])
    found: dict[str, str] = {}
    waiting = list(files)
    while waiting:
        if (path := posixpath.normpath(waiting.pop())) in modules and path not in found:
            found[path] = modules[path].object_id
            waiting += imported_by(path, tree.read(path) or b"", folder)
    return found


def imported_by(path: str, source: str | bytes, folder: str) -> Iterator[str]:
    """Yield every place where a module that this file imports may be."""
    try:
        code = ast.parse(source)
    except (SyntaxError, ValueError):  # which importing it will report
        return
    for node in ast.walk(code):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package, level = (node.module, node.level) if isinstance(node, ast.ImportFrom) else (None, 0)
        roots = [posixpath.join(path, *[".."] * level)] if level else [folder, ""]
        for alias in node.names:
            # `from a.b import c` runs a, then a.b, and c too if that is a module.
            parts = ".".join(filter(None, [package, alias.name])).split(".")
            for module in accumulate(parts, "{}.{}".format):
                yield from (posixpath.join(root, file) for root in roots for file in module_files(module))
