"""The recipes of docs/recipes.md, for tests to run as they are printed."""

import re
import subprocess

import yaml

from support.tools import ROOT


class Recipe:
    """The code blocks under one heading. A YAML block is known by the comment on its first line."""

    def __init__(self, title):
        page = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
        [self.text] = [section for section in page.split("\n## ") if section.startswith(f"{title}\n")]

    def block(self, language, start=""):
        pattern = rf"^```{language}\n({re.escape(start)}.*?)^```"
        return re.search(pattern, self.text, re.DOTALL | re.MULTILINE)[1]

    @property
    def config(self):
        return yaml.safe_load(self.block("yaml", "# oloproof.yaml"))

    @property
    def job(self):
        return yaml.safe_load(self.block("yaml", "# in the job"))

    @property
    def step_env(self):
        """The variables that the job gives the action."""
        [step] = [step for step in self.job["steps"] if "oloproof-action" in step.get("uses", "")]
        return step.get("env", {})

    def configure(self, project):
        """Lays the recipe's config over the project's dataset and evaluators."""
        config = yaml.safe_load((project.root / "oloproof.yaml").read_text()) | self.config
        project.write("oloproof.yaml", yaml.safe_dump(config))

    def run_shell(self, project):
        command = ["sh", "-c", self.block("sh")]
        return subprocess.run(command, cwd=project.root, env=project.environ, capture_output=True, text=True)
