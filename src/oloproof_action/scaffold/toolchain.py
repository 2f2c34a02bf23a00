"""The versions of Python and Node.js that a project needs, and whether the action's image has them."""

import re
from contextlib import suppress
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.project import File, Project, has_word, upwards

IMAGE_PYTHON = "3.13"
NODE_PROGRAMS = ("node", "npm", "npx", "pnpm", "yarn", "tsx")
PYTHON_PROGRAMS = ("python", "pip", "uv", "uvx")

_PYTHONS = (IMAGE_PYTHON, "3.12", "3.11", "3.10", "3.9", "3.14", "3.15")  # in the order of preference
_LAST_PATCH = 99
_USUAL_NODE = "24"
_CLAUSE = re.compile(r"([<>=!~^]*) *(\d+(?:\.\d+)?)([\d.*]*)")  # an operator, a minor version and the rest


class Toolchain(NamedTuple):
    """What a system needs installed before its `setup` runs."""

    python: str | None = None
    node: str | None = None
    uv: bool = False

    @property
    def fits_the_image(self) -> bool:
        python = self.python or IMAGE_PYTHON
        return not self.node and f"{python}.".startswith(f"{IMAGE_PYTHON}.")


def toolchain_for(project: Project, home: File, commands: str) -> Toolchain:
    """Return what must be installed before these commands can run."""
    node = _node_version(project, home) if has_word(commands, NODE_PROGRAMS) else None
    installs_uv = "pip install uv" in commands or ".uv/bin" in commands
    needs_uv = has_word(commands, ["uv", "uvx"]) and not installs_uv
    return Toolchain(_python_version(project, home), node, needs_uv)


def _python_version(project: Project, home: File) -> str:
    if pinned := _pinned(project, home, ".python-version", tool="c?python"):
        return pinned
    for folder in upwards(home):
        manifest = folder / "pyproject.toml"
        for key in ("project.requires-python", "tool.poetry.dependencies.python"):
            if constraint := project.setting(manifest, key):
                return _python_within(str(constraint), manifest)
    return IMAGE_PYTHON


def _node_version(project: Project, home: File) -> str:
    if pinned := _pinned(project, home, ".nvmrc", ".node-version", tool="node(?:js)?"):
        return pinned
    for folder in upwards(home):
        constraint = project.setting(folder / "package.json", "engines.node")
        if constraint:
            return str(constraint)  # setup-node takes a range
    return _USUAL_NODE


def _pinned(project: Project, home: File, *names: str, tool: str) -> str | None:
    """Return the version in the nearest file of a version manager."""
    pattern = rf"^\s*(?:v|{tool}[-@ ]*)?(\d+(?:\.\d+)*|lts/\S+)"
    for folder in upwards(home):
        for name in (*names, ".tool-versions"):
            version = re.search(pattern, project.text(folder / name), re.MULTILINE)
            if version:
                return version[1]
    return None


def _python_within(constraint: str, manifest: File) -> str:
    """Return the image's Python if the constraint allows it, or else the nearest one that it allows."""
    with suppress(InvalidSpecifier):
        choices = [_specifiers(choice) for choice in constraint.replace("||", "|").split("|")]
        for minor in _PYTHONS:
            for patch in range(_LAST_PATCH, -1, -1):
                if any(f"{minor}.{patch}" in choice for choice in choices):
                    return minor if patch == _LAST_PATCH else f"{minor}.{patch}"
    raise ConfigError(f"no Python from 3.9 on meets `{constraint}`, and a system needs one.", str(manifest))


def _specifiers(constraint: str) -> SpecifierSet:
    """Read the standard spelling of a constraint, and Poetry's."""
    clauses = []
    for operator, minor, rest in _CLAUSE.findall(constraint):
        in_poetry = {
            "^": f">={minor}{rest}",
            "~": f">={minor}{rest},=={minor}.*",
            "": f"=={minor}{rest or '.*'}",
        }
        clauses.append(in_poetry.get(operator, operator + minor + rest))
    return SpecifierSet(",".join(clauses))
