"""The files that a job leaves in the workspace. In the container we are root, and its owner is not."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.github.settings import Settings
from oloproof_action.records import Result


@dataclass(frozen=True)
class Workspace:
    settings: Settings

    @property
    def config(self) -> Path:
        return self.settings.workspace / self.settings.config

    @property
    def store(self) -> Path:
        return self._folder("store", self.settings.store)

    @property
    def evidence(self) -> Path:
        return self._folder("evidence", self.settings.evidence)

    def write(self, result: Result) -> str:
        """Returns the JSON file's path from the workspace, which the container sees under another name."""
        from oloproof_action import outputs

        file = self.store / (re.sub(r"[^\w.-]", "_", self.settings.name) + ".result.json")
        evidence = None if self.settings.publishes_bundles or result.inherited else self.evidence
        outputs.write(result, json=file, evidence=evidence)
        return os.path.relpath(file, self.settings.workspace)

    def _folder(self, name: str, value: str) -> Path:
        """The pull request's files are in the workspace, and a link among them must not steer a write."""
        root = self.settings.workspace
        folder = Path(os.path.normpath(root / value))
        if folder == root or (folder.exists() and not folder.is_dir()):
            raise ConfigError(f"The input `{name}` must name a folder of its own, which '{value}' is not.")
        inside = folder.iterdir() if folder.is_dir() else ()
        if folder.is_relative_to(root) and (folder.resolve() != folder or any(map(Path.is_symlink, inside))):
            raise ConfigError(f"The `{name}` folder, {value}, is or holds a symbolic link. Remove the link.")
        return folder

    def hand_back(self) -> None:
        """Gives the workspace's owner whatever root made in it, so that the runner can clean up."""
        root = self.settings.workspace
        if os.geteuid() != 0 or (owner := root.stat()).st_uid == 0:
            return
        fetched_into = [str(parent / ".git") for parent in self.config.parents]
        for name in (self.settings.store, self.settings.evidence, *fetched_into):
            folder = Path(os.path.normpath(root / name))
            if root not in folder.parents or folder.resolve() != folder or not folder.exists():
                continue
            paths = [folder, *(parent for parent in folder.parents if root in parent.parents)]
            paths += [
                Path(top, entry) for top, folders, files in os.walk(folder) for entry in folders + files
            ]
            for path in paths:
                if path.lstat().st_uid == 0:
                    os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
