"""What the user tells `init`, what `init` tells the user, and what it asks where an input is ambiguous."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.columns import Columns

Answer = TypeVar("Answer")
Prompt = Callable[[str, Sequence[str]], int]  # shows a question and its choices, and returns one's position

_MOST_CHOICES = 20


class Options(Struct, frozen=True):
    """The options of `init`, under their names there."""

    config: Path
    command: str | None = None
    tests: Sequence[Path] = ()
    results: str | None = None
    id: Sequence[str] = ()
    score: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    no_score: Sequence[str] = ()
    timeout: float | None = None
    system: str | None = None
    cases: Path | None = None
    columns: Columns = {}
    setup: str | None = None
    action: str | None = None


class Dialogue:
    def __init__(self, options: Options, say: Callable[[str], None], prompt: Prompt | None = None) -> None:
        """Take no `prompt` where nobody is at a terminal."""
        self.options = options
        self.say = say
        self.prompt = prompt
        self.took: list[str] = []
        self.left_out: list[str] = []
        self.doubts: list[str] = []
        self._unanswered: list[str] = []

    def choose(self, question: str, choices: Mapping[str, Answer]) -> Answer:
        """Return the only choice, or the one that the user picks. Each is keyed by the option that makes it.

        With nobody to ask, return the first for now, so that `check_answered` can put all questions at once.
        """
        answers = list(choices.values())
        if len(answers) == 1:
            return answers[0]
        if self.prompt:
            return answers[self.prompt(question, list(choices))]
        self._unanswered.append(with_choices(question, list(choices)))
        return answers[0]

    def start_again(self, command: str) -> None:
        """Forget what was found, and go on as if the user had given this command."""
        self.options = replace(self.options, command=command)
        self.took, self.left_out, self.doubts = [], [], []

    def check_answered(self) -> None:
        if self._unanswered:
            opening = "nothing was written. Run init again, and add one option from each list."
            raise ConfigError("\n".join([opening, *self._unanswered]))


def option(flag: str, *values: str) -> str:
    """Return a flag with each of these values, as the user would type it."""
    return " ".join(f"{flag} {shlex.quote(value)}" for value in values)


def with_choices(text: str, choices: Sequence[str]) -> str:
    lines = [text, *choices[:_MOST_CHOICES]]
    if len(choices) > _MOST_CHOICES:
        lines.append(f"and {len(choices) - _MOST_CHOICES:,} more")
    return "\n  ".join(lines)
