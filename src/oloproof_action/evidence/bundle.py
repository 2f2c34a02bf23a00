"""An evidence bundle: a folder with one JSONL file for each link, and a manifest that hashes them."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json, to_jsonable_python

from oloproof_action import records
from oloproof_action.errors import ConfigError
from oloproof_action.evidence.repeats import purpose_and_repeat, stored_number
from oloproof_action.records import Approval, Attempt, Evidence, Measurements, Purpose, Result, Subject
from oloproof_action.suite.change.policies import Policies
from oloproof_action.suite.limits import MAX_FILE_BYTES
from oloproof_action.values import Json, digest
from oloproof_action.version import REPORT_MARK, VERSION, is_report

FORMAT = 1
METHOD = "gaffke@1"
MANIFEST = "manifest.json"

# What a decision is made from, and what was made of it. Only the first kind is ever read back as input.
_INPUTS = {
    "cases": records.Case,
    "criteria": records.Criterion,
    "executions": records.Execution,
    "judgments": records.Judgment,
}
_CONCLUSIONS = {"metrics": records.Metric, "diagnosis": records.Factor, "decisions": records.Verdict}
REPORTS = ("result.json", "comment.md", "report.html")
BUNDLE_FILES = (MANIFEST, *(f"{link}.jsonl" for link in _INPUTS | _CONCLUSIONS), *REPORTS)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Mapping[str, Json]
    evidence: Evidence
    policies: Policies | None
    approval: Approval | None
    attempts: list[Attempt]


def write(result: Result, folder: Path, reports: Mapping[str, str] = {}) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not _is_ours(folder / MANIFEST):
        for file in (folder / name for name in BUNDLE_FILES):
            if file.exists() and not _is_ours(file):
                raise ConfigError(
                    f"a bundle would overwrite your {file.name}. Choose an empty folder.", str(folder)
                )
    evidence, measured = result.evidence, result.evidence.measurements
    contents = {
        f"{link}.jsonl": _lines(_INPUTS[link], map(_as_stored, getattr(measured, link))) for link in _INPUTS
    }
    contents |= {
        f"{link}.jsonl": _lines(_CONCLUSIONS[link], rows) for link, rows in conclusions(result).items()
    }
    contents |= {name: iter([text.encode()]) for name, text in reports.items()}
    for name in BUNDLE_FILES:  # which also removes any link that was put in a file's place
        (folder / name).unlink(missing_ok=True)
    run = to_jsonable_python(replace(evidence, measurements=Measurements(looks=measured.looks)))
    manifest = {
        "format": FORMAT,
        "generator": REPORT_MARK,
        "versions": {"oloproof-action": VERSION, "python": sys.version.split()[0]},
        "method": METHOD,
        "run_state": result.run_state,
        "decision": result.decision,
        "action": result.action,
        **run.pop("subject"),
        "run": run | {"measurements": {"looks": measured.looks}},
        "policies": result.policies,
        "approval": result.approval,
        "attempts": result.attempts,
        "receipt": result.receipt,
        "files": {name: _save(folder / name, parts) for name, parts in contents.items()},
    }
    manifest["seal"] = seal(from_json(to_json(manifest)))
    (folder / MANIFEST).write_bytes(to_json(manifest, indent=2) + b"\n")


def conclusions(result: Result) -> dict[str, Iterable[Any]]:
    factors = (*result.diagnosis.factors, *result.diagnosis.breakdown)
    return {"metrics": result.metrics.values(), "diagnosis": factors, "decisions": result.rules}


def seal(manifest: Mapping[str, Json]) -> str:
    return digest({key: value for key, value in manifest.items() if key != "seal"})


def read(folder: Path) -> Bundle:
    manifest = read_manifest(folder)
    try:
        evidence = _adapter(Evidence).validate_python({**manifest["run"], "subject": manifest})
        policies = Policies.from_json(manifest["policies"]) if manifest["policies"] else None
        approval = _adapter(Approval | None).validate_python(manifest["approval"])
        attempts = _adapter(list[Attempt]).validate_python(manifest["attempts"])
    except (KeyError, TypeError, ValidationError):
        raise ConfigError("this manifest is damaged. Evaluate again.", str(folder / MANIFEST)) from None
    links: dict[str, Any] = {link: read_link(folder, link) for link in _INPUTS}
    measured = replace(evidence.measurements, **links)
    return Bundle(folder, manifest, replace(evidence, measurements=measured), policies, approval, attempts)


def read_subject(folder: Path) -> Subject:
    try:
        subject: Subject = _adapter(Subject).validate_python(read_manifest(folder))
    except ValidationError:
        raise ConfigError("this manifest is damaged. Evaluate again.", str(folder / MANIFEST)) from None
    return subject


def read_manifest(folder: Path) -> dict[str, Json]:
    try:
        manifest = from_json(content_of(folder / MANIFEST), allow_inf_nan=False)
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("files"), dict):
        raise ConfigError("this is not the manifest of an evidence bundle.", str(folder / MANIFEST))
    if manifest.get("format") != FORMAT:
        message = f"this bundle has format {manifest.get('format')}, which needs a newer oloproof-action."
        raise ConfigError(message, str(folder))
    return manifest


def read_link(folder: Path, link: str) -> list[Any]:
    file, parse = folder / f"{link}.jsonl", _adapter((_INPUTS | _CONCLUSIONS)[link]).validator.validate_json
    rows: list[Any] = []
    try:
        for line in content_of(file).splitlines():
            rows.append(_as_read(parse(line)))
    except ValidationError:
        raise ConfigError("this line is damaged. Evaluate again.", str(file), len(rows) + 1) from None
    return rows


def content_of(file: Path) -> bytes:
    if file.is_symlink() or not file.is_file():
        raise ConfigError(
            "this file of the bundle is absent. Name a folder that --evidence wrote.", str(file)
        )
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ConfigError(f"this file is over the limit of {MAX_FILE_BYTES:,} bytes. Use shards.", str(file))
    return file.read_bytes()


def load_schemas() -> None:
    """Ahead of the first write, which would otherwise wait for them."""
    for kind in _INPUTS.values():
        _adapter(kind)


def _as_stored(row: Any) -> Any:
    if getattr(row, "purpose", Purpose.LOOK) is Purpose.LOOK:
        return row
    return replace(row, repeat=stored_number(row.purpose, row.repeat), purpose=Purpose.LOOK)


def _as_read(row: Any) -> Any:
    if getattr(row, "repeat", 0) >= 0:
        return row
    purpose, repeat = purpose_and_repeat(row.repeat)
    return replace(row, repeat=repeat, purpose=purpose)


def _is_ours(file: Path) -> bool:
    return file.is_file() and is_report(file.read_bytes())


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _lines(kind: type, rows: Iterable[object]) -> Iterator[bytes]:
    """The many rows of an input leave out their defaults, which takes a schema. The few others need none."""
    serialise: Callable[[object], bytes] = to_json
    if kind in _INPUTS.values():
        serialise = partial(_adapter(kind).serializer.to_json, exclude_defaults=True)
    remaining = iter(rows)
    while chunk := list(map(serialise, islice(remaining, 1000))):
        yield b"\n".join(chunk) + b"\n"


def _save(file: Path, parts: Iterable[bytes]) -> str:
    content_hash = hashlib.sha256()
    with file.open("wb") as stream:
        for part in parts:
            content_hash.update(part)
            stream.write(part)
    return content_hash.hexdigest()
