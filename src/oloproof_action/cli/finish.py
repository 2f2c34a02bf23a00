"""How every deciding command ends: the report, the files asked for, and the exit code."""

import sys
from pathlib import Path
from typing import NoReturn

from typer import Exit

from oloproof_action.cli.options import wants_colour
from oloproof_action.records import Result, RunState


def finish(
    result: Result,
    json: Path | None,
    markdown: Path | None,
    html: Path | None,
    evidence: Path | None,
    reveal: bool,
) -> NoReturn:
    from oloproof_action import outputs
    from oloproof_action.report import terminal

    stream = sys.stderr if result.run_state is RunState.CONFIG_ERROR else sys.stdout
    try:
        outputs.write(result, json, markdown, html, evidence, reveal)
    finally:
        print(terminal.render(result, reveal, wants_colour(stream)), end="", file=stream)
    raise Exit(result.exit_code)
