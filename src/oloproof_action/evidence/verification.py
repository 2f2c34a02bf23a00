"""Is a bundle as it was written, and does its decision follow from its judgments?

Hashes catch an edit, and recomputing catches one whose author renewed the hashes. Neither is a signature.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Result

Row = Mapping[str, Json]

# Words and plans may improve from one release to the next. These may not.
_OF_A_METRIC = ("name", "head", "base", "difference", "regressed", "fixed")
_MEANS = ("name", "head.estimate", "base.estimate")
_OF_A_RULE = ("id", "interval", "count", "decision", "reason", "action")


class Verification(Struct, frozen=True):
    result: Result | None  # as this release decides; None if that cannot be done
    faults: Sequence[str]  # none, if the bundle is sound
    differences: Sequence[str] = ()  # where today's rules decide otherwise than an earlier release's did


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
    """Hold what a bundle claims against what its judgments give today.

    Only today's rules can be applied. So where a bundle names earlier ones, a difference is no fault, unless
    it is in a mean of the same repeats, which no rule alters.
    """
    differences = list(_differences(stored, recomputed))
    has_earlier_rules = stored.manifest.get("rules_revision", 1) in range(1, bundle.RULES_REVISION)
    if has_earlier_rules and not _has_other_means(stored, recomputed):
        return Verification(recomputed, [], differences)
    return Verification(recomputed, differences)


def _has_other_means(stored: bundle.Bundle, recomputed: Result) -> bool:
    if stored.evidence.measurements.repeats != recomputed.evidence.measurements.repeats:
        return False
    claimed = bundle.read_rows(stored.folder, "metrics")
    return not _agree(claimed, bundle.conclusions(recomputed)["metrics"], _MEANS)


def _differences(stored: bundle.Bundle, recomputed: Result) -> Iterator[str]:
    for key in ("run_state", "decision", "action"):
        claimed = stored.manifest.get(key)
        value = getattr(recomputed, key)
        if claimed != value:
            yield f"{bundle.MANIFEST} has the {key} {claimed}, but the judgments give {value}."
    today = bundle.conclusions(recomputed)
    if not _agree(bundle.read_rows(stored.folder, "metrics"), today["metrics"], _OF_A_METRIC):
        yield "metrics.jsonl does not follow from the judgments."
    rules = bundle.read_rows(stored.folder, "decisions")
    if _agree(rules, today["decisions"], _OF_A_RULE):
        return
    yield "decisions.jsonl does not follow from the judgments."
    for rule in today["decisions"]:
        rule_id = rule["id"]
        decision = rule["decision"]
        stored_decisions = (old.get("decision") for old in rules if old.get("id") == rule_id)
        was = next(stored_decisions, "absent")
        if was != decision:
            yield f"{rule_id} was {was}, and is now {decision} ({rule['reason']})."


def _agree(rows: Sequence[Row], others: Sequence[Row], fields: Sequence[str]) -> bool:
    if len(rows) != len(others):
        return False
    for row, other in zip(rows, others, strict=True):
        for field in fields:
            if not _alike(dig(row, field), dig(other, field)):
                return False
    return True


def _alike(one: Json, other: Json) -> bool:
    """Return whether two values are equal but for the last digits, in which machines may differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        if one.keys() != other.keys():
            return False
        return all(_alike(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-7)
    if one == other:
        return True
    return one in (None, ABSENT) and other in (None, ABSENT)
