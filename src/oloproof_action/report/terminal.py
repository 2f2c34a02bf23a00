"""The report for a terminal or a CI log."""

import textwrap
from collections.abc import Iterator, Sequence

from oloproof_action.records import Result
from oloproof_action.report import blocks, rules
from oloproof_action.report.blocks import Block, Line, Report, Room, clip, left_out
from oloproof_action.report.outline import outline
from oloproof_action.wording import printable, safe_to_log

WIDTH = 100
_SCREEN = 40
_ROOM = Room(rows=12, cards=5, characters=500)
_SYMBOLS = {"PASS": "✓", "FAIL": "✗", "INSUFFICIENT_EVIDENCE": "?", "MANUAL_REVIEW": "!"}
_COLOURS = {"PASS": "32", "FAIL": "31", "INSUFFICIENT_EVIDENCE": "33", "MANUAL_REVIEW": "35"}
_BOLD, _DIM = "1", "2"

Styled = tuple[str, str]  # a line, and its colour codes


def render(result: Result, reveal_holdout: bool = False, colour: bool = False) -> str:
    report = outline(result, on_github=False, reveal_holdout=reveal_holdout, cards=_ROOM.cards)
    text = write(report, _ROOM, colour)
    if text.count("\n") > _SCREEN:  # the decision has scrolled away
        text += "\n" + write(Report(report.outcome, report.consequence, [], []), _ROOM, colour)
    return text


def write(report: Report, room: Room, colour: bool) -> str:
    tint = _COLOURS.get(report.outcome, "36")
    lines = [(_line([report.outcome, " · ", report.consequence], room), f"{_BOLD};{tint}")]
    lines += _blocks(report.first_screen, room)
    for section in report.sections:
        lines += [("", ""), (f"── {section.title} ".ljust(WIDTH // 2, "─"), _BOLD)]
        lines += _blocks(section.blocks, room)[1:]
    safe = ((safe_to_log(line).rstrip(), style) for line, style in lines)
    return "".join(
        f"\x1b[{style}m{line}\x1b[0m\n" if colour and style else f"{line}\n" for line, style in safe
    )


def _line(line: Line, room: Room, newline: str = " ") -> str:
    parts = (_SYMBOLS[p] if isinstance(p, blocks.Mark) else printable(clip(p, room.characters)) for p in line)
    return "".join(parts).replace("\n", newline).expandtabs(4).strip()


def _wrapped(text: str, first: str = "", style: str = "") -> Iterator[Styled]:
    indent = " " * len(first)
    for paragraph in text.split("\n"):
        pieces = textwrap.wrap(paragraph, WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
        for piece in pieces or [""]:
            yield first + piece, style
            first = indent


def _blocks(some: Sequence[Block], room: Room) -> list[Styled]:
    return [line for block in some for line in (("", ""), *_block(block, room))]


def _more(total: int, shown: int) -> list[Styled]:
    return [(left_out(total, shown), _DIM)] if total > shown else []


def _block(block: Block, room: Room) -> Iterator[Styled]:
    match block:
        case blocks.Paragraph(line):
            yield from _wrapped(_line(line, room))
        case blocks.Bullets(items):
            for item in items[: room.rows]:
                yield from _wrapped(_line(item, room), "  - ")
            yield from _more(len(items), room.rows)
        case blocks.Names(label, names):
            listed = [_line([name], room) for name in names[: room.rows]] + blocks.unnamed(block, room.rows)
            yield from _wrapped(f"{_line(label, room)} {', '.join(listed)}")
        case blocks.Table(header, rows):
            cells = [header, *([_line(cell, room) for cell in row] for row in rows[: room.rows])]
            widths = [min(50, max(map(len, column))) for column in zip(*cells, strict=True)]
            marks = [next((p for p in row[0] if isinstance(p, blocks.Mark)), "") for row in rows[: room.rows]]
            for row, style in zip(cells, [_DIM, *(_COLOURS.get(mark, "") for mark in marks)], strict=True):
                yield "  " + "  ".join(map(str.ljust, row, widths)), style
            yield from _more(len(rows), room.rows)
        case blocks.Verbatim(text):
            yield from ((f"  {line}", "") for line in printable(clip(text, room.characters * 8)).split("\n"))
        case blocks.Plots(plots):
            labels = [_line([plot.label], room) for plot in plots[: room.cards]]
            width = min(50, max(map(len, labels)))
            for label, plot in zip(labels, plots, strict=False):
                track, sides = rules.draw(plot)
                yield f"  {label:{width}}  {track}", _COLOURS[plot.decision]
                yield f"  {'':{width}}  {sides}", _DIM
            yield f"  {rules.PLOT_KEY}", _DIM
        case blocks.Cards(cards, total):
            for card in cards[: room.cards]:
                yield _line(card.title, room), _BOLD
                for label, value in card.fields:
                    yield from _wrapped(_line(value, room, newline="\n"), f"  {label:<10} ")
            yield from _more(total, room.cards)
