"""What an installer's module returns, and what several of them read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oloproof_action.scaffold.project import File, Project

_FOR_TESTS = re.compile(r"dev|develop|development|tests?|testing|evals?|evaluation")


@dataclass(frozen=True)
class Install:
    installer: str
    read_from: list[File]  # the files that showed it; none if only the eval tool is installed
    folder: File  # where the commands run
    commands: list[str]
    builds: bool = False  # whether it builds a package of the repository, which may need its README
    needs_uv: bool = False  # on PATH


def for_tests(names: Iterable[str] | None) -> list[str]:
    """Those groups or extras that tests are likely to need."""
    return [name for name in names or () if _FOR_TESTS.fullmatch(name)]


def absent_from_package(project: Project, home: File, packages: Sequence[str]) -> list[str]:
    """The packages that no package.json in or above `home` depends on."""
    declared: set[str] = set()
    for folder in (home, *home.parents):
        for key in ("dependencies", "devDependencies"):
            declared.update(project.setting(folder / "package.json", key) or ())
    return [package for package in packages if package not in declared]
