"""What differs between two texts, word by word, at any length and in any script."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Literal

import regex
from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from oloproof_action.base.text import count
from oloproof_action.base.values import Json
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.report.blocks import Diff, SizeLimits, clip

# A word or a number, a run of spaces, or else one character as a reader sees it. Scripts that put no
# spaces between words (Chinese, Japanese, Thai and its neighbours) are compared by character.
_WORD = regex.compile(
    r"\d+(?:[.,]\d+){1,999}"  # bounded, since `regex` keeps memory for each repeat
    r"|[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{lb=SA}]]+|\s+|\X",
    regex.VERSION1,
)
_SHORT = 20_000  # words or lines; the best alignment needs a bit of memory for each pair of them
_MOST_EDITS = 50_000  # of long texts that are further apart than this, only the ends are aligned
_CONTEXT = 36  # characters kept on each side of a change
_GLIMPSE = 96  # characters of a line
_VISIBLE = str.maketrans({" ": "·", "\t": "→", "\xa0": "°"})  # where nothing else differs


@dataclass(frozen=True, slots=True)
class Stretch:
    """A part of two texts that is the same in both, or that was replaced."""

    before: str
    after: str

    @property
    def changed(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True, slots=True)
class DiffLine:
    sign: Literal["-", "+", " "]
    text: str


def laid_out(value: Json) -> str:
    """Returns text as it is, a conversation as turns, and JSON with a line for each member."""
    conversation = read_conversation(value)
    if conversation:
        turns = [f"{turn.speaker}: {turn.text}" for turn in conversation.turns]
        rest = [laid_out(conversation.rest)] if conversation.rest else []
        return "\n".join(turns + rest)
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False, indent=2)
    if "\n" in value.strip() or not value.startswith(("{", "[")):
        return value
    try:
        return json.dumps(json.loads(value), ensure_ascii=False, indent=2)
    except (ValueError, RecursionError):
        return value


def comparable(before: Json, after: Json) -> tuple[str, str]:
    """Lays out two values so that they read alike only if they are, as 14 and "14" are not."""
    texts = laid_out(before), laid_out(after)
    if texts[0] != texts[1] or before == after:
        return texts
    return json.dumps(before, ensure_ascii=False), json.dumps(after, ensure_ascii=False)


def by_word(before: str, after: str) -> list[Stretch]:
    """Splits two texts into stretches that are by turns the same and changed."""
    if before == after:
        return [Stretch(before, after)]
    old, new = _WORD.findall(before), _WORD.findall(after)
    stretches = []
    for old_part, new_part in _alignment(old, new, bridge_spaces=True):
        stretches.append(Stretch("".join(old[old_part]), "".join(new[new_part])))
    return stretches


def by_line(before: str, after: str) -> Iterator[DiffLine]:
    """Yields the changed lines, cut down to the words around each change, with one line of context."""
    old, new = _lines(before), _lines(after)
    parts = _alignment(old, new, bridge_spaces=False)
    for index, (old_part, new_part) in enumerate(parts):
        if old[old_part] == new[new_part]:
            yield from _context(old[old_part], follows=index > 0, precedes=index < len(parts) - 1)
        else:
            yield from _replacement(old[old_part], new[new_part])


def lines_of(diff: Diff) -> list[DiffLine]:
    """Return a diff's lines. Those of a glimpse are the start of its first removed and added line."""
    lines = list(by_line(diff.before, diff.after))
    if not diff.is_glimpse:
        return lines
    glimpse = []
    for sign in "-+":
        changed = [line for line in lines if line.sign == sign]
        if changed:
            more = " …" if len(changed) > 1 else ""
            glimpse.append(DiffLine(changed[0].sign, opening(changed[0].text + more, _GLIMPSE)))
    return glimpse


def _lines(text: str) -> list[str]:
    """An empty text has no line, or a diff would show a blank one as removed."""
    return text.split("\n") if text else []


def excerpt(diff: Diff, limits: SizeLimits) -> list[DiffLine]:
    """Returns as much of a diff as a format has room for. Removed lines never crowd out added ones."""
    most = max(limits.rows // 2, 3)
    lines: list[DiffLine] = []
    for sign, group in groupby(lines_of(diff), key=attrgetter("sign")):
        completes_a_change = sign == "+" and bool(lines) and lines[-1].sign == "-"
        if sign != " " and not completes_a_change and len(lines) >= 2 * most:
            return [*lines, DiffLine(" ", "… and more changes")]
        texts = [line.text for line in group]
        lines += [DiffLine(sign, clip(text, limits.characters)) for text in texts[:most]]
        if len(texts) > most:
            lines.append(DiffLine(sign, f"… {count(len(texts) - most, 'more line')}"))
    return lines


def _alignment(old: Sequence[str], new: Sequence[str], bridge_spaces: bool) -> list[tuple[slice, slice]]:
    """Pairs parts of two sequences, which are by turns equal and not.

    With `bridge_spaces`, a space between two changes joins them, so that a new phrase is one change.
    """
    parts = []
    old_end = new_end = 0
    for old_start, new_start, size in _matches(old, new):
        after_change = old_start > old_end or new_start > new_end
        is_last = old_start + size == len(old) and new_start + size == len(new)
        if bridge_spaces and after_change and not is_last and size == 1 and old[old_start] == " ":
            continue
        if after_change:
            parts.append((slice(old_end, old_start), slice(new_end, new_start)))
        old_end, new_end = old_start + size, new_start + size
        if size:
            parts.append((slice(old_start, old_end), slice(new_start, new_end)))
    return parts


def _matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Where each common run starts in both sequences, and its size. The last reaches their ends."""
    if max(len(old), len(new)) <= _SHORT:
        edits = Indel.editops(old, new)
    else:
        distance = Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)
        if distance > _MOST_EDITS:
            return _common_ends(old, new)
        edits = Levenshtein.editops(old, new, score_hint=distance)
    return [(match.a, match.b, match.size) for match in edits.as_matching_blocks()]


def _common_ends(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    return [(0, 0, start), (len(old) - end, len(new) - end, end)]


def _context(lines: Sequence[str], follows: bool, precedes: bool) -> Iterator[DiffLine]:
    """The equal lines next to a change: the first if it `follows` one, the last if it `precedes` one."""
    if follows and precedes and len(lines) > 3:
        lines = [lines[0], "⋮", lines[-1]]
    elif not precedes:
        lines = lines[:1]
    elif not follows:
        lines = lines[-1:]
    for line in lines:
        yield DiffLine(" ", opening(line, 2 * _CONTEXT))


def _replacement(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffLine]:
    stretches = by_word("\n".join(old), "\n".join(new))
    before, after = [], []
    for index, stretch in enumerate(stretches):
        if not stretch.changed:
            stretch = _shortened(stretch.before, follows=index > 0, precedes=index < len(stretches) - 1)
        elif not (stretch.before + stretch.after).strip():
            stretch = Stretch(stretch.before.translate(_VISIBLE), stretch.after.translate(_VISIBLE))
        before.append(stretch.before)
        after.append(stretch.after)
    if old:
        yield from (DiffLine("-", line or "↵") for line in "".join(before).split("\n"))
    if new:
        yield from (DiffLine("+", line or "↵") for line in "".join(after).split("\n"))


def _shortened(same: str, follows: bool, precedes: bool) -> Stretch:
    """An equal stretch without what is far from any change."""
    if len(same) <= _CONTEXT * (1 + follows + precedes):
        return Stretch(same, same)
    kept = opening(same, _CONTEXT) if follows else "…"
    if precedes:
        kept += " " + _ending(same, _CONTEXT)
    return Stretch(kept, kept)


def opening(text: str, characters: int) -> str:
    """The start of a text up to the end of a word, and an ellipsis if there is more."""
    if len(text) <= characters:
        return text
    words = _WORD.findall(text[:characters])
    return "".join(words[:-1] or words).rstrip() + " …"


def _ending(text: str, characters: int) -> str:
    """The end of a text, from the start of a word."""
    words = _WORD.findall(text[-characters:])
    return "".join(words[1:] or words).lstrip()
