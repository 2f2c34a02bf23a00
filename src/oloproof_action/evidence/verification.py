"""Is a bundle as it was written, and does its decision follow from its judgments?

Hashes catch an edit, and recomputing catches one whose author renewed the hashes. Neither is a signature.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Result
from oloproof_action.values import Json

# Words and plans may improve from one release to the next. These may not.
_COMPARED = {
    "metrics": ("name", "head", "base", "difference", "regressed", "fixed"),
    "decisions": ("id", "decision", "reason", "action", "interval", "count"),
}


def changed_files(folder: Path) -> Iterator[str]:
    manifest = bundle.read_manifest(folder)
    if manifest.get("seal") != bundle.seal(manifest):
        yield f"{bundle.MANIFEST} was changed."
    for name in bundle.BUNDLE_FILES[1:]:
        file, recorded = folder / name, manifest["files"].get(name)
        if not file.is_file():
            if recorded:
                yield f"{name} was removed."
        elif hashlib.sha256(bundle.content_of(file)).hexdigest() != recorded:
            yield f"{name} was {'changed' if recorded else 'added'}."


def read_unchanged(folder: Path) -> bundle.Bundle:
    if fault := next(changed_files(folder), None):
        raise ConfigError(f"{fault} Evaluate again.", str(folder))
    return bundle.read(folder)


def disagreements(stored: bundle.Bundle, recomputed: Result) -> Iterator[str]:
    for key in ("run_state", "decision", "action"):
        if (claimed := stored.manifest.get(key)) != (found := getattr(recomputed, key)):
            yield f"{bundle.MANIFEST} has the {key} {claimed}, but the judgments give {found}."
    for link, fields in _COMPARED.items():
        then, now = (
            [{field: asdict(row)[field] for field in fields} for row in rows]
            for rows in (bundle.read_link(stored.folder, link), bundle.conclusions(recomputed)[link])
        )
        if not _alike(then, now):
            yield f"{link}.jsonl does not follow from the judgments."


def _alike(one: Json, other: Json) -> bool:
    """Equal, but for the last digits, in which two machines' arithmetic may differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_alike(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-7)
    return bool(one == other)
