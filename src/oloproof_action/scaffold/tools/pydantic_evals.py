"""pydantic-evals: a script or a test that evaluates one `Dataset`."""

import re
from collections.abc import Sequence
from typing import Self

from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.references import imported_files, imports
from oloproof_action.scaffold.tools.evals import Evals
from oloproof_action.scaffold.tools.pytest import is_pytest_file

_EVALUATES = re.compile(r"\.evaluate(?:_sync)?\(")

# pydantic-evals has no command, and writes no file unless the team's own code does.
_SAVER_NAME = "save_eval_report.py"
_SAVER = '''\
"""Runs a pydantic-evals script or test, and saves its report for oloproof-action.

    python save_eval_report.py FOLDER SCRIPT
    python save_eval_report.py FOLDER -m pytest TEST
"""

import runpy
import sys
import uuid
from pathlib import Path

from pydantic_evals import Dataset
from pydantic_evals.reporting import EvaluationReportAdapter

folder = Path(sys.argv[1])
evaluate = Dataset.evaluate


async def evaluate_and_save(*args, **kwargs):
    report = await evaluate(*args, **kwargs)
    folder.mkdir(exist_ok=True)
    (folder / f"{uuid.uuid4()}.json").write_bytes(EvaluationReportAdapter.dump_json(report, fallback=str))
    return report


Dataset.evaluate = evaluate_and_save
if sys.argv[2] == "-m":
    sys.argv = sys.argv[3:]
    runpy.run_module(sys.argv[0], run_name="__main__")
else:
    sys.argv = sys.argv[2:]
    runpy.run_path(sys.argv[0], run_name="__main__")
'''


class PydanticEvals(Evals):
    tool = "pydantic-evals"

    @classmethod
    def find(cls, project: Project, folder: File, files: Sequence[File]) -> list[Self]:
        return [cls(project, folder, [file]) for file in files if _evaluates(project, file)]

    def command(self) -> str:
        program = self._argument(*self.files)
        if self._is_test():
            program = f"-m pytest {program} -m ''"
        return f"python {self._argument(self._saver())} {{output}} {program}"

    def suite_paths(self) -> list[File]:
        return [*super().suite_paths(), self._saver()]

    def own_copy(self) -> list[File]:
        """Also the script itself, if it imports no system and so must define its task."""
        holding = super().own_copy()
        if set(self._python_code()) <= set(self.suite_paths()):
            holding += self.files
        return list(dict.fromkeys(holding))

    def python_packages(self) -> list[str]:
        return ["pydantic-evals", "pytest"] if self._is_test() else ["pydantic-evals"]

    def new_files(self) -> dict[File, str]:
        return {self._saver(): _SAVER}

    def doubts(self) -> list[str]:
        if len(_EVALUATES.findall(self.project.text(self.files[0]))) == 1:
            return []
        return [f"which evaluation in {self.files[0]} to gate on. A suite needs a script that runs just one."]

    def _is_test(self) -> bool:
        return is_pytest_file(self.project, self.files[0])

    def _saver(self) -> File:
        """It lies beside the script, so that Python finds the script's neighbours as before."""
        return self.files[0].with_name(_SAVER_NAME)


def _evaluates(project: Project, file: File) -> bool:
    if file.suffix != ".py":
        return False
    evaluations = len(_EVALUATES.findall(project.text(file)))
    if evaluations == 0 or (evaluations > 1 and is_pytest_file(project, file)):
        return False  # several tests give several reports, and are pytest's
    modules = [file, *imported_files(project, file)]
    return any(imports(project, module, "pydantic_evals") for module in modules)
