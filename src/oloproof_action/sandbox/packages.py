"""The packages that the repository itself declares. An installed copy of one is some commit's code."""

import json
import posixpath
import re
import tomllib
from collections.abc import Sequence

from oloproof_action.base.git import Tree
from oloproof_action.base.values import Json, dig

PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
NODE_MANIFESTS = ("package.json",)

_SETUP_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


def own_packages(trees: Sequence[Tree], manifests: Sequence[str]) -> dict[str, str]:
    """Returns each package's name with its folder. Where the trees disagree, the first one counts."""
    packages: dict[str, str] = {}
    for tree in trees:
        files = tree.files([f":(glob)**/{name}" for name in manifests])
        for path, content in tree.read_all(files).items():
            folder, manifest = posixpath.split(path)
            name = _declared_name(manifest, content)
            if isinstance(name, str) and "node_modules" not in folder:
                packages.setdefault(name, folder)
    return packages


def _declared_name(manifest: str, content: bytes) -> Json:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if manifest == "package.json":
            return dig(json.loads(text), "name")
        if manifest == "pyproject.toml":
            document = tomllib.loads(text)
            table = "project" if "project" in document else "tool.poetry"
            return dig(document, f"{table}.name")
    except ValueError:
        return None  # a template, from which nothing can have been installed
    match = _SETUP_NAME.search(text)
    return match and match[1]
