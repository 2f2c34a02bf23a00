"""`init`: has `scaffold` write the files, and prints what it found and what is left to do."""

import sys
from collections.abc import Sequence

from rich.prompt import IntPrompt

from oloproof_action.cli.bundled import example
from oloproof_action.cli.printing import local_host, say, say_under
from oloproof_action.grow.adding import parse_columns
from oloproof_action.scaffold.dialogue import Dialogue, Options
from oloproof_action.scaffold.setting_up import set_up

__all__ = ["Options", "init", "parse_columns"]


def init(options: Options) -> None:
    template = example("workflows/basic.yml").read_text(encoding="utf-8")
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
    dialogue = Dialogue(options, say, _prompt if is_interactive else None)
    steps = set_up(template, local_host(), dialogue)
    say_under({"Took:": dialogue.took, "Left out:": dialogue.left_out, "Could not tell:": dialogue.doubts})
    print("\nNext:")
    for number, step in enumerate(steps, 1):
        say(step, f"  {number}. ")


def _prompt(question: str, options: Sequence[str]) -> int:
    say(question)
    numbers = [str(number) for number in range(1, len(options) + 1)]
    for number, option in zip(numbers, options, strict=True):
        say(option, f"  {number}. ")
    return IntPrompt.ask("Number", choices=numbers, show_choices=False) - 1
