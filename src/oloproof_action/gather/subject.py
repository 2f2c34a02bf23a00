"""What is about to be evaluated, worked out before the first call."""

from collections.abc import Iterable, Iterator, Mapping

from oloproof_action.base.git import Entry
from oloproof_action.base.text import some
from oloproof_action.base.values import digest
from oloproof_action.change.change import Change
from oloproof_action.change.expectations import before_edits, newly_critical
from oloproof_action.change.tool_files import uncompared_edits
from oloproof_action.change.weakenings import added_cases, weakenings
from oloproof_action.errors import Cause
from oloproof_action.records import CATEGORY, Problem, RunState, Side, Subject, SuiteChanges
from oloproof_action.suite.case_files import undeclared_files
from oloproof_action.suite.manifests import is_manifest
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.systems.systems import System, base_layout


def suite_changes(change: Change, workflow: str | None) -> SuiteChanges:
    """Return what the head changed in its own test, as far as git shows it."""
    return SuiteChanges(
        weakenings=_legible(weakenings(change, workflow)),
        added_cases=added_cases(change),
        newly_critical=newly_critical(change),
        earlier_expectations={case_id: case.expected for case_id, case in before_edits(change).items()},
    )


def describe(
    change: Change, systems: Mapping[Side, System], changes: SuiteChanges, workflow: str | None
) -> Subject:
    """Return the commits, fingerprints and hashes of a change, and the files that it touches."""
    head, base = change.head, change.base
    head_tree = change.without_config or head.tree
    commits: dict[Side, str | None] = {"base": base.tree.commit if base else None, "head": head_tree.commit}
    fingerprints = {side: system.fingerprint for side, system in sorted(systems.items())}
    inside: list[str] = []
    outside: list[str] = []
    if "base" in systems:
        inside = _differing(systems["base"].files, systems["head"].files)
        anywhere = _differing(systems["base"].everything, systems["head"].everything)
        outside = sorted(set(anywhere) - set(inside))
    same_suite = changes == SuiteChanges() and _is_same_suite(change, workflow)
    return Subject(
        command="compare" if base else "run",
        project=head.config.project,
        config=head.path,
        commits={side: commit for side, commit in commits.items() if commit},
        uncommitted=head_tree.uncommitted,
        fingerprints=fingerprints,
        suite_hash=head.hash,
        policy_hash=digest(change.policies.as_json()),
        slices=tuple(head.config.slices or [CATEGORY]),
        artifacts=head.config.system.artifacts,
        usage_metrics=head.usage_metrics,
        changed_files=_legible(inside),
        other_changed_files=_legible(outside),
        nothing_changed=same_suite and fingerprints.get("base") == fingerprints["head"],
    )


def _is_same_suite(change: Change, workflow: str | None) -> bool:
    base, head = change.base, change.head
    if base is None or base.layout is None:
        return False
    return (
        base.layout.config == head.config
        and base.policy == head.policy
        and base.layout.grading_files == head.grading_files
        and sum(case.critical for case in base.cases or ()) == sum(case.critical for case in head.cases)
        and (workflow is None or base.tree.read(workflow) == head.tree.read(workflow))
    )


def unusable_base(change: Change, systems: Mapping[Side, System]) -> Problem | None:
    """Return why the base cannot be run at all, if its config shows that."""
    if change.base is None or "base" in systems or change.config_removed:
        return None
    if base_layout(change):
        return Problem(
            RunState.CONFIG_ERROR, Cause.BASE_NOT_RUN, f"The base was not run. {_uncompared(change)}"
        )
    why = change.base.unreadable.get("config", "its kind of system cannot be compared with the head's")
    return Problem(RunState.CONFIG_ERROR, Cause.NO_BASELINE, f"The base's config cannot be used: {why}")


def _uncompared(change: Change) -> str:
    return (
        f"Both sides get the head's copy of {some(_legible(uncompared_edits(change)))}, so that edit is not "
        "measured. If it is to a prompt or a model, list the file under system.results.own_copy."
    )


def caveats(subject: Subject, change: Change, systems: Mapping[Side, System]) -> Iterator[str]:
    """Yield a notice for each thing that a reader would assume was compared, and that was not."""
    suite, head = change.head, systems["head"]
    if "base" in systems and uncompared_edits(change):
        yield _uncompared(change)
    if suite.config.system.replay and not head.spec.replay:
        yield "The head ran without replay, since only your own client can try its new proxy or certificates."
    before, after = systems.get("base", head).spec.results, head.spec.results
    if before and after and before.command != after.command:
        yield (
            "system.results.command changed, and each side ran its own. "
            "Check that the change is to the system, and not to which tests run or how they grade."
        )
    changed = (*subject.changed_files, *subject.other_changed_files)
    manifests = [path for path in changed if is_manifest(path)]
    if manifests and not head.spec.setup:
        yield (
            f"{manifests[0]} changed, but both sides ran the same packages. "
            "To compare dependencies too, install them in system.setup."
        )
    if helpers := [path for path in changed if path in suite.unlisted_helpers]:
        yield (
            f"A python evaluator imports {some(helpers)}, which changed, and the head's copy graded both "
            "sides. If it decides what passes, add it to suite_paths, so that a change to it needs a review."
        )
    if changed and (attachments := undeclared_files(suite.cases, changed, head.folder)):
        yield (
            f"A case's input names {some(attachments)}, which the two sides do not have alike. "
            "List it under the case's `files`, so that both get the head's copy."
        )
    if head.spec.seed_field and not all(isinstance(case.input, dict) for case in suite.cases):
        yield "Inputs that are not objects got no seed, since they have no place for system.seed_field."
    for pathspec in head.spec.paths:
        if not pathspec.startswith(":") and not files_in_paths(head.tree, [pathspec], head.folder):
            yield f"'{pathspec}' in system.paths matches no file. Paths are relative to the config's folder."


def _differing(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> list[str]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def _legible(texts: Iterable[str]) -> tuple[str, ...]:
    """Replace what is not UTF-8, as a file's name need not be and a report must."""
    return tuple(text.encode(errors="replace").decode() for text in texts)
