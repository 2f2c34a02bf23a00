"""Every way in which a head lowers its own bar, in words. `suite-changes` lists them."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from oloproof_action.records import Case
from oloproof_action.suite.change import Change
from oloproof_action.suite.suite import Layout
from oloproof_action.values import digest

_CASE_FIELDS = ("input", "expected", "metadata", "group_id", "split", "source", "policy_version", "rationale")


def weakenings(change: Change, workflow: str | None) -> Iterator[str]:
    base, head = change.base, change.head
    if base is None or base.path is None:
        return  # the first pull request with a config has no bar to lower
    if change.config_removed:
        yield f"{head.path} removed; if it moved, point the workflow's `config` input at its new place"
        return
    if base.path != head.path:
        yield f"config moved from {base.path} to {head.path}"
    for part, error in base.unreadable.items():
        yield f"the base's {part} cannot be read, so changes cannot be checked ({error})"
    yield from change.policies.weakenings()
    if base.layout:
        yield from _grading(base.layout, head)
        yield from _narrowed_paths(base.layout, head)
    if base.cases is not None and base.cases is not head.cases:
        yield from changed_cases(base.cases, head.cases)
    if workflow and base.tree.read(workflow) not in (None, head.tree.read(workflow)):
        yield f"workflow {workflow} edited"


def added_cases(change: Change) -> tuple[str, ...]:
    before = change.base.cases if change.base else None
    if before is None or before is change.head.cases:
        return ()
    known = {case.id for case in before}
    return tuple(case.id for case in change.head.cases if case.id not in known)


def changed_cases(before: Sequence[Case], after: Sequence[Case]) -> Iterator[str]:
    now = {case.id: case for case in after}
    hidden = 0
    for old in sorted(before, key=lambda case: not case.critical):
        if not (what := _what_changed(old, now.get(old.id))):
            continue
        if old.split == "holdout" and not old.critical:
            hidden += 1
        else:
            yield f"{'critical case' if old.critical else 'case'} {old.id} {what}"
    if hidden:
        yield f"holdout cases removed or edited: {hidden}"


def _what_changed(old: Case, new: Case | None) -> str:
    if new is None:
        return "removed"
    # Digests tell `true` from 1, which == does not.
    edited = [name for name in _CASE_FIELDS if digest(getattr(old, name)) != digest(getattr(new, name))]
    changes = ["no longer critical"] if old.critical and not new.critical else []
    return " and ".join(changes + ([f"edited ({', '.join(edited)})"] if edited else []))


def _grading(base: Layout, head: Layout) -> Iterator[str]:
    old, new = base.config, head.config
    for noun, before, after in (
        ("evaluator", {e.criterion: e for e in old.evaluators}, {e.criterion: e for e in new.evaluators}),
        ("metric", {metric.id: metric for metric in old.metrics}, {m.id: m for m in new.metrics}),
    ):
        for name, spec in before.items():
            if name not in after:
                yield f"{noun} {name} removed"
                continue
            was, now = spec.model_dump(mode="json"), after[name].model_dump(mode="json")
            if keys := [key for key in was | now if digest(was.get(key)) != digest(now.get(key))]:
                yield f"{noun} {name} changed ({', '.join(keys)})"
    if new.replicates < old.replicates:
        yield f"replicates {old.replicates} → {new.replicates}"
    yield from (f"suite_paths no longer has {p}" for p in old.suite_paths if p not in new.suite_paths)

    # What the base's evaluators would read in the head's tree. An added evaluator's files are welcome.
    was_graded_by = _relative(base, base.grading_files)
    is_graded_by = _relative(head, replace(base, tree=head.tree, path=head.path).grading_files)
    labels = {posixpath.normpath(name) for evaluator in old.evaluators for name in evaluator.data_files()}
    for name in sorted(was_graded_by.keys() | (is_graded_by.keys() & labels)):
        if was_graded_by.get(name) != is_graded_by.get(name):
            what = "removed" if name not in is_graded_by else "edited" if name in was_graded_by else "added"
            yield f"grading file {base.locate(name)} {what}"


def _relative(layout: Layout, files: dict[str, str]) -> dict[str, str]:
    return {posixpath.relpath(path, layout.folder or "."): content for path, content in files.items()}


def _narrowed_paths(base: Layout, head: Layout) -> Iterator[str]:
    old, new = base.config.system.paths, head.config.system.paths
    if old == new:
        return
    before, after = (head.tree.files(paths, head.folder).keys() for paths in (old, new))
    if lost := sorted(before - after - (head.own_files - set(map(head.locate, old)))):
        more = f" and {len(lost) - 3} more" if len(lost) > 3 else ""
        yield f"system.paths no longer covers {', '.join(lost[:3])}{more}"
