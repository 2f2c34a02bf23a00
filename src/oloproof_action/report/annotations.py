"""Notes on the dataset's lines, one for each case that needs a look."""

from msgspec import Struct

from oloproof_action.base.text import printable, safe_to_log
from oloproof_action.records import Move, Result
from oloproof_action.report import cards, diffs
from oloproof_action.report.blocks import Card, SizeLimits, clip
from oloproof_action.report.shown import ShownResult, as_shown

MOST = 9  # a step keeps 10 annotations of a level, and the outcome takes one
_MOST_FIELDS = 12
_TITLES: dict[Move | None, str] = {
    Move.BROKE: "broke",
    Move.CRASHES: "crashes",
    Move.UNCHECKED: "may have broken",
    Move.WORSE: "scored worse",
}
_LIMITS = SizeLimits(rows=6, cards=1, characters=300)


class Annotation(Struct, frozen=True):
    file: str
    line: int
    title: str
    message: str


def annotations(result: Result) -> list[Annotation]:
    """Return notes for the cases in trouble, critical ones first.

    The text is plain: whoever puts it in a workflow command must encode it.
    """
    result = as_shown(result)
    happened = _what_happened(result)
    notes: list[Annotation] = []
    for id in result.critical_first(happened):
        case = result.cases[id]
        if case.file and case.line and len(notes) < MOST:
            noun = "Critical case" if case.critical else "Case"
            title = f"{noun} {clip(id, 100)} {happened[id]}"
            message = _message(cards.card(result.view(id)))
            notes.append(Annotation(case.file, case.line, _one_line(title), message))
    return notes


def _what_happened(result: ShownResult) -> dict[str, str]:
    """Return the end of each note's title, by case. Chance gets no note unless it counts against a rule."""
    if not result.compared:
        return dict.fromkeys(result.failing, "failed")
    ids = result.in_trouble + result.moved(Move.UNCHECKED)
    return {id: _TITLES.get(result.moves.get(id), "counts against a rule") for id in ids}


def _message(card: Card) -> str:
    lines = []
    for label, value in card.fields[:_MOST_FIELDS]:
        lines.append(f"{label}: {clip(''.join(value), _LIMITS.characters)}")
    for diff in card.diffs[:1]:
        lines.append(f"@@ {diff.caption} @@")
        lines += map(" ".join, diffs.excerpt(diff, _LIMITS))
    return "\n".join(map(_one_line, lines))


def _one_line(text: str) -> str:
    return safe_to_log(" ".join(printable(text).split()))
