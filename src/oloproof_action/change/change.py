"""A change under review: the head's suite, and as much of the base's as can be read."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from oloproof_action.base.git import Repository, Tree
from oloproof_action.base.limits import MAX_CONFIG_BYTES
from oloproof_action.change.policies import Policies
from oloproof_action.errors import ConfigError
from oloproof_action.records import Case, Shard
from oloproof_action.suite.case_files import with_files
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.documents import read_config, read_policy
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import POLICY_FILE, Layout, Suite, check_sizes_on_disk, load_suite

Part = TypeVar("Part")


class Base(Struct, frozen=True):
    """A part is None if the base never had it or if it is unreadable: a broken main must be repairable."""

    tree: Tree
    path: str | None = None
    layout: Layout | None = None
    policy: Policy | None = None
    cases: tuple[Case, ...] | None = None
    unreadable: dict[str, str] = {}  # "config", "policy" or "cases" -> why


class Change(Struct, frozen=True, dict=True):
    head: Suite
    base: Base | None = None
    without_config: Tree | None = None  # a head that deleted its config; `head` is then the base's suite

    @property
    def config_removed(self) -> bool:
        return self.without_config is not None

    @cached_property
    def policies(self) -> Policies:
        return Policies(self.head.policy, self.base.policy if self.base else None)

    def check_applies(self, warm: bool, shard: Shard | None) -> None:
        head = self.head
        only_compares = all(rule.compares for rule in head.policy.rules)
        if self.base is None and not warm and only_compares:
            raise ConfigError(
                "every rule here needs a base, so `run` would decide nothing. "
                "Use `compare --base REF`, or add a rule with min, max or max_failures.",
                head.locate(POLICY_FILE),
            )
        if shard and head.config.system.results:
            raise ConfigError(
                "a results system runs all of its cases at once, so it cannot be sharded.", head.path
            )


def read_change(repository: Repository, path: str, base_ref: str | None, head_ref: str | None) -> Change:
    base_tree = None
    if base_ref:
        base_tree = repository.at(repository.merge_base(base_ref, head_ref or "HEAD"))
    if head_ref:
        head_tree = repository.at(repository.resolve(head_ref))
    else:
        check_sizes_on_disk(repository.root, path)
        head_tree = repository.working_tree()
    if base_tree is None:
        return Change(load_suite(head_tree, path))
    if head_tree.read(path, MAX_CONFIG_BYTES) is None and base_tree.read(path) is not None:
        former = load_suite(base_tree, path)
        return Change(former, Base(base_tree, path, policy=former.policy), head_tree)
    head = load_suite(head_tree, path)
    return Change(head, _read_base(base_tree, head))


def _read_base(tree: Tree, head: Suite) -> Base:
    is_in_place = tree.read(head.path) is not None
    path = head.path if is_in_place else _moved_from(tree, head)
    if path is None:
        return Base(tree)
    unreadable: dict[str, str] = {}

    def attempt(part: str, read: Callable[[], Part]) -> Part | None:
        try:
            return read()
        except ConfigError as error:
            unreadable[part] = str(error)
            return None

    layout = attempt("config", lambda: Layout(tree, path, _config(tree, path)))
    policy_path = Layout(tree, path, head.config).locate(POLICY_FILE)
    policy = attempt("policy", lambda: _policy(tree, policy_path))
    cases = attempt("cases", lambda: _cases(layout, head)) if layout else None
    return Base(tree, path, layout, policy, cases, unreadable)


def _config(tree: Tree, path: str) -> Config:
    return read_config(tree.read(path, MAX_CONFIG_BYTES) or b"", path).value


def _policy(tree: Tree, path: str) -> Policy | None:
    written = tree.read(path, MAX_CONFIG_BYTES)
    return None if written is None else read_policy(written, path).value


def _cases(layout: Layout, head: Suite) -> tuple[Case, ...]:
    if not layout.datasets:
        return ()
    names_files = any("files" in case.metadata or case.files for case in head.cases)
    # The same rows may name files whose content differs.
    same_datasets = layout.datasets == head.datasets
    same_columns = layout.config.columns == head.config.columns
    if same_datasets and same_columns and not names_files:
        return head.cases
    cases, _ = read_cases(layout.datasets, layout.config.columns)
    return with_files(cases, layout.tree, layout.folder)[0]


def _moved_from(base: Tree, head: Suite) -> str | None:
    """Return the config that only the base has, so that moving a config sheds no rule."""
    kept = head.tree.files(["*.yaml", "*.yml"])
    configs = {}
    for path in base.files(["*.yaml", "*.yml"]).keys() - kept.keys():
        try:
            configs[path] = _config(base, path)
        except ConfigError:
            continue  # some other YAML file
    of_same_project = [path for path in configs if configs[path].project == head.config.project]
    return min(of_same_project or configs, default=None)
