"""`init`: has `scaffold` write the files, and prints what it found and what is left to do."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from oloproof_action.base.text import inert
from oloproof_action.cli.bundled import example
from oloproof_action.cli.options import DEFAULT_CONFIG, local_host
from oloproof_action.scaffold.setting_up import Options, set_up

_WIDTH = 120


def init(
    system: str | None = None,
    config: Path = DEFAULT_CONFIG,
    tests: Sequence[Path] = (),
    action: str | None = None,
) -> None:
    template = example("workflows/basic.yml").read_text(encoding="utf-8")
    advice = set_up(Options(config, system, tests, action), template, local_host(), _say)
    for heading, sentences in advice.findings.items():
        if sentences:
            print(f"\n{heading}:")
        for sentence in sentences:
            _say(sentence, "  - ")
    if advice.what_it_decides:
        print()
        _say(f"{advice.what_it_decides} The `plan` command tells more.")
    print("\nNext:")
    for number, step in enumerate(advice.steps, 1):
        _say(step, f"  {number}. ")


def _say(text: str, mark: str = "") -> None:
    indent = " " * len(mark)
    wrapped = textwrap.fill(
        mark + text, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    print(inert(wrapped))  # it names the user's files
