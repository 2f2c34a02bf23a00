"""Writes a result to the files that an entry point was asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Result
from oloproof_action.report import html as html_report
from oloproof_action.report import json as json_report
from oloproof_action.report import markdown as markdown_report
from oloproof_action.report.holdout import conceal

_RENDERERS: tuple[Callable[..., str], ...] = (json_report.render, markdown_report.render, html_report.render)


def write(
    result: Result,
    json: Path | None = None,
    markdown: Path | None = None,
    html: Path | None = None,
    evidence: Path | None = None,
    reveal_holdout: bool = False,
) -> None:
    """Writes each report that has a path. An evidence folder gets all three."""
    shown = conceal(result, reveal_holdout)
    files = (json, markdown, html)
    reports = {}
    for name, file, render in zip(bundle.REPORTS, files, _RENDERERS, strict=True):
        if file or evidence:
            reports[name] = render(shown, reveal_holdout=reveal_holdout)
    if evidence:
        with _writing():
            bundle.write(result, evidence, reports)
    for name, file in zip(bundle.REPORTS, files, strict=True):
        if file:
            save(file, reports[name])


def save(file: Path, text: str, encoding: str = "utf-8") -> None:
    save_bytes(file, text.encode(encoding, errors="replace"))


def save_bytes(file: Path, content: bytes) -> None:
    with _writing():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Close it if another program has it open, or choose another path."
        raise ConfigError(f"{error.filename} cannot be written: {error.strerror}. {fix}") from None
