"""`init`: has `scaffold` write the files, and prints what is left to do."""

import textwrap
from pathlib import Path

from oloproof_action.cli.bundled import example
from oloproof_action.cli.options import DEFAULT_CONFIG, local_host
from oloproof_action.scaffold.gate import set_up


def init(system: str | None = None, config: Path = DEFAULT_CONFIG) -> None:
    template = example("workflows/basic.yml").read_text(encoding="utf-8")
    advice = set_up(config, system, template, local_host(), print)
    if advice.decidable:
        print("\n" + textwrap.fill(f"{advice.decidable} The `plan` command tells more.", 100))
    print("\nNext:")
    for number, step in enumerate(advice.steps, 1):
        print(textwrap.fill(f"  {number}. {step}", 120, subsequent_indent="     ", break_on_hyphens=False))
