"""Finds where a text makes a statement: its words in a row, whatever the punctuation between them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from oloproof_action.measure.text.markup import without_struck_out
from oloproof_action.measure.text.negation import negated_words
from oloproof_action.measure.text.words import LANGUAGES, PAUSES, UNSPACED, Token, tokens

# Words are joined into one string, which Python searches in linear time.
_GAP = " "
_STOP = "\n"  # a word of its own for a pause in an unspaced script, where nothing else keeps words apart

_IS_UNSPACED = regex.compile(UNSPACED, regex.VERSION1)
# Scripts that join particles to a word, as the names of their letters begin.
_TAKES_PREFIXES = ("ARABIC", "HEBREW")
_TAKES_SUFFIXES = ("HANGUL",)
_CURRENCY_CODES = frozenset(("usd", "eur", "gbp", "brl", "chf", "cad", "aud", "inr", "jpy", "cny", "mxn"))


class Statement(NamedTuple):
    words: Sequence[Token]
    needle: str
    versions: Sequence[int]  # positions of numbers that must keep their zeros, as in Python 3.10


class Text:
    def __init__(self, text: str, language: str) -> None:
        self._language = language
        self._text = text
        self._row = tokens(text, language)
        self._words = [token for token in self._row if token not in PAUSES]
        self._haystack = _joined(self._row)

    def affirms(self, statement: str) -> bool:
        """Return whether the statement is made somewhere outside a negation, and is not struck out."""
        if self._standing is not None:
            return self._standing.affirms(statement)
        if self._language not in LANGUAGES:
            return self.has(statement)
        places = self._places(statement, inside_words=False)
        return not all(self._negated[place] for place in places)

    def has(self, statement: str, *, inside_words: bool = False) -> bool:
        """Return whether the statement is made anywhere.

        Korean joins particles to a word's end, and Arabic and Hebrew to its start, so that end is open.
        With `inside_words` both ends are, in those scripts.
        """
        return next(self._places(statement, inside_words), None) is not None

    def _places(self, statement: str, inside_words: bool) -> Iterator[int]:
        """Yield the position, among the words, at which each occurrence starts."""
        wanted = _read_statement(statement, self._language, inside_words)
        place = -1
        counted = 0
        offset = self._haystack.find(wanted.needle) if wanted.words else -1
        while offset >= 0:
            place += self._haystack.count(_GAP, counted, offset + 1)
            place -= self._haystack.count(_STOP, counted, offset + 1)
            counted = offset + 1
            if all(str(self._words[place + at]) == str(wanted.words[at]) for at in wanted.versions):
                yield place
            offset = self._haystack.find(wanted.needle, offset + 1)

    @cached_property
    def _standing(self) -> "Text | None":
        """Return the text without what is struck out, or None if nothing is."""
        standing = without_struck_out(self._text)
        if standing == self._text:
            return None
        text = Text(standing, self._language)
        text._standing = None  # once is enough, however deep the marks are nested
        return text

    @cached_property
    def _negated(self) -> bytes:
        return bytes(negated_words(self._row, self._language))


@lru_cache(maxsize=4096)
def _read_statement(statement: str, language: str, inside_words: bool) -> Statement:
    row = tokens(statement, language)
    words = [token for token in row if token not in PAUSES]
    needle = _joined(row)
    first, last = needle[1], needle[-2]
    if _is_open(first, _TAKES_PREFIXES, inside_words):
        needle = needle[1:]
    if _is_open(last, _TAKES_SUFFIXES, inside_words):
        needle = needle[:-1]
    return Statement(words, needle, _versions(statement, words))


def _is_open(letter: str, scripts: tuple[str, ...], inside_words: bool) -> bool:
    if inside_words:
        scripts = _TAKES_PREFIXES + _TAKES_SUFFIXES
    return unicodedata.name(letter, "").startswith(scripts)


def _versions(statement: str, words: Sequence[Token]) -> list[int]:
    """Return the positions of decimals that follow a name: a word with a capital, or the only other word."""
    names = {word.casefold() for word in re.findall(r"\w+", statement) if not word.islower()}
    positions = []
    for position in range(1, len(words)):
        name = words[position - 1]
        number = words[position]
        if not isinstance(name, str) or not isinstance(number, Decimal) or number == int(number):
            continue
        is_name = name in names or (len(words) == 2 and name.isalpha())
        if is_name and name.isascii() and name not in _CURRENCY_CODES:
            positions.append(position)
    return positions


def _joined(row: Sequence[Token]) -> str:
    """Return the words with a gap before and after each, and every amount in one spelling."""
    parts: list[str] = []
    has_paused = False
    for token in row:
        if isinstance(token, Decimal):
            parts.append(_digits(token))
        elif token in PAUSES:
            has_paused |= token not in "()\n"
            continue
        elif has_paused and parts and _IS_UNSPACED.match(token) and _IS_UNSPACED.match(parts[-1]):
            parts += [_STOP, token]
        else:
            parts.append(token)
        has_paused = False
    return f"{_GAP}{_GAP.join(parts)}{_GAP}"


def _digits(amount: Decimal) -> str:
    written = f"{amount:f}"
    return written.rstrip("0").rstrip(".") if "." in written else written
