"""Is a bundle as it was written, and does its decision follow from its judgments?

Hashes catch an edit, and recomputing catches one whose author renewed the hashes. Neither is a signature.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Action, Decision, Reason, Result

Row = Mapping[str, Json]

# Words and plans may improve from one release to the next. These may not.
_OF_A_METRIC = ("name", "head", "base", "difference", "regressed", "fixed")
_FIGURES_OF_A_RULE = ("id", "interval", "count")
_OF_A_RULE = (*_FIGURES_OF_A_RULE, "decision", "reason", "action")


@dataclass(frozen=True)
class _Correction:
    """A reason that rules give from some revision on, where the revisions before decided otherwise."""

    revision: int
    reason: Reason
    in_place_of: Reason | None = None  # None: of any other


_CORRECTIONS = (
    _Correction(2, Reason.NOTHING_PASSES),
    _Correction(2, Reason.CRITICAL_CASE_NEW),
    _Correction(2, Reason.SLICE_COLLAPSED),
    _Correction(2, Reason.CRITICAL_CASE_REGRESSED, in_place_of=Reason.CRITICAL_CASE_UNSTABLE),
    _Correction(2, Reason.CRITICAL_CASE_REGRESSED, in_place_of=Reason.CRITICAL_CASE_MISSING),
)


@dataclass(frozen=True)
class Verification:
    result: Result | None  # as this release decides; None if that cannot be done
    faults: Sequence[str]  # none, if the bundle is sound
    corrections: Sequence[str] = ()  # where this release decides otherwise than the one that wrote it


def changed_files(folder: Path) -> Iterator[str]:
    """Yield a fault for each file that is not as the manifest says."""
    manifest = bundle.read_manifest(folder)
    if manifest.get("seal") != bundle.seal(manifest):
        yield f"{bundle.MANIFEST} was changed."
    for name in bundle.BUNDLE_FILES[1:]:
        file, recorded = folder / name, manifest["files"].get(name)
        if not file.is_file():
            if recorded:
                yield f"{name} was removed."
        elif not recorded:
            yield f"{name} was added."
        elif hashlib.sha256(bundle.content_of(file)).hexdigest() != recorded:
            yield f"{name} was changed."


def read_unchanged(folder: Path) -> bundle.Bundle:
    if fault := next(changed_files(folder), None):
        raise ConfigError(f"{fault} Evaluate again.", str(folder))
    return bundle.read(folder)


def compare(stored: bundle.Bundle, recomputed: Result) -> Verification:
    """Hold what a bundle claims against what its judgments give today."""
    then = bundle.read_conclusions(stored.folder, "decisions")
    today = bundle.conclusions(recomputed)
    expected, corrections = _as_its_release_decided(then, today["decisions"], stored.manifest)
    outcome = {
        "run_state": recomputed.run_state,
        "decision": recomputed.decision,
        "action": recomputed.action,
    }
    if corrections:
        outcome |= _outcome_of(expected)

    faults = []
    for key, value in outcome.items():
        if stored.manifest.get(key) != value:
            faults.append(
                f"{bundle.MANIFEST} has the {key} {stored.manifest.get(key)}, but the judgments give {value}."
            )
    if not _agree(bundle.read_conclusions(stored.folder, "metrics"), today["metrics"], _OF_A_METRIC):
        faults.append("metrics.jsonl does not follow from the judgments.")
    if not _agree(then, expected, _OF_A_RULE):
        faults.append("decisions.jsonl does not follow from the judgments.")
    return Verification(recomputed, faults, corrections)


def _as_its_release_decided(
    then: Sequence[Row], today: Sequence[Row], manifest: Row
) -> tuple[list[Row], list[str]]:
    """Return today's rules with each later correction taken back, and a line for each of those."""
    revision = manifest.get("rules_revision", 1)
    claimed = {rule["id"]: rule for rule in then}
    rules, corrections = [], []
    for rule in today:
        old = claimed.get(rule["id"])
        if not _was_corrected(old, rule, revision):
            rules.append(rule)
        elif old is None:
            corrections.append(
                f"{rule['id']} did not exist, and is now {rule['decision']} ({rule['reason']})."
            )
        else:
            rules.append({**old, **{field: rule[field] for field in _FIGURES_OF_A_RULE}})
            corrections.append(
                f"{rule['id']} was {old['decision']}, and is now {rule['decision']} ({rule['reason']})."
            )
    return rules, corrections


def _was_corrected(old: Row | None, rule: Row, revision: int) -> bool:
    """Whether a rule differs from what a bundle of this revision says, in a way that a later one intends."""
    old_reason = old["reason"] if old else None
    if old_reason == rule["reason"]:
        return False
    later = [each for each in _CORRECTIONS if each.revision > revision and each.reason == rule["reason"]]
    return any(correction.in_place_of in (None, old_reason) for correction in later)


def _outcome_of(rules: Sequence[Row]) -> dict[str, Json]:
    return {
        "decision": max(
            (Decision(rule["decision"]) for rule in rules), key=list(Decision).index, default=None
        ),
        "action": max((Action(rule["action"]) for rule in rules), key=list(Action).index, default=None),
    }


def _agree(rows: Sequence[Row], others: Sequence[Row], fields: Sequence[str]) -> bool:
    def chosen(some: Sequence[Row]) -> Json:
        return [[row.get(field) for field in fields] for row in some]

    return _alike(chosen(rows), chosen(others))


def _alike(one: Json, other: Json) -> bool:
    """Whether two values are equal but for the last digits, in which machines' arithmetic may differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_alike(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-7)
    return bool(one == other)
