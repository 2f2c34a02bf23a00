"""Writes a result to the files that an entry point was asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from oloproof_action.base.files import LACK_OF_SPACE
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Result
from oloproof_action.report.shown import ShownResult, as_shown

_FORMATS = ("json", "markdown", "html")  # modules of report/, each loaded only if its file is asked for


def write(
    result: Result,
    json: Path | None = None,
    markdown: Path | None = None,
    html: Path | None = None,
    evidence: Path | None = None,
    shown: ShownResult | None = None,
) -> list[str]:
    """Write each report that has a path. An evidence folder gets all three.

    `shown` is what the reports may show, which by default is the result without its holdout.
    Return a warning for each that a full disk left unwritten, which must not cost a run its decision.
    """
    shown = shown or as_shown(result)
    files = (json, markdown, html)
    reports = {}
    for name, file, form in zip(bundle.REPORTS, files, _FORMATS, strict=True):
        if file or evidence:
            reports[name] = import_module(f"oloproof_action.report.{form}").render(shown)
    unwritten: list[str] = []
    for name, file in zip(bundle.REPORTS, files, strict=True):
        if file:
            with _unless_disk_is_full(result, unwritten):
                save(file, reports[name])
    if evidence:
        with _unless_disk_is_full(result, unwritten), _writing(evidence):
            bundle.write(result, evidence, reports)
    return unwritten


def save(file: Path, text: str, encoding: str = "utf-8") -> None:
    save_bytes(file, text.encode(encoding, errors="replace"))


def save_bytes(file: Path, content: bytes) -> None:
    with _writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


class _DiskFull(ConfigError):
    """A file could not be written for lack of space."""


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename or path} cannot be written: {error.strerror}."
        if error.errno in LACK_OF_SPACE:
            raise _DiskFull(f"{cause} Free some space, or choose another path.") from None
        fix = "Close it if another program has it open, or choose another path."
        raise ConfigError(f"{cause} {fix}") from None


@contextmanager
def _unless_disk_is_full(result: Result, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except _DiskFull as error:
        if result.decision is None:  # as of a shard, whose bundle is all that it makes
            raise
        warnings.append(str(error))
