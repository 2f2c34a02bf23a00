"""Each side's system: its files, its settings, and the fingerprint of both."""

import posixpath
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from oloproof_action.base.credentials import credentials_in
from oloproof_action.base.git import Entry, GitError, Tree
from oloproof_action.base.values import Json, digest
from oloproof_action.change.change import Change
from oloproof_action.change.tool_files import uncompared_edits
from oloproof_action.errors import ConfigError
from oloproof_action.evidence.bundle import BUNDLE_FILES
from oloproof_action.host import Host
from oloproof_action.providers.known import addresses_of_keys
from oloproof_action.records import Case, Side
from oloproof_action.replay.network import declared_network
from oloproof_action.replay.traces import ReplayedSystem
from oloproof_action.sandbox.checkout import Sources, check_submodules_are_committed
from oloproof_action.sandbox.outside_state import takes_turns
from oloproof_action.store.store_file import FOLDER
from oloproof_action.suite.case_files import is_too_large, paths_of_files
from oloproof_action.suite.formats.documents import explain
from oloproof_action.suite.manifests import read_by_setup
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.secrets import fingerprinted_values
from oloproof_action.suite.suite import Layout, Suite
from oloproof_action.suite.system import SystemSpec
from oloproof_action.version import REPORT_MARK, is_report


class System(Struct, frozen=True):
    side: Side
    spec: SystemSpec
    folder: str  # of the config: its commands run there
    tree: Tree
    everything: Mapping[str, Entry]  # the tree, less the suite's own files and our reports
    files: Mapping[str, Entry]  # those of them in `paths`
    graders: tuple[Tree, Mapping[str, Entry]] | None  # for `results`, the head's `suite_paths`
    fingerprint: str
    other_tree: Tree | None = None  # the other side's
    case_files: tuple[Tree, Mapping[str, Entry]] | None = None  # the head's, and in no fingerprint
    takes_turns: bool = False

    @property
    def sources(self) -> Sources:
        """What its checkout is made of."""
        from_head = [source for source in (self.graders, self.case_files) if source]
        return [(self.tree, self.files), *from_head]

    @property
    def is_remote(self) -> bool:
        """Whether it is a server that somebody else has started."""
        return bool(self.spec.http and not self.spec.http.start)

    @property
    def reusable(self) -> bool:
        """Whether its answers may be stored. Only a version tells that somebody else's server changed."""
        http = self.spec.http
        if http is None or http.start:
            return True
        return bool(http.version or self.spec.version)

    def for_replay(self) -> ReplayedSystem:
        return ReplayedSystem(
            self.spec, self.fingerprint, declared_network(self.spec, self.files, self.folder)
        )


class _BothSides(Struct, frozen=True):
    head: Suite
    takes_turns: bool
    exclusive: bool  # the config says that there is state, and answers from before it did are not trusted
    case_files: tuple[Tree, Mapping[str, Entry]] | None
    host: Host


def locate_systems(change: Change, host: Host, head_env: Mapping[str, str] = {}) -> dict[Side, System]:
    """Return each side's system. The base is left out if there is none, or it cannot be run as it was.

    `head_env` is laid over the `env` of the head's system alone, so the grading stays as it is.
    """
    head = change.head
    base = base_layout(change)
    specs = [layout.config.system for layout in (head, base) if layout]
    turns = any(takes_turns(spec, host.environ) for spec in specs)  # one side alone cannot take turns
    exclusive = any(map(_declares_state, specs))
    both = _BothSides(head, turns, exclusive, _case_files(head), host)
    as_run = _with_env(head, head_env)
    of_head = _locate("head", head.tree, as_run, head.cases, both)
    if not of_head.files and head.config.system.paths and not change.config_removed:
        raise ConfigError(
            "system.paths matches no file. Paths are relative to the config's folder.", head.path
        )
    if not (base and change.base):
        return {"head": of_head}
    base_tree = change.base.tree
    base_cases = change.base.cases or ()
    of_base = _locate("base", base_tree, base, [*head.cases, *base_cases], both)
    # The base would run the head's copy of all that changed, so its number would be the head's.
    if of_base.fingerprint == of_head.fingerprint and uncompared_edits(change):
        return {"head": of_head}
    if of_base.for_replay().network != of_head.for_replay().network:
        of_head = _locate("head", head.tree, _without_replay(as_run), head.cases, both)
    return {
        "head": replace(of_head, other_tree=base_tree),
        "base": replace(of_base, other_tree=head.tree),
    }


def base_layout(change: Change) -> Layout | None:
    head, base = change.head, change.base
    if base is None or change.config_removed:
        return None
    if head.config.system.http and not head.config.system.http.start:
        raise ConfigError(
            "a comparison needs system.http.start, a command that serves each side's checkout on {port}: "
            "without it, one server would be compared with itself. Add it, or use `run`.",
            head.path,
        )
    if base.path is None:  # the change adds the config, so the base's files are read with the head's
        return head
    if base.layout and _is_comparable(base.layout.config.system, head.config.system):
        return base.layout
    return None


def _declares_state(spec: SystemSpec) -> bool:
    if spec.exclusive is None:
        return bool(spec.prepare)
    return spec.exclusive


def _with_env(head: Layout, env: Mapping[str, str]) -> Layout:
    if not env:
        return head
    spec = head.config.system
    for name, value in env.items():
        is_optional = any(fnmatchcase(name, pattern) for pattern in spec.optional_secrets)
        is_credential = any(not found.doubtful for found in credentials_in(name, value))
        if is_optional or is_credential or name in spec.secret_names:
            raise ConfigError(f"--env would put the secret {name} in the report. Export it instead.")
    written = spec.model_dump(exclude_unset=True) | {"env": {**spec.env, **env}}
    try:
        changed = SystemSpec.model_validate(written)
    except ValidationError as error:
        raise ConfigError(f"--env: {explain(written, error.errors())[1]}") from None
    return _with_system(head, changed)


def _without_replay(head: Layout) -> Layout:
    """Return the head without replay: only its own client can try new proxy or certificate settings."""
    spec = head.config.system
    if not spec.replay:
        return head
    return _with_system(head, spec.model_copy(update={"replay": False}))


def _with_system(head: Layout, spec: SystemSpec) -> Layout:
    return Layout(head.tree, head.path, head.config.model_copy(update={"system": spec}))


def _case_files(head: Suite) -> tuple[Tree, Mapping[str, Entry]] | None:
    paths = set()
    for case in head.cases:
        for file in case.files:
            if not is_too_large(file):
                paths.add(file.path)
    if not paths:
        return None
    files = {path: entry for path, entry in head.tree.files().items() if path in paths}
    check_submodules_are_committed(head.tree, files)
    return head.tree, files


def _is_comparable(base: SystemSpec, head: SystemSpec) -> bool:
    if base.http and not base.http.start:
        return False
    return bool(base.results) == bool(head.results)


def _locate(side: Side, tree: Tree, layout: Layout, cases: Sequence[Case], both: _BothSides) -> System:
    head = both.head
    spec = layout.config.system
    everything = _without_suite_and_reports(tree, layout, head, cases)
    files = everything
    if spec.paths:
        chosen = files_in_paths(tree, spec.paths, layout.folder)
        if spec.setup and chosen:
            chosen |= read_by_setup(spec.setup, tree, layout.folder, chosen)
        files = {path: entry for path, entry in chosen.items() if path in everything}
    check_submodules_are_committed(tree, files)

    graders = None
    grading_files = None
    if spec.results:
        own_copies = Layout(tree, head.path, head.config).own_copies
        everything = everything | own_copies
        files = files | own_copies
        tests = files_in_paths(head.tree, head.config.suite_paths, head.folder)
        shared_tests = {path: entry for path, entry in tests.items() if path not in head.own_copies}
        graders = head.tree, shared_tests
        grading_files = head.shared_grading_files
    fingerprint = digest([_settings(spec, both), layout.folder, files, grading_files])
    system = System(side, spec, layout.folder, tree, everything, files, graders, fingerprint)
    return replace(system, case_files=both.case_files, takes_turns=both.takes_turns)


def _without_suite_and_reports(
    tree: Tree, layout: Layout, head: Layout, cases: Sequence[Case]
) -> dict[str, Entry]:
    """Return the tree's files, less the store, our reports, and the suite's unless `paths` names them."""
    spec = layout.config.system
    named = {layout.locate(path) for path in spec.paths}
    too_large = {file.path for case in cases for file in case.files if is_too_large(file)}
    of_suite = (layout.own_files - named) | paths_of_files(cases)
    left_out = of_suite | _our_reports(tree, too_large)
    if spec.results:
        # The base's own tests go too, or one that the head deleted would still run there.
        left_out |= files_in_paths(tree, head.config.suite_paths, head.folder).keys()
    kept = {}
    for path, entry in tree.files().items():
        if path not in left_out and f"{FOLDER}/" not in path:
            kept[path] = entry
    return kept


def _settings(spec: SystemSpec, both: _BothSides) -> Json:
    """Return the config's part of a fingerprint. Defaults are left out, so that a new key moves none."""
    host = both.host
    written = spec.model_copy(update={"exclusive": both.exclusive or None}).identity()
    names = spec.fingerprinted_variables | addresses_of_keys(spec, host.environ)
    variables = fingerprinted_values(spec, names, host.environ)
    return [written, variables]


def _our_reports(tree: Tree, too_large: set[str]) -> set[str]:
    """Return our reports and bundles, which people leave in their working trees and sometimes commit."""
    skipped = [f":(exclude,literal){path}" for path in too_large]  # git grep reads each file whole
    try:
        candidates = tree.list_paths("grep", "--cached", "-I", "-l", "-F", REPORT_MARK, "--", *skipped)
    except GitError:
        return set()  # git grep fails when it finds nothing
    reports = set()
    for path in candidates:
        if not is_report(tree.read(path) or b""):
            continue
        reports.add(path)
        folder, name = posixpath.split(path)
        if name == "manifest.json":
            reports.update(posixpath.join(folder, part) for part in BUNDLE_FILES)
    return reports
