"""What `init` was asked for, and where the gate goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oloproof_action.base.git import Tree
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.drafts import Draft
from oloproof_action.scaffold.files.config import config_text
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.scores import Named
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.suite import Layout


@dataclass(frozen=True)
class Options:
    """The options of `init`, under their names there."""

    config: Path
    command: str | None = None
    tests: Sequence[Path] = ()
    results: str | None = None
    named: Named = field(default_factory=Named)
    timeout: float | None = None
    system: str | None = None
    cases: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    setup: str | None = None
    action: str | None = None


@dataclass(frozen=True)
class Destination:
    """Where the gate goes."""

    project: Project
    tree: Tree
    path: str  # of the config, from the repository's root

    @property
    def folder(self) -> File:
        return File(self.path).parent

    def layout(self, draft: Draft) -> Layout:
        return Layout(
            self.tree, self.path, read_config(config_text(draft.settings).encode(), self.path).value
        )

    def file(self, path: Path, flag: str) -> File:
        if not path.exists():
            path = path.with_name(path.name.partition("@")[0])  # Inspect's task.py@name
        if not path.exists() or not path.resolve().is_relative_to(self.project.root):
            raise ConfigError(f"{flag} names {path}, which is no file or folder of this repository.")
        file = File(path.resolve().relative_to(self.project.root))
        if not self.project.within(file):
            raise ConfigError(f"{flag} names {path}, which git ignores, so no pull request would have it.")
        return file
