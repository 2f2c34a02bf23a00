"""Users' text as Markdown that shows its characters and does nothing else."""

import re

from oloproof_action.base.text import inert
from oloproof_action.version import REPORT_MARK

# GitHub finds mentions, references, links, emoji and formulas after it has removed backslashes.
# Only code stops it, so a word that could be one of them is set as code.
_LINKABLE = re.compile(r"@|#\d|gh-\d|//|www\.|\.[^\W\d_]{2}|[0-9a-f]{7}|:[\w+-]+:|\$(?!\d)", re.IGNORECASE)
_WORD = re.compile(r"(?<!\S)(?P<before>\(?)`(?P<code>[^`]+)`(?P<after>[.,;:)]*)(?!\S)|\S+")
_MARKUP = re.compile(r"[\\`*\[\]~]|<(?!$)|&(?=[#\w])|(?<![^\W_])_|_(?![^\W_])")
# What would start a list, a heading, a quote or a bot command.
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=/-]))")


def code(value: str) -> str:
    """Return inline code, on one line."""
    value = _defused(value).replace("\n", " ↵ ")
    if not value.strip():
        return "*(empty)*"
    ticks = _delimiter(value, shortest=1)
    if value[0] in "` " or value[-1] in "` ":
        value = f" {value} "
    return f"{ticks}{value}{ticks}"


def fenced(value: str, language: str = "text") -> str:
    """Return a block of code, which keeps its lines."""
    value = _defused(value)
    fence = _delimiter(value, shortest=3)
    return f"{fence}{language}\n{value}\n{fence}"


def text(value: str) -> str:
    """Return prose on one line, which may open a paragraph."""
    return opening(prose(value).strip())


def prose(value: str) -> str:
    """Return prose inside a line."""
    one_line = re.sub(r"\s+", " ", _defused(value))
    return _WORD.sub(_escaped_word, one_line)


def opening(markdown: str) -> str:
    """Escape the start of a line, where it could pass for a heading or a list."""
    return _BLOCK_START.sub(r"\1\\", markdown)


def _escaped_word(match: re.Match[str]) -> str:
    if match["code"]:
        return match["before"] + code(match["code"]) + match["after"]
    word = match[0]
    if not _LINKABLE.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    without_punctuation = word.lstrip("('\"").rstrip(".,;:)'\"")
    before, _, after = word.partition(without_punctuation)
    return before + code(without_punctuation) + after


def _defused(value: str) -> str:
    """Return text that steers no terminal or runner, and that the bot cannot take for its own marker."""
    value = inert(value).replace(REPORT_MARK, REPORT_MARK.replace(":", ": "))
    return re.sub("`{30}(?=`)", r"\g<0> ", value)  # GitHub's parser gives up on very long delimiters


def _delimiter(value: str, shortest: int) -> str:
    """Return a run of backticks that is longer than any in the value."""
    ticks = "`" * shortest
    while ticks in value:
        ticks += "`"
    return ticks
