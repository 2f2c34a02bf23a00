"""Each side's system: its files, its settings, and the fingerprint of both."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from oloproof_action.errors import ConfigError
from oloproof_action.evidence.bundle import BUNDLE_FILES
from oloproof_action.evidence.store import FOLDER
from oloproof_action.git import Entry, GitError, Tree
from oloproof_action.host import Host
from oloproof_action.observe.sandbox.checkout import check_submodules_are_committed
from oloproof_action.records import Side
from oloproof_action.suite.change.change import Change
from oloproof_action.suite.suite import Layout
from oloproof_action.suite.system import VARIABLE, SystemSpec
from oloproof_action.values import digest
from oloproof_action.version import REPORT_MARK, is_report


@dataclass(frozen=True)
class System:
    side: Side
    spec: SystemSpec
    folder: str  # of the config: its commands run there
    tree: Tree
    everything: Mapping[str, Entry]  # the tree, less the suite's own files and our reports
    files: Mapping[str, Entry]  # those of them in `paths`
    graders: tuple[Tree, Mapping[str, Entry]] | None  # for `results`, the head's `suite_paths`
    fingerprint: str

    @property
    def reusable(self) -> bool:
        """Nothing tells us that somebody else's server has changed, unless a version does."""
        http = self.spec.http
        return not http or bool(http.start or http.version or self.spec.version)


def locate_systems(change: Change, host: Host) -> dict[Side, System]:
    """The base has no entry if there is none, or if its config cannot be used."""
    head, base = change.head, change.base
    systems: dict[Side, System] = {"head": _locate("head", head, head, host)}
    if not systems["head"].files and head.config.system.paths and not change.config_removed:
        raise ConfigError(
            "system.paths matches no file. Paths are relative to the config's folder.", head.path
        )
    if base is None or change.config_removed:
        return systems
    if head.config.system.http and not head.config.system.http.start:
        raise ConfigError(
            "a comparison needs system.http.start, a command that serves each side's checkout on {port}: "
            "without it, one server would be compared with itself. Add it, or use `run`.",
            head.path,
        )
    if base.path is None:
        systems["base"] = _locate("base", head, head, host, base.tree)
    elif base.layout and _comparable(base.layout.config.system, head.config.system):
        systems["base"] = _locate("base", base.layout, head, host)
    return systems


def _comparable(base: SystemSpec, head: SystemSpec) -> bool:
    return bool(base.results) == bool(head.results) and not (base.http and not base.http.start)


def _locate(side: Side, layout: Layout, head: Layout, host: Host, tree: Tree | None = None) -> System:
    spec, tree = layout.config.system, tree or layout.tree
    named = {layout.locate(path) for path in spec.paths}
    left_out = (layout.own_files - named) | _reports(tree)
    graders = None
    if spec.results:
        graders = head.tree, head.tree.files(head.config.suite_paths, head.folder)
        # The base's own tests go too, or one that the head deleted would still run there.
        left_out |= tree.files(head.config.suite_paths, head.folder).keys()
    everything = {
        path: entry
        for path, entry in tree.files().items()
        if path not in left_out and f"{FOLDER}/" not in path
    }
    chosen = tree.files(spec.paths, layout.folder) if spec.paths else everything
    files = {path: entry for path, entry in chosen.items() if path in everything}
    check_submodules_are_committed(tree, files)
    settings = [spec.model_dump(mode="json", exclude_defaults=True), _variables(spec, host)]
    fingerprint = digest([settings, layout.folder, files, head.grading_files if graders else None])
    return System(side, spec, layout.folder, tree, everything, files, graders, fingerprint)


def _variables(spec: SystemSpec, host: Host) -> dict[str, str | None]:
    """The outside values that reach the system, apart from secrets, which may rotate."""
    texts = [*spec.env.values(), *((spec.http.url, *spec.http.headers.values()) if spec.http else ())]
    names = {name for text in texts for name in VARIABLE.findall(text)} - set(spec.secret_names)
    return {name: host.environ.get(name) for name in names}


def _reports(tree: Tree) -> set[str]:
    """Our own reports and bundles, which people leave in their working trees and sometimes commit."""
    try:
        found = tree.git("grep", "--cached", "-I", "-l", "-z", "-F", REPORT_MARK)
    except GitError:
        return set()  # git grep fails when it finds nothing
    candidates = map(os.fsdecode, filter(None, found.split(b"\0")))
    reports = {path for path in candidates if is_report(tree.read(path) or b"")}
    bundles = [posixpath.dirname(path) for path in reports if posixpath.basename(path) == "manifest.json"]
    return reports | {posixpath.join(folder, name) for folder in bundles for name in BUNDLE_FILES}
