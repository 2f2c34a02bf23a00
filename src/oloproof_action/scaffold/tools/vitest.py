"""Vitest, whose results come as JUnit XML."""

import re
import shlex

from oloproof_action.scaffold.project import JAVASCRIPT, File, Project, relative
from oloproof_action.scaffold.references import imports
from oloproof_action.scaffold.tools.tests import Tests

_FOUND_BY_DEFAULT = (".test", ".spec")


class Vitest(Tests):
    tool = "Vitest"
    runs_in_node = True

    @classmethod
    def is_test(cls, project: Project, file: File) -> bool:
        if file.suffix not in JAVASCRIPT or not file.stem.endswith((*_FOUND_BY_DEFAULT, ".eval")):
            return False
        if imports(project, file, "vitest") or imports(project, file, "vitest-evals"):
            return True
        if imports(project, file, "evalite") or imports(project, file, "@playwright/test"):
            return False
        manifest = project.nearest(file.parent, "package.json")  # with `globals`, a test imports nothing
        return manifest is not None and '"vitest"' in project.text(manifest)

    def command(self) -> str:
        words = ["npx", "vitest", "run"]
        for place in self._places():
            # Vitest runs every file whose path contains the word, so evals would find evals-ui.test.ts.
            ending = "" if self.project.has(place) else "/"
            words.append(relative(place, self.home) + ending)
        if config := self._config_for_evals():
            words += ["--config", relative(config, self.home)]
        return f"{shlex.join(words)} --bail=0 --reporter=junit --outputFile={{output}}"

    def settings(self) -> list[File]:
        config = self._config_for_evals()
        return [config] if config else []

    def node_packages(self) -> list[str]:
        return ["vitest"]

    def doubts(self) -> list[str]:
        if self._config_for_evals() or all(file.stem.endswith(_FOUND_BY_DEFAULT) for file in self.files):
            return []
        return ["whether Vitest's config includes *.eval files. If only another does, add its --config."]

    def _config_for_evals(self) -> File | None:
        for file in self.project.within(self.home):
            if file.parent == self.home and re.fullmatch(r"vitest\.(.*\.)?evals?\..*[jt]s", file.name):
                return file
        return None
