"""What `init` needs to know about a suite in another tool. Each tool's module has one subclass."""

import csv
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

from oloproof_action.scaffold.installers import NODE_MANIFESTS, PYTHON_MANIFESTS
from oloproof_action.scaffold.project import TESTS_FOLDER, File, Project, relative, upwards
from oloproof_action.scaffold.references import follow, imported_files, imported_names
from oloproof_action.scaffold.tools import graders


@dataclass(frozen=True)
class Evals(ABC):
    tool: ClassVar[str]
    runs_in_node: ClassVar[bool] = False

    project: Project
    folder: File  # of the config
    files: Sequence[File]  # those that the tool is asked to run

    @classmethod
    @abstractmethod
    def find(cls, project: Project, folder: File, files: Sequence[File]) -> list[Self]:
        """The tool's suites among these files."""

    @abstractmethod
    def command(self) -> str:
        """Runs the suite from `home`, and writes its results to {output}."""

    def plain_part(self) -> Self | None:
        """The part that is plainly evals, for a tool that also runs unit tests."""
        return self

    def choices(self) -> list[str]:
        """The values of `--tests` that choose this suite, from the repository's root."""
        return [str(file) for file in self.files]

    def suite_paths(self) -> list[File]:
        """The files and folders that grade."""
        return graders.with_graders(self.project, self.files)

    def own_copy(self) -> list[File]:
        """The files in `suite_paths` that seem to hold the prompt or the model too."""
        return graders.holding_the_system(self.project, self.files, self.suite_paths())

    def system_files(self) -> list[File]:
        """The system's files that the suite names other than by importing them."""
        return []

    def count(self) -> int | None:
        """How many cases there are, if that can be told."""
        return None

    def python_packages(self) -> list[str] | None:
        """What the command needs beside the project's dependencies. None if it needs no Python."""
        return None

    def node_packages(self) -> list[str] | None:
        """The same for Node.js."""
        return None

    def env(self) -> dict[str, str]:
        """The variables that the command needs. Our `setup` does not install the project itself."""
        roots = [relative(root, self.home) for root in self._import_roots()]
        return {"PYTHONPATH": ":".join(roots)} if roots else {}

    def new_files(self) -> dict[File, str]:
        """Files that the command needs and `init` must write."""
        return {}

    def doubts(self) -> list[str]:
        """What could not be told about this suite."""
        return []

    @cached_property
    def home(self) -> File:
        """The folder in which the team runs the tool."""
        return home_of(self.project, self.folder, self.files[0], self.runs_in_node)

    def _argument(self, *paths: File) -> str:
        return shlex.join(relative(path, self.home) for path in paths)

    def _python_code(self) -> list[File]:
        """The suite's Python files, and the project's modules that they import."""
        code = follow(self.files, lambda file: imported_files(self.project, file))
        return [file for file in code if file.suffix == ".py"]

    def _import_roots(self) -> list[File]:
        """The folders in which the suite's Python finds the project's own modules."""
        roots = []
        for file in self._python_code():
            for name in sorted(imported_names(self.project, file)):
                if root := _root_of(self.project, name, file):
                    roots.append(root)
        return list(dict.fromkeys(roots))


def home_of(project: Project, config_folder: File, file: File, in_node: bool) -> File:
    """The folder of the project that a file belongs to: the nearest with a manifest or with the config."""
    manifests = NODE_MANIFESTS if in_node else PYTHON_MANIFESTS
    for folder in file.parents:
        has_manifest = any(project.has(folder / name) for name in manifests)
        if has_manifest and (in_node or project.has(folder / "pyproject.toml")):
            return folder
        # The tests' own folder may have a requirements.txt or the config, while the system lies above it.
        if (has_manifest or folder == config_folder) and not TESTS_FOLDER.fullmatch(folder.name):
            return folder
    return File()


def count_rows(project: Project, files: Sequence[File]) -> int:
    """The cases in data files, counted low."""
    rows = 0
    for file in files:
        text = project.text(file)
        if file.suffix == ".csv":
            rows += len([row for row in csv.reader(text.splitlines()) if row][1:])
        elif file.suffix == ".jsonl":
            rows += len(re.findall(r"^\s*\{", text, re.MULTILINE))
        elif file.suffix in (".yaml", ".yml"):
            rows += len(re.findall("^- ", text, re.MULTILINE))
    return rows


def _root_of(project: Project, module: str, importer: File) -> File | None:
    path = module.replace(".", "/")
    for folder in upwards(importer.parent):
        for root in (folder, folder / "src"):
            if project.has(root / "__init__.py") and root != File():
                continue  # a package's own openai.py does not answer to `import openai`
            if project.has(root / f"{path}.py") or project.has(root / path / "__init__.py"):
                return root
    return None
