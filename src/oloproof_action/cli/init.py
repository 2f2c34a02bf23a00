"""`init`: has `scaffold` write the files, and prints what it found and what is left to do."""

import sys
import textwrap
from collections.abc import Sequence

from rich.prompt import IntPrompt

from oloproof_action.base.text import inert
from oloproof_action.cli.bundled import example
from oloproof_action.cli.options import local_host
from oloproof_action.grow.adding import parse_columns
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.scores import Named
from oloproof_action.scaffold.setting_up import Options, set_up

__all__ = ["Named", "Options", "init", "parse_columns"]

_WIDTH = 120


def init(options: Options) -> None:
    template = example("workflows/basic.yml").read_text(encoding="utf-8")
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
    dialogue = Dialogue(_say, _prompt if is_interactive else None)
    steps = set_up(options, template, local_host(), dialogue)
    findings = {"Took": dialogue.took, "Left out": dialogue.left_out, "Could not tell": dialogue.doubts}
    for heading, sentences in findings.items():
        if sentences:
            print(f"\n{heading}:")
        for sentence in sentences:
            _say(sentence, "  - ")
    print("\nNext:")
    for number, step in enumerate(steps, 1):
        _say(step, f"  {number}. ")


def _prompt(question: str, options: Sequence[str]) -> int:
    _say(question)
    numbers = [str(number) for number in range(1, len(options) + 1)]
    for number, option in zip(numbers, options, strict=True):
        _say(option, f"  {number}. ")
    return IntPrompt.ask("Number", choices=numbers, show_choices=False) - 1


def _say(text: str, mark: str = "") -> None:
    indent = " " * len(mark)
    first, *quoted = text.splitlines()
    wrapped = textwrap.fill(
        mark + first, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    print(inert("\n".join([wrapped, *(indent + line for line in quoted)])), flush=True)  # it quotes the user
