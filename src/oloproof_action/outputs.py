"""A result as the files that an entry point was asked for."""

from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Result
from oloproof_action.report import json as json_report
from oloproof_action.report import markdown as markdown_report


def write(
    result: Result,
    json: Path | None = None,
    markdown: Path | None = None,
    html: Path | None = None,
    evidence: Path | None = None,
    reveal_holdout: bool = False,
) -> None:
    wanted = dict(zip(bundle.REPORTS, (json, markdown, html), strict=True))
    reports = {
        name: _render(result, name, reveal_holdout) for name, file in wanted.items() if file or evidence
    }
    try:
        if evidence:
            bundle.write(result, evidence, reports)
        for name, file in wanted.items():
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(reports[name], encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"{error.filename} cannot be written: {error.strerror}.") from None


def _render(result: Result, name: str, reveal_holdout: bool) -> str:
    if name.endswith(".html"):
        from oloproof_action.report import html as html_report

        return html_report.render(result, reveal_holdout=reveal_holdout)
    render = json_report.render if name.endswith(".json") else markdown_report.render
    return render(result, reveal_holdout=reveal_holdout)
