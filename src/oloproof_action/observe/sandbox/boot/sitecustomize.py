"""Keeps a system's Python out of the user's working trees. Standard library only, for Python 3.9+.

A package that was installed from a working tree, editable or not, would give both sides the same code,
and every change would pass. Each such import is turned to the side's own checkout, or refused.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

# One a line, and the innermost first.
WORKING_TREES = [tree + os.sep for tree in os.environ.get("OLOPROOF_WORKING_TREES", "").splitlines()]
CHECKOUT = os.environ.get("OLOPROOF_CHECKOUT", "") + os.sep


def in_checkout(path: str) -> str:
    """The checkout's twin of a path in a working tree. Any other path is returned as it is."""
    real = os.path.realpath(path) + os.sep
    tree = next((tree for tree in WORKING_TREES if real.startswith(tree)), None)
    if tree is None:
        return path
    # A virtualenv may well live inside the working tree, and so may the temporary folder.
    homes = (sys.prefix, sys.base_prefix, os.path.dirname(CHECKOUT[:-1]))
    others = [os.path.realpath(home) + os.sep for home in homes]
    inside = real[len(tree) :]
    if any(real.startswith(other) and not tree.startswith(other) for other in others) or site_of(inside):
        return path
    return (CHECKOUT + inside)[:-1]


def site_of(path: str) -> str | None:
    """The folder of installed packages that holds a path."""
    for name in ("site-packages", "dist-packages"):
        before, found, _ = path.rpartition(os.sep + name + os.sep)
        if found:
            return before + found
    return None


def copies_in(site: str) -> dict[str, str]:
    """The files that `pip install FOLDER` copied from a working tree, each with the checkout's FOLDER."""
    copies: dict[str, str] = {}
    for package in os.listdir(site):
        try:
            with open(f"{site}{package}/direct_url.json", encoding="utf-8") as file:
                source = file.read()
            if '"dir_info":{}' not in source.replace(" ", "").replace('"editable":false', ""):
                continue
            from urllib.parse import unquote

            folder = unquote(source.partition('"file://')[2].partition('"')[0])
            if (twin := in_checkout(folder)) != folder:
                with open(f"{site}{package}/RECORD", encoding="utf-8") as file:
                    copies.update((line.partition(",")[0], twin) for line in file)
        except OSError:
            continue  # nearly every package comes from a registry, and has no such file
    return copies


class CheckoutFinder:
    def __init__(self) -> None:
        self.copies: dict[str, dict[str, str]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        twin = self.twin(spec.origin)
        if twin == spec.origin:
            return spec
        if not os.path.isfile(twin):
            raise ImportError(
                f"{twin[len(CHECKOUT) :]} is not in this side's checkout: commit it and add it to "
                "system.paths, or install its package in system.setup"
            )
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, twin)

    def twin(self, file: str) -> str:
        site = site_of(file)
        if site is None or not os.path.isdir(site):
            return in_checkout(file)
        if site not in self.copies:
            self.copies[site] = {}  # reading them may import
            self.copies[site] = copies_in(site)
        inside = file[len(site) :]
        if (project := self.copies[site].get(inside)) is None:
            return file
        in_src = os.path.join(project, "src", inside)
        return in_src if os.path.isfile(in_src) else os.path.join(project, inside)


if os.environ.get("OLOPROOF_CHECKOUT"):
    sys.path[:] = [in_checkout(entry) if entry else entry for entry in sys.path]
    sys.meta_path.insert(0, CheckoutFinder())
