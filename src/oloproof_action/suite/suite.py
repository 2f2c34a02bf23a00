"""A suite as one tree holds it: config, policy, cases and the files that grade."""

import hashlib
import os
import posixpath
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from oloproof_action.base.files import MAX_FILE_BYTES, check_file_size, read_file
from oloproof_action.base.git import Entry, Repository, Tree
from oloproof_action.base.limits import MAX_CONFIG_BYTES
from oloproof_action.base.text import nearest
from oloproof_action.base.values import digest
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.records import Case, Criterion, UsageMetric
from oloproof_action.suite.case_files import with_files
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.checks import (
    check_max_repeats,
    check_metrics,
    check_rules,
    unread_expectations,
)
from oloproof_action.suite.config import Config, EveryCriterion, Mean, Quantile
from oloproof_action.suite.formats.documents import Document, read_config, read_policy
from oloproof_action.suite.formats.syntax import Location
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.targets import files_named_in, with_imports

POLICY_FILE = "release.yaml"


class Layout(Struct, frozen=True, dict=True):
    """Where a config's files are in its tree."""

    tree: Tree
    path: str  # of the config, from the repository's root
    config: Config

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    def locate(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative.replace("\\", "/")))

    def read(self, relative: str, limit: int = MAX_FILE_BYTES) -> bytes:
        path = self.locate(relative)
        if (content := self.tree.read(path, limit)) is None:
            advice = "Paths are relative to the config's folder, and a commit holds only committed files."
            hint = nearest(path, self.tree.files())
            raise ConfigError(f"{path} does not exist.{hint} {advice}", self.path)
        return content

    @cached_property
    def dataset_files(self) -> list[str]:
        """The datasets, from the config's folder and with patterns expanded."""
        found: list[str] = []
        for name in self.config.datasets:
            if not any(wildcard in name for wildcard in "*?"):
                found.append(name)
            elif matches := self.tree.files([f":(glob){name}"], self.folder):
                found += [posixpath.relpath(path, self.folder or ".") for path in matches]
            else:
                raise ConfigError(f"no file matches the dataset pattern '{name}'. Correct it.", self.path)
        return found

    @cached_property
    def datasets(self) -> Mapping[str, bytes]:
        return {self.locate(name): self.read(name) for name in self.dataset_files}

    @cached_property
    def own_files(self) -> set[str]:
        """The files that hold expectations, which the system has no business reading."""
        data: set[str] = set()
        for evaluator in self.config.evaluators:
            data.update(map(self.locate, evaluator.data_files()))
        return self._compared_by_meaning | data

    @property
    def _compared_by_meaning(self) -> set[str]:
        """The config, policy and datasets, which are no grading files even under `suite_paths: [.]`."""
        return {self.path, *map(self.locate, [POLICY_FILE, *self.dataset_files])}

    @cached_property
    def grading_files(self) -> dict[str, str]:
        """Each file that takes part in grading, with the id of its content."""
        named = []
        for evaluator in self.config.evaluators:
            for name in evaluator.data_files() + evaluator.code_files():
                if not self.locate(name).startswith(("../", "/")):
                    named.append(f":(literal){name}")
        files: dict[str, Entry] = {}
        for pathspecs in filter(None, (self.config.suite_paths, named)):
            files |= files_in_paths(self.tree, pathspecs, self.folder)
        for path in self._compared_by_meaning:
            files.pop(path, None)
        return {path: entry.object_id for path, entry in files.items()}

    @cached_property
    def own_copies(self) -> dict[str, Entry]:
        """The files that hold both a tool's tests and its prompt or model. Each side runs its own."""
        results = self.config.system.results
        if results is None or not results.own_copy:
            return {}
        files = files_in_paths(self.tree, results.own_copy, self.folder)
        return {path: entry for path, entry in files.items() if path not in self.own_files}

    @cached_property
    def shared_grading_files(self) -> dict[str, str]:
        """The grading files of which both sides get the head's copy."""
        return {path: content for path, content in self.grading_files.items() if path not in self.own_copies}

    @cached_property
    def unlisted_helpers(self) -> dict[str, str]:
        """What the evaluators' code imports from outside `suite_paths`. It may be the system's own code."""
        return {path: content for path, content in self._code.items() if path not in self.grading_files}

    @cached_property
    def unlisted_data(self) -> dict[str, str]:
        """The files outside the suite that the evaluators' code names, and so may read or have read."""
        named = files_named_in(self._code, self.tree) if self._code else {}
        listed = self.grading_files.keys() | self.own_files
        return {path: content for path, content in named.items() if path not in listed}

    @cached_property
    def _code(self) -> dict[str, str]:
        """The evaluators' modules, with all that they import."""
        code: list[str] = []
        for evaluator in self.config.evaluators:
            code += map(self.locate, evaluator.code_files())
        return with_imports(code, self.tree, self.folder) if code else {}

    @property
    def combined(self) -> tuple[Criterion, ...]:
        specs = (metric for metric in self.config.metrics if isinstance(metric, EveryCriterion))
        return tuple(Criterion(spec.id, parts=tuple(spec.criteria)) for spec in specs)

    @property
    def usage_metrics(self) -> tuple[UsageMetric, ...]:
        metrics = []
        for spec in self.config.metrics:
            if isinstance(spec, Quantile):
                metrics.append(UsageMetric(spec.id, spec.source, quantile=spec.quantile))
            elif isinstance(spec, Mean):
                metrics.append(UsageMetric(spec.id, spec.source, range=spec.range))
        return tuple(metrics)


class Suite(Layout, frozen=True, dict=True):
    policy: Policy
    cases: tuple[Case, ...]
    criteria: tuple[Criterion, ...]  # one for each evaluator
    notices: tuple[str, ...]

    @cached_property
    def hash(self) -> str:
        grading = self.config.identity({"columns", "evaluators", "metrics", "replicates"})
        datasets = [hashlib.sha256(content).hexdigest() for content in self.datasets.values()]
        case_files = {file.path: file.content_id for case in self.cases for file in case.files}
        return digest([grading, datasets, self.grading_files | case_files])


def load_config(tree: Tree, path: str) -> Document[Config]:
    if (content := tree.read(path, MAX_CONFIG_BYTES)) is None:
        raise ConfigError(
            f"{path} does not exist. Run `oloproof-action init`, or name the file with --config."
        )
    return read_config(content, path)


def load_suite(tree: Tree, path: str) -> Suite:
    """Read and check everything that can be checked without a call."""
    config = load_config(tree, path)
    layout = Layout(tree, path, config.value)
    policy = read_policy(layout.read(POLICY_FILE, MAX_CONFIG_BYTES), layout.locate(POLICY_FILE))
    _check_matches(layout, config, ("suite_paths",), config.value.suite_paths)
    if results := config.value.system.results:
        _check_matches(layout, config, ("system", "results", "own_copy"), results.own_copy)
    check_max_repeats(policy.value, config.value.replicates, policy.error)
    criteria = tuple(evaluator.declared() for evaluator in config.value.evaluators)
    cases: tuple[Case, ...] = ()
    notices: list[str] = []
    if not config.value.system.results:  # whose criteria are known only once its tool has run
        check_metrics(config, criteria)
        all_criteria = (*criteria, *layout.combined)
        check_rules(policy.value, all_criteria, layout.usage_metrics, policy.error)
        cases, notices = read_cases(layout.datasets, config.value.columns)
        cases, file_notices = with_files(cases, tree, layout.folder)
        notices += file_notices + unread_expectations(config.value, cases)
    all_notices = (*config.notices, *policy.notices, *notices)
    return Suite(tree, path, config.value, policy.value, cases, criteria, all_notices)


def _check_matches(layout: Layout, config: Document[Config], key: Location, pathspecs: list[str]) -> None:
    for position, pathspec in enumerate(pathspecs):
        if not files_in_paths(layout.tree, [pathspec], layout.folder):
            raise config.error((*key, position), f"'{pathspec}' matches no file. Correct or remove it.")


@contextmanager
def open_repository(config: Path, host: Host) -> Iterator[tuple[Repository, str]]:
    """Yield the repository that holds a config, and the config's path in it."""
    if config.is_dir():
        config /= "oloproof.yaml"
    config = config.parent.resolve() / config.name
    with tempfile.TemporaryDirectory(prefix="oloproof-git-") as scratch:
        repository = Repository(config.parent, Path(scratch), host.environ)
        yield repository, Path(os.path.relpath(config, repository.root)).as_posix()


@contextmanager
def working_suite(config: Path, host: Host) -> Iterator[Suite]:
    with open_repository(config, host) as (repository, path):
        check_sizes_on_disk(repository.root, path)
        yield load_suite(repository.working_tree(), path)


def check_sizes_on_disk(root: Path, path: str) -> None:
    """Refuse a config or a dataset that is too large, before git reads it to snapshot the working tree."""
    if not (root / path).is_file():
        return
    content = read_file(root / path, path, MAX_CONFIG_BYTES)
    try:
        datasets = read_config(content, path).value.datasets
    except ConfigError:
        return  # loading the suite reports it
    for name in datasets:
        dataset = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        if (root / dataset).is_file():
            check_file_size((root / dataset).stat().st_size, dataset)
