"""promptfoo: one suite for each of its config files."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Self

from oloproof_action.base.values import Json, as_text
from oloproof_action.scaffold.project import File, Project, resolve
from oloproof_action.scaffold.references import follow, imported_files
from oloproof_action.scaffold.tools import graders
from oloproof_action.scaffold.tools.evals import Evals, count_rows
from oloproof_action.suite.formats.yaml_values import parse_yaml

_CONFIG = re.compile(r"(.*\.)?promptfooconfig(\..*)?\.(ya?ml|json|[cm]?[jt]s)")
_PATH = re.compile(r'"(?:file://|python:)?([\w./*-]+\.[\w*]+|[\w./-]+/\*+)[":#]')
_GRADING_KEYS = ("tests", "defaultTest", "scenarios", "assertionTemplates", "extensions")


class Promptfoo(Evals):
    tool = "promptfoo"
    runs_in_node = True

    @classmethod
    def find(cls, project: Project, folder: File, files: Sequence[File]) -> list[Self]:
        return [cls(project, folder, [file]) for file in files if _CONFIG.fullmatch(file.name)]

    def command(self) -> str:
        config = self._argument(*self.files)
        return f"npx promptfoo eval --config {config} --no-cache --no-write --no-share --output {{output}}"

    def suite_paths(self) -> list[File]:
        # The config is not followed like the others, since its prompts and providers are the system.
        return [*self.files, *graders.with_graders(self.project, self._named_under(*_GRADING_KEYS))]

    def own_copy(self) -> list[File]:
        """The config names the providers, and often spells out the prompts."""
        return list(self.files)

    def system_files(self) -> list[File]:
        return self._named_under("prompts", "providers", "targets")

    def count(self) -> int | None:
        tests = self._config().get("tests")
        rows = count_rows(self.project, self._named_under("tests"))
        if not isinstance(tests, list):
            return rows or None
        inline = [test for test in tests if isinstance(test, dict)]
        return len(inline) or rows or None  # beside inline tests, a file may be a variable's value

    def node_packages(self) -> list[str]:
        return ["promptfoo"]

    def python_packages(self) -> list[str] | None:
        return [] if self._python_code() else None

    def env(self) -> dict[str, str]:
        # Else both sides would open one database in the user's home.
        return super().env() | {"PROMPTFOO_CONFIG_DIR": ".promptfoo"}

    def doubts(self) -> list[str]:
        if self._config():
            return []
        return [f"which files hold the tests of {self.files[0]}. Add them to suite_paths."]

    def _python_code(self) -> list[File]:
        scripts = [file for file in self._named_under(*self._config()) if file.suffix == ".py"]
        return follow(scripts, lambda file: imported_files(self.project, file))

    def _config(self) -> dict[str, Json]:
        """Its keys, or none if it is a program."""
        file = self.files[0]
        if file.suffix not in (".yaml", ".yml", ".json"):
            return {}
        config, _ = parse_yaml(self.project.text(file), str(file))
        return config if isinstance(config, dict) else {}

    def _named_under(self, *keys: str) -> list[File]:
        """The files that these keys of the config name. A pattern with * stays one."""
        config = self._config()
        written = _PATH.findall(as_text([config.get(key) for key in keys]))
        paths = dict.fromkeys(resolve(self.files[0].parent, path) for path in written)
        return [path for path in paths if any(fnmatch(str(file), str(path)) for file in self.project.files)]
