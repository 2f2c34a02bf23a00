"""How every deciding command ends: the files asked for, the report, and the exit code."""

import sys
from typing import NoReturn

from typer import Exit

from oloproof_action import outputs
from oloproof_action.cli.options import Reports, wants_colour, warn
from oloproof_action.records import Result, RunState
from oloproof_action.report import terminal


def finish(result: Result, reports: Reports) -> NoReturn:
    stream = sys.stderr if result.run_state is RunState.CONFIG_ERROR else sys.stdout
    reveal = reports.reveal_holdout
    try:
        files = (reports.json, reports.markdown, reports.html, reports.evidence)
        unwritten = outputs.write(result, *files, reveal)
    finally:
        print(terminal.render(result, reveal, wants_colour(stream)), end="", file=stream)
    for warning in unwritten:
        warn(f"Warning: {warning}")
    raise Exit(result.exit_code)
