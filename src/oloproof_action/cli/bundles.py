"""`verify` and `show`: the commands that work from stored evidence, and make no call."""

import sys
from pathlib import Path

from typer import Exit

from oloproof_action import bundles
from oloproof_action.base.text import inert
from oloproof_action.cli.printing import wants_colour, warn
from oloproof_action.report import trace


def verify(folder: Path) -> None:
    verification = bundles.verify(folder)
    result = verification.result
    if verification.faults or result is None:
        warn("\n- ".join(["This bundle does not hold:", *verification.faults]))
        raise Exit(2)
    outcome = f"{result.outcome} ({result.action})"
    if not verification.differences:
        print(f"Verified: no file was changed, and the evidence gives {outcome}.")
        return
    print("No file was changed, but an earlier release wrote this bundle, and its rules were not today's.")
    heading = f"By today's rules the evidence gives {outcome}, and the bundle differs here:"
    print(inert("\n- ".join([heading, *verification.differences])))


def show(case_id: str, config: Path, store: Path | None, reveal_holdout: bool) -> None:
    result = bundles.last_result(config, store)
    print(trace.render(result, case_id, reveal_holdout, wants_colour(sys.stdout)), end="")
