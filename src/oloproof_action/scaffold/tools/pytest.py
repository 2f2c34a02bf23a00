"""pytest, whose results come as JUnit XML."""

import re
import shutil
import subprocess

from oloproof_action.scaffold.project import File, Project, relative
from oloproof_action.scaffold.references import follow, imported_files
from oloproof_action.scaffold.tools.tests import Tests

_COLLECTED_BY_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_TEST_FUNCTION = re.compile(r"^\s*(async )?def test", re.MULTILINE)
_DESELECTS = re.compile(r"addopts[^#]*?-m[\s\\\"',=]*not\b")
_COLLECTING_LIMIT_S = 30


def is_pytest_file(project: Project, file: File) -> bool:
    has_the_name = _COLLECTED_BY_NAME.fullmatch(file.name) or re.fullmatch(r".*eval.*\.py", file.name)
    return bool(has_the_name and _TEST_FUNCTION.search(project.text(file)))


class Pytest(Tests):
    tool = "pytest"

    @classmethod
    def is_test(cls, project: Project, file: File) -> bool:
        return is_pytest_file(project, file)

    def command(self) -> str:
        return f"python -m pytest {self._selection()} --junitxml {{output}} --maxfail=0"

    def settings(self) -> list[File]:
        folders = sorted({folder for file in self.files for folder in file.parents})
        files = [folder / name for folder in folders for name in ("conftest.py", "pytest.ini")]
        # A package of tests has its name, and so its cases their ids, only with these.
        files += [folder / "__init__.py" for folder in folders if folder.name in ("test", "tests")]
        return [file for file in files if self.project.has(file)]

    def python_packages(self) -> list[str]:
        return ["pytest"]

    def count(self) -> int | None:
        """Asks pytest, since only it can count parametrised tests."""
        environ = {**self.project.environ, **self.env()}
        python = shutil.which("python", path=environ.get("PATH")) or "python3"
        command = [python, "-B", "-m", "pytest", "--collect-only", "-p", "no:cacheprovider", "-m", ""]
        command += [relative(file, self.home) for file in self.files]
        folder = self.project.root / self.home
        try:
            done = subprocess.run(
                command, cwd=folder, env=environ, capture_output=True, timeout=_COLLECTING_LIMIT_S
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        collected = re.search(rb"(\d+) tests? collected", done.stdout)
        if done.returncode or not collected:
            return None
        return int(collected[1])

    def _selection(self) -> str:
        """The arguments that make pytest run these tests."""
        if all(_COLLECTED_BY_NAME.fullmatch(file.name) for file in self.files):
            selection = self._argument(*self._places())
        else:
            selection = self._argument(*self.files)
        # Teams keep evals out of their everyday run with a marker.
        for name in ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"):
            settings = self.project.nearest(self.home, name)
            if settings and _DESELECTS.search(self.project.text(settings)):
                return f"{selection} -m ''"
        return selection

    def _python_code(self) -> list[File]:
        start = [*self.files, *self.settings()]
        return follow(start, lambda file: imported_files(self.project, file))
