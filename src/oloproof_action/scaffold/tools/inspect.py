"""Inspect: one suite for each function under `@task`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from oloproof_action.scaffold.project import File, Project, relative, resolve
from oloproof_action.scaffold.references import imports, quoted_paths
from oloproof_action.scaffold.tools.evals import Evals, count_rows

_TASK = re.compile(r"^@task\b.*?^def (\w+)", re.MULTILINE | re.DOTALL)
_MODEL = re.compile(r"""["'](openai|anthropic|google)/""")
_PACKAGES = {"openai": "openai", "anthropic": "anthropic", "google": "google-genai"}


@dataclass(frozen=True)
class Inspect(Evals):
    tool = "Inspect"

    task: str

    @classmethod
    def find(cls, project: Project, folder: File, files: Sequence[File]) -> list[Self]:
        tasks = []
        for file in files:
            if imports(project, file, "inspect_ai"):
                tasks += [cls(project, folder, [file], task) for task in _TASK.findall(project.text(file))]
        return tasks

    def choices(self) -> list[str]:
        return [f"{self.files[0]}@{self.task}"]

    def command(self) -> str:
        task = shlex.quote(f"{relative(self.files[0], self.home)}@{self.task}")
        options = "--no-fail-on-error --display none --log-dir .inspect-logs"
        return f"inspect eval {task} {options}; mv .inspect-logs/*.eval {{output}}"

    def own_copy(self) -> list[File]:
        """A task names its solver and its model, so its file always holds a part of the system."""
        return list(dict.fromkeys([*self.files, *super().own_copy()]))

    def count(self) -> int | None:
        file = self.files[0]
        if len(_TASK.findall(self._text())) > 1:
            return None  # the data may be another task's
        named = [resolve(file.parent, path) for path in quoted_paths(self.project, file)]
        data = [path for path in named if path.suffix in (".jsonl", ".csv")]
        return count_rows(self.project, data) or None

    def python_packages(self) -> list[str]:
        """Inspect leaves each provider's SDK to its user."""
        providers = _MODEL.findall(self._text())
        return ["inspect-ai", *sorted({_PACKAGES[provider] for provider in providers})]

    def env(self) -> dict[str, str]:
        if self._names_its_model():
            return super().env()
        return super().env() | {"INSPECT_EVAL_MODEL": "${INSPECT_EVAL_MODEL:-}"}

    def doubts(self) -> list[str]:
        if self._names_its_model():
            return []
        return [f"which model {self.task} runs on. Set INSPECT_EVAL_MODEL, and give it its SDK and its key."]

    def _names_its_model(self) -> bool:
        return re.search(r"\bmodel\s*=", self._text()) is not None

    def _text(self) -> str:
        return self.project.text(self.files[0])
