"""Notices about how a change is set up, which a run words as it gathers and keeps with its evidence."""

from collections.abc import Iterator, Mapping, Sequence

from oloproof_action.base.text import count, legible, some
from oloproof_action.change.change import Change
from oloproof_action.change.tool_files import uncompared_edits
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.records import Case, Criterion, Side, Subject
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite.case_files import undeclared_files
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.suite import Suite
from oloproof_action.suite.system import SystemSpec

_MOST_NAMED = 10


def uncompared(change: Change) -> str:
    return (
        f"Both sides get the head's copy of {legible(some(uncompared_edits(change)))}, so that edit is not "
        "measured. If it is to a prompt or a model, list the file under system.results.own_copy."
    )


def caveats(subject: Subject, change: Change, systems: Mapping[Side, SystemSpec]) -> Iterator[str]:
    """Yield a notice for each thing that a reader would assume was compared, and that was not."""
    suite = change.head
    head = systems["head"]
    if "base" in systems and uncompared_edits(change):
        yield uncompared(change)
    if suite.config.system.replay and not head.replay:
        yield "The head ran without replay, since only your own client can try its new proxy or certificates."
    changed = (*subject.changed_files, *subject.other_changed_files)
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


def advice_to_replay(subject: Subject, suite: Suite) -> Iterator[str]:
    """Say what replay would save a system that has a provider's key, until its config takes a side."""
    spec = suite.config.system
    keys = {key for provider in PROVIDER_VARIABLES for key in provider.keys}
    is_compared = "base" in subject.fingerprints and not subject.system_unchanged
    has_a_key = keys.intersection([*spec.secret_names, *spec.env])
    if not (is_compared and has_a_key) or "replay" in spec.model_fields_set:
        return
    price = "every answer"
    if suite.cases:
        price = count(len(suite.cases) * suite.config.replicates, "answer")
    yield (
        f"Every edit of this system pays for {price} again. With `system.replay: true` it would "
        "pay only for the requests that it alters, and no other case could flip by chance. "
        "`replay: false` ends this note."
    )


def about_edited_evaluator(
    criterion: Criterion, before: dict[str, float], now: dict[str, float], cases: Sequence[Case]
) -> str:
    """Return which of the base's verdicts an edit to an evaluator moves, from the scores by case."""
    edit = f"The edit to `{criterion.name}`"
    compared = [case for case in cases if case.id in before and case.id in now]
    if not compared:
        return (
            f"{edit} may move verdicts, but the base's own are not at hand to compare with. "
            "A run on the base branch stores them."
        )
    higher = [case for case in compared if now[case.id] > before[case.id]]
    lower = [case for case in compared if now[case.id] < before[case.id]]
    verdicts = f"{count(len(compared), 'verdict')} on the base's answers"
    if not higher and not lower:
        return f"{edit} moves none of {verdicts}."
    up, down = ("From fail to pass", "From pass to fail") if criterion.pass_fail else ("Higher", "Lower")
    moved = len(higher) + len(lower)
    sentence = f"{edit} moves {moved:,} of {verdicts}."
    if higher:
        sentence += f" {up}: {_listed(higher)}."
    if lower:
        sentence += f" {down}: {_listed(lower)}."
    return sentence


def _listed(cases: Sequence[Case]) -> str:
    names = [f"`{case.id}`" for case in cases if not is_hidden(case)]
    parts = [some(names, _MOST_NAMED)] if names else []
    if len(names) < len(cases):
        parts.append(f"{len(cases) - len(names):,} in the holdout")
    return ", ".join(parts)
