"""What `init` tells the user, and what it asks where an input could mean two things."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from oloproof_action.errors import ConfigError

Answer = TypeVar("Answer")
Prompt = Callable[[str, Sequence[str]], int]  # shows a question and its options, and returns one's position

_MOST_OPTIONS = 20


@dataclass
class Dialogue:
    say: Callable[[str], None]
    prompt: Prompt | None = None  # None where nobody is at a terminal
    took: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    _unanswered: list[str] = field(default_factory=list)

    def choose(self, question: str, options: Mapping[str, Answer]) -> Answer:
        """Return the only option, or the one that the user picks. Each is keyed by the flag that chooses it.

        With nobody to ask, return the first for now, so that `check_answered` can put all questions at once.
        """
        answers = list(options.values())
        if len(answers) == 1:
            return answers[0]
        if self.prompt:
            return answers[self.prompt(question, list(options))]
        self._unanswered.append(with_options(question, list(options)))
        return answers[0]

    def check_answered(self) -> None:
        if self._unanswered:
            opening = "nothing was written. Run init again, and add one option from each list."
            raise ConfigError("\n".join([opening, *self._unanswered]))


def with_options(text: str, options: Sequence[str]) -> str:
    lines = [f"  {option}" for option in options[:_MOST_OPTIONS]]
    if len(options) > _MOST_OPTIONS:
        lines.append(f"  and {len(options) - _MOST_OPTIONS:,} more")
    return "\n".join([text, *lines])
