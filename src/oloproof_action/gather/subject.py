"""What is about to be evaluated, worked out before the first call."""

from collections.abc import Mapping

from oloproof_action.base.git import Entry
from oloproof_action.base.text import legible
from oloproof_action.base.values import digest
from oloproof_action.change.change import Change
from oloproof_action.change.expectations import before_edits, newly_critical
from oloproof_action.change.weakenings import added_cases, weakenings
from oloproof_action.errors import Cause
from oloproof_action.explain.caveats import uncompared
from oloproof_action.records import CATEGORY, Problem, RunState, Side, Subject, SuiteChanges
from oloproof_action.systems.systems import System, base_layout


def suite_changes(change: Change, workflow: str | None) -> SuiteChanges:
    """Return what the head changed in its own test, as far as git shows it."""
    return SuiteChanges(
        weakenings=tuple(map(legible, weakenings(change, workflow))),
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
    commits: dict[Side, str] = {}
    if base and base.tree.commit:
        commits["base"] = base.tree.commit
    if head_tree.commit:
        commits["head"] = head_tree.commit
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
        commits=commits,
        uncommitted=head_tree.uncommitted,
        fingerprints=fingerprints,
        suite_hash=head.hash,
        policy_hash=digest(change.policies.as_json()),
        slices=tuple(head.config.slices or [CATEGORY]),
        artifacts=head.config.system.artifacts,
        usage_metrics=head.usage_metrics,
        changed_files=tuple(map(legible, inside)),
        other_changed_files=tuple(map(legible, outside)),
        nothing_changed=same_suite and fingerprints.get("base") == fingerprints["head"],
    )


def _is_same_suite(change: Change, workflow: str | None) -> bool:
    base, head = change.base, change.head
    if base is None or base.layout is None:
        return False
    critical_on_base = sum(case.critical for case in base.cases or ())
    critical_on_head = sum(case.critical for case in head.cases)
    return (
        base.layout.config == head.config
        and change.policies.are_written_alike
        and base.layout.grading_files == head.grading_files
        and base.layout.unlisted_data == head.unlisted_data
        and critical_on_base == critical_on_head
        and (workflow is None or base.tree.read(workflow) == head.tree.read(workflow))
    )


def unusable_base(change: Change, systems: Mapping[Side, System]) -> Problem | None:
    """Return why the base cannot be run at all, if its config shows that."""
    if change.base is None or "base" in systems or change.config_removed:
        return None
    if base_layout(change):
        return Problem(
            RunState.CONFIG_ERROR, Cause.BASE_NOT_RUN, f"The base was not run. {uncompared(change)}"
        )
    why = change.base.unreadable.get("config", "its kind of system cannot be compared with the head's")
    return Problem(RunState.CONFIG_ERROR, Cause.NO_BASELINE, f"The base's config cannot be used: {why}")


def _differing(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> list[str]:
    paths = before.keys() | after.keys()
    return sorted(path for path in paths if before.get(path) != after.get(path))
