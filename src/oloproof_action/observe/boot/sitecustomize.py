"""Keeps a system's Python out of the user's working tree. Standard library only, for Python 3.9+.

An editable install points at the working tree, so both sides would import the same code and every
change would pass. Each such import is turned to the side's own checkout, or refused.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

WORKING_TREE = os.environ.get("OLOPROOF_WORKING_TREE", "") + os.sep
CHECKOUT = os.environ.get("OLOPROOF_CHECKOUT", "") + os.sep


def in_checkout(path: str) -> str:
    """The checkout's twin of a path in the working tree. Any other path is returned as it is."""
    real = os.path.realpath(path) + os.sep
    # A virtualenv may well live inside the working tree, and so may the temporary folder.
    homes = [os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix)]
    installed = [home for home in homes if not WORKING_TREE.startswith(home)]
    ours = os.path.dirname(CHECKOUT[:-1]) + os.sep
    if (
        not real.startswith(WORKING_TREE)
        or real.startswith((ours, *installed))
        or "-packages" + os.sep in real
    ):
        return path
    return (CHECKOUT + real[len(WORKING_TREE) :])[:-1]


class CheckoutFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        twin = in_checkout(spec.origin)
        if twin == spec.origin:
            return spec
        if not os.path.isfile(twin):
            missing = twin[len(CHECKOUT) :]
            raise ImportError(
                f"{missing} is not in this side's checkout: commit it and add it to system.paths"
            )
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, twin)


if os.environ.get("OLOPROOF_CHECKOUT"):
    sys.path[:] = [in_checkout(entry) if entry else entry for entry in sys.path]
    sys.meta_path.insert(0, CheckoutFinder())
