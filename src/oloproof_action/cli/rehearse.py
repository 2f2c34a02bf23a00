"""`rehearse`: what a team must know before it requires the check."""

from pathlib import Path
from typing import NoReturn

from typer import Exit

from oloproof_action.cli.printing import host_with_progress, say_under
from oloproof_action.rehearsal import rehearsing
from oloproof_action.rehearsal.wording import answers


def rehearse(config: Path, store: Path | None) -> NoReturn:
    with host_with_progress() as host:
        rehearsal = rehearsing.rehearse(config, store, host)
    say_under(answers(rehearsal))
    raise Exit(rehearsal.exit_code)
