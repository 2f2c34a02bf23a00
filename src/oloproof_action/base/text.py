"""Counts and lists as they read in a sentence, and text that is safe to print."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from oloproof_action.base.values import Json, as_text

_BRIEF_CHARACTERS = 80


def count(number: int, one: str, many: str | None = None) -> str:
    plural = many or f"{one}s"
    noun = one if number == 1 else plural
    return f"{number:,} {noun}"


def some(names: Sequence[str], most: int = 3) -> str:
    """Return the first few names, and how many more there are."""
    first = ", ".join(names[:most])
    more = len(names) - most
    return f"{first} and {more:,} more" if more > 0 else first


def nearest(name: str, names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `names`, with a space before it; or nothing."""
    spellings = {known.lower(): known for known in names}
    close = get_close_matches(name.strip().lower()[:100], spellings, n=1)
    return f" Did you mean '{spellings[close[0]]}'?" if close else ""


def brief(value: Json) -> str:
    """Return a value as a sentence quotes it: text in quotes, and cut short if it is long."""
    text = f'"{value}"' if isinstance(value, str) else as_text(value)
    if len(text) <= _BRIEF_CHARACTERS:
        return text
    return text[: _BRIEF_CHARACTERS - 1] + "…"


# Controls other than tab and newline, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#\[)", re.MULTILINE)


def printable(text: str) -> str:
    if text.isprintable():  # as most text is, which this tells far sooner than the pattern
        return text
    text = text.replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def safe_to_log(text: str) -> str:
    """Return text without commands: a CI runner obeys `::name::` at a line's start, `##[name]` anywhere."""
    return _LOG_COMMAND.sub(r"\g<0> ", text)


def inert(text: str) -> str:
    """Return users' text so that it can steer neither a terminal nor a CI runner."""
    return safe_to_log(printable(text))


def these_cases(number: int) -> str:
    return "this case" if number == 1 else f"these {number:,} cases"


def legible(text: str) -> str:
    """Replace what is not UTF-8, as a file's name need not be and a report must."""
    return text.encode(errors="replace").decode()
