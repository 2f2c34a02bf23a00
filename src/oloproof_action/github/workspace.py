"""The files that a job leaves in the workspace. In the container we are root, and its owner is not."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from oloproof_action import outputs
from oloproof_action.errors import ConfigError
from oloproof_action.evidence.bundle import MANIFEST
from oloproof_action.github.job import JobOutput
from oloproof_action.github.settings import Settings
from oloproof_action.host import Host
from oloproof_action.records import Result

DOWNLOADS = ".oloproof-downloads"  # gate/action.yml caches it
REPORT = ".oloproof-report"  # apart from the store, so that no cache has to carry it


class Workspace(Struct, frozen=True):
    settings: Settings

    @property
    def config(self) -> Path:
        return self.settings.workspace / self.settings.config

    @property
    def store(self) -> Path:
        return self._folder("store", self.settings.store)

    @property
    def main_store(self) -> Path:
        return self._folder("main_store", self.settings.main_store)

    @property
    def downloads(self) -> Path:
        return self.settings.workspace / DOWNLOADS

    @property
    def evidence(self) -> Path:
        return self._folder("evidence", self.settings.evidence)

    def bundles(self) -> list[Path]:
        """Return the bundles that this job is to publish."""
        folder = self.evidence  # in every mode, so that a bad one is refused before any call is paid for
        if not self.settings.publishes_bundles:
            return []
        return sorted(manifest.parent for manifest in folder.rglob(MANIFEST))

    def write(self, result: Result, output: JobOutput) -> None:
        """Write the JSON result, any HTML report, and the bundle if this job made the evidence.

        Output each file's path from the workspace, which the container sees under another name.
        """
        stem = re.sub(r"[^\w.-]", "_", self.settings.name)
        files = {"result": self.store / f"{stem}.result.json"}
        if self.settings.report_url:
            files["report"] = self._folder("report", REPORT) / f"{stem}.report.html"
        evidence = None
        if not (self.settings.publishes_bundles or result.inherited):
            evidence = self.evidence
        for unwritten in outputs.write(result, files["result"], html=files.get("report"), evidence=evidence):
            output.annotate("warning", unwritten)
        for name, file in files.items():
            output.set_outputs(**{name: os.path.relpath(file, self.settings.workspace)})

    def _folder(self, name: str, value: str) -> Path:
        """Return a folder to write in. A link among the pull request's files must not steer a write."""
        root = self.settings.workspace
        folder = Path(os.path.normpath(root / value))
        if folder == root or (folder.exists() and not folder.is_dir()):
            raise ConfigError(f"The input `{name}` must name a folder of its own, which '{value}' is not.")
        if folder.is_relative_to(root) and _involves_link(folder):
            raise ConfigError(f"The `{name}` folder, {value}, is or holds a symbolic link. Remove the link.")
        return folder

    def hand_back(self) -> None:
        """Give the workspace's owner what we made in it, so that the runner can cache it and clean up."""
        settings = self.settings
        root = settings.workspace
        if os.geteuid() != 0 or root.stat().st_uid == 0:
            return
        owner = root.stat()
        makers = (0, Host(settings.environ).sandbox_user)
        fetched_into = [str(parent / ".git") for parent in self.config.parents]
        written = (settings.store, settings.main_store, settings.evidence, DOWNLOADS, REPORT)
        for name in (*written, *fetched_into):
            for path in _leading_to_and_below(Path(os.path.normpath(root / name)), root):
                if path.lstat().st_uid in makers:
                    os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _involves_link(folder: Path) -> bool:
    if folder.resolve() != folder:
        return True
    return folder.is_dir() and any(path.is_symlink() for path in folder.iterdir())


def _leading_to_and_below(folder: Path, root: Path) -> Iterator[Path]:
    """Yield a folder inside `root`, the folders between the two, and all that it holds."""
    is_really_inside = root in folder.parents and folder.resolve() == folder
    if not is_really_inside or not folder.exists():
        return
    yield folder
    yield from (parent for parent in folder.parents if root in parent.parents)
    for top, folders, files in os.walk(folder):
        yield from (Path(top, name) for name in folders + files)
