"""Two texts as the lines of a diff, cut down to what a report has room for."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from oloproof_action.base.alignment import alignment, by_word, split_words
from oloproof_action.base.text import count
from oloproof_action.base.values import Json
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.report.blocks import Diff, SizeLimits, clip

_CONTEXT = 36  # characters kept on each side of a change
_GLIMPSE = 96  # characters of the removed lines, and of the added ones
_GLIMPSE_LINES = 2  # likewise
_VISIBLE = str.maketrans({" ": "·", "\t": "→", "\xa0": "°"})  # where nothing else differs

_indented = json.JSONEncoder(ensure_ascii=False, indent=2).encode


class DiffLine(NamedTuple):
    sign: str  # "-", "+" or " "
    text: str


def laid_out(value: Json) -> str:
    """Return text as it is, a conversation as turns, and JSON with a line for each member."""
    if conversation := read_conversation(value):
        turns = [f"{turn.speaker}: {turn.text}" for turn in conversation.turns]
        rest = [laid_out(conversation.rest)] if conversation.rest else []
        return "\n".join(turns + rest)
    if not isinstance(value, str):
        return _indented(value)
    if value.startswith(("{", "[")) and "\n" not in value.strip():
        with suppress(ValueError, RecursionError):
            return _indented(json.loads(value))
    return value


def comparable(before: Json, after: Json) -> tuple[str, str]:
    """Lay out two values so that they read alike only if they are, as 14 and "14" are not."""
    texts = laid_out(before), laid_out(after)
    if texts[0] != texts[1] or before == after:
        return texts
    return json.dumps(before, ensure_ascii=False), json.dumps(after, ensure_ascii=False)


def by_line(before: str, after: str) -> Iterator[DiffLine]:
    """Yield the changed lines, cut down to the words around each change, with one line of context."""
    # An empty text has no line, or a diff would show a blank one as removed.
    old = before.split("\n") if before else []
    new = after.split("\n") if after else []
    parts = alignment(old, new, bridge_spaces=False)
    for index, (old_part, new_part) in enumerate(parts):
        if old[old_part] == new[new_part]:
            is_last = index == len(parts) - 1
            yield from _context(old[old_part], follows=index > 0, precedes=not is_last)
        else:
            yield from _replacement(old[old_part], new[new_part])


def lines_of(diff: Diff) -> list[DiffLine]:
    """Return a diff's lines. Those of a glimpse are the start of its first removed and added lines."""
    lines = list(by_line(diff.before, diff.after))
    if not diff.is_glimpse:
        return lines
    glimpse = []
    for sign in "-+":
        changed = [line.text for line in lines if line.sign == sign]
        if changed:
            more = " …" if len(changed) > _GLIMPSE_LINES else ""
            start = opening("\n".join(changed[:_GLIMPSE_LINES]) + more, _GLIMPSE)
            glimpse += [DiffLine(sign, text) for text in start.split("\n")]
    return glimpse


def excerpt(diff: Diff, limits: SizeLimits) -> list[DiffLine]:
    """Return as much of a diff as a format has room for. Removed lines never crowd out added ones."""
    most = max(limits.rows // 2, 3)
    lines: list[DiffLine] = []
    for sign, group in groupby(lines_of(diff), key=attrgetter("sign")):
        completes_a_change = sign == "+" and bool(lines) and lines[-1].sign == "-"
        if sign != " " and not completes_a_change and len(lines) >= 2 * most:
            return [*lines, DiffLine(" ", "… and more changes")]
        texts = [line.text for line in group]
        for text in texts[:most]:
            lines.append(DiffLine(sign, clip(text, limits.characters)))
        if len(texts) > most:
            more = count(len(texts) - most, "more line")
            lines.append(DiffLine(sign, f"… {more}"))
    return lines


def _context(lines: Sequence[str], follows: bool, precedes: bool) -> Iterator[DiffLine]:
    """Yield the equal lines next to a change: the first that `follows` it, the last that `precedes` it."""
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
    removed, added = [], []
    for index, (before, after) in enumerate(stretches):
        if before == after:
            is_last = index == len(stretches) - 1
            before = after = _shortened(before, follows=index > 0, precedes=not is_last)
        elif (before + after).isspace():
            before, after = before.translate(_VISIBLE), after.translate(_VISIBLE)
        removed.append(before)
        added.append(after)
    for sign, lines, pieces in ("-", old, removed), ("+", new, added):
        if lines:
            for line in "".join(pieces).split("\n"):
                yield DiffLine(sign, line or "↵")


def _shortened(same: str, follows: bool, precedes: bool) -> str:
    """Return an equal stretch without what is far from any change."""
    if len(same) <= _CONTEXT * (1 + follows + precedes):
        return same
    kept = opening(same, _CONTEXT) if follows else "…"
    if precedes:
        words = split_words(same[-_CONTEXT:])
        kept += " " + "".join(words[1:] or words).lstrip()
    return kept


def opening(text: str, characters: int) -> str:
    """Return the start of a text, and an ellipsis if there is more. Only a very long word is cut."""
    if len(text) <= characters:
        return text
    start = text[:characters]
    whole_words = "".join(split_words(start)[:-1])
    if len(whole_words) >= characters / 2:
        start = whole_words
    return start.rstrip() + " …"
