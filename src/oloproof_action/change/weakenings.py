"""Every way in which a head lowers its own bar, in words. `suite-changes` lists them."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from oloproof_action.base.git import Tree
from oloproof_action.base.text import some
from oloproof_action.base.values import Json, digest
from oloproof_action.change.added_rows import grown_files
from oloproof_action.change.change import Change
from oloproof_action.change.dependencies import unapplied_manifests
from oloproof_action.change.tool_files import edits_that_results_can_clear
from oloproof_action.providers.prices import is_listed
from oloproof_action.records import Case, UsageMetric
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite.case_files import paths_of_files
from oloproof_action.suite.checks import find_metric
from oloproof_action.suite.config import Config, Price
from oloproof_action.suite.model import Section
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Layout
from oloproof_action.suite.targets import module_files, with_imports

# An edited `expected` is a fact of its own, since the review also says whether the head meets it.
_CASE_FIELDS = ("input", "metadata", "group_id", "split", "policy_version")
# These only tell of a case, unless the policy chooses cases by them.
_REMARKS = ("source", "rationale")

# By which a workflow that already runs the gate is known.
_GATE = b"oloproof"


def weakenings(change: Change, workflow: str | None) -> Iterator[str]:
    base, head = change.base, change.head
    if base is None:
        return
    if not change.config_removed:
        yield from unapplied_manifests(base.tree, head)
    if base.path is None:
        # The first config has no bar to lower, unless the workflow was pointed at it from another.
        yield from _workflow(base.tree, head.tree, workflow, has_config=False)
        return
    if change.config_removed:
        yield f"{head.path} removed; if it moved, point the workflow's `config` input at its new place"
        return
    if base.path != head.path:
        yield f"config moved from {base.path} to {head.path}"
    for part, error in base.unreadable.items():
        yield f"the base's {part} cannot be read, so changes cannot be checked ({error})"
    yield from change.policies.weakenings()
    if base.layout:
        grown = [file.path for file in grown_files(change)]
        yield from _grading(base.layout.config, head.config)
        yield from _grading_files(base.layout, head, [*edits_that_results_can_clear(change), *grown])
        yield from _measuring(base.layout, head, change.policies.deciding)
        yield from _narrowed_paths(base.layout, head)
    if base.cases is not None and base.cases is not head.cases:
        yield from changed_cases(base.cases, head.cases, change.policies.deciding.slice_keys)
    yield from _taken_by_cases(base.tree, base.cases or (), head.cases)
    yield from _workflow(base.tree, head.tree, workflow, has_config=True)


def added_cases(change: Change) -> tuple[str, ...]:
    before = change.base.cases if change.base else None
    if before is None or before is change.head.cases:
        return ()
    known = {case.id for case in before}
    return tuple(case.id for case in change.head.cases if case.id not in known)


def changed_cases(
    before: Sequence[Case], after: Sequence[Case], slice_keys: Collection[str] = ()
) -> Iterator[str]:
    """Yield what was removed or edited. `slice_keys` are those by which the policy chooses cases."""
    fields = [*_CASE_FIELDS, *(name for name in _REMARKS if name in slice_keys)]
    now = {case.id: case for case in after}
    hidden = 0
    for old in sorted(before, key=lambda case: not case.critical):
        what = _what_changed(old, now.get(old.id), fields)
        if not what:
            continue
        if is_hidden(old):
            hidden += 1
        else:
            kind = "critical case" if old.critical else "case"
            yield f"{kind} {old.id} {what}"
    if hidden:
        yield f"holdout cases removed or edited: {hidden}"


def _what_changed(old: Case, new: Case | None, fields: Sequence[str]) -> str:
    if new is None:
        return "removed"
    edited = [name for name in fields if _differ(getattr(old, name), getattr(new, name))]
    if old.files != new.files:
        edited.append("files")
    changes = []
    if old.critical and not new.critical:
        changes.append("no longer critical")
    if edited:
        changes.append(f"edited ({', '.join(edited)})")
    return " and ".join(changes)


def _differ(before: Json, after: Json) -> bool:
    return digest(before) != digest(after)  # digests tell `true` from 1, which == does not


def _taken_by_cases(base: Tree, before: Sequence[Case], after: Sequence[Case]) -> Iterator[str]:
    """Yield the system's edited files that a case names, since both sides get the head's copy of those."""
    content_ids = {file.path: file.content_id for case in after for file in case.files}
    newly_named = content_ids.keys() - paths_of_files(before)
    if not newly_named:
        return
    on_base = base.files()
    existing = newly_named & on_base.keys()
    edited = [path for path in existing if on_base[path].object_id != content_ids[path]]
    if edited:
        yield f"a case's `files` takes the edit to {some(sorted(edited))} out of the comparison"


def _grading(old: Config, new: Config) -> Iterator[str]:
    evaluators = {spec.criterion: spec for spec in new.evaluators}
    for evaluator in old.evaluators:
        yield from _edits(f"evaluator {evaluator.criterion}", evaluator, evaluators.get(evaluator.criterion))
    metrics = {metric.id: metric for metric in new.metrics}
    for metric in old.metrics:
        yield from _edits(f"metric {metric.id}", metric, metrics.get(metric.id))
    if new.replicates < old.replicates:
        yield f"replicates {old.replicates} → {new.replicates}"


def _edits(name: str, old: Section, new: Section | None) -> Iterator[str]:
    if new is None:
        yield f"{name} removed"
        return
    was = old.model_dump(mode="json")
    now = new.model_dump(mode="json")
    keys = [key for key in was | now if _differ(was.get(key), now.get(key))]
    if keys:
        yield f"{name} changed ({', '.join(keys)})"


def _grading_files(base: Layout, head: Layout, left_to_results: Sequence[str]) -> Iterator[str]:
    # What the base's evaluators would read in the head's tree. An added evaluator's files are welcome.
    was_graded_by = _relative(base, base.grading_files)
    is_graded_by = _relative(head, replace(base, tree=head.tree, path=head.path).grading_files)
    named: set[str] = set()
    for spec in base.config.evaluators:
        files = [*spec.data_files(), *spec.code_files()]
        named.update(map(posixpath.normpath, files))
    for name in sorted(was_graded_by.keys() | (is_graded_by.keys() & named)):
        if was_graded_by.get(name) == is_graded_by.get(name):
            continue
        path = base.locate(name)
        if path in left_to_results:
            continue
        what = "edited" if name in was_graded_by else "added"
        if name not in is_graded_by:
            what = "removed"
        yield f"grading file {path} {what}"
    for path in _helpers_of_grading_alone(base):
        if head.tree.read(path) != base.tree.read(path):
            yield f"grading file {path} edited"


def _helpers_of_grading_alone(layout: Layout) -> list[str]:
    """Return the modules that the evaluators' code imports, unless they are known to be the system's too."""
    if not layout.unlisted_helpers:
        return []
    system = layout.config.system
    words = [system.callable or ""]
    for command in system.commands:
        words += command.split() if isinstance(command, str) else command
    programs = []
    for word in words:  # as in `python app.py`, `python -m app` and `uvicorn app:server`
        if word.endswith(".py"):
            programs.append(word)
        else:
            programs += module_files(word.partition(":")[0])
    located = map(layout.locate, programs)
    of_system = set(with_imports(located, layout.tree, layout.folder))
    if system.paths:
        of_system.update(files_in_paths(layout.tree, system.paths, layout.folder))
    return sorted(layout.unlisted_helpers.keys() - of_system)


def _relative(layout: Layout, files: dict[str, str]) -> dict[str, str]:
    folder = layout.folder or "."
    return {posixpath.relpath(path, folder): content for path, content in files.items()}


def _measuring(base: Layout, head: Layout, policy: Policy) -> Iterator[str]:
    """Yield the edited settings by which both sides' answers are read."""
    old, new = base.config, head.config
    for kind, path in old.system.artifacts.items():
        if new.system.artifacts.get(kind) != path:
            yield f"system.artifacts.{kind} changed"
    if new.system.drop_reasoning is False and old.system.drop_reasoning is not False:
        yield "system.drop_reasoning turned off, so thoughts are graded"
    before, after = old.system.results, new.system.results
    if before and after and before.command != after.command:
        yield "system.results.command changed, which may change which tests run or how they grade"
    ruled = (find_metric(rule.metric, (), head.usage_metrics) for rule in policy.rules)
    if any(isinstance(metric, UsageMetric) and metric.source == "cost_usd" for metric in ruled):
        yield from _prices(old.pricing, new.pricing)


def _prices(old: Sequence[Price], new: Sequence[Price]) -> Iterator[str]:
    for price in old:
        if price not in new:
            yield f"the price of {price.model} changed"
    priced = {price.model for price in old}
    for price in new:
        if price.model not in priced and is_listed(price.model):
            yield f"the price of {price.model} no longer is its list price"


def _narrowed_paths(base: Layout, head: Layout) -> Iterator[str]:
    old, new = base.config, head.config
    if old.system.paths != new.system.paths:
        before = files_in_paths(head.tree, old.system.paths, head.folder)
        after = files_in_paths(head.tree, new.system.paths, head.folder)
        never_covered = head.own_files - set(map(head.locate, old.system.paths))
        lost = before.keys() - after.keys() - never_covered
        if lost:
            yield f"system.paths no longer covers {some(sorted(lost))}"
    if old.suite_paths != new.suite_paths:
        lost = _suite_files(head, old.suite_paths) - _suite_files(head, new.suite_paths)
        if lost:
            yield f"suite_paths no longer covers {some(sorted(lost))}"
        # A tool runs the head's copy of these on both sides, so a change to one is no longer compared.
        taken = _suite_files(base, new.suite_paths) - _suite_files(base, old.suite_paths)
        if new.system.results and taken:
            yield f"suite_paths takes {some(sorted(taken))} out of the comparison"
    were_shared = replace(base, tree=head.tree, path=head.path).shared_grading_files
    separated = were_shared.keys() & head.own_copies.keys()
    if separated:
        yield f"each side now runs its own copy of {some(sorted(separated))}"


def _suite_files(layout: Layout, pathspecs: Sequence[str]) -> set[str]:
    if not pathspecs:
        return set()
    return files_in_paths(layout.tree, pathspecs, layout.folder).keys() - layout.own_files


def _workflow(base: Tree, head: Tree, path: str | None, has_config: bool) -> Iterator[str]:
    if path is None:
        return
    before = base.read(path)
    if before == head.read(path):
        return
    if before is None:
        folder = [f":(literal){posixpath.dirname(path) or '.'}"]
        removed = base.files(folder).keys() - head.files(folder).keys()
        for gone in sorted(removed):
            if _GATE in (base.read(gone) or b""):
                yield f"workflow {gone} replaced by {path}"
    elif has_config or _GATE in before:
        yield f"workflow {path} edited"
