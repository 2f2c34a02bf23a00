"""A user's Python function, named as module:function, and the files that it is made of."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Annotated

from pydantic import AfterValidator

from oloproof_action.base.git import Tree

HOW = "as module:function, such as app:answer for `answer` in app.py"


def is_target(text: str) -> bool:
    return re.fullmatch(r"[\w.-]+:[\w.]+", text) is not None and ".py:" not in text


def module_files(module: str) -> list[str]:
    """Return the files that a module may be in, from the config's folder."""
    stem = module.replace(".", "/")
    return [f"{stem}.py", f"{stem}/__init__.py", f"src/{stem}.py", f"src/{stem}/__init__.py"]


def _checked(text: str) -> str:
    if not is_target(text):
        raise ValueError(f"write it {HOW}")
    return text


FunctionName = Annotated[str, AfterValidator(_checked)]


def with_imports(files: Iterable[str], tree: Tree, folder: str) -> dict[str, str]:
    """Return these files and the tree's files that they import, each with the id of its content."""
    modules = tree.files(["*.py"])
    found: dict[str, str] = {}
    waiting = list(files)
    while waiting:
        path = posixpath.normpath(waiting.pop())
        if path in modules and path not in found:
            found[path] = modules[path].object_id
            waiting += _imported_by(path, tree.read(path) or b"", folder)
    return found


def files_named_in(modules: Iterable[str], tree: Tree) -> dict[str, str]:
    """Return the tree's files whose name ends a string of these modules, each with the id of its content."""
    names = set()
    for path in modules:
        for node in _nodes(tree.read(path) or b""):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                names.add(posixpath.basename(node.value))
    named = {}
    for path, entry in tree.files().items():
        if posixpath.basename(path) in names:
            named[path] = entry.object_id
    return named


def _nodes(source: bytes) -> Iterable[ast.AST]:
    try:
        return ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):  # which importing it will report
        return ()


def _imported_by(path: str, source: bytes, folder: str) -> Iterator[str]:
    """Yield every place where a module that this file imports may be."""
    for node in _nodes(source):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package, roots = "", [folder, ""]
        if isinstance(node, ast.ImportFrom):
            package = node.module or ""
            if node.level:
                roots = [path + "/.." * node.level]
        for root, alias in product(roots, node.names):
            # `from a.b import c` runs a, then a.b, and c too if that is a module.
            module = f"{package}.{alias.name}".lstrip(".")
            while module:
                yield from (posixpath.join(root, file) for file in module_files(module))
                module = module.rpartition(".")[0]
