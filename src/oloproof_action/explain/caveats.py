"""Notices about how a change is set up, which a run words as it gathers and keeps with its evidence."""

from collections.abc import Iterator, Mapping

from oloproof_action.base.text import legible, some
from oloproof_action.change.change import Change
from oloproof_action.change.tool_files import uncompared_edits
from oloproof_action.records import Side, Subject
from oloproof_action.suite.case_files import undeclared_files
from oloproof_action.suite.manifests import is_manifest
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.system import SystemSpec


def uncompared(change: Change) -> str:
    return (
        f"Both sides get the head's copy of {legible(some(uncompared_edits(change)))}, so that edit is not "
        "measured. If it is to a prompt or a model, list the file under system.results.own_copy."
    )


def caveats(subject: Subject, change: Change, systems: Mapping[Side, SystemSpec]) -> Iterator[str]:
    """Yield a notice for each thing that a reader would assume was compared, and that was not."""
    suite, head = change.head, systems["head"]
    if "base" in systems and uncompared_edits(change):
        yield uncompared(change)
    if suite.config.system.replay and not head.replay:
        yield "The head ran without replay, since only your own client can try its new proxy or certificates."
    before, after = systems.get("base", head).results, head.results
    if before and after and before.command != after.command:
        yield (
            "system.results.command changed, and each side ran its own. "
            "Check that the change is to the system, and not to which tests run or how they grade."
        )
    changed = (*subject.changed_files, *subject.other_changed_files)
    manifests = [path for path in changed if is_manifest(path)]
    if manifests and not head.setup:
        yield (
            f"{manifests[0]} changed, but both sides ran the same packages. "
            "To compare dependencies too, install them in system.setup."
        )
    if helpers := [path for path in changed if path in suite.unlisted_helpers]:
        yield (
            f"A python evaluator imports {some(helpers)}, which changed, and the head's copy graded both "
            "sides. If it decides what passes, add it to suite_paths, so that a change to it needs a review."
        )
    if changed and (attachments := undeclared_files(suite.cases, changed, suite.folder)):
        yield (
            f"A case's input names {some(attachments)}, which the two sides do not have alike. "
            "List it under the case's `files`, so that both get the head's copy."
        )
    if head.seed_field and not all(isinstance(case.input, dict) for case in suite.cases):
        yield "Inputs that are not objects got no seed, since they have no place for system.seed_field."
    tree = change.without_config or suite.tree
    for pathspec in head.paths:
        if not pathspec.startswith(":") and not files_in_paths(tree, [pathspec], suite.folder):
            yield f"'{pathspec}' in system.paths matches no file. Paths are relative to the config's folder."
