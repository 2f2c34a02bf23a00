"""Sentences for a terminal. They may quote the user's files, so none can act as a command."""

import textwrap
from collections.abc import Mapping, Sequence

from oloproof_action.base.text import inert

_WIDTH = 120


def say_under(sentences: Mapping[str, Sequence[str]]) -> None:
    """Print each heading that has sentences, and then those."""
    for heading, listed in sentences.items():
        if listed:
            print(f"\n{heading}")
        for sentence in listed:
            say(sentence, "  - ")


def say(text: str, mark: str = "") -> None:
    indent = " " * len(mark)
    first, *quoted = text.splitlines()
    wrapped = textwrap.fill(
        mark + first, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    print(inert("\n".join([wrapped, *(indent + line for line in quoted)])), flush=True)
