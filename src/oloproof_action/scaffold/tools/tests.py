"""What pytest, DeepEval and Vitest share: their suites are test files, which may lie among unit tests."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from oloproof_action.scaffold.project import EVALS_FOLDER, File, Project
from oloproof_action.scaffold.tools import graders
from oloproof_action.scaffold.tools.evals import Evals, home_of

# test_evals.py, test_bot_eval.py, bot.eval.ts and bot.evals.test.ts, but not test_evaluators.py.
_EVALS_FILE = re.compile(r"(.*[._-])?evals?([._-](test|spec))?")


class Tests(Evals):
    @classmethod
    @abstractmethod
    def is_test(cls, project: Project, file: File) -> bool:
        """Whether the tool runs this file."""

    @abstractmethod
    def settings(self) -> list[File]:
        """The files that tell the tool how to run these tests."""

    @classmethod
    def find(cls, project: Project, folder: File, files: Sequence[File]) -> list[Self]:
        by_home = defaultdict(list)
        for file in files:
            if cls.is_test(project, file):
                by_home[home_of(project, folder, file, cls.runs_in_node)].append(file)
        return [cls(project, folder, tests) for tests in by_home.values()]

    def plain_part(self) -> Self | None:
        plain = [file for file in self.files if self._is_named_as_evals(file)]
        return replace(self, files=plain) if plain else None

    def choices(self) -> list[str]:
        return [str(path) for path in self._places()]

    def suite_paths(self) -> list[File]:
        places = self._places()
        covered = self.project.within(*places)
        settings = [file for file in self.settings() if file not in covered]
        return graders.with_graders(self.project, [*places, *settings])

    def _is_named_as_evals(self, file: File) -> bool:
        folders = file.relative_to(self.home).parent.parts
        in_evals_folder = any(EVALS_FOLDER.fullmatch(name) for name in (self.home.name, *folders))
        return in_evals_folder or _EVALS_FILE.fullmatch(file.stem) is not None

    def _places(self) -> list[File]:
        """The test files, or their whole folder if it is one for evals, so that later ones run too."""
        return list(dict.fromkeys(map(self._place_of, self.files)))

    def _place_of(self, test: File) -> File:
        for folder in reversed(test.parents):
            if self.home not in folder.parents or not EVALS_FOLDER.fullmatch(folder.name):
                continue
            tests = [file for file in self.project.within(folder) if self.is_test(self.project, file)]
            if set(tests) <= set(self.files):
                return folder
        return test
