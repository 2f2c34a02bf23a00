"""An evidence bundle: a folder with one JSONL file for each link, and a manifest that hashes them."""

import hashlib
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from pydantic_core import from_json

from oloproof_action.base.files import read_file
from oloproof_action.base.values import Json, digest, to_json, to_plain
from oloproof_action.change.policies import Policies
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import spelling
from oloproof_action.records import Approval, Case, Criterion, Evidence, Execution, Judgment, Result
from oloproof_action.version import REPORT_MARK, VERSION, is_report

FORMAT = 2
METHOD = "gaffke@1"
# Raise this whenever a release decides otherwise on the same evidence.
RULES_REVISION = 3
MANIFEST = "manifest.json"
REPORTS = ("result.json", "comment.md", "report.html")

# What a decision is made from, by its field of Measurements. Only these files are read back as input.
_MEASURED = {"cases": Case, "criteria": Criterion, "executions": Execution, "judgments": Judgment}
_LINKS = (*_MEASURED, "metrics", "diagnosis", "decisions")
BUNDLE_FILES = (MANIFEST, *(f"{link}.jsonl" for link in _LINKS), *REPORTS)


class Bundle(Struct, frozen=True):
    folder: Path
    manifest: Mapping[str, Json]
    evidence: Evidence
    policies: Policies | None
    approval: Approval | None


def write(result: Result, folder: Path, reports: Mapping[str, str] = {}) -> None:
    """Write a result's bundle, in place of any earlier one in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    _check_overwrites_nothing(folder)
    _remove(folder)  # and so any link that was put in a file's place
    try:
        _write_files(result, folder, reports)
    except OSError:
        _remove(folder)  # without its manifest, the next run would take a part for the user's own file
        raise


def _remove(folder: Path) -> None:
    for name in BUNDLE_FILES:
        (folder / name).unlink(missing_ok=True)


def _write_files(result: Result, folder: Path, reports: Mapping[str, str]) -> None:
    contents: dict[str, Iterable[bytes]] = {}
    rows_by_link = {link: getattr(result.evidence.measurements, link) for link in _MEASURED}
    for link, rows in (rows_by_link | conclusions(result)).items():
        contents[f"{link}.jsonl"] = (to_json(row) + b"\n" for row in rows)
    for name, text in reports.items():
        contents[name] = [text.encode()]
    manifest = {
        "format": FORMAT,
        "generator": REPORT_MARK,
        "versions": {"oloproof-action": VERSION, "python": sys.version.split()[0]},
        "method": METHOD,
        "rules_revision": RULES_REVISION,
        "run_state": result.run_state,
        "decision": result.decision,
        "action": result.action,
        **spelling.stored_run(result),
        "policies": result.policies,
        "approval": result.approval,
        "attempts": result.attempts,
        "receipt": result.receipt,
        "files": {name: _save(folder / name, parts) for name, parts in contents.items()},
    }
    manifest["seal"] = seal(to_plain(manifest))
    (folder / MANIFEST).write_bytes(msgspec.json.format(to_json(manifest)) + b"\n")


def conclusions(result: Result) -> dict[str, list[Json]]:
    """Return the rows of the three files that say what was made of the evidence."""
    factors = [*result.diagnosis.factors, *result.diagnosis.breakdown]
    return {
        "metrics": to_plain(list(result.metrics.values())),
        "diagnosis": to_plain(factors),
        "decisions": [spelling.stored_verdict(rule) for rule in result.rules],
    }


def seal(manifest: Mapping[str, Json]) -> str:
    sealed = {key: value for key, value in manifest.items() if key != "seal"}
    return digest(sealed)


def read(folder: Path) -> Bundle:
    bundle = read_without_rows(folder)
    rows: dict[str, Json] = {link: read_rows(folder, link) for link in _MEASURED}
    measured = replace(bundle.evidence.measurements, **rows)
    if bundle.manifest["format"] == 1:
        measured = spelling.rows_of_format_1(measured)
    return replace(bundle, evidence=replace(bundle.evidence, measurements=measured))


def read_without_rows(folder: Path) -> Bundle:
    """Read only what the manifest holds."""
    manifest = read_manifest(folder)
    try:
        evidence = spelling.read_run(manifest)
        policies = Policies.from_json(manifest["policies"]) if manifest["policies"] else None
        approval = msgspec.convert(manifest["approval"], Approval | None)
    except (KeyError, TypeError, ValueError):
        raise ConfigError("this manifest is damaged. Evaluate again.", str(folder / MANIFEST)) from None
    return Bundle(folder, manifest, evidence, policies, approval)


def read_manifest(folder: Path) -> dict[str, Json]:
    try:
        manifest = from_json(content_of(folder / MANIFEST), allow_inf_nan=False)
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("files"), dict):
        raise ConfigError("this is not the manifest of an evidence bundle.", str(folder / MANIFEST))
    if manifest.get("format") not in (1, FORMAT):
        message = f"this bundle has format {manifest.get('format')}, which needs a newer oloproof-action."
        raise ConfigError(message, str(folder))
    return manifest


def content_of(file: Path) -> bytes:
    if file.is_symlink() or not file.is_file():
        raise ConfigError(
            "this file of the bundle is absent. Name a folder that --evidence wrote.", str(file)
        )
    return read_file(file)


def read_rows(folder: Path, link: str) -> list[Json]:
    """Return the rows of one link's file: records if they were measured, and otherwise plain objects."""
    parse = msgspec.json.Decoder(_MEASURED.get(link, dict), strict=False).decode
    file = folder / f"{link}.jsonl"
    rows = []
    for number, line in enumerate(content_of(file).splitlines(), 1):
        try:
            rows.append(parse(line))
        except ValueError:
            raise ConfigError("this line is damaged. Evaluate again.", str(file), number) from None
    return rows


def _save(file: Path, parts: Iterable[bytes]) -> str:
    """Write a file, and return its SHA-256."""
    with file.open("w+b") as stream:
        stream.writelines(parts)
        stream.seek(0)
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _check_overwrites_nothing(folder: Path) -> None:
    if _is_ours(folder / MANIFEST):
        return
    for name in BUNDLE_FILES:
        if (folder / name).exists() and not _is_ours(folder / name):
            raise ConfigError(f"a bundle would overwrite your {name}. Choose an empty folder.", str(folder))


def _is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return is_report(stream.read(4096))
