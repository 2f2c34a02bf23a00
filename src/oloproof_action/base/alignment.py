"""What differs between two texts, word by word, at any length and in any script.

Both of its libraries load when first used, since a run that passes mostly shows no diff.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

# A word or a number, a run of spaces, or else one character as a reader sees it. Scripts that put no
# spaces between words (Chinese, Japanese, Thai and its neighbours) are compared by character.
_WORD = (
    r"\d+(?:[.,]\d+){1,999}"  # bounded, since `regex` keeps memory for each repeat
    r"|[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{lb=SA}]]+|\s+|\X"
)
_ASCII_WORD = re.compile(r"\d+(?:[.,]\d+){1,999}|[^\W_]+|\s+|.", re.ASCII)  # the same, and much quicker
_SHORT = 20_000  # words or lines; the best alignment needs a bit of memory for each pair of them
_MOST_EDITS = 50_000  # of long texts that are further apart than this, only the ends are aligned


class Stretch(NamedTuple):
    """A part of two texts that is the same in both, or that was replaced."""

    before: str
    after: str

    @property
    def changed(self) -> bool:
        return self.before != self.after


def split_words(text: str) -> list[str]:
    """Return a text's words and all that stands between them."""
    pattern = _ASCII_WORD if text.isascii() else _word_pattern()
    return pattern.findall(text)


@cache
def _word_pattern() -> Any:
    import regex

    return regex.compile(_WORD, regex.VERSION1)


def by_word(before: str, after: str) -> list[Stretch]:
    """Split two texts into stretches that are by turns the same and changed."""
    if before == after:
        return [Stretch(before, after)]
    old, new = split_words(before), split_words(after)
    stretches = []
    for old_part, new_part in alignment(old, new, bridge_spaces=True):
        old_text = "".join(old[old_part])
        new_text = "".join(new[new_part])
        stretches.append(Stretch(old_text, new_text))
    return stretches


def alignment(old: Sequence[str], new: Sequence[str], bridge_spaces: bool) -> list[tuple[slice, slice]]:
    """Pair parts of two sequences, which are by turns equal and not.

    With `bridge_spaces`, a space between two changes joins them, so that a new phrase is one change.
    """
    parts = []
    old_end = new_end = 0
    for old_start, new_start, size in _matches(old, new):
        after_change = old_start > old_end or new_start > new_end
        is_last = old_start + size == len(old) and new_start + size == len(new)
        is_a_space = size == 1 and old[old_start] == " "
        if bridge_spaces and is_a_space and after_change and not is_last:
            continue
        if after_change:
            parts.append((slice(old_end, old_start), slice(new_end, new_start)))
        old_end = old_start + size
        new_end = new_start + size
        if size:
            parts.append((slice(old_start, old_end), slice(new_start, new_end)))
    return parts


def _matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Return where each common run starts in both sequences, and its size. The last reaches their ends."""
    from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

    if max(len(old), len(new)) <= _SHORT:
        edits = Indel.editops(old, new)
    else:
        distance = Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)
        if distance > _MOST_EDITS:
            start = Prefix.similarity(old, new)
            end = Postfix.similarity(old[start:], new[start:])
            return [(0, 0, start), (len(old) - end, len(new) - end, end)]
        edits = Levenshtein.editops(old, new, score_hint=distance)
    return [(match.a, match.b, match.size) for match in edits.as_matching_blocks()]
