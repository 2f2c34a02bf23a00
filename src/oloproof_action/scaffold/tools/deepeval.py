"""DeepEval: pytest files that use it, or a script that calls its `evaluate`."""

import re
from collections.abc import Sequence
from typing import Self

from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.references import imports
from oloproof_action.scaffold.tools.evals import Evals
from oloproof_action.scaffold.tools.pytest import Pytest, is_pytest_file

_SAVING = "DEEPEVAL_RESULTS_FOLDER={output}"


class DeepEvalTests(Pytest):
    tool = "DeepEval"

    @classmethod
    def is_test(cls, project: Project, file: File) -> bool:
        # Tests that assert in any other way leave no record in DeepEval's file, and are pytest's.
        asserts = is_pytest_file(project, file) and "assert_test(" in project.text(file)
        return asserts and imports(project, file, "deepeval")

    def plain_part(self) -> Self:
        return self

    def command(self) -> str:
        return f"{_SAVING} deepeval test run {self._selection()} --ignore-errors --maxfail=0"

    def python_packages(self) -> list[str]:
        return ["deepeval"]

    def count(self) -> None:
        """Collecting would import DeepEval, which writes into the project."""


class DeepEvalScript(Evals):
    tool = "DeepEval"

    @classmethod
    def find(cls, project: Project, folder: File, files: Sequence[File]) -> list[Self]:
        scripts = []
        for file in files:
            if not imports(project, file, "deepeval") or is_pytest_file(project, file):
                continue
            if re.search(r"(?<!def )\b(evaluate|evals_iterator)\(", project.text(file)):
                scripts.append(cls(project, folder, [file]))
        return scripts

    def command(self) -> str:
        return f"{_SAVING} IGNORE_DEEPEVAL_ERRORS=1 python {self._argument(*self.files)}"

    def python_packages(self) -> list[str]:
        return ["deepeval"]
