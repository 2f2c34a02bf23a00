"""The versions of Python and Node.js that a project needs, and whether the action's image has them."""

import re
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.project import File, Project, upwards

IMAGE_PYTHON = "3.13"

_OTHER_PYTHONS = ("3.12", "3.11", "3.10", "3.9", "3.14", "3.15")  # in the order of preference
_LAST_PATCH = 99
_USUAL_NODE = "24"


@dataclass(frozen=True)
class Version:
    number: str
    read_from: File | None = None  # None if the project does not say


@dataclass(frozen=True)
class Toolchain:
    """What a system needs installed before its `setup` runs."""

    python: Version | None = None
    node: Version | None = None
    uv: bool = False

    @property
    def fits_the_image(self) -> bool:
        if self.node:
            return False
        return self.python is None or f"{self.python.number}.".startswith(f"{IMAGE_PYTHON}.")


def python_version(project: Project, home: File) -> Version:
    if pinned := _pinned(project, home, [".python-version"], "python"):
        return pinned
    for folder in upwards(home):
        manifest = folder / "pyproject.toml"
        for key in ("project.requires-python", "tool.poetry.dependencies.python"):
            if constraint := project.setting(manifest, key):
                return Version(_python_within(str(constraint), manifest), manifest)
    return Version(IMAGE_PYTHON)


def node_version(project: Project, home: File) -> Version:
    if pinned := _pinned(project, home, [".nvmrc", ".node-version"], "node(?:js)?"):
        return pinned
    for folder in upwards(home):
        manifest = folder / "package.json"
        if constraint := project.setting(manifest, "engines.node"):
            return Version(str(constraint), manifest)  # setup-node takes a range
    return Version(_USUAL_NODE)


def _pinned(project: Project, home: File, names: list[str], tool: str) -> Version | None:
    """The version in the nearest file of a version manager."""
    for folder in upwards(home):
        patterns = dict.fromkeys(names, r"^\s*(?:v|c?python[-@]?)?(\d+(?:\.\d+)*|lts/\S+)")
        patterns[".tool-versions"] = rf"^{tool} +(\d+(?:\.\d+)*)"
        for name, pattern in patterns.items():
            if version := re.search(pattern, project.text(folder / name), re.MULTILINE):
                return Version(version[1], folder / name)
    return None


def _python_within(constraint: str, manifest: File) -> str:
    """The image's Python if the constraint allows it, or else the nearest one that it allows."""
    try:
        choices = [_specifiers(choice) for choice in re.split(r"\|\|?", constraint)]
    except InvalidSpecifier:
        choices = []
    for minor in (IMAGE_PYTHON, *_OTHER_PYTHONS):
        for patch in range(_LAST_PATCH, -1, -1):
            if any(f"{minor}.{patch}" in choice for choice in choices):
                return minor if patch == _LAST_PATCH else f"{minor}.{patch}"
    raise ConfigError(f"no Python from 3.9 on meets `{constraint}`, and a system needs one.", str(manifest))


def _specifiers(constraint: str) -> SpecifierSet:
    """Reads the standard spelling of a constraint, and Poetry's."""
    text = re.sub(r"(?<=[\d*]) +(?=[<>=!~^])", ",", constraint.strip())
    text = re.sub(r"\^ *([\d.]+)", r">=\1", text)
    text = re.sub(r"~ *(\d+\.\d+)([\d.]*)", r">=\1\2,==\1.*", text)
    text = re.sub(r"^(\d+\.\d+)$", r"\1.*", text)
    text = re.sub(r"^(?=\d)", "==", text)
    return SpecifierSet(text.removeprefix("*"))
